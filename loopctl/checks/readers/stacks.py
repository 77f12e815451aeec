"""Stack traces, which several runners print alike."""

import re

from loopctl.checks.readers.tally import Draft, Places

PYTHON_FRAME = re.compile(r'[ |]*File "(.+)", line (\d{1,9})')


def script_frame(frame: str, entry: Draft, places: Places) -> None:
    """Note a JavaScript frame: `name (file:1:2)` or `file:1:2`."""
    if entry.line:
        return
    frame = frame.removesuffix(" {").removeprefix("async ")
    if frame.endswith(")"):
        frame = frame.partition(" (")[2][:-1]
    if place := re.fullmatch(r"(.+):(\d{1,9}):\d+", frame):
        entry.frame(places.own(place[1]), place[2])
