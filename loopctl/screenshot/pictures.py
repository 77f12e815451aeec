"""Finds where two pictures differ."""

from collections.abc import Iterator
from functools import reduce
from itertools import product
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageChops
from pixelmatch.contrib.PIL import pixelmatch

from loopctl.core.errors import LoopctlError

MAX_PIXELS = 40_000_000
CELL = 16  # differences in cells that touch are one region
# pixelmatch's own 0.1 takes a light grey for white. This allows about 8 of 255.
SENSITIVITY = 0.03

Box = tuple[int, int, int, int]  # left, top, right, bottom


class Region(NamedTuple):
    pixels: int
    box: Box
    points: list[tuple[int, int]]  # some of the pixels that differ


class Difference(NamedTuple):
    pixels: int
    percent: float
    regions: list[Region]  # largest first
    picture: Image.Image  # the design, faded, with those pixels in red


def load(path: Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise OSError(f"it has over {MAX_PIXELS:,} pixels")
            white = Image.new("RGBA", image.size, "white")  # as behind a page
            return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    except (OSError, Image.DecompressionBombError) as error:
        raise LoopctlError(f"the design {path} cannot be read ({error}).") from None


def unlike(design: Image.Image, actual: Image.Image) -> int:
    """Roughly how many pixels differ, far sooner than `difference` could say."""
    channels = ImageChops.difference(*_padded(design, actual)).split()
    return sum(reduce(ImageChops.lighter, channels).histogram()[9:])


def difference(design: Image.Image, actual: Image.Image) -> Difference:
    design, actual = _padded(design, actual)
    mask, rough = Image.new("L", design.size), ImageChops.difference(design, actual)
    # pixelmatch is slow, so it gets only the bands that differ at all, with a margin for edges.
    for top in range(0, design.height, 4 * CELL):
        bottom = min(top + 4 * CELL, design.height)
        if found := rough.crop((0, top, design.width, bottom)).getbbox():
            left, above = max(found[0] - 2, 0), max(top - 2, 0)
            box = left, above, min(found[2] + 2, design.width), min(bottom + 2, design.height)
            marks = Image.new("RGBA", (box[2] - left, box[3] - above))
            pixelmatch(design.crop(box), actual.crop(box), marks, SENSITIVITY, diff_mask=True)
            band = marks.crop((0, top - above, marks.width, bottom - above))
            mask.paste(band.getchannel("A"), (left, top))
    picture = Image.blend(design, Image.new("RGB", design.size, "white"), 0.75)
    picture.paste("red", mask=mask)
    regions = sorted(_regions(mask), reverse=True)
    pixels = sum(region.pixels for region in regions)
    return Difference(pixels, 100 * pixels / (design.width * design.height), regions, picture)


def _padded(design: Image.Image, actual: Image.Image) -> tuple[Image.Image, Image.Image]:
    """Both at the larger size, so that what one of them lacks counts as different."""
    size = max(design.width, actual.width), max(design.height, actual.height)
    first, second = Image.new("RGB", size, "magenta"), Image.new("RGB", size, "magenta")
    first.paste(design)
    second.paste(actual)
    return first, second


def _regions(mask: Image.Image) -> Iterator[Region]:
    cells: dict[tuple[int, int], Region] = {}
    for x, y in product(range(0, mask.width, CELL), range(0, mask.height, CELL)):
        cell = mask.crop((x, y, x + CELL, y + CELL))
        if box := cell.getbbox():
            row, column = divmod(cell.tobytes().index(255), CELL)
            box = x + box[0], y + box[1], x + box[2], y + box[3]
            cells[x, y] = Region(cell.histogram()[255], box, [(x + column, y + row)])
    while cells:
        places = [next(iter(cells))]
        parts = [cells.pop(places[0])]
        for x, y in places:  # which grows as neighbours are found
            for place in product((x - CELL, x, x + CELL), (y - CELL, y, y + CELL)):
                if place in cells:
                    places.append(place)
                    parts.append(cells.pop(place))
        lefts, tops, rights, bottoms = zip(*(part.box for part in parts), strict=True)
        points = [part.points[0] for part in parts[:: len(parts) // 50 + 1]]
        box = min(lefts), min(tops), max(rights), max(bottoms)
        yield Region(sum(part.pixels for part in parts), box, points)
