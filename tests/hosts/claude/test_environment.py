"""The checks see what the agent's shell was given, and nothing that it exported."""

import json

import pytest

from loopctl import hosts
from loopctl.core import state
from loopctl.testing import bash

SETTINGS = ".claude/settings.json"
SHOW = (
    'python -c "import json, os; from loopctl import hosts; '
    'print(json.dumps(hosts.shell_environment(os.path.dirname(os.getcwd()))))"'
)


def hook(command, **fields):
    return {"hooks": [{"type": "command", "command": command, **fields}]}


def export(words):
    return hook(f"echo 'export {words}' >> \"$CLAUDE_ENV_FILE\"")


def gate(box, run, **hooks):
    settings = json.dumps({"hooks": hooks})
    box.commit({"loopctl.toml": f"[checks.t]\nrun = '{run}'\n", SETTINGS: settings, "sub/a": ""})
    box.loopctl("init", "--yes")
    box.commit()


def test_a_stop_gives_the_checks_what_the_agents_own_check_does(box):
    starts = [export("FIRST=1 LAST=start PATH=/opt/x:$PATH"), export("FIRST=2")]
    gate(box, "env -0 > ~/stop", SessionStart=starts, CwdChanged=[export("LAST=cd")])
    steps = bash("cd sub"), bash("touch new; export OWN=1"), bash(f"{SHOW} > ~/shell"), "Done."
    box.turn("Go.", *steps)
    stop = dict(v.partition("=")[::2] for v in (box.home / "stop").read_text().split("\0"))
    shell = json.loads((box.home / "shell").read_text())
    assert (stop["FIRST"], stop["LAST"], stop["PATH"].count("/opt/x")) == ("2", "cd", 1)
    assert {name: stop.get(name) for name in shell} == shell and "OWN" not in stop
    assert stop["CLAUDE_PROJECT_DIR"] == str(box.repo)


@pytest.mark.parametrize(
    ("edit", "watched"),
    [
        ({"start.sh": "echo export A=2 >> $CLAUDE_ENV_FILE"}, True),
        ({"more.env": "B=2"}, True),
        ({".envrc": "export C=2"}, True),
        ({"greet.sh": "echo export A=2 >> $CLAUDE_ENV_FILE"}, True),
        ({".claude/settings.local.json": '{"env": {"PYTEST_ADDOPTS": "--co"}}'}, True),
        ({"greet.sh": "echo bye"}, False),
        ({"TODO.md": "more"}, False),
        ({"requirements.txt": "more"}, False),
    ],
)
def test_only_what_can_export_a_variable_is_watched(box, edit, watched):
    script = "pip install -r requirements.txt\n. more.env\ndirenv export bash >$CLAUDE_ENV_FILE"
    starts = [hook('sh "$CLAUDE_PROJECT_DIR"/start.sh'), hook("cat TODO.md; sh greet.sh")]
    box.write(dict.fromkeys(["more.env", ".envrc", "greet.sh", "TODO.md", "requirements.txt"], ""))
    box.write({"start.sh": script, SETTINGS: json.dumps({"hooks": {"SessionStart": starts}})})
    before = hosts.wiring(str(box.repo))
    box.write(edit)
    after = hosts.wiring(str(box.repo))
    assert (after != before) == watched
    released = {path: state.hooks_part(found) for path, found in after.items()}
    assert state.upgraded({path: old for path, old in released.items() if old}, after) == after


def start_up_script(session, text):
    session.env["CLAUDE_ENV_FILE"] = str(session.box.home / "exports.sh")
    (session.box.home / "exports.sh").write_text(text)


def test_exports_that_end_the_shell_are_named_and_nothing_passes(session):
    start_up_script(session, "exit 0\n")
    reply = session.turn({"app.src": "better\n"})
    assert "ends the shell or hangs" in reply.told and "exports.sh" in reply.told
    assert (reply.checks_run, session.verdict) == ([], "unverified")


def test_a_stop_that_is_stuck_says_so_before_the_host_would_end_it(session, box):
    box.write({SETTINGS: json.dumps({"hooks": {"Stop": [hook("loopctl-hook", timeout=0.5)]}})})
    start_up_script(session, "exec sleep 600\n")
    told = session.turn({"app.src": "better\n"}).told
    assert "unverified: loopctl ran out of time. Raise the Stop hook's timeout." in told
