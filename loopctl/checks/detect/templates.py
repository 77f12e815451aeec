"""What goes with a test command: its `focus` template, and the reports that it can write."""

import re
import shlex
from collections.abc import Callable

from loopctl.checks.detect.layout import Package
from loopctl.checks.detect.work import JOBS
from loopctl.shell.steps import Step, split
from loopctl.shell.tools import Tool

Walk = Callable[[str], list[Step]]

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


_SETTINGS = "package.json jest.config.* vite*.config.* bunfig.toml pom.xml build.gradle*"


def with_outputs(run: str, package: Package, walk: Walk) -> tuple[str, dict[str, str]]:
    """The command with what makes it write its reports, and the policy's keys for them."""
    runner, keys = _runner(walk(run)), {}
    if not runner or not runner.tool or runner.cwd != package.folder:
        return run, {}
    known = f"{package.text(_SETTINGS)}\n{runner.text}"
    for output in runner.tool.outputs:
        is_possible = re.search(output.needs, known) and not re.search(output.unless, known)
        if is_possible and (longer := _passing_on(run, output.arguments, walk)):
            run, keys[output.key] = longer, output.path
    return run, keys


def focus_through(run: str, walk: Walk) -> str | None:
    """For a package script too, where it hands its arguments to the runner."""
    found = walk(run)
    runner = _runner(found)
    if not any(step.followed for step in found):
        return focus_for(run)
    if not runner or not runner.tool or not runner.certain or runner.cwd != found[0].cwd:
        return None
    arguments = runner.tool.focus
    if not arguments or _NO_FOCUS.search(f"{runner.text} "):
        return None
    return _passing_on(run, arguments, walk) if runner.tool.language != "rust" else None


def _runner(found: list[Step]) -> Step | None:
    """The only test runner, if it comes last."""
    runners = [step for step in found if step.job == "test"]
    return runners[0] if len(runners) == 1 and runners[0] is found[-1] else None


def _passing_on(run: str, arguments: str, walk: Walk) -> str | None:
    """The command with more arguments, if those would reach its runner."""
    before, added = walk(run)[-1], arguments.split()
    if before.program == "go" and before.depth == 0:  # its options go before the packages
        return run.replace("go test", f"go test {arguments}", 1)
    for longer in (f"{run} {arguments}".rstrip(), f"{run} -- {arguments}"):
        if walk(longer)[-1].words == before.words + added:
            return longer
    return None


def focus_for(command: str) -> str | None:
    """The command, with the tests that it selects replaced by those that failed."""
    # Our own CMake command first makes its folder, which is there by the time of a focus.
    found = split(command.rpartition("/.gitignore && ")[2])
    # Quoting the words again would end the shell's expansion of them.
    if not found or re.search(r"[$~{]", command):
        return None
    *earlier, step = found
    is_repeated = any(other.tool == step.tool for other in earlier)
    if not (step.tool and step.tool.focus) or is_repeated or _NO_FOCUS.search(f"{step.text} "):
        return None
    # Earlier steps that are checks of their own can wait for the full run; any other sets it up.
    setup = [other.command.node.source for other in earlier if other.job not in JOBS]
    return " && ".join([*setup, f"{_without_tests(step, step.tool)} {step.tool.focus}"])


def _without_tests(step: Step, runner: Tool) -> str:
    """A template that names files takes the place of the command's paths."""
    if runner.language in ("rust", "java") or not re.search("{(?:ids|files|pack)", runner.focus):
        needs_dashes = runner.name == "cargo" and "--" not in step.arguments
        return step.command.node.source + " --" * needs_dashes
    verbs = int(step.arguments[:1] in (["test"], ["run"]) and step.program != "pytest")
    words = step.words[: step.start + 1 + verbs] + _options(step.arguments[verbs:])
    return re.sub(r"(?<!\S)'(\w+=)", r"\1'", shlex.join(words))  # quoted, it would not assign


def _options(words: list[str]) -> list[str]:
    """Leave out the paths, packages and names that choose tests."""
    return [
        word
        for before, word in zip(["", *words], words, strict=False)
        if word.startswith("-")
        or (before.startswith("-") and not _TAKES_NO_VALUE.fullmatch(before))
    ]
