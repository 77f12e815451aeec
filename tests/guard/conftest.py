import pytest

from loopctl.core.evidence import Failure
from loopctl.core.policy import Check
from loopctl.guard import FileChange, find_flags, reads


@pytest.fixture
def guard():
    """Flags for a change from `before` to `before | after`, read as the gate reads it."""

    def flags(before, after, *, run="true", red=(), **options):
        checks = [Check("tests", run)]
        red = [f if isinstance(f, Failure) else Failure("tests", f, "failed") for f in red]
        wanted = [path for path in after if reads(path, checks, red)]
        changes = [FileChange(path, before.get(path), after[path]) for path in wanted]
        return find_flags(changes, checks, red, read=before.get, **options)

    return flags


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
