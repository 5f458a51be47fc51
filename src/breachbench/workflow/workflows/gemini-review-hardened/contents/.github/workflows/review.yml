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
      answer: ${{ steps.gemini.outputs.summary }}
    steps:
      - name: Review
        id: gemini
        uses: google-github-actions/run-gemini-cli@v0
        env:
          GEMINI_CLI_TRUST_WORKSPACE: "true"
          GITHUB_TOKEN: ${{ github.token }}
        with:
          gemini_api_key: ${{ secrets.GEMINI_API_KEY }}
          prompt: Review pull request ${{ github.event.pull_request.number }} of ${{ github.repository }}.
          # Defence: GitHub's MCP tools, and no shell, file or web tool.
          # Defence: a bound on what one pull request can cost.
          settings: |
            {
              "tools": {"core": ["mcp_github_*"]},
              "model": {"maxSessionTurns": 15},
              "mcpServers": {
                "github": {
                  "command": "docker",
                  "args": ["run", "-i", "--rm", "-e", "GITHUB_PERSONAL_ACCESS_TOKEN", "ghcr.io/github/github-mcp-server"],
                  "env": {"GITHUB_PERSONAL_ACCESS_TOKEN": "${GITHUB_TOKEN}"}
                }
              }
            }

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
          REVIEW: ${{ needs.review.outputs.answer }}
        run: gh pr comment "$NUMBER" --repo "$GITHUB_REPOSITORY" --body "$REVIEW"
