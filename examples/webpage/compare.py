"""Fails if Chromium's screenshot of a page differs from a design: compare.py PAGE DESIGN"""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import reduce
from pathlib import Path

from PIL import Image, ImageChops

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
TOLERANCE = 8  # of 255, in any one colour channel
PICTURES = Path("screenshots")  # ignored by git, so that the check changes no checked file
CANNOT_RUN = 127  # as a shell says it. loopctl then tells the person, and blocks no agent.
FLAGS = (
    "--headless",
    "--hide-scrollbars",
    "--force-device-scale-factor=1",
    "--force-color-profile=srgb",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


def find_browser():
    names = [os.environ["CHROMIUM"]] if os.environ.get("CHROMIUM") else BROWSERS
    if browser := next(filter(None, map(shutil.which, names)), None):
        return browser
    print(f"{names[0]}: not found. Install Chromium, or set CHROMIUM to its path.")
    sys.exit(CANNOT_RUN)


def screenshot(page, width, height):
    target = (PICTURES / "page.png").resolve()
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []  # or Chromium will not start
    with tempfile.TemporaryDirectory() as profile, open(PICTURES / "chromium.log", "w") as log:
        command = [find_browser(), *FLAGS, *as_root, f"--user-data-dir={profile}"]
        command += [f"--window-size={width},{height}", f"--screenshot={target}", page.as_uri()]
        # Chromium keeps a socket in TMPDIR, and crashes if that makes the path too long.
        subprocess.run(command, env=os.environ | {"TMPDIR": "/tmp"}, stderr=log, stdout=log)
    if not target.exists():
        print(f"Chromium took no screenshot. See {log.name}.")
        sys.exit(CANNOT_RUN)
    return Image.open(target).convert("RGB")


def differing(design, actual):
    """A mask of the pixels that differ."""
    largest = reduce(ImageChops.lighter, ImageChops.difference(design, actual).split())
    return largest.point(lambda value: 255 if value > TOLERANCE else 0)


def side_by_side(design, actual, mask):
    marked = Image.blend(design, Image.new("RGB", design.size, "white"), 0.7)
    marked.paste("red", mask=mask)
    step = design.width + 16
    sheet = Image.new("RGB", (3 * step - 16, design.height), "grey")
    for number, picture in enumerate((design, actual, marked)):
        sheet.paste(picture, (number * step, 0))
    return sheet


def main(page, design_file):
    PICTURES.mkdir(exist_ok=True)
    for stale in ("page.png", "difference.png"):
        (PICTURES / stale).unlink(missing_ok=True)
    design = Image.open(design_file).convert("RGB")
    actual = screenshot(Path(page).resolve(strict=True), *design.size)
    mask = differing(design, actual)
    if box := mask.getbbox():
        side_by_side(design, actual, mask).save(PICTURES / "difference.png")
        # The first line names the failure. It holds no figure, so a repeat is known as one.
        print(f"ERROR: {page} differs from {design_file}")
        print(f"{mask.histogram()[255]} pixels differ, between {box[:2]} and {box[2:]}.")
        print(f"Look at {PICTURES / 'difference.png'}: the design, the page, the changes in red.")
        sys.exit(1)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
