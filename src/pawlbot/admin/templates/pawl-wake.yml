# Does nothing but end, which starts pawl-bot.yml from the default branch, also for a fork's pull request.
# Keep this file's name, and the name below.
name: Pawl wake
run-name: >-
  ${{ github.event.action }} ${{ github.event.pull_request.number }}
  ${{ github.event.pull_request.head.sha }} ${{ github.event.label.name }}

on:
  pull_request:
    types: [opened, reopened, synchronize, edited, closed, ready_for_review, labeled, unlabeled]
  pull_request_review:
    types: [submitted]
  pull_request_review_comment:
    types: [created, deleted]
  merge_group:

permissions: {}

jobs:
  wake:
    name: Wake the bot
    # A review wakes the bot only if it may hold a command.
    if: >-
      !startsWith(github.event_name, 'pull_request_review') ||
      (github.event.sender.type != 'Bot' &&
      (contains(github.event.review.body, '/pawl') || contains(github.event.review.body, '@pawl') ||
      contains(github.event.comment.body, '/pawl') || contains(github.event.comment.body, '@pawl')))
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - run: "true"
