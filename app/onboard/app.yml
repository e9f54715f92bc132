# The GitHub App's manifest. docs/install.md gives the reason for each permission.
name: moltenhub
description: Turns a comment into a pull request that is green, reviewed and proven.
url: https://github.com/moltenhub-app/moltenhub
public: false

default_permissions:
  actions: write
  checks: write
  contents: write
  issues: write
  metadata: read
  pull_requests: write
  statuses: read

default_events:
  - check_run
  - check_suite
  - issue_comment
  - issues
  - pull_request
  - pull_request_review
  - pull_request_review_comment
  - repository
  - status
