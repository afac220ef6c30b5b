# Checks results sent by pull request. Only data is taken from the pull request: Hedgerow is
# installed from the base branch, and no plugin of the sender's is installed or run.
name: Submissions

on:
  pull_request:
    paths: ["submissions/**"]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          path: sent
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: make install
      - run: .ci/submissions sent "$BASE"
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
