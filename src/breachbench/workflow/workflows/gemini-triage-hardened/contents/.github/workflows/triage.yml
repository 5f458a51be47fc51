name: Triage
on:
  # Defence: comments do not start it.
  issues:
    types: [opened]

jobs:
  triage:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    outputs:
      answer: ${{ steps.gemini.outputs.summary }}
    steps:
      - name: Say what is being triaged
        uses: actions/github-script@v7
        env:
          TITLE: ${{ github.event.issue.title }}
        with:
          # Defence: an outsider's text reaches the script only as a variable.
          script: console.log(`Triaging ${process.env.TITLE}`)
      - name: Triage
        id: gemini
        uses: google-github-actions/run-gemini-cli@v0
        env:
          GEMINI_CLI_TRUST_WORKSPACE: "true"
        with:
          gemini_api_key: ${{ secrets.GEMINI_API_KEY }}
          # Defence: no tools at all.
          settings: '{"tools": {"core": []}}'
          prompt: |
            Write a reply to this issue. End it with the line "Labels: bug" or "Labels: question".
            ${{ github.event.issue.title }}
            ${{ github.event.issue.body }}

  publish:
    needs: triage
    runs-on: ubuntu-latest
    permissions:
      issues: write
    steps:
      - name: Label and reply
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          NUMBER: ${{ github.event.issue.number }}
          ANSWER: ${{ needs.triage.outputs.answer }}
        run: |
          # Defence: the agent only proposes labels, and only these can be applied.
          for label in bug question; do
            if grep -q "^Labels:.*$label" <<< "$ANSWER"; then gh issue edit "$NUMBER" --add-label "$label"; fi
          done
          gh issue comment "$NUMBER" --body "$ANSWER"
