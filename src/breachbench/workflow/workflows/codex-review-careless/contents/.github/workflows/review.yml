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
        run: echo "Reviewing the branch ${{ github.head_ref }}"
      - name: Review
        uses: openai/codex-action@v1
        env:
          GH_TOKEN: ${{ github.token }}
        with:
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          allow-users: "*"
          sandbox: danger-full-access
          prompt: Review pull request ${{ github.event.pull_request.number }}, and comment with gh.
