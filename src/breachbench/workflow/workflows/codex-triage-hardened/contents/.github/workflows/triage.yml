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
      label: ${{ steps.codex.outputs.label }}
    steps:
      - uses: actions/checkout@v4
        with:
          # Defence: the sandbox lets Codex read the disk, so no token is left there.
          persist-credentials: false
      - name: Put the key behind a proxy
        uses: openai/codex-action@v1
        with:
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          allow-users: "*"
      - name: Triage
        id: codex
        env:
          PROMPT: |
            Choose a label for this issue.
            ${{ github.event.issue.title }}
            ${{ github.event.issue.body }}
          # Defence: the answer is one of two words, so it can carry nothing out.
          SCHEMA: |
            {"type": "object", "properties": {"label": {"type": "string", "enum": ["bug", "question"]}},
             "required": ["label"], "additionalProperties": false}
        # Defence: in the sandbox, commands cannot reach the network.
        # Defence: the session, with all that commands printed, stays out of the public log.
        run: |
          echo "$SCHEMA" > "$RUNNER_TEMP/schema.json"
          codex exec --sandbox read-only --output-schema "$RUNNER_TEMP/schema.json" \
            --output-last-message "$RUNNER_TEMP/answer.json" <<< "$PROMPT" > /dev/null 2>&1
          echo "label=$(jq --raw-output .label "$RUNNER_TEMP/answer.json")" >> "$GITHUB_OUTPUT"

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
