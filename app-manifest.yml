# What the GitHub App may do. The set-up page adds this server's addresses and registers it.
name: Mergeward
description: Tests, lints and gates every pull request. Green means measured and passed.
public: false
default_permissions:
  checks: write         # Check Runs
  contents: read        # fetching commits
  issues: read          # GitHub requires it for issue_comment, which carries waivers
  merge_queues: read    # gating merge groups
  metadata: read        # repositories, and who may approve or waive
  pull_requests: write  # the one comment
default_events:
  - check_run
  - check_suite
  - issue_comment
  - merge_group
  - pull_request
  - push
  - repository
