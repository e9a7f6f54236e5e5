      - name: Check that Pawl's source is set
        shell: bash
        env:
          REPOSITORY: ${{ vars.PAWL_REPOSITORY }}
          COMMIT: ${{ vars.PAWL_COMMIT }}
        run: |
          if [[ ! $REPOSITORY =~ ^[^/]+/[^/]+$ || ! $COMMIT =~ ^[0-9a-f]{40}$ ]]; then
            echo "::error::Set the repository variables PAWL_REPOSITORY (the OWNER/REPO that holds Pawl) and PAWL_COMMIT (a full commit id)."
            exit 2
          fi
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ vars.PAWL_REPOSITORY }}
          ref: ${{ vars.PAWL_COMMIT }}
          path: .pawl
          persist-credentials: false
