"""A real browser, where one is installed."""

import shutil
from contextlib import contextmanager

CHROMIUM = shutil.which("chromium")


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
