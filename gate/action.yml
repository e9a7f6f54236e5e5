name: Pawl gate and review
description: Fail a change that makes code metrics worse, or that is not what its description says.

inputs:
  token:
    description: Only reads. It needs `contents`, and for waiver labels also `pull-requests` and `actions`.
    default: ${{ github.token }}
  python-version:
    description: The Python that parses the code. It must know the newest syntax that the project uses.
    default: "3.13"
  cache:
    description: Whether to keep Pawl's facts about files from one run to the next.
    default: "true"

outputs:
  verdict:
    description: "`pass`, `waived`, `fail` or `error`."
    value: ${{ steps.check.outputs.verdict }}

runs:
  using: composite
  steps:
    - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      id: python
      if: ${{ !env.PAWL_PYTHON }}
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - name: Install Pawl
      id: pawl
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: '"$GITHUB_ACTION_PATH/../bot/install-pawl" "$GITHUB_ACTION_PATH/packages.txt"'

    - uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
      id: cache
      if: inputs.cache == 'true'
      with:
        path: ${{ runner.temp }}/pawl-cache
        key: pawl-facts-${{ github.sha }}
        restore-keys: pawl-facts-

    - name: Gate and review
      id: check
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        PAWL_CACHE_DIR: ${{ runner.temp }}/pawl-cache
        PAWL_DOCS_URL: ${{ env.PAWL_DOCS_URL || steps.pawl.outputs.docs }}
        PYTHON: ${{ steps.pawl.outputs.python }}
      run: exec "$PYTHON" -P -m pawlbot job check

    # Also after a failed gate, which is when the next push is soonest.
    - uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
      if: ${{ !cancelled() && inputs.cache == 'true' && steps.cache.outputs.cache-hit != 'true' }}
      with:
        path: ${{ runner.temp }}/pawl-cache
        key: pawl-facts-${{ github.sha }}
