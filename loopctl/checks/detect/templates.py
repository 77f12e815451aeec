"""The `focus` template that goes with a test command."""

import re
import shlex

from loopctl.checks.detect.legacy import split

_ARGUMENTS = {
    "pytest": "{ids}",
    "unittest": "{ids}",
    "jest": "--testNamePattern={pattern} --runTestsByPath {files}",
    "vitest": "--testNamePattern={pattern} {files}",
    "go": "-run {pattern} {packages}",
    "cargo": "--exact {ids}",
}
# A word after any other option may be that option's value, so it stays.
_TAKES_NO_VALUE = re.compile(
    r"-[qvxslb]+|-r\w+|-.+=.*|--(?:strict-\w+|doctest-modules|quiet|verbose|ci|run|coverage|globals)"
    r"|-(?:race|short|cover)|--(?:runInBand|silent)"
)


def runner_arguments(tool: str | None) -> str | None:
    return _ARGUMENTS.get(tool or "")


def focus_for(command: str) -> str | None:
    """The command, with the tests that it selects replaced by those that failed."""
    steps = split(command)
    # Quoting the words again would end the shell's expansion of them.
    if not steps or re.search(r"[$~{]", command):
        return None
    *earlier, step = steps
    arguments = runner_arguments(step.tool)
    # Earlier steps that are checks of their own can wait for the full run; any other sets it up.
    setup = [shlex.join(other.words) for other in earlier if not other.tool]
    if not arguments or any(other.tool == step.tool for other in earlier) or "*" in "".join(setup):
        return None
    if step.tool == "unittest" and re.search(r" (?:discover|-[spt]) ", step.text):
        return None  # its ids are not importable from here
    head, rest = list(step.words[: step.start + 1]), list(step.arguments)
    if step.tool == "cargo":
        words = [*head, *rest] if "--" in rest else [*head, *rest, "--"]
    else:
        if rest[:1] in (["test"], ["run"]) and step.program in ("go", "vitest", "react-scripts"):
            head.append(rest.pop(0))
        words = head + _options(rest)
    # A quoted `NAME=value` is no longer an assignment.
    text = re.sub(r"(?<!\S)'(\w+=)", r"\1'", shlex.join(words))
    return " && ".join([*setup, f"{text} {arguments}"])


def _options(words: list[str]) -> list[str]:
    """Leave out the paths, packages and names that choose tests."""
    return [
        word
        for before, word in zip(["", *words], words, strict=False)
        if word.startswith("-")
        or (before.startswith("-") and not _TAKES_NO_VALUE.fullmatch(before))
    ]
