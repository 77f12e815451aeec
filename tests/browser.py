"""A real browser, where one is installed."""

import os
import shutil
from contextlib import contextmanager

import pytest

CHROMIUM = shutil.which("chromium") if os.environ.get("LOOPCTL_TEST_CLIENTS") else None

needs_a_browser = pytest.mark.skipif(
    not CHROMIUM, reason="needs chromium on PATH, and LOOPCTL_TEST_CLIENTS as `.ci/run` sets it"
)


@contextmanager
def opened(path, **options):
    """The page, and the address of each request that it made."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        env = {"TMPDIR": "/tmp", "HOME": str(path.parent)}
        page = playwright.chromium.launch(executable_path=CHROMIUM, env=env).new_page(**options)
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        yield page, requests
