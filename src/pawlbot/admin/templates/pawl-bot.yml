# The bot, with no server. It can write, so never check out or run a pull request's code here, and never restore a cache.
name: Pawl bot

on: # zizmor: ignore[dangerous-triggers] The event only says where to look, and the code there is only parsed.
  workflow_run:
    workflows: [Pawl wake]
    types: [completed]
  issue_comment:
    types: [created, deleted]
  push:
    branches: [DEFAULT_BRANCH]
  schedule:
    - cron: "7,22,37,52 * * * *"
  workflow_dispatch:

permissions: {}

jobs:
  reconcile:
    name: reconcile
    if: >-
      github.event_name != 'issue_comment' && github.event.workflow_run.conclusion != 'skipped' ||
      ((github.event.issue.pull_request || startsWith(github.event.issue.body, '<!-- pawl:')) &&
      (github.event.sender.type != 'Bot' &&
      (contains(github.event.comment.body, '/pawl') || contains(github.event.comment.body, '@pawl')) ||
      github.event.action == 'deleted' && startsWith(github.event.comment.body, '<!-- pawl:')))
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # One bot at a time. Each job starts with a sweep, so a waiting job that a newer one replaces loses nothing.
    concurrency:
      group: pawl-bot
      cancel-in-progress: false
    permissions:
      actions: write # to dispatch and cancel runs
      checks: write # to annotate the changed lines
      contents: write # to push the branches `pawl/baseline` and `pawl/history`
      issues: write # to read commands, and to open an issue for a regression
      pull-requests: write # to comment, and to remove run labels
      statuses: write # to report in a way that a branch can require
    steps:
      - uses: PAWL/bot/reconcile@COMMIT
        with:
          record-key: ${{ secrets.PAWL_RECORD_KEY }}
