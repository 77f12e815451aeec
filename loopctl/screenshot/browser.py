"""Takes the same picture of a page each time, and starts its server."""

import io
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from PIL import Image
from playwright.sync_api import Browser, Error, Page, sync_playwright
from playwright.sync_api import TimeoutError as TimedOut

from loopctl.core.errors import LoopctlError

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


class Camera:
    def __init__(self, browser: Browser, address: str) -> None:
        self._browser, self._address = browser, address
        self._page: Page
        self._origin = 0.0, 0.0  # of the last picture, in the viewport

    def take(
        self, viewport: tuple[int, int], scale: int, selector: str | None, size: tuple[int, int]
    ) -> Image.Image:
        """The element, or else the top of the page, as far down as `size` reaches."""
        page = self._page = self._open(viewport, scale)
        element = page.locator(selector).first if selector else None
        if element:
            try:
                element.wait_for(timeout=SELECTOR_SECONDS * 1000)
            except TimedOut:
                raise PageError(f"No visible element matches {selector}.") from None

        def once() -> bytes:
            if element:
                return element.screenshot(animations="disabled")
            return page.screenshot(
                animations="disabled",
                full_page=size[1] > viewport[1],
                clip={"x": 0, "y": 0, "width": size[0], "height": size[1]},
            )

        takes = [once(), once()]
        while takes[-1] != takes[-2]:
            if len(takes) == MAX_TAKES:
                raise PageError("It keeps changing. Stop its scripts' motion, or use --selector.")
            takes.append(once())
        box = element.bounding_box() if element else None
        self._origin = (box["x"], box["y"]) if box else (0, 0)
        return Image.open(io.BytesIO(takes[-1])).convert("RGB")

    def elements(self, points: list[tuple[float, float]]) -> list[str]:
        """What lies at these points of the last picture."""
        left, top = self._origin
        return list(self._page.evaluate(_ELEMENTS, [[x + left, y + top] for x, y in points]))

    def _open(self, viewport: tuple[int, int], scale: int) -> Page:
        page = self._browser.new_page(
            viewport={"width": viewport[0], "height": viewport[1]},
            device_scale_factor=scale,
            locale="en-US",
            timezone_id="UTC",
        )
        response = page.goto(self._address)
        if response and response.status >= 400:
            raise PageError(f"The server answered {response.status} {response.status_text}.")
        with suppress(TimedOut):  # a page that polls is never quiet
            page.wait_for_load_state("networkidle", timeout=QUIET_SECONDS * 1000)
        page.evaluate(_LOADED)
        return page


@contextmanager
def camera(target: str) -> Iterator[Camera]:
    if "://" not in target and not os.path.isfile(target):
        raise PageError(f"There is no file {target}. An address starts with http://.")
    address = target if "://" in target else Path(target).resolve().as_uri()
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
            yield Camera(browser, address)
        except Error as error:
            raise PageError(error.message.partition("\n")[0]) from None


@contextmanager
def serving(command: str | None, target: str) -> Iterator[None]:
    """The server stays in our process group, so that whatever ends a check ends it too."""
    if not target.startswith(("http://", "https://")):
        yield
        return
    if not command:
        if not _answers(target):
            raise LoopctlError(f"nothing answers at {target}. Start its server, or use --serve.")
        yield
        return
    if _answers(target):
        raise LoopctlError(
            f"another server already answers at {target}, and may show other files. "
            "Stop it, or give the check a port of its own."
        )
    with tempfile.TemporaryFile() as log:
        server = psutil.Popen(command, shell=True, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + SERVER_SECONDS
            while not _answers(target):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(max(log.tell() - 400, 0))
                    said = log.read().decode(errors="replace")
                    raise PageError(f"`{command}` did not come to answer at {target}: {said}")
                time.sleep(0.05)
            yield
        finally:
            _end(server)


def _answers(address: str) -> bool:
    parts = urlsplit(address)
    with suppress(OSError, ValueError):
        port = parts.port or (443 if parts.scheme == "https" else 80)
        socket.create_connection((parts.hostname, port), timeout=2).close()
        return True
    return False


def _end(server: psutil.Popen) -> None:
    with suppress(psutil.NoSuchProcess):
        alive = [server, *server.children(recursive=True)]
        for end in psutil.Process.terminate, psutil.Process.kill:
            for process in alive:
                with suppress(psutil.NoSuchProcess):
                    end(process)
            _, alive = psutil.wait_procs(alive, timeout=1)
