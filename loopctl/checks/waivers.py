"""Whether a waived failure could hide a step that never ran."""

import os
import re
import shlex

from loopctl.shell.steps import Step, makefile, package_scripts, split

_DEEPEST = 6  # scripts and targets within each other
_TEST_RUNNERS = ("pytest", "unittest", "jest", "vitest", "node:test", "go", "cargo")

# Programs that cannot have run the runner, so the report is not theirs.
_BYSTANDER = re.compile(
    r"(?:cd|echo|printf|true|set|export|source|\.|mkdir|touch|rm|cp|black|isort|flake8|pylint"
    r"|pyright|prettier|biome|gofmt|golangci-lint|venv|pip3? install|uv (?:sync|venv|pip)"
    r"|go (?:vet|build)|cargo (?:fmt|clippy|check|build)|(?:npm|pnpm|yarn|poetry) (?:ci|install)) "
)
# Options that end a run early. Not every runner says so in its report.
_FAIL_FAST = {
    "pytest": r" (?:-[qvsl]*x[qvsl]*|--exitfirst|--maxfail\S*|--sw|--stepwise) ",
    "unittest": r" (?:-[vqbc]*f[vqbc]*|--failf\w*) ",
    "jest": r" (?:-b|--bail\S*) ",
    "vitest": r" --bail",
    "go": r"-(?:test\.)?failfast",
    "tsc": r" (?:-b|--build) ",  # projects that depend on a failing one are left out
}


class _Doubt(Exception):
    """The command does something that its text does not show."""


def ends_with_runner(command: str, cwd: str, tool: str) -> bool:
    """Whether `tool` can only have run as the command's last step. In doubt, no."""
    try:
        *earlier, last = _expand(command, cwd, 0)
    except _Doubt:
        return False
    runners = _TEST_RUNNERS if tool == "junit" else (tool,)
    if last.tool is None or last.tool not in runners:
        return False
    if last.tool in _FAIL_FAST and any(
        re.search(_FAIL_FAST[last.tool], f" {' '.join(step.words)} ")
        for step in (*earlier, last)
        if step is last or step.program == "export"
    ):
        return False
    return all(s.tool not in runners if s.tool else _BYSTANDER.match(s.text) for s in earlier)


def _expand(command: str, cwd: str, depth: int) -> list[Step]:
    """The command's steps in order, with package scripts and Make targets spelled out."""
    steps = split(command)
    if not steps or depth > _DEEPEST:
        raise _Doubt
    expanded = []
    for step in steps:
        if step.program != "export" and "$" in step.text:
            raise _Doubt
        if step.program == "cd" and step.arguments:
            cwd = os.path.join(cwd, step.arguments[-1])
        if step.program in ("npm", "pnpm", "yarn") and not _BYSTANDER.match(step.text):
            expanded += _script(step, cwd, depth + 1)
        elif step.program == "make":
            expanded += _targets(_arguments(step), cwd, depth + 1)
        else:
            expanded.append(step)
    return expanded


def _arguments(step: Step) -> list[str]:
    """Without the options that only make a launcher quiet."""
    return [word for word in step.arguments if word not in ("-s", "--silent")]


def _script(step: Step, cwd: str, depth: int) -> list[Step]:
    words = _arguments(step)
    if words[:1] in (["run"], ["run-script"]):
        words.pop(0)
    if not words:
        raise _Doubt
    name, *extra = words
    scripts = package_scripts(cwd)
    if name not in scripts:  # pnpm and yarn then run the program of that name
        program = Step(tuple(words), 0)
        if step.program == "npm" or not program.tool:
            raise _Doubt
        return [program]
    if extra[:1] == ["--"]:
        extra.pop(0)
    elif extra and step.program == "npm":  # npm's own options, such as --workspaces
        raise _Doubt
    script = f"{scripts[name]} {shlex.join(extra)}"
    parts = filter(None, (scripts.get(f"pre{name}"), script, scripts.get(f"post{name}")))
    return [inner for part in parts for inner in _expand(part, cwd, depth)]


def _targets(names: list[str], cwd: str, depth: int) -> list[Step]:
    targets, plain = makefile(cwd)
    if not plain or depth > _DEEPEST or not set(names) <= set(targets):
        raise _Doubt
    steps = []
    for name in names:
        if needs := [need for need in targets[name].needs if need in targets]:
            steps += _targets(needs, cwd, depth + 1)
        for line in targets[name].recipe:
            steps += _expand(line.lstrip("@"), cwd, depth)
    if not steps:
        raise _Doubt
    return steps
