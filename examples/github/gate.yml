# Judges each pull request by the base branch's policy. Make this job a required status check.
name: Gate

on:
  pull_request:
  merge_group:

permissions: {}

concurrency: # so that an older run cannot overwrite a newer one's comment
  group: gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write # the comment
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0 # the diff starts at the merge base
          persist-credentials: false

      # Install here whatever your checks need.

      - uses: OWNER/loopctl@0000000000000000000000000000000000000000
