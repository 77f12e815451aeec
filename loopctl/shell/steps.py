"""The programs that a command ends up running, through launchers, scripts and targets."""

import re
from collections.abc import Iterator, Sequence

from loopctl.shell import Read, flow, tools
from loopctl.shell.flow import Command
from loopctl.shell.launchers import launches, past_assignments, program_name
from loopctl.shell.scripts import Sources, started_by
from loopctl.shell.taskfiles import Script
from loopctl.shell.tools import Tool

_DEEPEST = 8  # scripts within each other


class Step:
    """One simple command. `parent` is the step that starts its script."""

    def __init__(self, command: Command, parent: "Step | None" = None) -> None:
        node, place = self.command = command
        self.words, self.source = node.words, node.source
        self.place, self.cwd = place, place.cwd
        self.is_piped = place.masked == flow.PIPED  # a pipe, and nothing else, hides its failure

        self.launches = list(launches(self.words))  # such as `uv run`
        self.start = self.launches[-1].end if self.launches else past_assignments(self.words)
        path, *self.arguments = self.words[self.start :] or [""]
        self.program = program_name(path)  # none, if it only assigns or redirects
        self.text = " ".join([self.program, *self.arguments])
        self.tool = _tool(path or ":", self.arguments)
        self.job = self.tool.job if self.tool else None
        self.tool_name = self.tool.name if self.tool else ""

        self.followed = False  # it starts scripts
        self.below: list[Step] = []  # the steps of those, and theirs in turn
        self.depth = 0  # how many steps lead to it
        self.trail: tuple[str, ...] = ()  # the files of the scripts that do
        self.via = tuple(launch.name for launch in self.launches)  # the launchers and task runners
        if parent:
            runner = (parent.tool_name,) if parent.job == "tasks" else ()
            self.via = (*parent.via, *runner, *self.via)
            self.depth, self.trail = parent.depth + 1, parent.trail

        self.has_unseen_words = "xargs" in self.via or any(at >= self.start for at in node.expanded)
        is_plain = place.plain and not place.writes and not self.has_unseen_words
        # The text shows just what runs here, and that it does if all before it passed.
        self.certain: bool = is_plain and (not parent or parent.certain)

    @property
    def jobs(self) -> list[tools.Purpose]:
        """Its job, and any that its arguments add."""
        if not self.tool:
            return []
        given = " ".join(["", *self.arguments, ""])
        return [self.tool.job, *(job for when, job in self.tool.also if re.search(when, given))]


def steps(command: str, cwd: str, read: Read) -> list[Step]:
    """What runs in the end, in order. A task that cannot be found stays as its runner's step."""
    return [step for step in walk(command, cwd, read) if not step.followed]


def walk(command: str, cwd: str = ".", read: Read = lambda _: None) -> list[Step]:
    """Those steps, and before them the ones that start them."""
    return list(follow(Script(command, cwd), Sources(read)))


def split(command: str) -> list[Step] | None:
    """The command's own steps, if only `&&`, `;` and new lines join them."""
    found = [Step(each) for each in flow.commands(command)]
    is_plain = all(step.place.plain and not step.place.writes for step in found)
    return found if is_plain else None


def piped_test(found: Sequence[Step]) -> Step | None:
    """The step, if any, whose failing tests a pipe would hide."""
    may_test = ("test", "tasks", "container")
    return next((s for s in found if s.is_piped and s.job in may_test and not s.followed), None)


def follow(script: Script, project: Sources, parent: Step | None = None) -> Iterator[Step]:
    within = parent.place._replace(masked=script.masked or parent.place.masked) if parent else None
    for command in flow.commands(script.text, script.cwd, script.options, within):
        step, inner = Step(command, parent), []
        step.trail += (script.path,) if script.path else ()
        if step.program and step.depth < _DEEPEST:
            inner = started_by(step.words[step.start :], command.node.input, step.cwd, project)
            project.scripts_left -= len(inner)
        if inner and project.scripts_left >= 0:
            step.followed = True
            step.certain &= not step.place.is_lost and all(each.certain for each in inner)
            step.below = [below for each in inner for below in follow(each, project, step)]
        elif step.job == "tasks":
            step.certain = False
        yield from (step, *step.below)


def _tool(path: str, arguments: list[str]) -> Tool | None:
    tool = tools.identify(program_name(path), arguments)
    is_namesake = tool and tool.job == "shell" and "/" in path[1:] and not path.startswith("/")
    return None if is_namesake else tool  # `scripts/test` is not `test`
