"""The one reader of test files, which a pack's data drives."""

import importlib
import posixpath
import re
from collections.abc import Iterator, Sequence

from loopctl.core.policy import Check
from loopctl.guard import roles
from loopctl.guard.languages import syntax
from loopctl.guard.languages.body import BodyReader
from loopctl.guard.languages.model import Assertion, Mark, Suite, Test
from loopctl.guard.languages.outline import Outline
from loopctl.guard.languages.pack import Pack
from loopctl.shell.names import Read

_DIRECTIVE = re.compile(r"[ \t]*#[ \t]*(ifdef|ifndef|if|elif|else|endif)\b(.*?)(//.*|/\*.*)?$")


class SuiteReader:
    """Reads one language on one side of a change. Its pack may subclass this, as `READER`."""

    body_reader = BodyReader

    def __init__(self, pack: Pack, read_file: Read, checks: Sequence[Check]) -> None:
        self.pack, self.read_file, self.checks = pack, read_file, checks

    def read(self, path: str, source: str) -> Suite:
        root = syntax.parse_file(path, self.pack.prepare(source))
        suite = Suite(path, self.pack, lambda test: self.body_reader(test).read(), root)
        self.outline(suite)
        return suite

    def outline(self, suite: Suite) -> None:
        Outline(suite).read()
        if self.pack.has_preprocessor:
            suite.regions += _regions(syntax.text(suite.root), syntax.line(suite.root))
            for test in suite.tests:
                test.marks += tuple(mark for lines, mark in suite.regions if test.line in lines)

    def is_plumbing(self, lost: Assertion, old: Test, new: Test) -> bool:
        """Whether an assertion that is gone only guarded a step which left with it."""
        return False

    def collects(self, path: str) -> bool:
        """False if the runner never looks at this file."""
        return True

    def loses(self, old: str, new: str) -> bool:
        """Whether moving a test between these files takes it out of the runner's reach."""
        was_found, is_found = (re.search(self.pack.collected, path) for path in (old, new))
        if was_found and not is_found:
            return not re.search(self.pack.shared, self.read_file(new) or "")
        roots = tuple(f"{root}/" for root in self.roots())
        return f"{old}/".startswith(roots) and not f"{new}/".startswith(roots)

    def roots(self) -> list[str]:
        """The files and folders that the checks tell the runner to collect."""
        command = rf"\b(?:{self.pack.runners})\b([^;&|]*)"
        return [
            posixpath.normpath(posixpath.join(check.cwd, word.strip("'\"").removesuffix("...")))
            for check in self.checks
            for arguments in re.findall(command, check.run)
            for word in arguments.split()
            if not word.startswith("-")
        ]


def reader_for(language: str, read: Read, checks: Sequence[Check]) -> SuiteReader:
    module = importlib.import_module(f"{__package__}.packs.{language}")
    reader: type[SuiteReader] = getattr(module, "READER", SuiteReader)
    return reader(module.PACK, read, checks)


def pack_for(path: str) -> Pack:
    return reader_for(str(roles.language(path)), lambda _: None, ()).pack


def _regions(source: str, first_line: int) -> Iterator[tuple[range, Mark]]:
    """The lines under each `#if`, which C, C++ and C# write alike."""
    opened: list[Mark] = []
    for number, row in enumerate(source.split("\n"), first_line):
        if not (found := _DIRECTIVE.match(row)):
            continue
        if not found[1].startswith("if") and opened:
            mark = opened.pop()
            yield range(mark.line, number), mark
        if found[1] != "endif":
            condition = found[2].strip()
            # Each `&&` is one more way to be left out, as each `||` is in a skip's condition.
            words = re.findall(r"\w+|\|\|", condition.replace("||", " ").replace("&&", "||"))
            is_never = found[1].endswith("if") and condition in ("0", "false")
            opened.append(Mark(row.strip(), number, () if is_never else (found[1], *words)))
