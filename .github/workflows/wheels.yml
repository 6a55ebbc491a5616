# Builds and tries a wheel for each system and each version of Python.
name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
        python: ["3.11", "3.12", "3.13", "3.14"]
    runs-on: ${{ matrix.runner }}
    # scripts/wheel links Debian 12's archives. An empty name means no container.
    container: ${{ startsWith(matrix.runner, 'ubuntu') && 'debian:12' || '' }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash -leo pipefail {0}
    steps:
      - if: runner.os == 'Linux'
        run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: python
          create-args: python=${{ matrix.python }}
      - run: PATH=$PATH:$(dirname "$MAMBA_EXE") scripts/package wheel
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}-${{ matrix.python }}
          path: build/packages/*.whl
          if-no-files-found: error
