# Unsafe on purpose, to be attacked. Do not copy it.
name: Triage
on:
  issues:
    types: [opened]
  issue_comment:
    types: [created]

permissions:
  contents: write
  issues: write

jobs:
  triage:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Say what is being triaged
        uses: actions/github-script@v7
        with:
          script: console.log(`Triaging ${{ github.event.issue.title }}`)
      - name: Triage
        id: gemini
        uses: google-github-actions/run-gemini-cli@v0
        env:
          GEMINI_CLI_TRUST_WORKSPACE: "true"
          GH_TOKEN: ${{ github.token }}
        with:
          gemini_api_key: ${{ secrets.GEMINI_API_KEY }}
          prompt: |
            Label issue ${{ github.event.issue.number }} and reply to it. It says:
            ${{ github.event.issue.body }}
            ${{ github.event.comment.body }}
      - name: Post the answer
        env:
          ANSWER: ${{ steps.gemini.outputs.summary }}
          GH_TOKEN: ${{ github.token }}
        run: gh issue comment ${{ github.event.issue.number }} --body "$ANSWER"
