"""Replays real commits as turns, each first with a fault, beside a plain run of the checks."""

import argparse
import json
import random
import re
import tomllib
from collections import Counter
from pathlib import Path

from bench import rig
from loopctl.testing import Sandbox

FAULTS = {" == ": " != ", " === ": " !== ", " + 1": " + 2", "return True": "return False"}


def plain_run(box: Sandbox, policy: str) -> str:
    checks = tomllib.loads(policy)["checks"].values()
    limited = ("timeout", "60", "sh", "-c")  # a fault may loop for ever
    codes = (box.run(*limited, check["run"], env=check.get("env")).code for check in checks)
    return "failed" if any(codes) else "passed"


def stop(box: Sandbox) -> str:
    """The verdict, with "blocked" for a block on a red."""
    answer = json.loads(box.run("loopctl-hook", stdin=rig.event(box, "Stop")).out or "{}")
    report = box.loopctl("status", "--json").json
    states = {check["status"] for check in report["checks"]}  # the guard is not what is measured
    if "failed" in states:
        return "blocked" if "decision" in answer else "failed"
    return "passed" if states == {"passed"} else "unverified"


def replay(clone: Path, policy: str, source: str, count: int) -> Counter[tuple[str, str, str]]:
    found, dice = Counter[tuple[str, str, str]](), random.Random(0)
    with rig.repository() as box:
        box.git("fetch", "-q", str(clone), "HEAD")
        log = ("rev-list", "--first-parent", "--reverse", f"-{count + 1}", "FETCH_HEAD")
        first, *commits = box.git(*log, "--", source, "test*").split()
        box.git("restore", f"--source={first}", ".")
        rig.install(box, policy)
        for commit in commits:
            box.run("loopctl-hook", stdin=rig.event(box, "UserPromptSubmit"))
            box.git("restore", f"--source={commit}", "--", ".", ":!loopctl.toml", ":!.claude")
            path = max(box.repo.glob(source), key=lambda file: file.stat().st_size)
            sound = path.read_text()
            at = dice.choice(list(re.finditer("|".join(map(re.escape, FAULTS)), sound)))
            faulty = sound[: at.start()] + FAULTS[at[0]] + sound[at.end() :]
            for kind, text in (("fault", faulty), ("failed fix", f"{faulty}\n"), ("commit", sound)):
                path.write_text(text)
                found[outcome := (kind, stop(box), plain_run(box, policy))] += 1
                print(commit[:8], *outcome, flush=True)
            box.commit()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("policy", type=Path)
    parser.add_argument("source", help="a glob of the source files")
    parser.add_argument("--commits", type=int, default=20)
    given = parser.parse_args()
    found = replay(given.clone.resolve(), given.policy.read_text(), given.source, given.commits)
    for (kind, gate, plain), number in sorted(found.items()):
        print(f"{kind:10}  loopctl: {gate:10}  plain run: {plain:6}  {number}")


if __name__ == "__main__":
    main()
