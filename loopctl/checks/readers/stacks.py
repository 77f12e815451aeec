"""Stack traces, which the runners of one language print alike."""

import re

from loopctl.checks.readers.places import Places
from loopctl.checks.readers.tally import Draft

PYTHON_FRAME = re.compile(r'[ |]*File "(.+)", line (\d{1,9})')

# A file and a line.
_FRAMES = (
    PYTHON_FRAME,
    re.compile(r"\s+at .*? \((.+):(\d{1,9}):\d+\)(?: \{)?$"),  # JavaScript, in a named function
    re.compile(r"\s+at (?:async )?(.+):(\d{1,9}):\d+(?: \{)?$"),  # JavaScript
    re.compile(r" ❯ (?:.* )??(\S+):(\d{1,9}):\d+$"),  # Vitest  # noqa: RUF001
    re.compile(r"\s*at .+ in (.+):(?:line )?(\d{1,9})$"),  # .NET
    re.compile(r"\s*(?:# )?([^\s:#][^:]*\.(?:rb|rake|erb)):(\d{1,9})(?::in .*)?$"),  # Ruby
    re.compile(r"\s*(/.+\.phpt?):(\d{1,9})$"),  # PHP
)
# A package, a file's name and a line.
_JVM_FRAME = re.compile(r"\s+at (?:\S*/)?((?:[a-z_]\w*\.)*)[^(]+\(([\w$-]+\.\w+):(\d{1,9})\)$")
_WITHOUT_PLACE = re.compile(r"\s+at \S.*(?:\)|<anonymous>)(?: \{)?$|\s+\.\.\. \d+ more$")


def note(line: str, entry: Draft, places: Places) -> bool:
    """Whether `line` is a frame. If it is one of the project's own, `entry` keeps it."""
    if jvm := _JVM_FRAME.match(line):
        entry.frame(jvm_source(jvm[1], jvm[2], places), jvm[3])
        return True
    for pattern in _FRAMES:
        if frame := pattern.match(line):
            entry.frame(places.own(frame[1]), frame[2])
            return True
    return bool(_WITHOUT_PLACE.match(line))


def jvm_source(package: str, name: str, places: Places) -> str | None:
    files = places.ending_in(package.replace(".", "/") + name)
    if not files and name.endswith(".kt"):  # Kotlin's folders need not follow its packages
        files = places.ending_in(name)
    return places.inside(files[0]) if len(files) == 1 else None
