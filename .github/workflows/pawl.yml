# Pawl gates and reviews its own pull requests, with the Action as it is on the base branch.
name: Pawl

on:
  pull_request:
    types: [opened, reopened, synchronize, edited, labeled, unlabeled]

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
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          persist-credentials: false
      - uses: ./gate # zizmor: ignore[self-repository] The base branch's copy is wanted, not the pull request's.
