# Every key that a repository can set.
setup:
  - go mod download
  - run: npm ci
    dir: web
    paths: [web, "*.json"]
    timeout: 10m
verify:
  - go test ./...
services:
  - name: database
    run: postgres -D "$TMPDIR/db"
    ready: pg_isready
    timeout: 90s
env:
  PGPORT: 5432
  GREETING: café
network:
  setup: public
  agent: [api.example.com]
checks:
  repairs: 2
  grace: 2m
  timeout: 1h
  ignore: [coverage]
review:
  level: medium
  reviewers: [example/robots]
  on_open: true
  bots: ["dependabot[bot]"]
  auto_merge: true
  merge_method: rebase
  harness: codex
  model: large
pull_request:
  title_prefix: "[agent] "
  base_branch: release/1.0
  labels: [automated]
  reviewers: [maintainer]
  draft: true
agent:
  harness: claude
  model: small
  instructions: |
    Keep changes small.
    Add a test.
test:
  runner: jest
  run: bundle exec rspec -f RspecJunitFormatter -o "$TEST_REPORT" "$TEST_FILE"
  dir: api
  paths: [api/spec]
  timeout: 5m
  repairs: 1
