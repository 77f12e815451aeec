"""What masking hides in real commits, and what it costs.

    python bench/masking.py REPOSITORY... [--commits 20]

Prints each masked line, for a reader to say whether it held a credential.
"""

import argparse
import re
import statistics
import subprocess
import time

from loopctl.system.secrets import mask

PART = 240_000
SENT = ("--", ":!*-lock.*", ":!*.lock")  # lock files are named, and never sent or shown


def git(repository, *arguments):
    done = subprocess.run(["git", "-C", repository, *arguments], capture_output=True, check=True)
    return done.stdout.decode(errors="replace")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+")
    parser.add_argument("--commits", type=int, default=20, help="the latest of each repository")
    options = parser.parse_args()
    commits, masked, costs = 0, 0, []
    for repository in options.repositories:
        everything = ""
        for commit in git(
            repository, "rev-list", "--no-merges", f"-{options.commits}", "HEAD"
        ).split():
            diff = git(repository, "show", "--format=", "--function-context", commit, *SENT)
            lines = zip(diff.split("\n"), mask(diff).split("\n"), strict=True)
            hidden = [before for before, after in lines if before != after]
            commits, masked, everything = commits + 1, masked + bool(hidden), everything + diff
            for line in hidden[:3]:
                print(f"{repository} {commit[:8]}: {line.strip()[:140]}")
        if len(everything) >= PART:
            re.purge()  # as in a new process
            started = time.process_time()
            mask(everything[:PART])
            costs.append(1000 * (time.process_time() - started))
    print(f"{masked} of {commits} commits have a masked line.")
    if costs:
        median, worst = statistics.median(costs), max(costs)
        print(f"240 kB of diff: median {median:.0f} ms of CPU, worst {worst:.0f}, of {len(costs)}.")


if __name__ == "__main__":
    main()
