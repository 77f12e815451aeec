name: loopctl
description: Judge a change by the base branch's loopctl.toml, or watch a branch on a schedule.
branding:
  icon: check-circle
  color: green

inputs:
  mode:
    description: >-
      `gate` judges a change against its base. `watch` runs every check and keeps one issue open
      while the result needs a person.
    default: gate
  base:
    description: >-
      Gate only. The ref that supplies the policy and the diff. By default the pull request's or
      merge queue's base, else the default branch.
    default: ""
  strict:
    description: >-
      Fail on a flag, such as a deleted or skipped test, until a reviewer accepts it. Otherwise a
      flag is a warning.
    default: "false"
  review:
    description: Run the reviewer once the checks pass. Give its key in this step's `env`.
    default: "false"
  reruns:
    description: Rerun a red check at least this many times. By default 0 in the gate, 2 in the watcher.
    default: ""
  comment:
    description: Gate only. Keep one comment on the pull request up to date.
    default: "true"
  name:
    description: Tells apart the comments or issues of several jobs, as in a matrix. By default the job's id.
    default: ""
  working-directory:
    description: Where the repository is checked out.
    default: .
  token:
    description: Reads the reviews, and posts the comment or the issue. The checks are not given it.
    default: ${{ github.token }}
  author:
    description: The login that `token` posts as. Nothing written by anyone else is updated.
    default: github-actions[bot]

outputs:
  verdict:
    description: "`passed`, `failed` or `unverified`."
    value: ${{ steps.check.outputs.verdict }}
  reports:
    description: A directory with report.json, report.md, report.html, junit.xml and, after a red, the logs.
    value: ${{ steps.check.outputs.reports }}

runs:
  using: composite
  steps:
    - name: Find a Python for loopctl
      id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.12"
        update-environment: false # the checks keep the job's own Python and PATH

    # -I throughout, so that no file in the checkout can stand in for a module.
    # That Python finds libpython by the path where it was built, and a container job or a
    # self-hosted runner keeps it elsewhere (actions/setup-python#871). The launcher names the path.
    - name: Install loopctl
      id: install
      shell: bash
      env:
        LOOPCTL_PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        venv=$(mktemp -d "$RUNNER_TEMP/loopctl-venv.XXXXXX")
        libraries="${LOOPCTL_PYTHON%/bin/*}/lib"
        LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "$LOOPCTL_PYTHON" -I -m venv "$venv"
        ln -s "$libraries" "$venv/libraries"
        install -m 755 "$GITHUB_ACTION_PATH/loopctl/github/launch.sh" "$venv/launch"
        "$venv/launch" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "python=$venv/launch" >> "$GITHUB_OUTPUT"

    - name: Read the reviews
      id: reviews
      shell: bash
      env:
        LOOPCTL_PYTHON: ${{ steps.install.outputs.python }}
        LOOPCTL_INPUT_TOKEN: ${{ inputs.token }}
      run: exec "$LOOPCTL_PYTHON" -I -m loopctl.github reviews

    - name: Run the checks
      id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        LOOPCTL_PYTHON: ${{ steps.install.outputs.python }}
        LOOPCTL_INPUT_MODE: ${{ inputs.mode }}
        LOOPCTL_INPUT_BASE: ${{ inputs.base }}
        LOOPCTL_INPUT_STRICT: ${{ inputs.strict }}
        LOOPCTL_INPUT_REVIEW: ${{ inputs.review }}
        LOOPCTL_INPUT_RERUNS: ${{ inputs.reruns }}
        LOOPCTL_INPUT_COMMENT: ${{ inputs.comment }}
        LOOPCTL_INPUT_ACCEPTANCE: ${{ steps.reviews.outputs.acceptance }}
        GITHUB_TOKEN: "" # in case the job sets either for all of its steps
        GH_TOKEN: ""
      run: exec "$LOOPCTL_PYTHON" -I -m loopctl.github check

    - name: Post the result
      if: ${{ !cancelled() && steps.check.outputs.verdict != '' }}
      shell: bash
      env:
        LOOPCTL_PYTHON: ${{ steps.install.outputs.python }}
        LOOPCTL_INPUT_MODE: ${{ inputs.mode }}
        LOOPCTL_INPUT_COMMENT: ${{ inputs.comment }}
        LOOPCTL_INPUT_NAME: ${{ inputs.name }}
        LOOPCTL_INPUT_TOKEN: ${{ inputs.token }}
        LOOPCTL_INPUT_AUTHOR: ${{ inputs.author }}
        LOOPCTL_INPUT_VERDICT: ${{ steps.check.outputs.verdict }}
        LOOPCTL_INPUT_REPORTS: ${{ steps.check.outputs.reports }}
      run: exec "$LOOPCTL_PYTHON" -I -m loopctl.github post
