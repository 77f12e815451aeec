# Judges each pull request by the base branch's policy. Make the job `gate` a required status check.
name: Gate

on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # a change of the base branch is an edit
  pull_request_review: # a review can accept flags, and a later one can take that back
  merge_group:

permissions: {}

concurrency: # so that an older run cannot overwrite a newer one's comment
  group: gate-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate: # give it no `if`: GitHub counts a skipped job as a pass
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write # to read the reviews, and to comment
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0 # the diff starts at the merge base
          persist-credentials: false

      # Install here whatever your checks need. An install script can tamper with the later steps,
      # so skip them where you can, as in `npm ci --ignore-scripts`.

      - id: loopctl
        uses: OWNER/loopctl@0000000000000000000000000000000000000000
        with:
          strict: true

      - id: reports
        if: ${{ !cancelled() && steps.loopctl.outputs.reports != '' }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: loopctl
          path: ${{ steps.loopctl.outputs.reports }}
          overwrite: true # when the job is run again

      - name: Link to the page
        if: ${{ !cancelled() && steps.reports.outputs.artifact-url != '' }}
        env:
          URL: ${{ steps.reports.outputs.artifact-url }}
        run: echo "The evidence is in report.html, in [this artifact]($URL)." >> "$GITHUB_STEP_SUMMARY"

  # GitHub keeps a result for each event, so the push's run would still show the earlier verdict.
  refresh:
    needs: gate
    if: >-
      !cancelled() && github.event_name == 'pull_request_review' &&
      github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 35
    permissions:
      actions: write # to run it again; this job runs none of the branch's code
      pull-requests: read
    steps:
      - name: Run the push's gate again if the review changed the verdict
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          NUMBER: ${{ github.event.pull_request.number }}
          RESULT: ${{ needs.gate.result }}
        run: |
          run=$(gh run list --workflow "$GITHUB_WORKFLOW" --event pull_request --commit "$COMMIT" \
            --limit 1 --json databaseId --jq '.[].databaseId')
          if [ -z "$run" ]; then exit 0; fi
          while earlier=$(gh run view "$run" --json conclusion --jq .conclusion) && [ -z "$earlier" ]; do
            sleep 20
          done
          # Running an older commit's again would cancel the newer one's.
          head=$(gh pr view "$NUMBER" --json headRefOid --jq .headRefOid)
          if [ "$earlier" != "$RESULT" ] && [ "$head" = "$COMMIT" ]; then gh run rerun "$run"; fi
