"""Gives each chosen command its table in the policy: its name, `fix`, `focus` and reports."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from posixpath import basename, relpath
from typing import NamedTuple

from loopctl.checks.detect import harm, wording
from loopctl.checks.detect.layout import ProjectFiles
from loopctl.checks.detect.work import JOBS, Candidate
from loopctl.shell.steps import Step, split
from loopctl.shell.tools import Tool

_COMPILED = {"go", "rust", "java", "c", "csharp"}  # their test runners build for themselves
_NAMED_FOR = ("test", "lint", "types", "format")  # of a check's several jobs, the first here
_SETTINGS = "package.json jest.config.* vite*.config.* bunfig.toml pom.xml build.gradle*"
# Commands whose ids cannot be given back to them, or that select by name already.
_NO_FOCUS = re.compile(
    r"^unittest.* (?:discover|-[spt]) |^rake |^ruby .*-e |^cmake |^gradlew? (?!(?:-\S+ )*test $)"
    r"| (?:--grep|--filter|-R|-Dtest)[ =]"
)
# A word after any other option may be that option's value, so it stays.
_TAKES_NO_VALUE = re.compile(
    r"-[qvxslb]+|-r\w+|-.+=.*|--(?:strict-\w+|doctest-modules|quiet|verbose|ci|run|coverage|globals)"
    r"|-(?:race|short|cover)|--(?:runInBand|silent|noinput)"
)


class Detected(NamedTuple):
    name: str
    run: str
    cwd: str = "."
    fix: str | None = None
    focus: str | None = None
    junit: str | None = None
    coverage: str | None = None
    objection: harm.Objection | None = None  # with one, it is only shown as a comment


def tables(
    chosen: list[Candidate], doubted: list[Candidate], files: ProjectFiles
) -> list[Detected]:
    """The builds, then the cheapest first, and last the tasks that were not taken."""
    chosen = sorted(chosen, key=lambda check: JOBS.index(check.job))
    found = list(_builds(chosen))
    found += (_table(*each, files) for each in zip(_names(chosen), chosen, strict=True))
    firsts = {(each.job, each.folder): each for each in reversed(doubted)}
    for each in reversed(firsts.values()):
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


def _builds(chosen: list[Candidate]) -> Iterator[Detected]:
    """One for each folder, from the builds that the tests follow and do not do themselves."""
    runs: dict[str, dict[str, None]] = {}
    for check in chosen:
        own = {step.text for step in check.steps}
        compiled = {work.language for work in check.works} & _COMPILED
        for build in check.builds:
            ends = [step for step in build.steps if not step.followed]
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


def _names(chosen: list[Candidate]) -> list[str]:
    """After its package and job, and after its ecosystem or tool where that is not enough."""
    choices = []
    for check in chosen:
        work = min(check.works, key=lambda work: _NAMED_FOR.index(work.job))
        folder, ecosystem = check.folder, ""
        if work.package and all(other.folder == work.folder for other in check.works):
            folder, ecosystem = work.folder, work.package.ecosystem.name
        starts = [f"{basename(folder)} {kind}" for kind in ("", ecosystem, work.tool or "own")]
        job = work.job.replace("test", "tests")
        choices.append([_slug(start, job) for start in (*starts, f"{folder} {work.tool}")])
    counts = Counter(name for names in choices for name in set(names))
    return [next((name for name in names if counts[name] == 1), names[2]) for names in choices]


def _slug(*words: str) -> str:
    return re.sub(r"\W+", "-", " ".join(words)).strip("-")


def _table(name: str, check: Candidate, files: ProjectFiles) -> Detected:
    # Its fix is each of its formatters, on the same files.
    formatters = [step for step in check.steps if not step.followed and "format" in step.jobs]
    fixes = dict.fromkeys(_fix(step, check.folder, files) for step in formatters)
    fix = " && ".join(filter(None, fixes)) or None
    run, reports = _with_reports(check, files)
    junit, coverage = reports.get("junit"), reports.get("coverage")
    return Detected(name, run, check.folder, fix, _focus(check, files), junit, coverage)


def _runner(check: Candidate) -> Tool | None:
    """Its only test runner, if that comes last, where more arguments can reach it."""
    last = check.steps[-1]
    runners = [step for step in check.steps if step.job == "test"]
    return last.tool if runners == [last] and last.cwd == check.folder else None


def _with_reports(check: Candidate, files: ProjectFiles) -> tuple[str, dict[str, str]]:
    """The command with what makes it write its reports, and the policy's keys for them."""
    run, runner, reports = check.run, _runner(check), {}
    known = f"{files.text(_SETTINGS, check.folder)}\n{check.steps[-1].text}"
    for output in runner.outputs if runner else ():
        is_possible = re.search(output.needs, known) and not re.search(output.unless, known)
        if is_possible and (longer := _passing_on(run, output.arguments, check.folder, files)):
            run, reports[output.key] = longer, output.path
    return run, reports


def _focus(check: Candidate, files: ProjectFiles) -> str | None:
    """For a package script too, where it hands its arguments to the runner."""
    last, runner = check.steps[-1], _runner(check)
    if last.depth == 0:
        return focus_for(check.run)
    if runner and runner.language != "rust" and last.certain and _can_focus(last):
        return _passing_on(check.run, runner.focus, check.folder, files)
    return None


def _fix(step: Step, folder: str, files: ProjectFiles) -> str | None:
    if step.tool_name == "gofmt":
        command = "go fmt ./..." if step.program == "gofmt" else f"{step.program} -w ."
    elif step.has_unseen_words:
        return None
    else:
        command = wording.alone(step, harm.formatting(step), files)
    there = shlex.quote(relpath(step.cwd, folder))
    return command if step.cwd == folder else f"(cd {there} && {command})"


def _passing_on(run: str, arguments: str, folder: str, files: ProjectFiles) -> str | None:
    """The command with more arguments, if those would reach its last step."""
    last = files.walk(run, folder)[-1]
    if last.program == "go" and last.depth == 0:  # its options go before the packages
        return run.replace("go test", f"go test {arguments}", 1)
    for longer in (f"{run} {arguments}".rstrip(), f"{run} -- {arguments}"):
        if files.walk(longer, folder)[-1].words == last.words + arguments.split():
            return longer
    return None


def focus_for(command: str) -> str | None:
    """A runner's own command, with the tests that it selects replaced by those that failed."""
    # Our own CMake command first makes its folder, which is there by the time of a focus.
    found = split(command.rpartition("/.gitignore && ")[2])
    # Quoting the words again would end the shell's expansion of them.
    if not found or re.search(r"[$~{]", command):
        return None
    *earlier, step = found
    if not step.tool or not _can_focus(step) or any(other.tool == step.tool for other in earlier):
        return None
    # Earlier steps that are checks of their own can wait for the full run; any other sets it up.
    setup = [other.source for other in earlier if other.job not in JOBS]
    return " && ".join([*setup, f"{_without_tests(step, step.tool)} {step.tool.focus}"])


def _can_focus(step: Step) -> bool:
    return bool(step.tool and step.tool.focus) and not _NO_FOCUS.search(f"{step.text} ")


def _without_tests(step: Step, runner: Tool) -> str:
    """A template that names files takes the place of the paths, packages and names of tests."""
    if runner.language in ("rust", "java") or not re.search("{(?:ids|files|pack)", runner.focus):
        needs_dashes = runner.name == "cargo" and "--" not in step.arguments
        return step.source + " --" * needs_dashes
    has_verb = step.arguments[:1] in (["test"], ["run"]) and step.program != "pytest"
    end = step.start + 1 + has_verb
    words, rest = step.words[:end], step.words[end:]
    for before, word in zip(["", *rest], rest, strict=False):
        if word.startswith("-") or (before[:1] == "-" and not _TAKES_NO_VALUE.fullmatch(before)):
            words.append(word)
    return re.sub(r"(?<!\S)'(\w+=)", r"\1'", shlex.join(words))  # quoted, it would not assign
