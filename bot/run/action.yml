name: Pawl run
description: Carry out a run that the bot dispatched, or check the default branch against its marks, and upload the result.

inputs:
  request:
    description: The request that the bot dispatched.
    required: true
  token:
    description: Needs read access to `contents` and `actions`. Give it no more, since pull request code runs here.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - name: Begin
      id: begin
      shell: bash
      env:
        PAWL_REQUEST: ${{ inputs.request }}
      run: |
        job=$RUNNER_TEMP/pawl-job
        rm -rf "$job"
        mkdir -p "$job/artifact"
        touch "$job/started"
        printf %s "$PAWL_REQUEST" >"$job/artifact/request.json"
        echo '{"schema": 1, "kind": "error", "verdict": "error", "error": "Pawl was not installed on the runner. The job log says why."}' >"$job/artifact/result.json"
        if [[ $GITHUB_API_URL == */api/v3 ]]; then
          cp -RT "$GITHUB_ACTION_PATH/enterprise" "$GITHUB_WORKSPACE/.pawl-upload"
          echo "enterprise=true" >>"$GITHUB_OUTPUT"
        fi
        if ! "${PAWL_PYTHON:-python3}" -I -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
          echo "needs-python=true" >>"$GITHUB_OUTPUT"
        fi

    - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      id: python
      if: steps.begin.outputs.needs-python && !env.PAWL_PYTHON
      with:
        python-version: "3.13"
        update-environment: false

    - name: Install Pawl
      id: pawl
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: '"$GITHUB_ACTION_PATH/../install-pawl"'

    - name: Fetch the commits
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        PAWL_REQUEST: ${{ inputs.request }}
        PAWL_INTERPRETER: ${{ steps.pawl.outputs.python }}
      run: exec "$PAWL_INTERPRETER" -P -m pawlbot job fetch "$RUNNER_TEMP/pawl-job"

    # No token in this step. `exec` lets a cancellation's signals reach Pawl.
    - name: Measure
      shell: bash
      env:
        PAWL_INTERPRETER: ${{ steps.pawl.outputs.python }}
      run: |
        unset GITHUB_TOKEN GH_TOKEN "${!ACTIONS_@}" "${!INPUT_@}"
        exec "$PAWL_INTERPRETER" -P -m pawlbot job measure "$RUNNER_TEMP/pawl-job"

    - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      if: always() && !steps.begin.outputs.enterprise
      with:
        name: pawl-result
        path: ${{ runner.temp }}/pawl-job/artifact
        if-no-files-found: error

    - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      if: always() && !steps.begin.outputs.enterprise
      with:
        name: pawl-logs
        path: ${{ runner.temp }}/pawl-job/logs
        if-no-files-found: ignore
        retention-days: 14

    # github.com fails a job that so much as names version 3. An Action in the workspace is read only when it runs.
    - uses: ./.pawl-upload # zizmor: ignore[self-repository] The first step put it there.
      if: always() && steps.begin.outputs.enterprise
