"""What `init` would write for real checkouts, and how long that takes in a large repository.

python bench/init.py CHECKOUT...   prints each one's policy, and the steps of CI that it left out
python bench/init.py               times `init --dry-run` on 50,000 files, against the floor
"""

import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

DRY_RUN = [str(Path(sys.executable).with_name("loopctl")), "init", "--dry-run"]
FLOOR = [
    sys.executable,
    "-c",
    "import json, sqlite3, subprocess; subprocess.run(['git', 'status', '--porcelain'])",
]
WORKFLOW = "on: push\njobs: {ci: {steps: [{run: ruff check .}, {run: pytest}]}}\n"


def cpu_seconds(command, folder):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def build(root):
    files = {"pyproject.toml": "", "README.md": "", ".github/workflows/ci.yml": WORKFLOW}
    for n in range(50_000):
        files[f"src/p{n // 100}/m{n}.py"] = "VALUE = 'text'\n" * 50
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    for command in ("init", "add .", "-c user.name=a -c user.email=a@b commit -m a", "status"):
        subprocess.run(["git", "-c", "gc.auto=0", *command.split()], cwd=root, capture_output=True)


def time_dry_run():
    with tempfile.TemporaryDirectory() as folder:
        build(Path(folder))
        floor, ours = (
            statistics.median(cpu_seconds(command, folder) for _ in range(5))
            for command in (FLOOR, DRY_RUN)
        )
    print(f"{ours:.2f} s of CPU, floor {floor:.2f} s, {ours / floor:.1f}x")


if __name__ == "__main__":
    for checkout in sys.argv[1:]:
        print(f"\n=== {checkout}", flush=True)
        subprocess.run(DRY_RUN, cwd=checkout)
    if not sys.argv[1:]:
        time_dry_run()
