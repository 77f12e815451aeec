"""Flags for a reported file that an ignore file now hides from its linter."""

import posixpath
from collections.abc import Iterator, Sequence

from pathspec import GitIgnoreSpec

from loopctl.core.evidence import Failure, Flag
from loopctl.guard.change import Sides, quote
from loopctl.guard.cheats.files import is_ignore_file
from loopctl.guard.suites.red import is_test

_REMEDY = "Stop ignoring the file and fix what was reported, or say why it should not be checked."


def ignore_flags(sides: Sides, cured: Sequence[Failure]) -> Iterator[Flag]:
    """A file that is no longer among the project's, such as a build's output, is rightly hidden."""
    reported = {f.path: f.check for f in cured if f.path and not is_test(f)}
    for path, before, after in sides.changes:
        if not is_ignore_file(path):
            continue
        folder = posixpath.join(posixpath.dirname(path), "")
        old, new = _patterns(before), _patterns(after)
        for file, check in reported.items():
            inner = file.removeprefix(folder)
            hidden = new.check_file(inner)
            is_new = file.startswith(folder) and hidden.include and not old.match_file(inner)
            if is_new and sides.after(file) is not None:
                message = f"{quote(file)} is now ignored, after check {quote(check)} reported it."
                yield Flag("suppression", path, (hidden.index or 0) + 1, message, _REMEDY)


def _patterns(text: str | None) -> GitIgnoreSpec:
    """One for each line. Git skips a line that is no pattern, and so does this."""
    return GitIgnoreSpec.from_lines(map(_valid, (text or "").split("\n")))


def _valid(line: str) -> str:
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return "#"
    return line or "#"
