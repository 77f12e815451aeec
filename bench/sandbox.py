"""Times the sandbox: a script's start, the first copy of a tree, and a new copy for a proof.

python bench/sandbox.py [FILES]...
"""

import os
import statistics
import sys
import time

from rig import repository

from loopctl.sandbox import Enclosure
from loopctl.workspace import repo
from loopctl.workspace.snapshots import Snapshots

ROUNDS = 9
EDIT = "echo x >> src/0/m0.py; rm src/0/m1.py; mkdir build"


def timed(sandbox: Enclosure, tree: str, *, fresh: bool) -> tuple[float, float]:
    """Seconds on the clock, and of CPU, for loopctl and all that it starts."""
    started, used = time.monotonic(), sum(os.times()[:4])
    ran = sandbox.run(EDIT if fresh else "true", tree, fresh=fresh)
    assert ran.code == 0, ran
    return time.monotonic() - started, sum(os.times()[:4]) - used


def measure(files: int) -> None:
    with repository(files) as box:
        box.commit()
        worktree = repo.at(str(box.repo))
        assert worktree
        tree = Snapshots(worktree).take().tree
        with Enclosure(worktree) as sandbox:
            rows = {
                "first copy": [timed(sandbox, tree, fresh=True)],
                "script, same copy": [timed(sandbox, tree, fresh=False) for _ in range(ROUNDS)],
                "script, new copy": [timed(sandbox, tree, fresh=True) for _ in range(ROUNDS)],
            }
    for name, times in rows.items():
        clock, cpu = (statistics.median(column) * 1000 for column in zip(*times, strict=True))
        print(f"{files:>7,} files  {name:18}{clock:7.0f} ms{cpu:7.0f} ms of CPU")


if __name__ == "__main__":
    for count in sys.argv[1:] or ["100", "50000"]:
        measure(int(count))
