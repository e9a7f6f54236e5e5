# Does nothing but end, which starts pawl-bot.yml from the default branch, also for a fork's pull request.
# Keep this file's name, and the name below.
name: Pawl wake
run-name: >-
  ${{ github.event.action }} ${{ github.event.pull_request.number }}
  ${{ github.event.pull_request.head.sha }} ${{ github.event.label.name }}

on:
  pull_request:
    types: [opened, reopened, synchronize, edited, closed, ready_for_review, labeled, unlabeled]
  merge_group:

permissions: {}

jobs:
  wake:
    name: Wake the bot
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - run: "true"
