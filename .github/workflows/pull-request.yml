# Judges a pull request against the nightly's history, without joining it. See docs/nightly.md.
name: Pull request

on: pull_request

permissions: {}

concurrency:
  group: pull-request-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  # What pip installs Zoo Runner from. In another repository than its own, edit this line, as in
  # git+https://github.com/OWNER/zoo-runner@COMMIT. A pull request from a fork gets no variables.
  ZOO_RUNNER: "."
  # Where the pull request changes IREE: the folder of its build. It turns on the step Compare.
  NEW_IREE: ""

defaults:
  run:
    shell: bash

jobs:
  judge:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install
        run: |
          if [ "$ZOO_RUNNER" = . ] && [ ! -f zoo_runner.py ]; then
            echo "::error::Set ZOO_RUNNER at the top of .github/workflows/pull-request.yml"
            exit 2
          fi
          pip install "$ZOO_RUNNER"
      - name: Fetch history
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          zoo-runner pull
      # Where the pull request changes IREE itself, build it here, into NEW_IREE.
      # Else not the newest nightly, whose regressions history may not have yet.
      - name: Check
        run: >-
          zoo-runner --config cpu -s ops --iree "${NEW_IREE:-recorded}" --no-record --fail-on change
          --retries 2 --max-time 50m --markdown "$GITHUB_STEP_SUMMARY" --junit junit.xml
      # Both sides must be built alike: a build with assertions is slower than any release.
      - name: Compare
        if: ${{ !cancelled() && env.NEW_IREE != '' }}
        run: >-
          zoo-runner compare --config cpu -s smoke --base recorded --new "$NEW_IREE"
          --fail-on performance --max-time 25m --markdown comparison.md --html comparison.html
      - if: ${{ !cancelled() && hashFiles('comparison.md') != '' }}
        run: cat comparison.md >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: comparison
          path: comparison.html
          if-no-files-found: ignore
          overwrite: true
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: junit
          path: junit.xml
          overwrite: true
