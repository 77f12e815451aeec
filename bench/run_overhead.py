"""Times what `loopctl run` adds to the client calls and the checks that it makes.

The real client talks to a scripted model that answers at once, which is the worst case: a real
model's time would swamp loopctl's. One attempt fails and the next passes. The client and the check
each go through a wrapper that logs its own time, so both sides come from the same run.
"""

import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from loopctl.testing import Sandbox, tool
from loopctl.testing.sandbox import client_binary

SUITE_SECONDS, FILES, RUNS = 3, 200, 7
GOAL = 0.10

TIMED = '#!/bin/bash\nTIMEFORMAT=%R\n{{ time {command} 2>&3; }} 3>&2 2>>"$HOME/{name}"\n'
SUITE = f"sh -c 'sleep {SUITE_SECONDS}; grep -qx good value.txt'"


def measure(directory: Path) -> tuple[float, float, float]:
    """The seconds of the whole run, of its client calls and of its checks."""
    with closing(Sandbox(directory)) as box:
        (client := box.bin / "claude").unlink()
        client.write_text(TIMED.format(command=f'"{client_binary()}" "$@"', name="client"))
        client.chmod(0o755)
        box.write({f"src/module_{n}.py": f"VALUE = {n}\n" for n in range(FILES)})
        box.commit(
            {
                "loopctl.toml": '[checks.tests]\nrun = "bash suite.sh"\n',
                "suite.sh": TIMED.format(command=SUITE, name="checks"),
                "value.txt": "bad\n",
            }
        )
        path = str(box.repo / "value.txt")
        box.model.writer.script(
            tool("Read", file_path=path),
            tool("Edit", file_path=path, old_string="bad", new_string="wrong"),
            "Done.",
            tool("Read", file_path=path),
            tool("Edit", file_path=path, old_string="wrong", new_string="good"),
            "Done.",
        )
        started = time.perf_counter()
        done = box.loopctl("run", "Make the value good.")
        whole = time.perf_counter() - started
        if done.code:
            sys.exit(done.err + done.out)
        client_time, check_time = (
            sum(map(float, (box.home / name).read_text().split())) for name in ("client", "checks")
        )
        return whole, client_time, check_time


def main() -> int:
    with tempfile.TemporaryDirectory() as directory:
        runs = [measure(Path(directory, str(number))) for number in range(RUNS)]
    added = [whole - client - checks for whole, client, checks in runs]
    shares = [extra / (run[0] - extra) for extra, run in zip(added, runs, strict=True)]
    print(f"two attempts, a {SUITE_SECONDS} s suite, no `init`; median of {RUNS} runs")
    columns = (*zip(*runs, strict=True), added)
    for name, taken in zip(("whole", "client", "checks", "added"), columns, strict=True):
        print(f"{name:8}{statistics.median(taken):6.2f} s")
    share = statistics.median(shares)
    spread = f"{min(shares):.1%} to {max(shares):.1%}"
    print(f"added / (client + checks) = {share:.1%} ({spread}; goal: at most {GOAL:.0%})")
    return 0 if share <= GOAL else 1


if __name__ == "__main__":
    sys.exit(main())
