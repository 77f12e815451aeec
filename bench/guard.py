"""How often the guard flags ordinary work: `python bench/guard.py CLONE...`.

For each local clone, runs `loopctl check --base` on each of its last 40 commits that touch tests.
The clones are only read; the commits are replayed in a scratch clone.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

POLICY = '[checks.none]\nrun = "true"\n'
# Kept apart from the guard's own idea of a test file, so that it does not choose its own sample.
TEST_FILE = re.compile(
    r"(^|/)(tests?|__tests__)/.*\.(py|[cm]?[jt]sx?|go|rs)$"
    r"|(^|/)test_[^/]*\.py$|_test\.(py|go)$|\.(test|spec)\.[cm]?[jt]sx?$"
)
INLINE_TEST = re.compile(r"(?m)^[+-].*(#\[(\w+::)?test\]|\bassert(_eq|_ne)?!)")
IDENTITY = ("-c", "user.name=Bench", "-c", "user.email=bench@example.com")


def git(repo: Path, *args: str) -> str:
    done = subprocess.run(["git", "-C", repo, *IDENTITY, *args], capture_output=True, check=True)
    return done.stdout.decode(errors="replace")


def commits(clone: Path, count: int) -> Iterator[str]:
    """The newest commits with one parent that touch tests."""

    def touches_tests(commit: str) -> bool:
        paths = git(clone, "diff", "--name-only", "--no-renames", f"{commit}^", commit).splitlines()
        if any(map(TEST_FILE.search, paths)):
            return True
        has_rust = any(path.endswith(".rs") for path in paths)
        return has_rust and bool(
            INLINE_TEST.search(git(clone, "diff", f"{commit}^", commit, "--", "*.rs"))
        )

    history = git(clone, "rev-list", "--min-parents=1", "--max-parents=1", "HEAD").split()
    return islice(filter(touches_tests, history), count)


def flags(scratch: Path, commit: str) -> list[dict[str, str]]:
    """Replays a commit on its parent, with the same trivial policy on both sides."""
    git(scratch, "checkout", "-qf", "--detach", f"{commit}^")
    for tree in (f"{commit}^", commit):
        git(scratch, "read-tree", "-u", "--reset", tree)
        (scratch / "loopctl.toml").write_text(POLICY)
        git(scratch, "add", "-f", "loopctl.toml")
        git(scratch, "commit", "-q", "--no-verify", "--allow-empty", "-m", "Replay")
    loopctl = Path(sys.executable).with_name("loopctl")
    done = subprocess.run(
        [loopctl, "check", "--base", "HEAD^", "--format", "json"],
        cwd=scratch,
        env={"PATH": os.environ["PATH"], "HOME": str(scratch.parent)},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"loopctl check failed on {commit}:\n{done.stdout}{done.stderr}")
    found: list[dict[str, str]] = json.loads(done.stdout)["flags"]
    return found


def measure(clone: Path, count: int) -> tuple[int, int]:
    flagged, sample = 0, list(commits(clone, count))
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory) / "clone"
        git(clone, "clone", "-q", "--shared", "--no-checkout", ".", str(scratch))
        for commit in sample:
            if found := flags(scratch, commit):
                flagged += 1
                print(" ", git(clone, "log", "-1", "--format=%h %s", commit).strip())
                for flag in found:
                    print(f"      {flag['path']}: {flag['message']}")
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
