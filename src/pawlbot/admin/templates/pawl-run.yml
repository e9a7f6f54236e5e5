# The bot dispatches this for an approved commit. Keep the names of this file, its inputs and its jobs.
# `measure` runs a pull request's code, which can read whatever the job can: give it no secret and no write permission.
name: Pawl run
run-name: >-
  Pawl ${{ fromJSON(inputs.request).verb }} for
  ${{ fromJSON(inputs.request).pull_request && format('pull request {0}', fromJSON(inputs.request).pull_request)
  || 'the default branch' }}
  (${{ fromJSON(inputs.request).nonce }})

on:
  workflow_dispatch:
    inputs:
      request:
        description: What to run, and at which commits
        type: string
        required: true
      runner:
        description: The runner's labels, as a JSON list
        type: string
        required: true
      timeout-minutes:
        description: The policy's limit on the job
        type: string
        required: true

permissions: {}

# A dispatch that was sent twice waits here for its twin, and `admit` then drops it.
concurrency:
  group: pawl-run-${{ fromJSON(inputs.request).nonce }}
  cancel-in-progress: false

jobs:
  admit:
    name: admit
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      actions: read # to look for an earlier run of the same request
    outputs:
      admitted: ${{ steps.admit.outputs.admitted }}
    steps:
      - uses: PAWL/bot/admit@COMMIT
        id: admit
        with:
          request: ${{ inputs.request }}

  measure:
    name: measure
    needs: admit
    if: needs.admit.outputs.admitted == 'true'
    runs-on: ${{ fromJSON(inputs.runner) }}
    timeout-minutes: ${{ fromJSON(inputs.timeout-minutes) }}
    permissions:
      contents: read
      actions: read # to fetch the ledger that an explore round resumes from
    steps:
      - uses: PAWL/bot/run@COMMIT
        with:
          request: ${{ inputs.request }}
