"""`loopctl screenshot`: a check that compares a page with its design. Needs the extra."""

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from loopctl.core.errors import LoopctlError
from loopctl.screenshot import browser, pictures
from loopctl.screenshot.browser import Camera, PageError
from loopctl.screenshot.pictures import Difference
from loopctl.system.text import one_line

MAX_REGIONS = 5


class Shot(NamedTuple):
    target: str
    design: Path
    viewport: tuple[int, int] | None = None
    selector: str | None = None
    threshold: float = 0  # the percentage of pixels that may differ
    serve: str | None = None


def compare(shot: Shot) -> tuple[bool, str]:
    """Whether the page matches, and what to say. Raises if this machine cannot tell."""
    design, name = pictures.load(shot.design), one_line(f"{shot.target} {shot.selector or ''}", 200)
    scales = _scales(shot, design)
    try:
        with browser.serving(shot.serve, shot.target), browser.camera(shot.target) as camera:
            scale, actual = _closest(camera, shot, design, scales)
            found = pictures.difference(design, actual)
            if design.size == actual.size and found.percent <= shot.threshold:
                return True, f"{name} matches {shot.design} ({_amount(found)})."
            lines = list(_describe(camera, found, scale, design, actual))
    except PageError as error:
        return False, f"screenshot: {name} could not be taken\n  {one_line(str(error), 600)}"
    folder = Path(os.environ.get("LOOPCTL_ARTIFACTS") or tempfile.mkdtemp(prefix="loopctl-"))
    prefix = "" if shot.design.stem == "design" else f"{shot.design.stem}-"
    for kind, picture in ("design", design), ("actual", actual), ("difference", found.picture):
        picture.save(folder / f"{prefix}{kind}.png")
    lines.append(f"Look at {prefix}design.png, {prefix}actual.png and {prefix}difference.png in")
    lines[-1] += f" {folder}"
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


def _closest(
    camera: Camera, shot: Shot, design: Image.Image, scales: list[int]
) -> tuple[int, Image.Image]:
    """A design that does not state its scale is at twice the size only if that fits far better."""

    def take(scale: int) -> Image.Image:
        size = design.width // scale, design.height // scale
        viewport = shot.viewport or (browser.USUAL_VIEWPORT if shot.selector else size)
        return camera.take(viewport, scale, shot.selector, size)

    first = take(scales[0])
    if len(scales) == 1 or not (unlike := pictures.unlike(design, first)):
        return scales[0], first
    second = take(scales[1])
    if pictures.unlike(design, second) < unlike / 2:
        return scales[1], second
    return scales[0], take(scales[0])  # again, so that its elements can be looked up


def _amount(found: Difference) -> str:
    return f"{found.pixels:,} pixels differ, {found.percent:.2f}%"


def _describe(
    camera: Camera, found: Difference, scale: int, design: Image.Image, actual: Image.Image
) -> Iterator[str]:
    yield f"{_amount(found)}{f', at {scale} times the scale' if scale > 1 else ''}."
    if design.size != actual.size:
        yield "It is {}x{} pixels, and the design is {}x{}.".format(*actual.size, *design.size)
    for region in found.regions[:MAX_REGIONS]:
        left, top, right, bottom = (edge // scale for edge in region.box)
        elements = camera.elements([(x / scale, y / scale) for x, y in region.points])
        where = f"{max(right - left, 1)}x{max(bottom - top, 1)} at ({left}, {top})"
        yield one_line(f"- {where}: {'; '.join(elements)}", 300)
    if len(found.regions) > MAX_REGIONS:
        yield f"- and {len(found.regions) - MAX_REGIONS} smaller regions"
