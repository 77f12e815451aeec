"""Gives each chosen command its name and the rest of its table in the policy."""

import re
import shlex
from collections import Counter
from functools import partial
from posixpath import basename, relpath
from typing import NamedTuple

from loopctl.checks.detect import harm, offers, packages, templates, wording
from loopctl.checks.detect.choose import Chooser
from loopctl.checks.detect.layout import Package
from loopctl.checks.detect.packages import Unit
from loopctl.checks.detect.prose import paths_without_prose
from loopctl.checks.detect.work import JOBS, Candidate
from loopctl.shell.steps import Step

_FORMATTING_TASKS = "format:fix format:write fix:format prettier:write prettier:fix format fmt"


class Detected(NamedTuple):
    name: str
    run: str
    cwd: str = "."
    paths: tuple[str, ...] = ()  # empty: every change concerns it
    fix: str | None = None
    focus: str | None = None
    junit: str | None = None
    coverage: str | None = None
    compiles: bool = False


def checks(chooser: Chooser) -> list[Detected]:
    """Cheapest first."""
    chosen = sorted(chooser.selection.chosen, key=lambda check: JOBS.index(check.job))
    without_prose = paths_without_prose(chooser.files) if chosen else ()
    names = _names(chosen, chooser.units)
    return [_described(*pair, chooser, without_prose) for pair in zip(chosen, names, strict=True)]


def _described(
    check: Candidate, name: str, chooser: Chooser, without_prose: tuple[str, ...]
) -> Detected:
    walk = partial(chooser.walk, folder=check.folder)
    ends = [step for step in walk(check.run) if not step.followed]
    unit = _unit(check, chooser.units)
    run, outputs = templates.with_outputs(check.run, Package(chooser.files, check.folder), walk)
    paths = without_prose if all(map(_reads_only_code, ends)) else ()
    drives_whole_app = any(work.tool == "playwright" for work in check.works)
    if unit and not drives_whole_app:
        paths = packages.paths(unit, chooser.units) or paths
    return Detected(
        name,
        run,
        check.folder,
        paths,
        _fix(check, ends, chooser),
        templates.focus_through(check.run, walk),
        outputs.get("junit"),
        outputs.get("coverage"),
        compiles=bool(unit and unit.ecosystem.compiles),
    )


def _reads_only_code(step: Step) -> bool:
    if not step.tool or step.job in ("format", "tasks"):
        return False
    return step.job == "shell" or bool(step.tool.language)


def _unit(check: Candidate, units: list[Unit]) -> Unit | None:
    """The package that it checks, if that is one."""
    work = check.works[-1]
    is_one = all(other.folder == work.folder for other in check.works)
    return packages.around(units, work.folder, work.language) if is_one else None


def _names(chosen: list[Candidate], units: list[Unit]) -> list[str]:
    """After its package and job, and after its ecosystem or tool where that is not enough."""
    choices = []
    for check in chosen:
        unit, job = _unit(check, units), check.job.replace("test", "tests")
        folder, ecosystem = (unit.folder, unit.ecosystem.name) if unit else ("", "")
        tool = next(work.tool for work in check.works if work.job == check.job) or "own"
        starts = [f"{basename(folder)} {kind}" for kind in ("", ecosystem, tool)] + [folder]
        choices.append([re.sub(r"\W+", "-", f"{start} {job}").strip("-") for start in starts])
    counts = Counter(name for names in choices for name in set(names))
    return [
        next((name for name in names if counts[name] == 1), f"{names[0]}{number}")
        for number, names in enumerate(choices, 1)
    ]


def _fix(check: Candidate, ends: list[Step], chooser: Chooser) -> str | None:
    """The project's task for the check's formatters, or else each of them on the same files."""
    formatters = [step for step in ends if harm.formatting(step) is not None]
    if not formatters:
        return None
    # A Python project's task may count on an environment that is not active here.
    names = "" if check.works[0].language == "python" else _FORMATTING_TASKS
    for task in offers.tasks_named(names, chooser.files, check.folder, chooser.units):
        own = [step for step in chooser.walk(task, check.folder) if not step.followed]
        is_same = [(s.tool, s.cwd) for s in own] == [(s.tool, s.cwd) for s in formatters]
        if is_same and all(harm.harm(step) == harm.REWRITES for step in own):
            return task
    commands = (_formatting(step, check.folder, chooser.units) for step in formatters)
    return " && ".join(dict.fromkeys(filter(None, commands))) or None


def _formatting(step: Step, folder: str, units: list[Unit]) -> str | None:
    assert step.tool
    if step.tool.name == "gofmt":
        command = "go fmt ./..." if step.program == "gofmt" else f"{step.program} -w ."
    elif step.command.node.expanded or "xargs" in step.via:
        return None
    else:
        unit = packages.around(units, step.cwd, step.tool.language)
        command = wording.alone(step, harm.formatting(step) or [], [], unit)
    there = shlex.quote(relpath(step.cwd, folder))
    return command if step.cwd == folder else f"(cd {there} && {command})"
