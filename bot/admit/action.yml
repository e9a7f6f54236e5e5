name: Pawl admit
description: Drop a run whose request an earlier run already has, before it asks for a GPU.

inputs:
  request:
    description: The request that the bot dispatched.
    required: true
  token:
    description: Needs read access to `actions`.
    default: ${{ github.token }}

outputs:
  admitted:
    description: "`true`, or `false` for a duplicate."
    value: ${{ steps.admit.outputs.admitted }}

runs:
  using: composite
  steps:
    - name: Look for an earlier run of this request
      id: admit
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        PAWL_REQUEST: ${{ inputs.request }}
      run: |
        cd "$GITHUB_ACTION_PATH/../../src"
        exec "${PAWL_PYTHON:-python3}" -m pawlbot.job.admission
