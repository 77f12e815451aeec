"""A script's simple commands in order, each with what its place in the script means for it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from loopctl.shell.syntax import Block, Node, Pipeline, parse

PIPED = "is piped, which hides its exit code"
_UNREACHABLE = "can no longer be reached"
_ALWAYS_SUCCEEDS = ("echo", "printf", "true", ":")
_FAILS = re.compile(r"(?:exit|return) [1-9$]|(?:exit|false|die|fail)$|(?:die|fail) ")
_KEEPS_STATUS = re.compile(r"""="?\$\?|\$\?"? +(?:-\w\w|!?==?|in) |\b(?:exit|return) +"?\$""")


class Place(NamedTuple):
    """Where a command stands. `masked` is a best effort. `decisive` and `plain` are sure."""

    masked: str = ""  # why its failure would not fail the whole
    decisive: bool = True  # if the whole succeeded, then this ran and succeeded
    plain: bool = True  # only `&&`, `;` and new lines join it to the rest
    substituted: bool = False
    background: bool = False
    writes: bool = False  # its output is redirected into a file
    tested: bool = False  # it is the condition of an `if` or a loop
    statement: int = 0  # commands of one outermost statement may overlap, or run again
    subshells: tuple[int, ...] = ()  # those around it, which a `cd` does not outlast

    def doubted(self) -> "Place":
        return self._replace(decisive=False, plain=False)


class Command(NamedTuple):
    node: Node
    place: Place


def commands(script: str, within: Place | None = None, options: str = "") -> list[Command]:
    """`options` are those of the shell, such as "-eo pipefail". Bad syntax ends in a bare `?`."""
    block, sound = parse(script)
    place = within or Place()
    shell = _Shell(script, options)
    found = list(shell.block(block, place if sound else place.doubted(), is_top=within is None))
    if not sound:
        unknown = Node()
        unknown.words, unknown.offsets, unknown.source = ["?"], [0], "?"
        found.append(Command(unknown, place.doubted()._replace(statement=len(block))))
    return found


class _Shell:
    """What earlier commands have set."""

    def __init__(self, script: str, options: str) -> None:
        self.stops_on_error = self.pipefail = self.may_have_left = False
        self.ended = ""
        self.keeps_status = bool(_KEEPS_STATUS.search(script))
        self.reads_pipe_status = "PIPESTATUS" in script
        self.set(options)

    def set(self, options: str) -> None:
        for sign, letters, name in re.findall(r"(?<!\S)([-+])([a-zA-Z]+)(?: +(\w+))?", options):
            if "e" in letters or name == "errexit":
                self.stops_on_error = sign == "-"
            if name == "pipefail":
                self.pipefail = sign == "-"

    def block(self, block: Block, outer: Place, *, is_top: bool = False) -> Iterator[Command]:
        lists = _lists(block)
        for number, pipelines in enumerate(lists):
            is_last = number == len(lists) - 1
            for index, pipeline in enumerate(pipelines):
                place = self.place(pipelines[:index], pipelines[index:], outer, is_last)
                if is_top:
                    outer = outer._replace(statement=outer.statement + 1)
                yield from self.pipeline(pipeline, place)
            if outer.plain and pipelines[0].stages[0].words in (["exit"], ["exit", "0"]):
                self.ended = "follows `exit 0`"

    def place(self, before: Block, rest: Block, outer: Place, is_last: bool) -> Place:
        """For the first of `rest`, in a list that `&&` and `||` join."""
        is_background = rest[-1].then == "&"
        has_or = any(pipeline.then == "||" for pipeline in (*before, *rest))
        is_plain = not (has_or or is_background or rest[0].negated)
        masked = ""
        if before and before[-1].then == "||" and _text(before[-1:]) in ("true", ":"):
            masked = _UNREACHABLE
        elif is_background:
            masked = "runs in the background"
        elif not self.keeps_status and not outer.tested:
            masked = self.why_masked(rest, is_last)
        return outer._replace(
            masked=self.ended or masked or outer.masked,
            decisive=outer.decisive and is_plain and is_last and not self.may_have_left,
            plain=outer.plain and is_plain,
            background=outer.background or is_background,
        )

    def why_masked(self, rest: Block, is_last: bool) -> str:
        # Past the rest of its `&&` list lies whatever handles the failure.
        handled_at = next((i + 1 for i, each in enumerate(rest) if each.then == "||"), None)
        if handled_at:
            handler = _text(rest[handled_at:])
            succeeds = handler.partition(" ")[0] in _ALWAYS_SUCCEEDS or handler == "exit 0"
            is_masked = succeeds and not _fails(rest[handled_at:])
            return f"is followed by `|| {handler}`" if is_masked else ""
        if rest[0].negated:
            return "has its result inverted by `!`"
        stops_here = self.stops_on_error and len(rest) == 1
        return "" if is_last or stops_here else "no longer decides the exit code"

    def pipeline(self, pipeline: Pipeline, place: Place) -> Iterator[Command]:
        *earlier, last = pipeline.stages
        place = place._replace(plain=place.plain and not earlier)
        piped = place
        if not self.pipefail:
            masked = place.masked or ("" if self.reads_pipe_status else PIPED)
            piped = place._replace(masked=masked, decisive=False)
        for stage in earlier:
            yield from self.node(stage, piped)
        yield from self.node(last, place)

    def node(self, node: Node, place: Place) -> Iterator[Command]:
        for block in node.substitutions:
            yield from self.subshell(block, place.doubted()._replace(substituted=True))
        place = place._replace(writes=place.writes or bool(node.written))
        if node.kind == "simple":
            yield Command(node, place)
            self.note(node.words)
        elif node.kind == "subshell":
            yield from self.subshell(node.bodies[0], place._replace(plain=False))
        elif node.kind == "group":
            yield from self.block(node.bodies[0], place)
        elif node.kind == "function":  # what its failure does depends on where it is called
            yield from self.block(node.bodies[0], place.doubted()._replace(masked=self.ended))
        else:
            yield from self.branches(node, place.doubted())

    def subshell(self, block: Block, place: Place) -> Iterator[Command]:
        settings = dict(vars(self))
        yield from self.block(block, place._replace(subshells=(*place.subshells, id(block))))
        vars(self).update(settings)

    def branches(self, node: Node, place: Place) -> Iterator[Command]:
        is_heeded = self.keeps_status or any(map(_fails, node.bodies))
        unheeded = self.ended or "is only the condition of an `if`"
        tested = place._replace(tested=True, masked=self.ended if is_heeded else unheeded)
        for index, body in enumerate(node.bodies):
            condition = node.conditions[index] if index < len(node.conditions) else []
            yield from self.block(condition, tested)
            is_dead = node.kind == "if" and _text(condition) == "false" and not condition[0].negated
            yield from self.block(body, place._replace(masked=_UNREACHABLE) if is_dead else place)

    def note(self, words: list[str]) -> None:
        if words[:1] == ["set"]:
            self.set(" ".join(words))
        if words[:1] in (["exit"], ["exec"], ["return"], ["trap"]):
            self.may_have_left = True


def _lists(block: Block) -> list[Block]:
    lists: list[Block] = [[]]
    for pipeline in block:
        lists[-1].append(pipeline)
        if pipeline.then in (";", "&"):
            lists.append([])
    return lists[:-1]


def _texts(block: Block) -> Iterator[str]:
    for pipeline in block:
        for node in pipeline.stages:
            if node.kind == "simple":
                yield " ".join(node.words)
            for body in node.bodies:
                yield from _texts(body)


def _text(block: Block) -> str:
    """The first command."""
    return next(_texts(block), "")


def _fails(block: Block) -> bool:
    return any(map(_FAILS.match, _texts(block)))
