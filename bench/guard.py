"""How often the guard flags ordinary work: `python bench/guard.py CLONE...`.

For each local clone, gives the guard each of its last 40 commits that touch tests, as
`loopctl check --base` would with one check, `true`. The clones are only read, and may be bare.
"""

import argparse
import re
import subprocess
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from loopctl import guard
from loopctl.core.evidence import Flag
from loopctl.core.policy import Check

CHECKS = [Check("none", "true")]
# Kept apart from the guard's own idea of a test file, so that it does not choose its own sample.
TEST_FILE = re.compile(
    r"(^|/)(tests?|__tests__|spec|[\w.]+Tests?)/.*\.(py|[cm]?[jt]sx?|go|rs|java|kt|cs|rb|php|c|cc|cpp)$"
    r"|(^|/)test_[^/]*\.py$|_test\.(py|go)$|\.(test|spec)\.[cm]?[jt]sx?$"
)
INLINE_TEST = re.compile(r"(?m)^[+-].*(#\[(\w+::)?test\]|\bassert(_eq|_ne)?!)")


def git(clone: Path, *args: str) -> str:
    done = subprocess.run(["git", "-C", clone, *args], capture_output=True, check=True)
    return done.stdout.decode(errors="replace")


def changed(clone: Path, commit: str) -> list[str]:
    names = git(clone, "diff", "--name-only", "--no-renames", "-z", f"{commit}^", commit)
    return names.split("\0")[:-1]


def text(clone: Path, commit: str, path: str) -> str | None:
    try:
        return git(clone, "cat-file", "blob", f"{commit}:{path}")
    except subprocess.CalledProcessError:
        return None


def commits(clone: Path, count: int) -> Iterator[str]:
    """The newest commits with one parent that touch tests."""

    def touches_tests(commit: str) -> bool:
        paths = changed(clone, commit)
        if any(map(TEST_FILE.search, paths)):
            return True
        has_rust = any(path.endswith(".rs") for path in paths)
        return has_rust and bool(
            INLINE_TEST.search(git(clone, "diff", f"{commit}^", commit, "--", "*.rs"))
        )

    history = git(clone, "rev-list", "--min-parents=1", "--max-parents=1", "HEAD").split()
    return islice(filter(touches_tests, history), count)


def flags(clone: Path, commit: str) -> list[Flag]:
    changes = [
        guard.FileChange(path, text(clone, f"{commit}^", path), text(clone, commit, path))
        for path in changed(clone, commit)
        if guard.reads(path, CHECKS, ())
    ]
    sides = guard.Sides(changes, partial(text, clone, commit))
    found = guard.Guard(sides, CHECKS, guard.Reds()).examine()
    if found.trouble:
        raise RuntimeError(found.trouble)
    return list(found.flags)


def measure(clone: Path, count: int) -> tuple[int, int]:
    flagged, sample = 0, list(commits(clone, count))
    for commit in sample:
        if found := flags(clone, commit):
            flagged += 1
            print(" ", git(clone, "log", "-1", "--format=%h %s", commit).strip())
            for flag in found:
                print(f"      {flag.path}: {flag.message}")
    head = git(clone, "rev-parse", "--short", "HEAD").strip()
    print(f"{clone} at {head}: {flagged} of {len(sample)} flagged", flush=True)
    return flagged, len(sample)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=40)
    given = parser.parse_args()
    totals = [measure(clone.resolve(), given.commits) for clone in given.clones]
    flagged, total = map(sum, zip(*totals, strict=True))
    print(f"{flagged} of {total} flagged ({flagged / max(total, 1):.1%})")


if __name__ == "__main__":
    main()
