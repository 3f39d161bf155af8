name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"] # the oldest and the newest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: The README's test command
        shell: bash
        env:
          SCRIPTS: ${{ runner.os == 'Windows' && 'Scripts' || 'bin' }}
        run: |
          python -m venv .venv
          # shellcheck source=/dev/null
          . ".venv/$SCRIPTS/activate"
          pip install ".[test]"
          python -m pytest

  checks:
    name: Lint, types, and the tests with torch
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: .ci/run
