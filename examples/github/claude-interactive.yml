# Answers "@claude" in a comment. The hooks in the committed .claude/settings.json keep Claude
# working until the checks pass. The gate follows, because a hook cannot fail the job.
name: Claude

on:
  # Only a collaborator's comment starts the job, and a fork's code is never checked out.
  issue_comment: # zizmor: ignore[dangerous-triggers]
    types: [created]

permissions: {}

jobs:
  claude:
    if: >-
      contains(github.event.comment.body, '@claude') &&
      contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.comment.author_association)
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
      issues: read
      pull-requests: read
      id-token: write # traded for the Claude app's token, whose pushes do start CI
    steps:
      - name: Refuse a fork, whose checks would run beside the secrets
        if: github.event.issue.pull_request
        env:
          GH_TOKEN: ${{ github.token }}
          URL: ${{ github.event.issue.html_url }}
        run: test "$(gh pr view "$URL" --json isCrossRepository --jq .isCrossRepository)" = false

      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false

      # Install here whatever your checks need.

      - name: Install loopctl for the hooks
        run: pipx install git+https://github.com/OWNER/loopctl@0000000000000000000000000000000000000000

      - uses: anthropics/claude-code-action@24dcd50c0568f0fc9e9211213a4fd2d9eb15c4e0 # v1.0.200
        env:
          LOOPCTL_HIDE_ENV: GITHUB_TOKEN GH_TOKEN DEFAULT_WORKFLOW_TOKEN OVERRIDE_GITHUB_TOKEN
        with:
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          claude_args: --max-turns 40 --allowedTools "Bash(loopctl check:*)"

      - uses: OWNER/loopctl@0000000000000000000000000000000000000000
