name: Tests and wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  schedule:
    - cron: "0 5 * * 1" # NumPy's nightly builds change when we do not
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  PIP_ONLY_BINARY: safetensors # for free-threaded Python, only a pre-release has a wheel

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
        include:
          - { os: ubuntu-latest, python: "3.14t" }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: ./.github/actions/compiler
      - run: pip install ".[test]"
      - run: narrowfloat check
      - run: pytest -n auto --exhaustive

  # We lean on NumPy's private parts, so we want to know of a change before its release.
  nightly-numpy:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - run: pip install ".[test]"
      - run: >-
          pip install --upgrade --pre --only-binary :all: numpy
          --index-url https://pypi.anaconda.org/scientific-python-nightly-wheels/simple
      - run: narrowfloat check
      - run: pytest -n auto --exhaustive
      - run: .ci/numpy-tests

  wheels:
    if: github.event_name != 'pull_request'
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/compiler
      - run: pipx run "cibuildwheel~=4.4"
      - uses: actions/upload-artifact@v5
        with:
          name: wheels-${{ matrix.os }}
          path: wheelhouse/*.whl
