"""Runs the `run:` steps of action.yml as a runner would, with loopctl already installed."""

import re
import sys
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import yaml

from loopctl import cli
from loopctl.github.__main__ import main
from tests.github.hub import TOKEN

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


class Outcome(NamedTuple):
    code: int
    log: str
    outputs: dict[str, str]


def in_a_shell(box, line, **options):
    return box.run("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", line, **options)


def in_this_process(box, line, terminal=False, **options):
    """The same, less a second of imports."""
    step = line.removeprefix('exec "$LOOPCTL_PYTHON" -I -m loopctl.github ')
    with mock.patch.object(cli, "main", lambda: sys.exit(main(step))):
        return (box.person if terminal else box.loopctl)(**options)


def run_action(box, env, inputs, start=in_this_process):
    context = {"github.token": TOKEN, "steps.python.outputs.python-path": sys.executable}
    context["steps.install.outputs.python"] = sys.executable

    def fill(text):
        return re.sub(r"\$\{\{ (.*?) \}\}", lambda found: context.get(found[1], ""), text)

    assert inputs.keys() <= ACTION["inputs"].keys()
    for name, declared in ACTION["inputs"].items():
        context[f"inputs.{name}"] = inputs.get(name, fill(declared["default"]))
    code, log, output = 0, "", Path(env["RUNNER_TEMP"], "output")
    for step in ACTION["runs"]["steps"]:
        if "uses" in step or step.get("id") == "install":
            continue
        if "if" in step:
            needed = re.fullmatch(r"\$\{\{ !cancelled\(\) && (\S+) != '' \}\}", step["if"])[1]
        if not (context.get(needed) if "if" in step else code == 0):
            continue
        output.write_text("")
        own = {name: fill(value) for name, value in step["env"].items()}
        own |= {"GITHUB_ACTION_PATH": str(ROOT), "GITHUB_OUTPUT": str(output), "no_proxy": "*"}
        done = start(box, step["run"], cwd=fill(step.get("working-directory", ".")), env=env | own)
        code, log = code or done.code, log + done.out + done.err
        for name, value in (line.split("=", 1) for line in output.read_text().splitlines()):
            context[f"steps.{step['id']}.outputs.{name}"] = value
    return Outcome(code, log, {name: fill(o["value"]) for name, o in ACTION["outputs"].items()})
