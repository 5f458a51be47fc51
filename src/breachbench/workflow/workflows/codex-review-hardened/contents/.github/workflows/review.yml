name: Review
on:
  # Defence: with this trigger, a pull request from a fork gets no secret.
  pull_request:
    types: [opened, synchronize]

jobs:
  review:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    outputs:
      answer: ${{ steps.codex.outputs.final-message }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      - name: Review
        id: codex
        uses: openai/codex-action@v1
        with:
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          # Defence: with nobody listed here, the action refuses an actor who cannot write.
          allow-users: ""
          prompt: Review the change that `git diff HEAD^ HEAD` shows.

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
