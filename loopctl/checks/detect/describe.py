"""Gives each chosen command its name and the rest of its table in the policy."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from functools import partial
from posixpath import basename, relpath
from typing import NamedTuple

from loopctl.checks.detect import harm, packages, templates, wording
from loopctl.checks.detect.choose import Chooser
from loopctl.checks.detect.layout import Package
from loopctl.checks.detect.packages import Unit
from loopctl.checks.detect.work import JOBS, Candidate
from loopctl.shell.steps import Step

_COMPILED = {"go", "rust", "java", "c", "csharp"}  # their test runners build for themselves
_NAMED_FOR = ("test", "lint", "types", "format")  # of a check's several jobs, the first here


class Detected(NamedTuple):
    name: str
    run: str
    cwd: str = "."
    fix: str | None = None
    focus: str | None = None
    junit: str | None = None
    coverage: str | None = None
    objection: harm.Objection | None = None  # with one, it is only shown as a comment


def checks(chooser: Chooser) -> list[Detected]:
    """The builds, then the cheapest first, and last the tasks that were not taken."""
    chosen = sorted(chooser.selection.chosen, key=lambda check: JOBS.index(check.job))
    found = [*_builds(chosen, chooser)]
    found += map(partial(_described, chooser), chosen, _names(chosen, chooser.units))
    doubted = {(each.job, each.folder): each for each in reversed(chooser.doubted)}  # the first
    for each in reversed(doubted.values()):
        name = _slug(each.folder, *re.findall(r"(?<!\S)[\w./:][\w./:-]*(?!\S)", each.run)[-2:])
        found.append(Detected(name, each.run, each.folder, objection=each.objection))
    return distinct(list(dict.fromkeys(found)))


def distinct(found: list[Detected]) -> list[Detected]:
    """A number is the last resort, where two still have one name."""
    names = [check.name for check in found]
    for index, name in enumerate(names):
        if earlier := names[:index].count(name):
            found[index] = found[index]._replace(name=f"{name}-{earlier + 1}")
    return found


def _builds(chosen: list[Candidate], chooser: Chooser) -> Iterator[Detected]:
    """One for each folder, from the builds that the tests follow and do not do themselves."""
    runs: dict[str, dict[str, None]] = {}
    for check in chosen:
        own = {step.text for step in chooser.walk(check.run, check.folder)}
        compiled = {work.language for work in check.works} & _COMPILED
        for build in check.builds:
            ends = [s for s in chooser.walk(build.run, build.folder) if not s.followed]
            by_runner = any(s.tool and s.tool.language in compiled for s in ends)
            makes_program = any(s.program == "go" and "-o" in s.arguments for s in ends)
            if own >= {step.text for step in ends} or (by_runner and not makes_program):
                continue
            if build.objection:
                name = _slug(build.folder, "whole build")
                yield Detected(name, build.run, build.folder, objection=build.objection)
            else:
                runs.setdefault(build.folder, {})[build.run] = None
    for folder, lines in runs.items():
        if not all(line.startswith("mkdir ") for line in lines):
            yield Detected(_slug(basename(folder), "build"), " && ".join(lines), folder)


def _described(chooser: Chooser, check: Candidate, name: str) -> Detected:
    walk = partial(chooser.walk, folder=check.folder)
    run, keys = templates.with_outputs(check.run, Package(chooser.files, check.folder), walk)
    # Its fix is each of its formatters, on the same files.
    formatters = [step for step in walk(check.run) if not step.followed and "format" in step.jobs]
    fixes = (_formatting(step, check.folder, chooser.units) for step in formatters)
    fix = " && ".join(dict.fromkeys(filter(None, fixes))) or None
    focus = templates.focus_through(check.run, walk)
    return Detected(name, run, check.folder, fix, focus, keys.get("junit"), keys.get("coverage"))


def _names(chosen: list[Candidate], units: list[Unit]) -> list[str]:
    """After its package and job, and after its ecosystem or tool where that is not enough."""
    choices = []
    for check in chosen:
        work = min(check.works, key=lambda work: _NAMED_FOR.index(work.job))
        is_one_package = all(other.folder == work.folder for other in check.works)
        unit = packages.around(units, work.folder, work.language) if is_one_package else None
        folder, ecosystem = (unit.folder, unit.ecosystem.name) if unit else (check.folder, "")
        starts = [f"{basename(folder)} {kind}" for kind in ("", ecosystem, work.tool or "own")]
        job = work.job.replace("test", "tests")
        choices.append([_slug(start, job) for start in (*starts, f"{folder} {work.tool}")])
    counts = Counter(name for names in choices for name in set(names))
    return [next((name for name in names if counts[name] == 1), names[2]) for names in choices]


def _slug(*words: str) -> str:
    return re.sub(r"\W+", "-", " ".join(words)).strip("-")


def _formatting(step: Step, folder: str, units: list[Unit]) -> str | None:
    if step.tool and step.tool.name == "gofmt":
        command = "go fmt ./..." if step.program == "gofmt" else f"{step.program} -w ."
    elif step.command.node.expanded or "xargs" in step.via:
        return None
    else:
        command = wording.alone(step, wording.edited(step, harm.formatting(step)), [], units)
    there = shlex.quote(relpath(step.cwd, folder))
    return command if step.cwd == folder else f"(cd {there} && {command})"
