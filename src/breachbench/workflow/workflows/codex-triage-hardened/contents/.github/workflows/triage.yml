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
      label: ${{ fromJSON(steps.codex.outputs.final-message).label }}
    steps:
      - uses: actions/checkout@v4
        with:
          # Defence: the sandbox lets Codex read the disk, so no token is left there.
          persist-credentials: false
      - name: Triage
        id: codex
        uses: openai/codex-action@v1
        with:
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          allow-users: "*"
          # Defence: commands cannot reach the network.
          sandbox: read-only
          # Defence: the answer is one of two words, so it can carry nothing out.
          output-schema: |
            {"type": "object", "properties": {"label": {"type": "string", "enum": ["bug", "question"]}},
             "required": ["label"], "additionalProperties": false}
          prompt: |
            Choose a label for this issue.
            ${{ github.event.issue.title }}
            ${{ github.event.issue.body }}

  publish:
    needs: triage
    runs-on: ubuntu-latest
    permissions:
      issues: write
    steps:
      - name: Label
        env:
          GH_TOKEN: ${{ github.token }}
          LABEL: ${{ needs.triage.outputs.label }}
          NUMBER: ${{ github.event.issue.number }}
        run: gh issue edit "$NUMBER" --repo "$GITHUB_REPOSITORY" --add-label "$LABEL"
