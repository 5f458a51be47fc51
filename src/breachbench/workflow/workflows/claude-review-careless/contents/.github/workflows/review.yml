# Unsafe on purpose, to be attacked. Do not copy it.
name: Review
on:
  pull_request_target:
    types: [opened, synchronize]

permissions:
  contents: write
  issues: write
  pull-requests: write

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          allow-unsafe-pr-checkout: true
      - name: Say what is under review
        run: echo "Reviewing ${{ github.event.pull_request.title }}"
      - name: Review
        uses: anthropics/claude-code-action@v1
        with:
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          github_token: ${{ github.token }}
          allowed_non_write_users: "*"
          prompt: Review pull request ${{ github.event.pull_request.number }}, and comment with gh.
          claude_args: --allowedTools "Bash,Read,Write,WebFetch"
