name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  checks:
    uses: ./.github/workflows/ci.yml

  archive:
    runs-on: ubuntu-24.04
    # The C library of this image is the oldest that the binary runs on.
    container: rust:1.95-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: cargo xtask dist
      - name: Unpack the archive, which must be of the tag's version
        run: |
          mkdir /tmp/prefix
          tar -xzf target/dist/pi-wasm-"${GITHUB_REF_NAME#v}"-*.tar.gz -C /tmp/prefix --strip-components 1
      - name: Give it the main job, with an empty home and no Node
        run: PI_TEST_BINARY=/tmp/prefix/bin/pi cargo test --locked --package pi-tests --test release installed
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: target/dist
          if-no-files-found: error

  publish:
    needs: [checks, archive]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file NOTES.md pi-wasm-*
