# Builds a wheel and a program for each platform, and tries each. A tag such as v0.1.0 puts them in a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.make }} for ${{ matrix.platform.target }}
    runs-on: ${{ matrix.platform.runner }}
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        make: [wheel, program]
        platform:
          - {runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu}
          - {runner: macos-15, target: aarch64-apple-darwin}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
          - {runner: windows-2022, target: x86_64-pc-windows-msvc}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: grep -q "^version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Build the wheel
        if: matrix.make == 'wheel'
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.platform.target }}
          rust-toolchain: "1.95"
          manylinux: "2_28"
          args: --release --out dist

      - name: Test the wheel
        if: matrix.make == 'wheel'
        run: |
          pip install dist/*.whl --requirement python/tests/requirements.txt
          pytest

      - name: Build the program
        if: matrix.make == 'program'
        env:
          RUSTUP_TOOLCHAIN: "1.95"
          CARGO_PROFILE_RELEASE_STRIP: symbols
          TARGET: ${{ matrix.platform.target }}
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          cargo install --locked --path crates/tieout-cli --root "$RUNNER_TEMP/installed"
          scripts/archive "$RUNNER_TEMP/installed/bin" "$TARGET"

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.make }}-${{ matrix.platform.target }}
          path: dist/*
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true

      - name: Draft the release
        working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum tieout-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." ./*
