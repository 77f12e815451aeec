import pytest
import yaml

from loopctl.doctor.workflows import warnings

WORKFLOW = ".github/workflows/claude.yml"
LIMIT = "--max-turns 5"
GATE = {"run": "loopctl check --base origin/main"}


def action(**inputs):
    return {"uses": "anthropics/claude-code-action@v1", "with": {"claude_args": LIMIT, **inputs}}


def shell(script):
    return {"run": script}


def workflow(*steps, on="pull_request", **job):
    job = {"timeout-minutes": 10, "steps": list(steps), **job}
    job = {name: value for name, value in job.items() if value is not None}
    return yaml.safe_dump({"on": on, "jobs": {"fix": job}}).replace("'on':", "on:")


def on_push_if(condition):
    return workflow(action(), on=["push", "issues"], **{"if": condition})


@pytest.fixture
def traps(tmp_path):
    def found(text, name=WORKFLOW):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return list(warnings(tmp_path))

    return found


DEFAULT = "${{ secrets.GITHUB_TOKEN }}"
DEPENDABOT = {"if": "github.actor == 'dependabot[bot]'"}
UNTIMED = {"timeout-minutes": None}
PUSH = shell(f"claude -p fix {LIMIT}\ngit push")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (workflow(action(github_token=DEFAULT)), "default GITHUB_TOKEN"),
        (workflow(action(github_token="${{github.token}}")), "default GITHUB_TOKEN"),
        (workflow(PUSH), "default GITHUB_TOKEN"),
        (workflow(PUSH, env={"K": "${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}"}), "GITHUB_TOKEN"),
        (workflow(action(), on=["push", "pull_request"]), "on push, where it stops"),
        (workflow(action(), on={"release": None}), "on release, where it stops"),
        (on_push_if("github.event_name == 'push'"), "on push, where it stops"),
        (on_push_if("github.event_name != 'issues'"), "on push, where it stops"),
        (on_push_if("github.event_name != 'issues' || github.event.issue"), "on push, where"),
        (workflow(action(), on={"schedule": [{"cron": "0 0 * * *"}]}), "on schedule, whose actor"),
        (workflow(action(), on="workflow_run"), "on workflow_run, whose actor"),
        (workflow(action(allowed_bots="renovate"), **DEPENDABOT), "the bot dependabot"),
        (workflow(action(claude_args=f"{LIMIT} --bare")), "--bare"),
        (workflow(GATE, shell(f"claude --bare \\\n  -p fix {LIMIT}")), "--bare"),
        (workflow(action(claude_args="# --max-turns 5")), "no turn limit"),
        (workflow(shell("claude -p 'Mind --max-turns; go'")), "no turn limit"),
        (workflow(shell('out="$(cat task | claude --print)"')), "no turn limit"),
        (workflow(shell("npx @anthropic-ai/claude-code@2 -p fix")), "no turn limit"),
        (workflow(action(), **UNTIMED), "no timeout"),
    ],
    ids=lambda value: value if "\n" not in value else "",
)
def test_each_trap_is_named_with_its_file_and_job(traps, text, problem):
    [trap] = traps(text)
    assert trap.text.startswith(f'{WORKFLOW}: Job "fix" ')
    assert problem in trap.text


SOUND = {
    "the app's token": workflow(action()),
    "no push": workflow(action(github_token=DEFAULT), permissions={"contents": "read"}),
    "another token": workflow(PUSH, env={"GH_TOKEN": "${{ steps.app.outputs.token }}"}),
    "push left out": workflow(action(), on=["push", "issues"], **{"if": "github.event.issue"}),
    "only issues": on_push_if("github.event_name == 'issues'"),
    "all but push": on_push_if("github.event_name != 'push'"),
    "a field that a push lacks": on_push_if("github.event_name != 'x' && github.event.issue"),
    "called": workflow(action(), on="workflow_call"),
    "an allowed bot": workflow(action(allowed_bots="x, Dependabot[bot]"), **DEPENDABOT),
    "every bot": workflow(action(allowed_bots="*"), on="schedule"),
    "the client on push": workflow(shell(f"claude -p fix {LIMIT}"), on="push"),
    "bare, then the gate": workflow(shell(f"claude -p fix --bare {LIMIT}"), GATE),
    "a long prompt": workflow(shell('claude -p "One;\ntwo (--bare)" --max-turns=5')),
    "flags in a variable": workflow(shell("claude -p fix $CLAUDE_ARGS")),
    "timeout(1)": workflow(shell(f"timeout 60 claude -p fix {LIMIT}"), **UNTIMED),
    "only talk": workflow(shell("# claude -p x\necho claude -p x\nmkdir .claude -p"), **UNTIMED),
    "empty": "",
    "odd shapes": "on: [[a]]\njobs: {a: 1, b: {steps: [1, {run: [x], with: 2, uses: [y]}]}}",
}


@pytest.mark.parametrize("text", SOUND.values(), ids=SOUND)
def test_a_sound_workflow_gets_no_warning(traps, text):
    assert traps(text) == []


def test_a_bom_and_crlf_change_nothing(traps):
    text = workflow(shell("claude --bare \\\n  -p fix"))
    assert len(traps(text)) == 2
    assert traps("\ufeff" + text.replace("\n", "\r\n")) == traps(text)


@pytest.mark.parametrize("text", ["jobs: [unclosed", b"name: caf\xe9"])
def test_a_file_that_does_not_parse_is_named(traps, text):
    [trap] = traps(text, ".github/workflows/broken.yaml")
    assert trap.text.startswith(".github/workflows/broken.yaml: ")
    assert "cannot be read as YAML" in trap.text


def test_gitlab_jobs_are_judged_with_what_they_inherit(traps):
    text = """
spec: {inputs: {}}
---
.timed: &timed {timeout: 10m}
.agent: {extends: .agent, script: [claude -p fix --max-turns 5]}
extended: {extends: [.timed, .agent]}
merged: {<<: *timed, script: [!reference [.agent, script]]}
untimed: {script: [!reference [.agent, script]]}
pushes:
  timeout: 10m
  script: [claude -p fix, 'git push "https://ci:$CI_JOB_TOKEN@$CI_SERVER_HOST/x"']
"""
    assert [trap.text.split(": ")[1].split(".")[0] for trap in traps(text, ".gitlab-ci.yml")] == [
        'Job "untimed" runs Claude with no timeout of its own',
        'Job "pushes" pushes Claude\'s work with CI_JOB_TOKEN',
        'Job "pushes" runs Claude with no turn limit',
    ]
