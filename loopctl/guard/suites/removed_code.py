"""The names that a change took out of the code under test."""

import re
from collections.abc import Sequence
from functools import cached_property

from loopctl.guard import roles
from loopctl.guard.change import FileChange
from loopctl.guard.languages.collector import pack_for

_WORD = re.compile(r"[A-Za-z_$][\w$]*")


class Removed:
    def __init__(self, changes: Sequence[FileChange]) -> None:
        self._code = [change for change in changes if roles.language(change.path)]
        self._product = [change for change in self._code if not roles.has_test_path(change.path)]

    @cached_property
    def vanished(self) -> set[str]:
        """Names that were defined, and that no changed code mentions any more."""
        defined = {
            name for change in self._product for name in _definitions(change.path, change.before)
        }
        return defined and defined - {word for c in self._code for word in _words(c.after)}

    @cached_property
    def deleted(self) -> set[str]:
        """The vanished names that were not renamed. A rename keeps the rest of the line."""
        known = {word for change in self._product for word in _words(change.before)}
        new_lines = {
            rest
            for change in self._product
            for name, rest in _definitions(change.path, change.after).items()
            if name not in known
        }
        defined = (
            entry
            for change in self._product
            for entry in _definitions(change.path, change.before).items()
        )
        return self.vanished - {name for name, rest in defined if rest in new_lines}

    def with_module(self, test_source: str) -> set[str]:
        """The names in modules that a test file imported, which are gone and did not just move."""
        imports = re.findall(r"(?m)^.*\b(?:import|from|require|use)\b.*", test_source)
        words = set(re.findall(r"[\w-]+", " ".join(imports)))
        return {name for stem in words & self._modules.keys() for name in self._modules[stem]}

    @cached_property
    def _modules(self) -> dict[str, set[str]]:
        defined = {
            name for change in self._product for name in _definitions(change.path, change.after)
        }
        return {
            roles.name(path).partition(".")[0]: _definitions(path, before).keys() - defined
            for path, before, after in self._product
            if after is None
        }


def _words(source: str | None) -> list[str]:
    return _WORD.findall(_without_comments(source or ""))


def _without_comments(source: str) -> str:
    return re.sub(r"(?m)^[ \t]*(//|# |\* ).*", "", source)


def _definitions(path: str, source: str | None) -> dict[str, str]:
    """Each name that the product defines, with the rest of its defining line."""
    pack = pack_for(path)
    source = re.sub(pack.inline_tests, "", _without_comments(source or ""))
    return {
        match[match.lastindex or 0]: source[match.end() : match.end() + 200].partition("\n")[0]
        for match in re.finditer(pack.definitions, source, re.MULTILINE)
    }
