"""Says what a check was doing when its time ran out."""

import re
import subprocess
from contextlib import suppress

from loopctl.system.text import one_line

_MOST_NAMED = 3
# How a runner announces a test, and how it says that the test has ended. None: on the same line.
_ANNOUNCEMENTS = (
    (r"^(\S+\.py::[\w:]+(?:\[(?:(?!\] [A-Z]).)*\])?)(?: <- \S+)?\Z", None),  # pytest -v
    (r"^\w+ \(([\w.]+)\)(?:\n.*)? \.\.\.\Z", None),  # unittest -v
    (r"^test (\S+) \.\.\.\Z", None),  # cargo test, on one thread
    (r"^test (\S+) has been running for over", r"^test {} \.\.\. \w"),
    (r"^=== RUN +(\S+)", r"^ *--- \w+: {} "),  # go test -v
    (r"^ +Start +\d+: (\S+)", r"Test +#\d+: {} "),  # CTest
    (r"^\[ RUN +\] (\S+)", r"^\[ +(?:OK|FAILED|SKIPPED) +\] {}\b"),  # GoogleTest
    (r"^(?:\[INFO\] )?Running (\w+(?:\.\w+)+)$", r"Tests run: .* in {}$"),  # Surefire
    (r"^(\w[\w:]*#test_.+) =\Z", None),  # minitest -v
)


def tests_in_progress(output: str) -> str | None:
    """The tests that the end of this output began and did not finish."""
    for start, end in _ANNOUNCEMENTS:
        begun = re.findall(start, output, re.MULTILINE)
        unfinished = [
            name
            for name in begun
            if not end or not re.search(end.format(re.escape(name)), output, re.MULTILINE)
        ]
        if unfinished:
            return ", ".join(one_line(name, 150) for name in unfinished[-_MOST_NAMED:])
    return None


def programs_at_work(leader: int) -> str | None:
    """The commands at the ends of a process's tree. The others only wait for them."""
    listing = ""
    with suppress(OSError, subprocess.SubprocessError):
        command = ["ps", "-A", "-ww", "-o", "pid=,ppid=,stat=,args="]
        listing = subprocess.check_output(command, timeout=2, errors="replace")
    rows = re.findall(r"(?m)^ *(\d+) +(\d+) +[^Z\s]+ +(.+)", listing)
    commands = {pid: command for pid, _, command in rows}
    leaves, waiting = [], [str(leader)]
    while waiting:
        pid = waiting.pop()
        children = [child for child, parent, _ in rows if parent == pid]
        waiting += children
        if not children and pid in commands:
            leaves.append(re.sub(r"(?<!\S)/\S*/bin/", "", commands[pid]))
    named = list(dict.fromkeys(leaves))[:_MOST_NAMED]
    return ", ".join(f"`{one_line(command, 150)}`" for command in named) or None
