# Gives Claude a standing task each week. The hooks in the committed .claude/settings.json keep it
# working until the checks pass. The gate follows, because a hook cannot fail the job.
name: Claude, weekly

on:
  schedule:
    - cron: "23 5 * * 1"
  workflow_dispatch:

permissions: {}

concurrency: claude-weekly

jobs:
  claude:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
      id-token: write # traded for the Claude app's token, whose pushes do start CI
    steps:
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
          # A scheduled run's actor is whoever last changed the schedule, which can be a bot.
          allowed_bots: github-merge-queue
          # With a prompt the action makes no branch and no comment, and allows no tools of its own.
          prompt: |
            Fix one deprecation warning that the tests print. If there is none, change nothing.
            Once `loopctl check` passes, commit on a new branch, push it and open a pull request.
          claude_args: >-
            --max-turns 40
            --allowedTools "Read,Edit,Write,Bash(loopctl check:*),Bash(git switch:*),Bash(git add:*),Bash(git commit:*),Bash(git push:*),Bash(gh pr create:*)"

      - uses: OWNER/loopctl@0000000000000000000000000000000000000000
