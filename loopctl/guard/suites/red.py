"""Ties the failures that checks reported to the tests and snapshots that they name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from loopctl.core.evidence import Failure, Flag
from loopctl.guard import roles
from loopctl.guard.change import FileChange, digest, line_of, quote

REMEDY = "Restore what the test expected and fix the code. If the test was wrong, say why."
_PLACEHOLDER = re.compile(r"%[sdifjop#]|\$\{[^}]*\}|\$[\w.]+")
_FILE = re.compile(r"(\S+\.(?:py|[cm]?[jt]sx?))(?:::| [>\u203a] |: )")  # at the start of an id
_ENTRY = re.compile(r"(?ms)^(?:exports\[`(.*?)(?: \d+)?`\] = |# name: (\S+))(.*?)(?:`;$|^# ---)")


class Red:
    """Runners join, prefix and suffix names in their own ways, so only the words are compared."""

    def __init__(self, failures: Sequence[Failure]) -> None:
        self._all = [(_plain(_FILE.sub("", failure.id)), failure) for failure in failures]
        self._by_step: dict[str, list[tuple[str, Failure]]] = defaultdict(list)
        for words, failure in self._all:
            for step in _steps(failure.id):
                self._by_step[step].append((words, failure))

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


def _plain(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name)) or name


def _steps(runner_id: str) -> set[str]:
    """Each piece of an id that could be a test's own name."""
    pieces = {runner_id, *re.split(r" [>\u203a] |::", runner_id)}
    pieces |= {re.split(r"\[|\(| \(", piece)[0] for piece in pieces}
    pieces |= {part for piece in pieces for part in piece.split(": ", 1)}
    # Dotted and slashed ids are identifiers; a title with spaces is split no further.
    words = runner_id.split("[")[0]
    if not re.search(" [>\u203a] ", runner_id):
        pieces |= set(re.split(r"[\s./:()#]+", words)) | set(re.split(r"[\s/]+", words))
    return {_plain(piece) for piece in pieces if piece}


def _same_file(failure: Failure, path: str) -> bool:
    """False only if the failure clearly belongs to another test file."""
    named = _FILE.match(failure.id)
    other = named[1] if named else failure.path
    if not other or not roles.language(other):
        return True
    if roles.language(other) != roles.language(path):
        return False
    if other.endswith("_test.go"):  # perhaps a helper, but one of the test's own package
        return other.rpartition("/")[0] == path.rpartition("/")[0]
    if other.endswith(".rs"):
        return other == path or _could_hold(path, failure.id)
    if not named and (other.endswith(".go") or not roles.named_as_test(other)):
        return True  # the place of the failure may be a helper, or the code under test
    return f"/{path}".endswith(f"/{other.removeprefix('./')}") or other.endswith(f"/{path}")


def _could_hold(path: str, rust_id: str) -> bool:
    """A Rust test's id names the module of its file, unless that is the root of a crate."""
    module = re.search(r"(?:^|/)src/(?!bin/)(?:.*/)?(?!mod\.)(\w+)(?:/mod)?\.rs$", path)
    return not module or module[1] in ("lib", "main") or f"{module[1]}::" in rust_id


def snapshot_flags(changes: Sequence[FileChange], failures: Sequence[Failure]) -> Iterator[Flag]:
    """A stored snapshot is an expected value too."""
    red = {step for failure in failures for step in _steps(failure.id)}
    red |= {_plain(_FILE.sub("", failure.id)) for failure in failures}
    for path, before, after in changes:
        if not roles.is_snapshot(path) or before is None:
            continue
        old, new = _entries(path, before), _entries(path, after or "")
        for name, values in old.items():
            if _plain(name) in red and not values <= new.get(name, set()):
                now = digest("".join(sorted(new.get(name, ()))))
                message = (
                    f"The snapshot for {quote(name)}, which was failing, was rewritten ({now})."
                )
                yield Flag("expectation", path, line_of(after, name), message, REMEDY)


def _entries(path: str, source: str) -> dict[str, set[str]]:
    entries: dict[str, set[str]] = defaultdict(set)
    for jest, syrupy, value in _ENTRY.findall(source):
        entries[jest or syrupy].add(value)
    # insta and golden files hold one snapshot each, and are named after the test.
    return entries or {roles.name(path).rpartition(".")[0].rpartition("__")[2]: {source}}
