name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  # The CPU build of torch is gigabytes smaller than the usual one.
  INSTALL: uv pip install --python .venv/bin/python --torch-backend=cpu

jobs:
  test:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm  # Debian, for its Chromium
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: pip install uv
      - run: .ci/run

  compare:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: pip install uv
      - run: make bench-compare BASE=${{ github.event.pull_request.base.sha }}
