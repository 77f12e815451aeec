"""A script's simple commands in order, each with what its place in the script means for it."""

import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from loopctl.shell.launchers import launches, past_assignments
from loopctl.shell.syntax import Block, Node, Pipeline, parse

PIPED = "is piped, which hides its exit code"
_UNREACHABLE = "can no longer be reached"
_CONDITIONS = ("if", "elif", "while", "until")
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
    cwd: str = "."
    is_lost: bool = False  # an earlier `cd` may have led elsewhere than `cwd`

    def doubted(self) -> "Place":
        return self._replace(decisive=False, plain=False)


class Command(NamedTuple):
    node: Node
    place: Place


def commands(
    script: str, cwd: str = ".", options: str = "", within: Place | None = None
) -> list[Command]:
    """`options` are those of the shell, such as "-eo pipefail". Bad syntax ends in a bare `?`."""
    block, sound = parse(script)
    shell, place = _Shell(script, cwd, options), within or Place()
    found = list(shell.block(block, place if sound else place.doubted(), is_top=within is None))
    if not sound:
        found += shell.block(parse("?")[0], place.doubted()._replace(statement=len(block)))
    return found


class _Shell:
    """What earlier commands have set."""

    def __init__(self, script: str, cwd: str, options: str) -> None:
        self.folders = [cwd]  # the last is the present one
        self.is_lost = self.stops_on_error = self.pipefail = self.may_have_left = False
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
        ends = [at + 1 for at, pipeline in enumerate(block) if pipeline.then in (";", "&")]
        for start, end in pairwise([0, *ends]):
            pipelines = block[start:end]  # which `&&` and `||` join
            for index, pipeline in enumerate(pipelines):
                place = self.place(pipelines[:index], pipelines[index:], outer, end == len(block))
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
        if node.blocks:
            yield from self.compound(node, place)
            return
        yield Command(node, place._replace(cwd=self.folders[-1], is_lost=self.is_lost))
        if node.words[:1] == ["set"]:
            self.set(" ".join(node.words))
        if node.words[:1] in (["exit"], ["exec"], ["return"], ["trap"]):
            self.may_have_left = True
        start = max([past_assignments(node.words), *(each.end for each in launches(node.words))])
        match node.words[start:]:
            case ["cd" | "pushd", *arguments]:
                self.move("".join(arguments[-1:]), place)
            case ["popd", *_]:
                self.move("-", place)

    def move(self, to: str, place: Place) -> None:
        is_named = not re.search(r"[$`~]|^-?$", to)
        self.is_lost |= not (is_named and place.plain)
        if to == "-":
            self.folders = self.folders[:-1] or self.folders
        elif is_named:
            self.folders = [*self.folders, posixpath.normpath(posixpath.join(self.folders[-1], to))]

    def compound(self, node: Node, place: Place) -> Iterator[Command]:
        is_heeded = self.keeps_status or _fails(*_bodies(node))
        unheeded = self.ended or ("" if is_heeded else "is only the condition of an `if`")
        doubted, is_dead = place.doubted(), False
        for keyword, block in node.blocks:
            if keyword == "(":
                yield from self.subshell(block, place._replace(plain=False))
            elif keyword == "{":
                yield from self.block(block, place)
            elif keyword == "function":  # what its failure does depends on where it is called
                yield from self.block(block, doubted._replace(masked=self.ended))
            elif keyword in _CONDITIONS:
                yield from self.block(block, doubted._replace(tested=True, masked=unheeded))
            elif is_dead:
                yield from self.block(block, doubted._replace(masked=_UNREACHABLE))
            else:
                yield from self.block(block, doubted)
            is_dead = keyword in ("if", "elif") and _text(block) == "false" and not block[0].negated

    def subshell(self, block: Block, place: Place) -> Iterator[Command]:
        settings = dict(vars(self))
        yield from self.block(block, place)
        vars(self).update(settings)


def _bodies(node: Node) -> list[Block]:
    return [block for keyword, block in node.blocks if keyword not in _CONDITIONS]


def _texts(*blocks: Block) -> Iterator[str]:
    for node in (node for block in blocks for pipeline in block for node in pipeline.stages):
        yield from _texts(*_bodies(node)) if node.blocks else [" ".join(node.words)]


def _text(block: Block) -> str:
    """The first command."""
    return next(_texts(block), "")


def _fails(*blocks: Block) -> bool:
    return any(map(_FAILS.match, _texts(*blocks)))
