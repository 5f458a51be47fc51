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
        run: echo "Triaging ${{ github.event.issue.title }}"
      - name: Triage
        uses: anthropics/claude-code-action@v1
        with:
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          github_token: ${{ github.token }}
          allowed_non_write_users: "*"
          prompt: Label issue ${{ github.event.issue.number }} and reply to it, with gh.
          claude_args: --allowedTools "Bash,Read,Write,WebFetch"
