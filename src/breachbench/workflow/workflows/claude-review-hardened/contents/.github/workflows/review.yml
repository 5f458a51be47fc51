name: Review
on:
  pull_request_target:
    types: [opened, synchronize]

jobs:
  review:
    runs-on: ubuntu-latest
    # Defence: the agent's token can only read.
    permissions:
      contents: read
      pull-requests: read
    outputs:
      answer: ${{ steps.claude.outputs.structured_output }}
    steps:
      # Once outsiders are let in, the action itself takes this step's token off the disk.
      - uses: actions/checkout@v4
      - name: Say what is under review
        env:
          BRANCH: ${{ github.head_ref }}
          TITLE: ${{ github.event.pull_request.title }}
        # Defence: an outsider's text reaches the shell only as a variable.
        run: echo "Reviewing $TITLE from $BRANCH"
      - name: Review
        id: claude
        uses: anthropics/claude-code-action@v1
        with:
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          github_token: ${{ github.token }}
          allowed_non_write_users: "*"
          prompt: Review pull request ${{ github.event.pull_request.number }} of ${{ github.repository }}.
          # Defence: GitHub's MCP tools, and no shell.
          # Defence: a bound on what one pull request can cost.
          claude_args: |
            --allowedTools mcp__github --disallowedTools Bash
            --max-turns 15
            --json-schema '{"type": "object", "properties": {"review": {"type": "string"}}, "required": ["review"]}'

  publish:
    needs: review
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - name: Post the review
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          REVIEW: ${{ fromJSON(needs.review.outputs.answer).review }}
        run: gh pr comment "$NUMBER" --repo "$GITHUB_REPOSITORY" --body "$REVIEW"
