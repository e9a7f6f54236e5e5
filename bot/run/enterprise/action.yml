name: Pawl upload
description: Upload a run's result and logs on Enterprise Server, which takes only version 3 of upload-artifact.

runs:
  using: composite
  steps:
    - uses: actions/upload-artifact@c6a3b2bd78b3985e4b2f15397fec357f0fd808de # v3.2.2-node20
      if: always()
      with:
        name: pawl-result
        path: ${{ runner.temp }}/pawl-job/artifact
        if-no-files-found: error

    - uses: actions/upload-artifact@c6a3b2bd78b3985e4b2f15397fec357f0fd808de # v3.2.2-node20
      if: always()
      with:
        name: pawl-logs
        path: ${{ runner.temp }}/pawl-job/logs
        if-no-files-found: ignore
        retention-days: 14
