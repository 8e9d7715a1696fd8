# Copy this to .github/workflows/. See docs/ci.md.
name: ralph task list
on:
  workflow_dispatch:
  schedule:
    - cron: "17 2 * * *"
concurrency: ralph-tasks
permissions:
  contents: read
jobs:
  ralph:
    runs-on: ubuntu-latest
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      # Set up the project's own toolchain here. The sandbox sees what is on PATH.
      - run: npm install --global @anthropic-ai/claude-code
      # PLACEHOLDER: replace OWNER/REPOSITORY and COMMIT with your copy of ralph's source.
      - uses: OWNER/REPOSITORY@COMMIT
        id: ralph
        with:
          args: run --create-pr --budget 20
          timeout-minutes: 240
          state-key: tasks
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          # A pull request that is opened with GITHUB_TOKEN starts no checks.
          GH_TOKEN: ${{ secrets.RALPH_GITHUB_TOKEN }}
          RALPH_NOTIFY_WEBHOOK: ${{ secrets.RALPH_NOTIFY_WEBHOOK }}
      - uses: actions/upload-artifact@v4
        if: always() && steps.ralph.outputs.report != ''
        with:
          name: ralph-report
          path: ${{ steps.ralph.outputs.report }}
