"""The programs that a command ends up running, through launchers, scripts and targets."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from loopctl.shell import flow, launchers, scripts, tools
from loopctl.shell.flow import Command, Place
from loopctl.shell.names import Read
from loopctl.shell.scripts import Script, Sources
from loopctl.shell.taskfiles import join
from loopctl.shell.tools import Tool

_DEEPEST = 8  # scripts within each other
_MOST_SCRIPTS = 500


class Step(NamedTuple):
    """One simple command."""

    command: Command
    start: int  # where its program is, after variables and launchers such as `uv run`
    tool: Tool | None
    certain: bool  # the text shows just what runs here, and that it does if all before it passed
    cwd: str = "."
    trail: tuple[str, ...] = ()  # the files of the scripts that lead to it
    via: tuple[str, ...] = ()  # the launchers and task runners that do
    followed: bool = False  # it starts scripts, whose steps come next
    depth: int = 0  # how many steps lead to it

    @property
    def words(self) -> list[str]:
        return self.command.node.words

    @property
    def program(self) -> str:
        """Empty for a command that only assigns or redirects."""
        return launchers.program_name("".join(self.words[self.start : self.start + 1]))

    @property
    def arguments(self) -> list[str]:
        return self.words[self.start + 1 :]

    @property
    def text(self) -> str:
        return " ".join([self.program, *self.arguments])

    @property
    def place(self) -> Place:
        return self.command.place

    @property
    def job(self) -> tools.Purpose | None:
        return self.tool.job if self.tool else None

    @property
    def jobs(self) -> list[tools.Purpose]:
        """Its job, and any that its arguments add."""
        if not self.tool:
            return []
        given = " ".join(["", *self.arguments, ""])
        return [self.tool.job, *(job for when, job in self.tool.also if re.search(when, given))]

    @property
    def is_piped(self) -> bool:
        """A pipe, and nothing else, hides its failure."""
        return self.place.masked == flow.PIPED


def steps(command: str, cwd: str, read: Read, packages: Sequence[str] = ()) -> list[Step]:
    """What runs in the end, in order. A task that cannot be found stays as its runner's step."""
    return [step for step in walk(command, cwd, read, packages) if not step.followed]


def walk(
    command: str, cwd: str = ".", read: Read = lambda _: None, packages: Sequence[str] = ()
) -> list[Step]:
    """Those steps, and before them the ones that start them."""
    return list(_Follower(Sources(read, packages)).follow(Script(command, cwd), None))


def everything(command: str, cwd: str, read: Read, packages: Sequence[str] = ()) -> list[Step]:
    """The walk, with what may run besides. A step `?` stands for any that cannot be seen."""
    return list(_Follower(Sources(read, packages, True)).follow(Script(command, cwd), None))


def split(command: str) -> list[Step] | None:
    """The command's own steps, if only `&&`, `;` and new lines join them."""
    found = [_step(each, ".", None) for each in flow.commands(command)]
    is_plain = all(step.place.plain and not step.place.writes for step in found)
    return found if is_plain else None


def piped_test(found: Sequence[Step]) -> Step | None:
    """The step, if any, whose failing tests a pipe would hide."""
    may_test = ("test", "tasks", "container")
    return next((s for s in found if s.is_piped and s.job in may_test and not s.followed), None)


class _Follower:
    def __init__(self, project: Sources) -> None:
        self._project = project
        self._allowance = _MOST_SCRIPTS

    def follow(self, script: Script, parent: Step | None) -> Iterator[Step]:
        within = parent and parent.place._replace(masked=script.masked or parent.place.masked)
        folders = _Folders(script.cwd)
        for command in flow.commands(script.text, within, script.options):
            step = _step(command, folders.current(command.place), parent)
            inner = self._scripts(step)
            if inner:
                is_sure = folders.are_known and all(each.certain for each in inner)
            else:
                is_sure = step.job != "tasks"
            step = step._replace(
                certain=step.certain and is_sure,
                trail=(*step.trail, script.path) if script.path else step.trail,
                followed=bool(inner),
            )
            yield step
            for each in inner:
                yield from self.follow(each, step)
            folders.note(step)

    def _scripts(self, step: Step) -> list[Script]:
        if not step.program or step.depth >= _DEEPEST:
            return []
        words, stdin = step.words[step.start :], step.command.node.input
        found = scripts.started_by(words, stdin, step.cwd, self._project)
        self._allowance -= len(found)
        return found if self._allowance >= 0 else []


class _Folders:
    """Where a script is, as it goes from one command to the next."""

    def __init__(self, start: str) -> None:
        self.are_known = True
        self._stacks: dict[tuple[int, ...], list[str]] = {(): [start]}  # by subshell

    def current(self, place: Place) -> str:
        return self._stack(place.subshells)[-1]

    def note(self, step: Step) -> None:
        if step.program not in ("cd", "pushd", "popd"):
            return
        stack = self._stack(step.place.subshells)
        to = "".join(step.arguments[-1:])
        is_named = bool(to) and not re.search(r"[$`~]|^-$", to)
        self.are_known &= is_named and step.certain
        if step.program == "popd" or to == "-":
            stack = stack[:-1] or stack
        elif is_named:
            stack = [*stack, join(stack[-1], to)]
        self._stacks[step.place.subshells] = stack

    def _stack(self, subshells: tuple[int, ...]) -> list[str]:
        return self._stacks.get(subshells) or self._stack(subshells[:-1])


def _step(command: Command, cwd: str, parent: Step | None) -> Step:
    node, place = command
    launches = list(launchers.launches(node.words))
    start = launches[-1].end if launches else launchers.past_assignments(node.words)
    via = tuple(launch.name for launch in launches)
    is_spelled_out = "xargs" not in via and all(index < start for index in node.expanded)
    certain = place.plain and not place.writes and is_spelled_out
    step = Step(command, start, _tool(node.words[start:]), certain, cwd, via=via)
    if parent is None:
        return step
    runner = (parent.tool.name,) if parent.tool and parent.job == "tasks" else ()
    return step._replace(
        certain=certain and parent.certain,
        depth=parent.depth + 1,
        trail=parent.trail,
        via=(*parent.via, *runner, *via),
    )


def _tool(words: list[str]) -> Tool | None:
    path, *arguments = words or [":"]
    tool = tools.identify(launchers.program_name(path), arguments)
    is_namesake = tool and tool.job == "shell" and "/" in path[1:] and not path.startswith("/")
    return None if is_namesake else tool  # `scripts/test` is not `test`
