- id: pawl-gate
  name: pawl gate
  description: Fail a commit whose staged content makes code metrics worse.
  entry: pawl gate --staged
  language: python
  pass_filenames: false
  always_run: true
  require_serial: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
