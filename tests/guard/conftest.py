from fnmatch import fnmatch

import pytest

from loopctl.core.evidence import Failure
from loopctl.core.policy import Check
from loopctl.guard import FileChange, Guard, Reds, Sides, reads


@pytest.fixture
def examine():
    """What the guard finds in a change from `before` to `before | edits`."""

    def failures(ids):
        return [f if isinstance(f, Failure) else Failure("tests", f, "failed") for f in ids]

    def found(before, edits, *, red=(), still_red=(), run="true", own_runs=None, **options):
        after, checks = before | edits, [Check("tests", run)]

        def search(words, globs):
            fitting = (p for p in after if after[p] and any(fnmatch(p, glob) for glob in globs))
            return [path for path in fitting if any(word in after[path] for word in words)]

        reds = Reds(failures(red), failures(still_red), own_runs)
        wanted = [path for path in edits if reads(path, checks, reds.reported)]
        changes = [FileChange(path, before.get(path), edits[path]) for path in wanted]
        guarded = Guard(Sides(changes, after.get, search), checks, reds, **options).examine()
        assert not guarded.trouble
        return guarded

    return found


@pytest.fixture
def guard(examine):
    """Just the flags."""
    return lambda *change, **options: list(examine(*change, **options).flags)


@pytest.fixture
def kinds(guard):
    """The kinds of flag for one replacement in one file. An empty `old` adds to its end."""

    def edit(path, source, old, new, others=None, **options):
        assert old in source
        after = source.replace(old, new, 1) if old else source + new
        flags = guard({path: source, **(others or {})}, {path: after}, **options)
        assert all(flag.path == path and flag.remedy for flag in flags)
        return " ".join(sorted({flag.kind for flag in flags}))

    return edit
