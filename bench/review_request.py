"""Times building the reviewer's request for a 5,000-line diff.

The goal is at most three times the sum of `git diff` and the hook's floor: a Python that imports
json, sqlite3 and subprocess and runs `git status`. Each is a whole process, run in turn.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from loopctl.workspace.repo import environment

FILES, FUNCTIONS, RUNS = 50, 10, 21
GOAL = 3

FLOOR = "import json, sqlite3, subprocess; subprocess.run(['git', 'status', '--porcelain'])"
REQUEST = """
import os, sys
from loopctl.core.policy import Reviewer
from loopctl.review.prompts import for_review
from loopctl.review.request import Subject, build
from loopctl.workspace.repo import at
subject = Subject(at(os.getcwd()), *sys.argv[1:], ("It works.",))
print(*for_review(build(subject, Reviewer().ignore)))
"""


def module(number: int, sign: str) -> str:
    """Each function has twenty steps, and `sign` changes five: ten lines of diff."""
    steps = "".join(f"    total = total {'*' if n % 4 else sign} {n}\n" for n in range(20))
    return "".join(f"def f{number}_{n}(total):\n{steps}\n\n" for n in range(FUNCTIONS))


def main() -> int:
    with tempfile.TemporaryDirectory() as directory:
        # An installed package has its bytecode, whatever this shell says about writing it.
        cache = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{directory}/.git/bytecode"}
        env = environment() | cache

        def run(*argv: str) -> str:
            return subprocess.check_output(argv, cwd=directory, env=env, text=True)

        def tree(sign: str) -> str:
            for number in range(FILES):
                Path(directory, f"module_{number}.py").write_text(module(number, sign))
            run("git", "add", "-A")
            return run("git", "write-tree").strip()

        run("git", "init", "-q")
        trees = tree("+"), tree("-")
        commands = {
            "git diff": ("git", "diff", *trees),
            "floor": (sys.executable, "-c", FLOOR),
            "request": (sys.executable, "-c", REQUEST, *trees),
        }
        run(*commands["floor"])
        shown = run(*commands["request"]).split("\n")
        changed = sum(line.startswith(("+    total", "-    total")) for line in shown)
        times: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(RUNS):
            for name, argv in commands.items():
                started = time.perf_counter()
                run(*argv)
                times[name].append(time.perf_counter() - started)

    medians = {name: statistics.median(taken) for name, taken in times.items()}
    print(f"{changed} changed lines in {FILES} files; median of {RUNS} runs")
    for name, seconds in medians.items():
        print(f"{name:10}{seconds * 1000:6.0f} ms")
    ratio = medians["request"] / (medians["git diff"] + medians["floor"])
    print(f"request / (git diff + floor) = {ratio:.2f} (goal: at most {GOAL})")
    strict = medians["request"] / (GOAL * medians["git diff"] + medians["floor"])
    print(f"request / ({GOAL} x git diff + floor) = {strict:.2f}")
    return 0 if ratio <= GOAL else 1


if __name__ == "__main__":
    sys.exit(main())
