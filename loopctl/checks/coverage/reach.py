"""What code a check could run, and what could hide that from a probe, by its command's steps."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from loopctl.core.policy import Check
from loopctl.shell.tools import identify

if TYPE_CHECKING:
    from loopctl.shell.steps import Step

# Programs that are in no table, as they are neither a test runner nor a linter.
_INTERPRETERS = {"python": r"(python|pypy)[\d.]*|.*\.py", "javascript": "node|tsx|ts-node"}
_UTILITIES = (
    r"git|hg|awk|less|more|uname|ps|stty|tput|ldconfig|file|tar|g?cc|g\+\+|clang|ld|openssl"
)
_ELSEWHERE = ("ssh", "kubectl", "vagrant", "sudo", "tox", "nix-shell", "devcontainer")
_DROPS_THE_PROBE = (
    r"(?<!\S)PYTHONPATH=(?!\S*\$[{(]?PYTHONPATH)|(?:unset|-u) PYTHONPATH|\benv -i? "
    r"|(?:python|pypy)[\d.]* (?:-\S+ )*?-[bBdOqsuv]*[IES]"
)
_TRANSFORMERS = ("jest", "vitest", "playwright", "bun:test", "deno:test")
_PLAIN_NODE = ("node:test", "mocha", "ava", "tap")
_REMEDY = "Set `coverage` to a file that the runner writes"


def steps_of(root: str, check: Check) -> list[Step]:
    """What its command runs, with each script or target after the step that starts it."""
    from loopctl.shell import disk, steps

    return steps.walk(check.run, check.cwd, disk.reader(root))


def _is_one_static_program(command: str) -> bool:
    """This spares a stop with only such checks the time to load the parser."""
    if not re.fullmatch(r"(?!command|source|trap)\w[^;&|()`\n]*", command):
        return False
    program, *arguments = command.split()
    tool = identify(program, arguments)
    return bool(tool and tool.is_static)


class Reach:
    def __init__(self, root: str, check: Check) -> None:
        self._all = [] if _is_one_static_program(check.run) else steps_of(root, check)
        self._steps = [step for step in self._all if not step.followed and not _is_static(step)]
        self.languages = {_language(step) for step in self._steps}  # None stands for any
        self.go_tests = [step.text for step in self._steps if step.tool_name in ("go", "gotestsum")]

    def includes(self, language: str | None) -> bool:
        """Whether it could run code in this language, or in an unknown one for None."""
        return bool(self.languages & {language, None} if language else self.languages)

    @property
    def hides_javascript(self) -> bool:
        """Whether a step transforms what it runs, or uses Node's coverage for itself."""
        names = {name for step in self._steps for name in (step.tool_name, step.program, *step.via)}
        return not names.isdisjoint((*_TRANSFORMERS, "c8", "nyc"))

    def doubt(self) -> str | None:
        """Why no probe can see all that it runs."""
        return next(filter(None, map(_out_of_sight, self._all)), None)

    def python_doubt(self, children: Iterable[Sequence[str]]) -> str | None:
        """`children` are what Python started: "probed" or "bare", then its first words."""
        import shlex

        from loopctl.shell.steps import walk

        if any(map(_drops_the_probe, self._all)):
            return "the command replaces or ignores PYTHONPATH; set that only in the check's `env`"
        for how, *words in children:
            steps = walk(shlex.join(words))
            could_be_python = any(_may_run_python(step) for step in steps if not step.followed)
            if could_be_python and (how == "bare" or any(map(_drops_the_probe, steps))):
                return f"it started {words[0].rpartition('/')[2]} without the probe"
            if doubt := next(filter(None, map(_out_of_sight, steps)), None):
                return doubt
        return None

    def node_doubt(self, tools: Sequence[str]) -> str | None:
        """`tools` are those whose output the log holds."""
        is_plain = any(tool in _PLAIN_NODE for tool in tools)
        for step in self._steps:
            is_node = step.tool_name in _PLAIN_NODE or step.program == "node"
            is_script = is_plain and (step.job == "tasks" or "/" in step.words[step.start])
            if _language(step) in ("javascript", None) and not (is_node or is_script):
                return f"{step.program} may run JavaScript that Node does not show. {_REMEDY}"
        hidden = next((tool for tool in tools if tool in _TRANSFORMERS), None)
        return f"{hidden} runs transformed code. {_REMEDY}" if hidden else None


def _is_static(step: Step) -> bool:
    return step.tool.is_static if step.tool else bool(re.fullmatch(_UTILITIES, step.program))


def _language(step: Step) -> str | None:
    if step.tool:
        return step.tool.language or None
    names = (step.program, *step.via[-1:])
    known = (key for key, row in _INTERPRETERS.items() if any(re.fullmatch(row, n) for n in names))
    return next(known, None)


def _out_of_sight(step: Step) -> str | None:
    if step.job == "container":
        return "code may run in a container"
    if step.tool and step.tool.caches and step.job == "tasks":
        return f"{step.tool.name} may replay results from its cache"
    other = next((name for name in (step.program, *step.via) if name in _ELSEWHERE), None)
    if other and not _is_static(step):
        return f"{other} runs code in an environment of its own"
    return None


def _may_run_python(step: Step) -> bool:
    return not _is_static(step) and _language(step) in ("python", None)


def _drops_the_probe(step: Step) -> bool:
    is_relevant = step.program in ("", "export", "unset") or _may_run_python(step)
    return is_relevant and bool(re.search(_DROPS_THE_PROBE, " ".join(step.words)))
