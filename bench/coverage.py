"""Coverage of the change beside coverage.py: `python bench/coverage.py PYTHON CLONE`.

PYTHON is 3.12 or later, with pytest, coverage and what the clone's tests need. Each of the clone's
last 20 commits that add Python code is run in a scratch clone, with both tools watching the same
run. The project's code must lie in src/.
"""

import argparse
import json
import os
import re
import shlex
import statistics
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from loopctl.checks import coverage
from loopctl.checks.coverage import change
from loopctl.checks.execute import Shell
from loopctl.checks.runner import run_check
from loopctl.core.policy import Check
from loopctl.workspace import repo as repos

# Kept apart from loopctl's own idea of source, so that it does not choose its own sample.
SOURCE = ("*.py", ":!tests", ":!docs", ":!examples", ":!setup.py")
ENV = {"PYTHONPATH": "src", "PYTHONHASHSEED": "0"}
ADDED, MOVED = "\x1b[32m+", "\x1b[36m+"
COLOURS = ("new=green", "newMoved=cyan", "frag=normal", "meta=normal")

Place = tuple[str, int]


def git(clone: Path, *args: str) -> str:
    return subprocess.check_output(["git", "-C", clone, *args], errors="replace")


def added_lines(clone: Path, base: str, commit: str) -> tuple[set[Place], set[Place]]:
    """The new lines, and apart from them those that git calls moved."""
    colours = [word for colour in COLOURS for word in ("-c", f"color.diff.{colour}")]
    options = ("-U0", "--color", "--color-moved=blocks", "--color-moved-ws=ignore-all-space")
    found: dict[str, set[Place]] = {ADDED: set(), MOVED: set()}
    path, line = "", 0
    for row in git(clone, *colours, "diff", *options, base, commit, "--", *SOURCE).split("\n"):
        if header := re.match(r"\+\+\+ b/([^\x1b]+)|@@ \S+ \+(\d+)", row):
            path, line = header[1] or path, int(header[2] or 0)
        elif row.startswith((ADDED, MOVED)):
            found[row[: len(ADDED)]].add((path, line))
            line += 1
    return found[ADDED], found[MOVED]


def commits(clone: Path, count: int) -> Iterator[str]:
    """The newest that add at least five lines of source."""
    listed = git(clone, "rev-list", "--no-merges", "--min-parents=1", "HEAD", "--", *SOURCE).split()
    return islice((c for c in listed if len(added_lines(clone, f"{c}^", c)[0]) >= 5), count)


def by_coverage_py(clone: Path, python: str) -> tuple[set[Place], set[Place]]:
    """The first lines of the statements that it saw run in the last run, and of the others."""
    argv = [python, "-m", "coverage", "json", "-iq", "--fail-under=0", "-o", ".git/coverage.json"]
    subprocess.run(argv, cwd=clone, check=True)
    files = json.loads((clone / ".git/coverage.json").read_text())["files"]
    (clone / ".git/coverage.json").unlink()
    ran, missed = (
        {(path, line) for path, file in files.items() for line in file[key]}
        for key in ("executed_lines", "missing_lines")
    )
    return ran, missed


def by_loopctl(
    clone: Path, python: str, base: str, on: bool = True, under: str = ""
) -> coverage.Assessment:
    # An old commit may fail a few tests under today's libraries, and only a pass is measured.
    run = f"{shlex.quote(python)} {under} -m pytest -q || true"
    check = Check("tests", run, env=tuple(ENV.items()), coverage=None if on else False)
    repo = repos.at(str(clone))
    assert repo
    trees = git(clone, "rev-parse", f"{base}^{{tree}}", "HEAD^{tree}").split()
    shell = Shell(repo, float("inf"))
    shell.measure(*trees)
    change.read.cache_clear()
    return coverage.assess(repo, *trees, [check], [run_check(shell, check)])


def compare(clone: Path, python: str, commit: str, old_tests: bool) -> Counter[str]:
    git(clone, "checkout", "-qf", commit)
    if old_tests:
        git(clone, "restore", f"--source={commit}^", "tests")
    added, moved = added_lines(clone, f"{commit}^", commit)
    found = by_loopctl(clone, python, f"{commit}^", under="-m coverage run --source=src")
    ran, missed = by_coverage_py(clone, python)
    unrun = found.coverage.unrun if found.coverage else {}
    named = {(path, line) for path, lines in unrun.items() for line in lines}
    wrong, overlooked = named & ran, (added & missed) - named
    print(commit[:8], found.coverage and found.coverage[:2], found.unmeasured, flush=True)
    for label, places in (("wrongly unrun", wrong), ("not named", overlooked)):
        for path, line in sorted(places):
            print(f"  {label}: {path}:{line}")
    return Counter({
        "commits": 1,
        "commits whose tests did not start": len(ran) < len(missed),
        "commits not measured": not found.coverage,
        "changed lines that coverage.py saw run": len(added & ran),
        "lines that we call unrun and it saw run": len(wrong),
        "changed lines that it calls unrun, less moved code": len(added & missed),
        "of those, lines that we name": len(added & missed & named),
        "moved lines that it calls unrun": len(moved & missed),
    })  # fmt: skip


def overhead(clone: Path, python: str, base: str, rounds: int) -> float:
    """In CPU time, with loopctl's own parsing. The runs take turns, and see the same load."""

    def seconds(on: bool) -> float:
        before = sum(os.times()[:4])
        by_loopctl(clone, python, base, on)
        return sum(os.times()[:4]) - before

    pairs = [(seconds(False), seconds(True)) for _ in range(rounds + 1)][1:]
    plain, measured = (statistics.median(side) for side in zip(*pairs, strict=True))
    print(f"CPU seconds, median of {rounds}: {plain:.2f} plain, {measured:.2f} measured")
    return measured / plain - 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("clone", type=Path)
    parser.add_argument("--commits", type=int, default=20)
    parser.add_argument("--old-tests", action="store_true", help="leave out each commit's tests")
    parser.add_argument("--time", type=int, metavar="ROUNDS", help="measure the cost instead")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        clone = Path(scratch).resolve()
        git(options.clone, "clone", "-q", "--shared", ".", scratch)
        chosen = list(commits(clone, options.commits))
        if options.time:
            added = overhead(clone, options.python, f"{chosen[-1]}^", options.time)
            print(f"Measuring the last {len(chosen)} commits as one change adds {added:.1%}")
            return
        totals: Counter[str] = Counter()
        for commit in chosen:
            totals.update(compare(clone, options.python, commit, options.old_tests))
        for label, count in totals.items():
            print(f"{count:6d}  {label}")


if __name__ == "__main__":
    main()
