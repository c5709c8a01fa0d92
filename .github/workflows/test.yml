name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.10", "3.11", "3.12"]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: | # the last is the default
            3.14
            3.15
            ${{ matrix.python }}
          cache: pip
          cache-dependency-path: |
            pyproject.toml
            setup.py
            medcls/requirements.txt
      - run: make test EXTRAS=dev,ray
      - run: tools/check_light_install.sh python3.14
      - run: tools/check_new_python.sh python3.15
