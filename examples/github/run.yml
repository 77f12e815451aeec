# Gives a task to `loopctl run`, and opens a pull request if the result passes.
# There are two jobs so that the agent never shares a runner with a token that can write.
name: Run a task

on:
  workflow_dispatch:
    inputs:
      task:
        description: What should be done
        required: true
  workflow_call: # from tasks.yml
    inputs:
      task:
        type: string
        required: true
      id:
        description: Tells apart the tasks of one run
        type: string
        required: true
    secrets:
      ANTHROPIC_API_KEY:
        required: true
      APP_PRIVATE_KEY:
        required: true

env:
  TASK_ID: ${{ inputs.id || 'task' }}

permissions: {}

jobs:
  work:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      # Install here whatever your checks need.

      - name: Install loopctl and Claude Code
        run: |
          pipx install git+https://github.com/OWNER/loopctl@0000000000000000000000000000000000000000
          curl -fsSL https://claude.ai/install.sh | bash -s 2.1.358

      - name: Do the task
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          TASK: ${{ inputs.task }}
        run: |
          mkdir "$RUNNER_TEMP/result"
          printf %s "$TASK" | loopctl run - \
            --max-sessions 3 --max-turns 60 --max-cost 10 --timeout 2100 --format github \
            --output markdown="$RUNNER_TEMP/result/report.md" \
            --output html="$RUNNER_TEMP/result/report.html"
          git add --all
          git diff --cached --binary "$GITHUB_SHA" > "$RUNNER_TEMP/result/change.patch"

      - id: result
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ !cancelled() }}
        with:
          name: result-${{ env.TASK_ID }}
          path: ${{ runner.temp }}/result
          overwrite: true # when the job is run again

      - name: Link to the page
        if: ${{ !cancelled() && steps.result.outputs.artifact-url != '' }}
        env:
          URL: ${{ steps.result.outputs.artifact-url }}
        run: echo "The evidence is in report.html, in [this artifact]($URL)." >> "$GITHUB_STEP_SUMMARY"

  propose:
    needs: work
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: result-${{ env.TASK_ID }}
          path: ${{ runner.temp }}/result

      # With the default token, the pull request's gate would not start by itself.
      - id: app
        uses: actions/create-github-app-token@1b10c78c7865c340bc4f6099eb2f838309f1e8c3 # v3.1.1
        with:
          client-id: ${{ vars.APP_CLIENT_ID }}
          private-key: ${{ secrets.APP_PRIVATE_KEY }}
          permission-contents: write
          permission-pull-requests: write

      - name: Open the pull request
        env:
          GH_TOKEN: ${{ steps.app.outputs.token }}
          BOT: ${{ steps.app.outputs.app-slug }}[bot]
          TASK: ${{ inputs.task }}
        run: |
          if [ ! -s "$RUNNER_TEMP/result/change.patch" ]; then
            echo "The task needed no change."
            exit 0
          fi
          branch="loopctl/$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT-$TASK_ID"
          git switch --create "$branch"
          git apply --index "$RUNNER_TEMP/result/change.patch"
          git -c user.name="$BOT" -c user.email="$BOT@users.noreply.github.com" commit --message "$TASK"
          gh auth setup-git
          git push origin "$branch"
          gh pr create --base "$GITHUB_REF_NAME" --head "$branch" --title "${TASK:0:72}" \
            --body-file "$RUNNER_TEMP/result/report.md"
