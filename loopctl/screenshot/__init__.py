"""`loopctl screenshot`: a check that compares a page with its design. Needs the extra."""

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from loopctl.core.errors import LoopctlError
from loopctl.screenshot import browser, pictures
from loopctl.screenshot.browser import Capture, PageError, Shot
from loopctl.screenshot.pictures import Difference
from loopctl.system.text import one_line

MAX_REGIONS = 5


def compare(shot: Shot) -> tuple[bool, str]:
    """Whether the page matches, and what to say. Raises if this machine cannot tell."""
    design, name = pictures.load(shot.design), one_line(f"{shot.target} {shot.selector or ''}", 200)
    scales = _scales(shot, design)
    try:
        with browser.serving(shot.serve, shot.target), browser.launched() as chromium:
            actual = _closest(design, (browser.capture(chromium, shot, design, s) for s in scales))
            found = pictures.difference(design, actual.picture)
            if design.size == actual.picture.size and found.percent <= shot.threshold:
                return True, f"{name} matches {shot.design} ({_amount(found)})."
            lines = list(_describe(design, actual, found))
    except PageError as error:
        return False, f"screenshot: {name} could not be taken\n  {one_line(str(error), 600)}"
    folder = Path(os.environ.get("LOOPCTL_ARTIFACTS") or tempfile.mkdtemp(prefix="loopctl-"))
    prefix = "" if shot.design.stem == "design" else f"{shot.design.stem}-"
    files = [f"{prefix}{kind}.png" for kind in ("design", "actual", "difference")]
    for file, picture in zip(files, (design, actual.picture, found.picture), strict=True):
        picture.save(folder / file)
    lines.append("Look at {}, {} and {} in {}".format(*files, folder))
    return False, "\n  ".join([f"screenshot: {name} differs from {shot.design}", *lines])


def _scales(shot: Shot, design: Image.Image) -> list[int]:
    """How many of the design's pixels may stand for one of the page's."""
    if named := re.search(r"@([1-4])x$", shot.design.stem):
        return [int(named[1])]
    if not shot.viewport or shot.selector:
        return [1] if design.width % 2 or design.height % 2 else [1, 2]
    scale, rest = divmod(design.width, shot.viewport[0])
    if rest or not 1 <= scale <= 4:
        raise LoopctlError(
            f"{shot.design} is {design.width} pixels wide, which is not 1 to 4 times the "
            f"viewport's {shot.viewport[0]}. Correct --viewport, or export the design again."
        )
    return [scale]


def _closest(design: Image.Image, captures: Iterator[Capture]) -> Capture:
    """A design that does not state its scale is at twice the size only if that fits far better."""
    first = next(captures)
    if not (unlike := pictures.unlike(design, first.picture)):
        return first
    for other in captures:
        if pictures.unlike(design, other.picture) < unlike / 2:
            return other
    return first


def _amount(found: Difference) -> str:
    return f"{found.pixels:,} pixels differ, {found.percent:.2f}%"


def _describe(design: Image.Image, actual: Capture, found: Difference) -> Iterator[str]:
    scale, size = actual.scale, actual.picture.size
    yield f"{_amount(found)}{f', at {scale} times the scale' if scale > 1 else ''}."
    if size != design.size:
        yield "It is {}x{} pixels, and the design is {}x{}.".format(*size, *design.size)
    for region in found.regions[:MAX_REGIONS]:
        left, top, right, bottom = (edge // scale for edge in region.box)
        where = f"{max(right - left, 1)}x{max(bottom - top, 1)} at ({left}, {top})"
        yield one_line(f"- {where}: {'; '.join(actual.elements(region.points))}", 300)
    if len(found.regions) > MAX_REGIONS:
        yield f"- and {len(found.regions) - MAX_REGIONS} smaller regions"
