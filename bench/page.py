"""Times `loopctl show` on a change of 5,000 lines, as whole files and as scattered edits."""

import argparse
import statistics
from pathlib import Path

from bench import rig

LINES, ROUNDS = 5000, 5


def main() -> None:
    code = Path(argparse.__file__).read_text().splitlines(keepends=True)[:2000]
    edited = [line if n % 8 else f"{line[:-1]}  # edited\n" for n, line in enumerate(code)]
    changes = {
        "new files": {f"new{n}.py": "".join(code[:500]) for n in range(LINES // 500)},
        "scattered": {f"old{n}.py": "".join(edited) for n in range(LINES // 500)},
    }
    with rig.repository() as box:
        box.write(dict.fromkeys(changes["scattered"], "".join(code)))
        rig.install(box, '[checks.tests]\nrun = "true"\n')
        for name, files in changes.items():
            box.run("loopctl-hook", stdin=rig.event(box, "UserPromptSubmit"))
            box.write(files)
            box.run("loopctl-hook", stdin=rig.event(box, "Stop"))
            page = box.home / "page.html"
            times = [
                rig.timed(box, "loopctl", "show", "--output", str(page)) for _ in range(ROUNDS)
            ]
            seconds = statistics.median(seconds for seconds, _ in times)
            print(f"{name}: {seconds:.2f} s, {page.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
