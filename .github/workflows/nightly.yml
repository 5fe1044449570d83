# Checks IREE's nightly build, adds the results to the branch `history`, and publishes the site.
# docs/nightly.md says how to set it up.
name: Nightly

on:
  schedule:
    - cron: "23 9 * * *"
  workflow_dispatch:
    inputs:
      iree_version:
        description: A release or a nightly of IREE, such as 3.14.0. Empty means the newest nightly.
        default: ""

permissions: {}

env:
  # What pip installs Zoo Runner from. In another repository than its own, set this variable.
  ZOO_RUNNER: ${{ vars.ZOO_RUNNER || '.' }}
  IREE_RELEASES: https://iree.dev/pip-release-links.html

defaults:
  run:
    shell: bash

jobs:
  # Once for all shards, which could otherwise straddle the release of a new build.
  pin:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      - &checkout
        uses: actions/checkout@v6
        with:
          persist-credentials: false
      - &python
        uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Choose the versions
        env:
          VERSION: ${{ inputs.iree_version }}
        run: |
          pip install "$ZOO_RUNNER"
          pip install --upgrade --pre --no-deps --find-links "$IREE_RELEASES" \
            "iree-base-compiler${VERSION:+==$VERSION}" "iree-base-runtime${VERSION:+==$VERSION}"
          pip freeze --exclude zoo-runner | tee versions.txt
      - uses: actions/upload-artifact@v6
        with:
          name: versions
          path: versions.txt
          overwrite: true

  check:
    needs: pin
    runs-on: ubuntu-latest
    timeout-minutes: 345
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        config: &configs [cpu, cpu-O3]
        shard: [1, 2, 3, 4, 5, 6, 7, 8]
    env:
      CONFIG: ${{ matrix.config }}
      SHARD: ${{ matrix.shard }}
      SHARDS: 8
    steps:
      - *checkout
      - *python
      - uses: actions/download-artifact@v7
        with:
          name: versions
      - name: Install
        run: pip install --find-links "$IREE_RELEASES" --constraint versions.txt "$ZOO_RUNNER"
      # Only a cache: without it, the job reads all of history.
      - &index
        uses: actions/cache/restore@v5
        with: &index-cache
          path: history/.index
          key: index-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: index-
      - &pull
        name: Fetch history
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          zoo-runner pull
      # Two at once, since a large model takes gigabytes of both disk and memory.
      - name: Check
        run: >-
          zoo-runner --config "$CONFIG" --shard "$SHARD/$SHARDS" --json "shards/$SHARD.json"
          --jobs 2 --memory-limit 7G --retries 2 --max-time 5h20m --fail-on never
          --reproducers reproducers --triage 30m --blockers 30m --retime 30m
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.config }}.shard.${{ matrix.shard }}
          path: shards
          overwrite: true
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.config }}.reproducers.${{ matrix.shard }}
          path: reproducers
          if-no-files-found: ignore
          overwrite: true

  # Also when a shard was lost. This is the job that a regression fails, after its push.
  record:
    needs: [pin, check]
    if: ${{ !cancelled() && needs.pin.result == 'success' }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
    strategy:
      fail-fast: false
      matrix:
        config: *configs
    steps:
      - *checkout
      - *python
      - &install
        name: Install
        run: pip install "$ZOO_RUNNER"
      - uses: actions/download-artifact@v7
        with:
          pattern: ${{ matrix.config }}.shard.*
          path: shards
          merge-multiple: true
      - *index
      - *pull
      - name: Merge
        run: zoo-runner merge shards/*.json --markdown "$GITHUB_STEP_SUMMARY"
      - name: Push history
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: zoo-runner push

  # Also on the night of a regression. It renders all that the branch holds by then, so it does no
  # harm that GitHub drops a waiting job of this group for a newer one.
  publish:
    needs: record
    if: ${{ !cancelled() && needs.record.result != 'skipped' }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency: pages
    permissions:
      contents: read
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - *checkout
      - *python
      - *install
      - uses: actions/cache@v5
        with: *index-cache
      - *pull
      - id: pages
        uses: actions/configure-pages@v5
      - name: Render
        env:
          SITE_URL: ${{ steps.pages.outputs.base_url }}
        run: zoo-runner report --site-url "$SITE_URL"
      # A name for each attempt, as two of one name stop the deployment.
      - uses: actions/upload-pages-artifact@v5
        with:
          name: site-${{ github.run_attempt }}
          path: public
      - id: deployment
        uses: actions/deploy-pages@v5
        with:
          artifact_name: site-${{ github.run_attempt }}
