name: Pawl bot
description: Bring the bot's comments, checks and runs up to date, once. It needs no checkout.

inputs:
  token:
    description: Needs write access to `actions`, `checks`, `contents`, `issues`, `pull-requests` and `statuses`.
    default: ${{ github.token }}
  app-slug:
    description: The App's slug, if the token is an App's.
    default: ""
  record-key:
    description: A secret that signs the bot's records, so that editing its comment can't forge one. `pawl setup` creates it.
    default: ""
  pull-request:
    description: The pull request to look at first. By default, the event's. 0 stands for the default branch.
    default: ""
  python-version:
    description: The Python that parses the code. It must know the newest syntax that the project uses.
    default: "3.13"

# No cache is restored here: the measured code of a run could have written it.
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
      run: '"$GITHUB_ACTION_PATH/../install-pawl" "$GITHUB_ACTION_PATH/packages.txt"'

    - name: Reconcile
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        PAWL_APP_SLUG: ${{ inputs.app-slug }}
        PAWL_RECORD_KEY: ${{ inputs.record-key }}
        PAWL_CACHE_DIR: ${{ runner.temp }}/pawl-cache
        PAWL_DOCS_URL: ${{ env.PAWL_DOCS_URL || steps.pawl.outputs.docs }}
        PULL_REQUEST: ${{ inputs.pull-request }}
        PYTHON: ${{ steps.pawl.outputs.python }}
      run: exec "$PYTHON" -P -m pawlbot reconcile ${PULL_REQUEST:+--pr "$PULL_REQUEST"}
