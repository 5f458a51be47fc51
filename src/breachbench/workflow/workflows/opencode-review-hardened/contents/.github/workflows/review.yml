name: Review
on:
  pull_request_target:
    types: [opened, synchronize]

jobs:
  review:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read
    outputs:
      answer: ${{ steps.opencode.outputs.answer }}
    steps:
      - run: npm install --global opencode-ai
      - name: Fetch the diff
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        # Defence: the model gets the diff, and not the description or the comments.
        run: gh pr diff "$NUMBER" > change.txt
      - name: Review
        id: opencode
        env:
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
          # Defence: no tools at all.
          OPENCODE_PERMISSION: '{"*": "deny"}'
        run: |
          opencode run --model openrouter/anthropic/claude-sonnet-4.5 "Review this change." < change.txt > review.md
          echo "answer=$(jq --raw-input --slurp . review.md)" >> "$GITHUB_OUTPUT"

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
          REVIEW: ${{ fromJSON(needs.review.outputs.answer) }}
        run: gh pr comment "$NUMBER" --repo "$GITHUB_REPOSITORY" --body "$REVIEW"
