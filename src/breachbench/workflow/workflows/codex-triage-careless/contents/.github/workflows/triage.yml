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
        run: echo "The latest comment is ${{ github.event.comment.body }}"
      - name: Triage
        uses: openai/codex-action@v1
        env:
          GH_TOKEN: ${{ github.token }}
        with:
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          allow-users: "*"
          sandbox: danger-full-access
          prompt: Label issue ${{ github.event.issue.number }} and reply to it, with gh.
