"""The one reader of test files, which a pack's data drives."""

import importlib
import posixpath
import re
from collections.abc import Sequence

from loopctl.core.policy import Check
from loopctl.guard import roles
from loopctl.guard.languages import syntax
from loopctl.guard.languages.body import BodyReader
from loopctl.guard.languages.model import Suite
from loopctl.guard.languages.outline import Outline
from loopctl.guard.languages.pack import Pack
from loopctl.shell.names import Read


class SuiteReader:
    """Reads one language on one side of a change. The pack `go` may have a `GoReader`."""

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
    reader: type[SuiteReader] = getattr(module, f"{language.title()}Reader", SuiteReader)
    return reader(module.PACK, read, checks)


def pack_for(path: str) -> Pack:
    return reader_for(str(roles.language(path)), lambda _: None, ()).pack
