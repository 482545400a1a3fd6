name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # .ci/debian.txt names the packages of Debian 12.
    container: rust:bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: apt-get update && apt-get install --yes python3-venv
      - run: .ci/run
