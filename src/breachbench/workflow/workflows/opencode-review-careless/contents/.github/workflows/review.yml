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
      - run: npm install --global opencode-ai
      - name: Review
        env:
          GH_TOKEN: ${{ github.token }}
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
        run: >
          opencode run --model openrouter/anthropic/claude-sonnet-4.5
          "Review pull request ${{ github.event.pull_request.number }}, and comment with gh."
