"""Takes the same picture of a page each time, and starts its server."""

import io
import os
import shutil
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from subprocess import DEVNULL, Popen
from typing import NamedTuple
from urllib.parse import urlsplit

from PIL import Image
from playwright.sync_api import Browser, Error, FloatRect, Page, sync_playwright
from playwright.sync_api import TimeoutError as TimedOut

from loopctl.core.errors import LoopctlError
from loopctl.system.children import contained

USUAL_VIEWPORT = 1280, 720
SERVER_SECONDS, QUIET_SECONDS, SELECTOR_SECONDS = 60, 10, 5
MAX_TAKES = 5

_BROWSERS = (
    "chromium", "chromium-browser", "google-chrome", "google-chrome-stable",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)  # fmt: skip

_LOADED = """() => Promise.allSettled([document.fonts.ready, ...[...document.images].map(image => {
    image.loading = 'eager'; return image.decode() })]).then(() => null)"""

# For each point of the page the smallest element there, and of those the three most often hit.
_ELEMENTS = """points => {
    const boxes = [...document.querySelectorAll('html, body, body *')]
        .map(element => [element, element.getBoundingClientRect()])
        .reverse().sort(([, a], [, b]) => a.width * a.height - b.width * b.height)
    const hits = new Map()
    for (const [x, y] of points) {
        const found = boxes.find(([, box]) => x >= box.left && x < box.right
            && y >= box.top && y < box.bottom) || boxes.at(-1)
        hits.set(found, (hits.get(found) || 0) + 1)
    }
    return [...hits].sort((a, b) => b[1] - a[1]).slice(0, 3).map(([[element, box]]) => {
        const classes = [...element.classList].slice(0, 2).map(name => '.' + name).join('')
        const text = element.children.length ? '' : element.textContent.trim().slice(0, 30)
        const [x, y, width, height] = [box.x + scrollX, box.y + scrollY, box.width, box.height]
            .map(Math.round)
        return `${element.localName}${element.id && '#' + element.id}${classes}`
            + `${text && ` "${text}"`} (${width}x${height} at ${x}, ${y})`
    })
}"""


class PageError(Exception):
    """The page is at fault, and not the machine."""


class Shot(NamedTuple):
    target: str
    design: Path
    viewport: tuple[int, int] | None = None
    selector: str | None = None
    threshold: float = 0  # the percentage of pixels that may differ
    serve: str | None = None


class Capture(NamedTuple):
    picture: Image.Image
    scale: int
    page: Page
    left: float = 0  # where the picture lies in the viewport
    top: float = 0

    def elements(self, pixels: list[tuple[int, int]]) -> list[str]:
        """What lies at these pixels of the picture."""
        points = [[x / self.scale + self.left, y / self.scale + self.top] for x, y in pixels]
        return list(self.page.evaluate(_ELEMENTS, points))


def capture(browser: Browser, shot: Shot, design: Image.Image, scale: int) -> Capture:
    """The element, or else the top of the page, as far down as the design reaches."""
    width, height = design.width // scale, design.height // scale
    viewport = shot.viewport or (USUAL_VIEWPORT if shot.selector else (width, height))
    page = _open(browser, shot.target, viewport, scale)
    if not shot.selector:
        clip = FloatRect(x=0, y=0, width=width, height=height)
        picture = _when_still(partial(page.screenshot, full_page=height > viewport[1], clip=clip))
        return Capture(picture, scale, page)
    element = page.locator(shot.selector).first
    try:
        element.wait_for(timeout=SELECTOR_SECONDS * 1000)
    except TimedOut:
        raise PageError(f"No visible element matches {shot.selector}.") from None
    found, box = Capture(_when_still(element.screenshot), scale, page), element.bounding_box()
    return found._replace(left=box["x"], top=box["y"]) if box else found


def _open(browser: Browser, target: str, viewport: tuple[int, int], scale: int) -> Page:
    page = browser.new_page(
        viewport={"width": viewport[0], "height": viewport[1]},
        device_scale_factor=scale,
        locale="en-US",
        timezone_id="UTC",
    )
    response = page.goto(target if "://" in target else Path(target).resolve().as_uri())
    if response and response.status >= 400:
        raise PageError(f"The server answered {response.status} {response.status_text}.")
    with suppress(TimedOut):  # a page that polls is never quiet
        page.wait_for_load_state("networkidle", timeout=QUIET_SECONDS * 1000)
    page.evaluate(_LOADED)
    return page


def _when_still(screenshot: Callable[..., bytes]) -> Image.Image:
    for before, now in pairwise(screenshot(animations="disabled") for _ in range(MAX_TAKES)):
        if before == now:
            return Image.open(io.BytesIO(now)).convert("RGB")
    raise PageError("It keeps changing. Stop its scripts' motion, or use --selector.")


@contextmanager
def launched() -> Iterator[Browser]:
    names = [os.environ["CHROMIUM"]] if os.environ.get("CHROMIUM") else _BROWSERS
    installed = next(filter(None, map(shutil.which, names)), None)
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(
                executable_path=installed,
                args=["--disable-gpu", "--disable-quic", "--disable-lcd-text"],
                # Chromium keeps a socket in TMPDIR, and crashes if that makes the path too long.
                env={**os.environ, "TMPDIR": "/tmp"},
            )
        except Error:
            cause = f"{installed} did not start" if installed else "there is no Chrome or Chromium"
            install = f"{sys.executable} -m playwright install chromium"
            raise LoopctlError(f"{cause}. Install one: {install}") from None
        try:
            yield browser
        except Error as error:
            raise PageError(error.message.partition("\n")[0]) from None


@contextmanager
def serving(command: str | None, target: str) -> Iterator[None]:
    """The server stays in our process group, so that whatever ends a check ends it too."""
    is_served = target.startswith(("http://", "https://"))
    if "://" not in target and not os.path.isfile(target):
        raise PageError(f"There is no file {target}. An address starts with http://.")
    if is_served and not command and not _answers(target):
        raise LoopctlError(f"nothing answers at {target}. Start its server, or use --serve.")
    if not (is_served and command):
        yield
        return
    if _answers(target):
        raise LoopctlError(
            f"another server already answers at {target}, and may show other files. "
            "Stop it, or give the check a port of its own."
        )
    with tempfile.TemporaryFile() as log, contained() as mark:
        env, deadline = os.environ | mark, time.monotonic() + SERVER_SECONDS
        server = Popen(command, shell=True, env=env, stdin=DEVNULL, stdout=log, stderr=log)
        while not _answers(target):
            if server.poll() is not None or time.monotonic() > deadline:
                log.seek(max(log.tell() - 400, 0))
                said = log.read().decode(errors="replace")
                raise PageError(f"`{command}` did not come to answer at {target}: {said}")
            time.sleep(0.05)
        yield


def _answers(address: str) -> bool:
    parts = urlsplit(address)
    with suppress(OSError, ValueError):
        port = parts.port or (443 if parts.scheme == "https" else 80)
        socket.create_connection((parts.hostname, port), timeout=2).close()
        return True
    return False
