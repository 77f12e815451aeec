"""The names that a change took out of the code under test."""

import re
from collections.abc import Sequence
from functools import cached_property

from loopctl.guard import roles
from loopctl.guard.change import FileChange
from loopctl.guard.languages.reader import pack_for

_WORD = re.compile(r"[A-Za-z_$][\w$]*")


class Removed:
    def __init__(self, changes: Sequence[FileChange]) -> None:
        self._code = [change for change in changes if roles.language(change.path)]
        self._product = [change for change in self._code if not roles.has_test_path(change.path)]

    @cached_property
    def vanished(self) -> set[str]:
        """Names that were defined, and that no changed code mentions any more."""
        defined = {name for name, _ in self._then}
        return defined and defined - {word for c in self._code for word in _words(c.after)}

    @cached_property
    def deleted(self) -> set[str]:
        """The vanished names that were not renamed. A rename keeps the rest of the line."""
        known = {word for change in self._product for word in _words(change.before)}
        new_lines = {rest for name, rest in self._now if name not in known}
        return self.vanished - {name for name, rest in self._then if rest in new_lines}

    @cached_property
    def modules(self) -> dict[str, set[str]]:
        """Each deleted module, with its names that did not just move."""
        defined = {name for name, _ in self._now}
        return {
            roles.name(path).partition(".")[0]: definitions(path, before).keys() - defined
            for path, before, after in self._product
            if after is None
        }

    def with_module(self, test_source: str) -> set[str]:
        """The names that are gone with the modules which a test file imported."""
        imports = re.findall(r"(?m)^.*\b(?:import|from|require|use)\b.*", test_source)
        words = set(re.findall(r"[\w-]+", " ".join(imports)))
        return {name for stem in words & self.modules.keys() for name in self.modules[stem]}

    @cached_property
    def _then(self) -> list[tuple[str, str]]:
        return [each for c in self._product for each in definitions(c.path, c.before).items()]

    @cached_property
    def _now(self) -> list[tuple[str, str]]:
        return [each for c in self._product for each in definitions(c.path, c.after).items()]


def definitions(path: str, source: str | None) -> dict[str, str]:
    """Each name that the product defines, with the rest of its defining line."""
    source = _without_comments(roles.without_inline_tests(source))
    return {
        match[match.lastindex or 0]: source[match.end() : match.end() + 200].partition("\n")[0]
        for match in re.finditer(pack_for(path).definitions, source, re.MULTILINE)
    }


def _words(source: str | None) -> list[str]:
    return _WORD.findall(_without_comments(source or ""))


def _without_comments(source: str) -> str:
    return re.sub(r"(?m)^[ \t]*(//|# |\* ).*", "", source)
