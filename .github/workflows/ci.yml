name: CI
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
    - uses: actions/checkout@v5
      with:
        fetch-depth: 0   # The tests build the released commits.
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
    - uses: actions/cache@v4
      with:
        path: ~/.cache/daemonfleet
        key: programs-${{ hashFiles('.ci/run', 'DEVELOPERS.md', 'e2e/internal/programs/*.go') }}
    - run: .ci/run
