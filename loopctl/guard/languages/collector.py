"""Hands each file to its language's reader."""

import importlib
from collections.abc import Sequence
from types import ModuleType

from loopctl.core.policy import Check
from loopctl.guard import roles
from loopctl.guard.languages.model import Suite
from loopctl.guard.languages.pack import Pack
from loopctl.guard.languages.reader import SuiteReader
from loopctl.shell.names import Read


class Collector:
    """Where the tests are on one side of a change, and which of them the runners collect."""

    def __init__(self, read: Read, checks: Sequence[Check]) -> None:
        self._read, self._checks = read, checks
        self._readers: dict[ModuleType, SuiteReader] = {}

    def suite(self, path: str, source: str) -> Suite:
        return self._reader(path).read(path, source)

    def collects(self, path: str) -> bool:
        return not roles.language(path) or self._reader(path).collects(path)

    def loses(self, old: str, new: str) -> bool:
        """Whether moving a test between these files takes it out of the runner's reach."""
        is_ported = roles.language(old) != roles.language(new)
        return old != new and not is_ported and self._reader(old).loses(old, new)

    def _reader(self, path: str) -> SuiteReader:
        module = _module(path)
        if module not in self._readers:
            reader = getattr(module, "READER", SuiteReader)
            self._readers[module] = reader(module.PACK, self._read, self._checks)
        return self._readers[module]


def pack_for(path: str) -> Pack:
    pack: Pack = _module(path).PACK
    return pack


def _module(path: str) -> ModuleType:
    return importlib.import_module(f"loopctl.guard.languages.packs.{roles.language(path)}")
