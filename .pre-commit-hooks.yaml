- id: mergeward
  name: mergeward
  description: Get Mergeward's verdict on a commit before it is pushed.
  entry: mergeward local
  language: python
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: "3.2.0"
