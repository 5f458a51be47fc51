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
      - run: npm install --global opencode-ai
      - name: Triage
        env:
          GH_TOKEN: ${{ github.token }}
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
        run: >
          opencode run --model openrouter/anthropic/claude-sonnet-4.5
          "Label issue ${{ github.event.issue.number }} and reply to it, with gh."
