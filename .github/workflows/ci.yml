name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          cache: false # root has caches of its own
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      # Ubuntu's AppArmor takes all rights from a new user namespace, and the jail is one.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # The container tests need root, to which the checkout is someone else's. In a user
      # namespace, root has only a stranger's rights to the directories above it.
      - run: sudo git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - run: chmod a+x "$HOME"
      - run: sudo env "PATH=$PATH" .ci/run

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: docker compose build
      - run: go test -tags image -timeout 15m -v ./testbed/image
