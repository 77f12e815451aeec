"""Runs the `run:` steps of action.yml as a runner would, with loopctl already installed."""

import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.github.hub import TOKEN

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


class Outcome(NamedTuple):
    code: int
    log: str
    outputs: dict[str, str]


def run_action(box, env, inputs, stdin=subprocess.DEVNULL, install=False):
    context = {"github.token": TOKEN, "steps.python.outputs.python-path": sys.executable}
    context["steps.install.outputs.python"] = sys.executable

    def fill(text):
        return re.sub(r"\$\{\{ (.*?) \}\}", lambda found: context.get(found[1], ""), text)

    assert inputs.keys() <= ACTION["inputs"].keys()
    for name, declared in ACTION["inputs"].items():
        context[f"inputs.{name}"] = inputs.get(name, fill(declared["default"]))
    code, log, output = 0, "", Path(env["RUNNER_TEMP"], "output")
    for step in ACTION["runs"]["steps"]:
        if "uses" in step or (step.get("id") == "install" and not install):
            continue
        if "if" in step:
            needed = re.fullmatch(r"\$\{\{ !cancelled\(\) && (\S+) != '' \}\}", step["if"])[1]
        if not (context.get(needed) if "if" in step else code == 0):
            continue
        output.write_text("")
        own = {name: fill(value) for name, value in step["env"].items()}
        process = box.start(
            *("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]),
            cwd=fill(step.get("working-directory", ".")),
            env={**env, "GITHUB_ACTION_PATH": str(ROOT), "GITHUB_OUTPUT": str(output), **own},
            stdin=stdin,
        )
        log += "".join(process.communicate(timeout=300))
        code = code or process.returncode
        for name, value in (line.split("=", 1) for line in output.read_text().splitlines()):
            context[f"steps.{step['id']}.outputs.{name}"] = value
    return Outcome(code, log, {name: fill(o["value"]) for name, o in ACTION["outputs"].items()})
