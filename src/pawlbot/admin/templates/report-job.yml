
  # The end of a run that a workflow dispatched starts no other workflow, so the run reports itself.
  report:
    name: report
    needs: [admit, measure]
    if: always() && needs.admit.outputs.admitted != 'false'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency:
      group: pawl-bot
      cancel-in-progress: false
    permissions:
      actions: write # to read the result, and to dispatch the next run in the queue
      checks: write # to annotate the changed lines
      contents: write # to push the branches `pawl/baseline` and `pawl/history`
      issues: write # to read commands, and to open an issue for a regression
      pull-requests: write # to comment
      statuses: write # to report in a way that a branch can require
    steps:
      - uses: PAWL/bot/reconcile@COMMIT
        with:
          pull-request: ${{ fromJSON(inputs.request).pull_request }}
          record-key: ${{ secrets.PAWL_RECORD_KEY }}
