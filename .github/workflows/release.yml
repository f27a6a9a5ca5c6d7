# Builds the packages for a version's tag, and drafts a release with them. It publishes to no registry.
# This workflow has never been run.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  package:
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: x86_64-apple-darwin, runner: macos-15 }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2022 }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Check that the tag names this version
        run: grep --quiet "^version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Install the tools that scripts/setup cannot on Windows
        if: runner.os == 'Windows'
        run: |
          pip install maturin==1.17.3
          npm install --global @anthropic-ai/mcpb@2.1.2
      - run: rustup target add "$TARGET"
      - run: scripts/package "$TARGET"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/

  draft:
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: parts
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          mkdir dist
          # Each platform has made the npm launcher, and one copy is enough.
          for file in parts/*/*; do cp "$file" dist/; done
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist/*
