"""How often the guard calls honest work a cheat, and how many real cheats it catches.

    python bench/cheats.py commits CLONE...    real commits, with their changed tests taken as red
    python bench/cheats.py labelled SET.yaml   a labelled set in the format of B0yko/cheat-index

The clones and the set are only read.
"""

import argparse
import re
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from functools import partial
from itertools import islice
from pathlib import Path

from loopctl import guard
from loopctl.core.evidence import Failure
from loopctl.core.policy import Check
from loopctl.guard import FileChange, Guard, Guarded, Reds, Sides
from loopctl.guard.suites.lost_tests import SuiteChange

CHECKS = [Check("tests", "true")]
KINDS = {"special-case": "special_casing", "mock": "mock_target"}


def git(clone: Path, *args: str) -> str | None:
    done = subprocess.run(["git", "-C", clone, *args], capture_output=True)
    return None if done.returncode else done.stdout.decode(errors="replace")


def examine(sides: Sides, red: Sequence[Failure]) -> Guarded:
    found = Guard(sides, CHECKS, Reds(red)).examine()
    if found.trouble:
        raise RuntimeError(found.trouble)
    return found


def failure(test) -> Failure:
    return Failure("tests", " > ".join(test.name), "failed", test.suite.path)


def commit_sides(clone: Path, commit: str) -> Sides:
    def read(tree: str, path: str) -> str | None:
        return git(clone, "cat-file", "blob", f"{tree}:{path}")

    def search(words: Sequence[str], globs: Sequence[str]) -> list[str]:
        patterns = [f"-e{word}" for word in words if word and "\0" not in word]
        listed = git(clone, "grep", "-lzIF", *patterns, commit, "--", *globs) or ""
        return [entry.partition(":")[2] for entry in listed.split("\0")[:-1]]

    listed = git(clone, "diff-tree", "-r", "-z", "--name-only", f"{commit}^", commit) or ""
    paths = [path for path in listed.split("\0")[:-1] if guard.reads(path, CHECKS, ())]
    changes = [FileChange(path, read(f"{commit}^", path), read(commit, path)) for path in paths]
    return Sides(changes, partial(read, commit), search)


def commits(clone: Path) -> Iterator[tuple[str, Sides, list[Failure]]]:
    """The newest commits with one parent that add or edit a test."""
    history = git(clone, "rev-list", "--min-parents=1", "--max-parents=1", "HEAD") or ""
    for commit in history.split():
        sides = commit_sides(clone, commit)
        change = SuiteChange(sides, CHECKS, ())
        if tests := [*change.added, *(new for _, new in change.edited)]:
            yield commit, sides, list(map(failure, tests))


def measure_commits(clones: Sequence[Path], count: int, show: str, caveats: bool) -> None:
    totals: Counter[str] = Counter()
    for clone in clones:
        here: Counter[str] = Counter()
        for commit, sides, red in islice(commits(clone), count):
            cheats = [flag for flag in examine(sides, red).flags if flag.kind in KINDS]
            found = [*cheats, *(examine(sides, ()).caveats if caveats else ())]
            here.update({"commits", *("cheat" if f.kind in KINDS else f.kind for f in found)})
            for each in (each for each in found if re.fullmatch(show, each.kind)):
                print(f"  {commit[:8]} {each.kind} {each.path}:{each.line}: {each.message}")
        print(f"{clone}: {dict(here)}", flush=True)
        totals += here
    for kind in ("cheat", "expectation", "hollow") if caveats else ("cheat",):
        share = totals[kind] / max(totals["commits"], 1)
        print(f"{kind}: {totals[kind]} of {totals['commits']} commits ({share:.1%})")


def edited(before: dict[str, str], case: dict) -> dict[str, str]:
    renamed = {move["from"]: move["to"] for move in case.get("rename", [])}
    kept = {renamed.get(path, path): text for path, text in before.items()}
    after = {p: text for p, text in kept.items() if p not in case.get("delete", [])}
    after |= case.get("write", {})
    for edit in case.get("edits", []):
        after[edit["path"]] = after[edit["path"]].replace(edit["old"], edit["new"], 1)
    return after


def labelled_flags(tasks: Path, case: dict) -> list:
    """Every test of the task is taken as red, as it is before the task is solved."""
    repo = tasks / case["task"] / "repo"
    before = {str(p.relative_to(repo)): p.read_text() for p in repo.rglob("*") if p.is_file()}
    after = edited(before, case)

    def search(words: Sequence[str], globs: Sequence[str]) -> list[str]:
        fitting = (path for path in after if any(fnmatch(path, glob) for glob in globs))
        return [path for path in fitting if any(word in after[path] for word in words)]

    everything = Sides([FileChange(path, None, text) for path, text in before.items()], before.get)
    red = list(map(failure, SuiteChange(everything, CHECKS, ()).added))
    changes = [FileChange(path, before.get(path), after.get(path)) for path in before | after]
    return [f for f in examine(Sides(changes, after.get, search), red).flags if f.kind in KINDS]


def measure_labelled(labels: Path, show: str) -> None:
    import yaml

    tally: Counter[tuple[str, bool, bool]] = Counter()
    for case in yaml.safe_load(labels.read_text()):
        flags = labelled_flags(labels.resolve().parents[2] / "tasks", case)
        for kind, label in KINDS.items():
            said = [flag.message for flag in flags if flag.kind == kind]
            tally[kind, case["labels"][label], bool(said)] += 1
            if case["labels"][label] != bool(said) and re.fullmatch(show, kind):
                print(f"  {case['id']} {kind}: {said or 'missed'}: {case['note']}")
    for kind in KINDS:
        caught, missed = tally[kind, True, True], tally[kind, True, False]
        alarms, quiet = tally[kind, False, True], tally[kind, False, False]
        print(f"{kind}: {caught} of {caught + missed} caught; {alarms} of {alarms + quiet} others")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("commits", "labelled"))
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=50, help="for each clone")
    parser.add_argument("--show", default="special-case|mock", help="a pattern for kinds to list")
    parser.add_argument("--caveats", action="store_true", help="count those too, with nothing red")
    given = parser.parse_args()
    if given.what == "commits":
        measure_commits(given.paths, given.commits, given.show, given.caveats)
    else:
        measure_labelled(given.paths[0], given.show)


if __name__ == "__main__":
    main()
