# Runs every check each night, and keeps one issue open while the result needs a person.
name: Watch

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

concurrency: watch # two runs at once could open two issues

jobs:
  watch:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
      issues: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      # Install here whatever your checks need.

      - uses: OWNER/loopctl@0000000000000000000000000000000000000000
        with:
          mode: watch
          reruns: 2
