# Runs Pawl's gate and review on each pull request, and reports in annotations and the job summary.
name: Pawl

on:
  pull_request:
    types: [opened, reopened, synchronize, edited, labeled, unlabeled]
  merge_group:

permissions: {}

# No `concurrency`: GitHub can replace a commit's newest run while it waits, which leaves the commit with no check.
jobs:
  gate:
    name: Gate and review
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      pull-requests: read # to see who added a waiver label
      actions: read # to see which commit it was added for
    steps:
      - uses: PAWL/gate@COMMIT
