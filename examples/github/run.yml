# Gives a task to `loopctl run`, and opens a pull request if the result passes.
# There are two jobs so that the agent never shares a runner with a token that can write.
name: Run a task

on:
  workflow_dispatch:
    inputs:
      task:
        description: What should be done
        required: true

permissions: {}

jobs:
  work:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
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
            --output markdown="$RUNNER_TEMP/result/report.md"
          git add --all
          git diff --cached --binary "$GITHUB_SHA" > "$RUNNER_TEMP/result/change.patch"

      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6
        if: ${{ !cancelled() }}
        with:
          name: result
          path: ${{ runner.temp }}/result

  propose:
    needs: work
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false

      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          name: result
          path: ${{ runner.temp }}/result

      # With the default token, the pull request's gate would not start by itself.
      - id: app
        uses: actions/create-github-app-token@29824e69f54612133e76f7eaac726eef6c875baf # v2.2.1
        with:
          app-id: ${{ vars.APP_ID }}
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
          branch="loopctl/$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT"
          git switch --create "$branch"
          git apply --index "$RUNNER_TEMP/result/change.patch"
          git -c user.name="$BOT" -c user.email="$BOT@users.noreply.github.com" commit --message "$TASK"
          gh auth setup-git
          git push origin "$branch"
          gh pr create --base "$GITHUB_REF_NAME" --head "$branch" --title "${TASK:0:72}" \
            --body-file "$RUNNER_TEMP/result/report.md"
