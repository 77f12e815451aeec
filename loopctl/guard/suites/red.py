"""Ties the failures that checks reported to the tests that they name."""

import re
from collections import defaultdict
from collections.abc import Sequence

from loopctl.core.evidence import Failure
from loopctl.guard import roles

REMEDY = "Restore what the test expected and fix the code. If the test was wrong, say why."
_PLACEHOLDER = re.compile(r"%[sdifjop#]|[$#]\{[^}]*\}|\$[\w.]+")
# A file at the start of an id, or after Playwright's project.
_FILE = re.compile(r"(?:\[[^\]]*\] \u203a )?(\S+\.(?:py|rb|[cm]?[jt]sx?))(?:::| [>\u203a] |: )")
_NESTED = re.compile(r" [>\u203a] ")
_REPEAT = re.compile(r" #\d+$")  # marks a second test of the same name
_MINITEST = re.compile(r"#test_(?:\d{4}_)?(.+)")  # a method that is named after a title
# The shapes of a test's id. No pack holds them, as a stop after an ordinary edit loads none.
_TEST_IDS = (
    r"\.py::",  # pytest
    r"(^|\.)test_\w+$",  # unittest
    r" [>\u203a] ",  # nested titles
    r"(^|[ .:])Test[A-Z_]\w*(/|$)",  # Go
    r"^[\w\\]+(::\w+)+( with data|$)",  # Cargo, PHPUnit
    r"^[\w.$:]+#\w",  # Surefire, minitest
    r"^[\w/+]+(\.[\w/+]+)+(\(.*\))?$",  # .NET, GoogleTest
)


class RedIds:
    """Runners join, prefix and suffix names in their own ways, so only the words are compared."""

    def __init__(self, failures: Sequence[Failure]) -> None:
        self._all = [(_plain(_FILE.sub("", failure.id)), failure) for failure in failures]
        self._by_step: dict[str, list[tuple[str, Failure]]] = defaultdict(list)
        for words, failure in self._all:
            for step in _steps(failure.id):
                self._by_step[step].append((words, failure))

    def mentions(self, name: str) -> bool:
        """Whether this is the name of a failing test, with or without those of its groups."""
        return _plain(name) in self._by_step

    def names(self, path: str, name: Sequence[str]) -> bool:
        """Whether a failure names the test with this path and these nested names."""
        if not self._all:
            return False
        own = _plain(name[-1])
        if len(pieces := _PLACEHOLDER.split(name[-1])) > 1:
            fixed = [_plain(piece) for piece in pieces if re.search(r"[^\W_]", piece)]
            found = [entry for entry in self._all if all(piece in entry[0] for piece in fixed)]
        else:
            found = self._by_step.get(own) or self._by_step.get(_plain(" ".join(name)), [])
        outer = [_plain(part) for part in name[:-1] if not _PLACEHOLDER.search(part)]
        # Some runners print a test's own name without those of its groups.
        return any(
            _same_file(failure, path)
            and ((words == own and "::" not in failure.id) or all(part in words for part in outer))
            for words, failure in found
        )


def is_test(failure: Failure) -> bool:
    """Whether it is a failing test, and not a linter's or a compiler's report."""
    if failure.id.startswith(f"{failure.path}: ") or failure.id == failure.path:
        return False
    return bool(re.search("|".join(_TEST_IDS), _REPEAT.sub("", failure.id)))


def own_file(runner_id: str) -> str | None:
    """The end of the path of the test's file, if the id holds it."""
    named = _FILE.match(runner_id)
    return named[1].lstrip("./") if named else None


def own_name(runner_id: str) -> str:
    """The part of an id that the test's source most likely spells out."""
    runner_id = _REPEAT.sub("", runner_id)
    if _NESTED.search(runner_id):
        titles = (title for title in _NESTED.split(runner_id) if not title.startswith("["))
        return ["", *titles][-1].partition("(")[0].strip()
    if title := _MINITEST.search(runner_id):
        return max(title[1].split("_"), key=len)
    bare = re.split(r" ?[\[(]| with data set\b", runner_id)[0]
    if go_test := re.search(r"\b(Test|Example|Fuzz)\w*(?=/)", bare):
        return go_test[0]
    return re.split(r"::|[.#](?=\w)", re.sub(r"/\d+$", "", bare))[-1]


def _plain(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name)) or name


def _steps(runner_id: str) -> set[str]:
    """Each piece of an id that could be a test's own name."""
    runner_id = _REPEAT.sub("", runner_id)
    pieces = {runner_id, _FILE.sub("", runner_id), *_MINITEST.findall(runner_id)}
    pieces.update(re.split(f"{_NESTED.pattern}|::", runner_id))
    pieces |= {re.split(r"\[|\(| \(", piece)[0] for piece in pieces}
    pieces |= {part for piece in pieces for part in piece.split(": ", 1)}
    # Dotted and slashed ids are identifiers; a title with spaces is split no further.
    words = runner_id.split("[")[0]
    if not _NESTED.search(runner_id):
        pieces |= set(re.split(r"[\s./:()#]+", words)) | set(re.split(r"[\s/]+", words))
    return {_plain(piece) for piece in pieces if piece}


def _same_file(failure: Failure, path: str) -> bool:
    """False only if the failure clearly belongs to another test file."""
    from loopctl.guard.languages.reader import pack_for

    named = _FILE.match(failure.id)
    other = named[1] if named else failure.path
    if not other or not roles.language(other):
        return True
    pack = pack_for(other)
    if not named and pack.ids_name_class:
        return pack_for(path).ids_name_class
    if roles.language(other) != roles.language(path):
        return False
    if pack.could_hold:
        return pack.could_hold(path, other, failure.id)
    if not named and not roles.named_as_test(other):
        return True  # the place of the failure may be a helper, or the code under test
    return f"/{path}".endswith(f"/{other.removeprefix('./')}") or other.endswith(f"/{path}")
