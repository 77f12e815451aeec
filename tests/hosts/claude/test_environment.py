"""The checks see what the agent's shell was given, and nothing that it exported."""

import json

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
