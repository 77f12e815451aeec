# Fans a list of tasks over a matrix: one `loopctl run` and one pull request each, through run.yml.
# Each starts from the same commit, so choose tasks that touch different files.
name: Run tasks

on:
  workflow_dispatch:
    inputs:
      tasks:
        description: A JSON list, such as ["Add types to cart.py", "Add types to tax.py"]
        required: true

permissions: {}

jobs:
  task:
    strategy:
      fail-fast: false # one task that fails does not cancel the others
      max-parallel: 3 # run.yml's `--max-cost` is for each task, so the total grows with the list
      matrix:
        task: ${{ fromJSON(inputs.tasks) }}
    permissions:
      contents: read
    uses: ./.github/workflows/run.yml # zizmor: ignore[self-repository]
    with:
      task: ${{ matrix.task }}
      id: task-${{ strategy.job-index }}
    secrets:
      ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      APP_PRIVATE_KEY: ${{ secrets.APP_PRIVATE_KEY }}
