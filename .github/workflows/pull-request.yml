# Judges a pull request against the nightly's history, without joining it. See docs/nightly.md.
name: Pull request

on: pull_request

permissions: {}

concurrency:
  group: pull-request-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  # What pip installs Zoo Runner from. In another repository than its own, set this variable.
  ZOO_RUNNER: ${{ vars.ZOO_RUNNER || '.' }}
  IREE_RELEASES: https://iree.dev/pip-release-links.html

defaults:
  run:
    shell: bash

jobs:
  judge:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # Where the pull request changes IREE itself, build it here and give the check --iree DIR.
      - name: Install
        run: |
          pip install "$ZOO_RUNNER"
          pip install --upgrade --pre --no-deps --find-links "$IREE_RELEASES" \
            iree-base-compiler iree-base-runtime
      - name: Fetch history
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          zoo-runner pull
      - name: Check
        run: >-
          zoo-runner --config cpu -s ops --no-record --fail-on change --retries 2 --max-time 50m
          --markdown "$GITHUB_STEP_SUMMARY" --junit junit.xml
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: junit
          path: junit.xml
          overwrite: true
