"""The little of GitHub's REST API that the Action needs."""

import json
import os
import time
from collections.abc import Callable, Iterator
from http.client import HTTPException
from itertools import count
from typing import TypeVar
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from pydantic import BaseModel, TypeAdapter, ValidationError

from loopctl.core.errors import LoopctlError
from loopctl.system.text import one_line

TIMEOUT_SECONDS = 30
BACKOFF_SECONDS = (1, 3, 9)  # before each retry
MAX_WAIT_SECONDS = 120

T = TypeVar("T")

_OUTAGE = "The fault is not this job's. Run it again."


class ApiError(LoopctlError):
    """GitHub refused, or could not be reached or understood."""

    def __init__(self, message: str, *, remedy: str = "", wait: float | None = None) -> None:
        super().__init__(message)
        self.remedy = remedy  # empty if the job may lack a permission, which only the caller knows
        self.wait = wait  # the least before a retry; None if no retry can help


class User(BaseModel):
    login: str
    type: str = "User"  # or "Bot"


class Post(BaseModel):
    """A comment or an issue."""

    id: int
    number: int | None = None
    body: str | None = None
    user: User | None = None  # None for a deleted account
    pull_request: object = None  # set on the pull requests that GitHub lists among issues

    @property
    def path(self) -> str:
        return f"issues/{self.number}" if self.number else f"issues/comments/{self.id}"

    def is_by(self, login: str) -> bool:
        return self.user is not None and self.user.login.lower() == login.lower()


class Api:
    """For this job's repository."""

    def __init__(self, token: str) -> None:
        self._root = "{GITHUB_API_URL}/repos/{GITHUB_REPOSITORY}".format(**os.environ)
        self._token = token

    def get(self, kind: type[T], path: str) -> T:
        return _parse(kind, self._read(path)[0])

    def each(self, kind: type[T], path: str) -> Iterator[T]:
        """Every page. A listing cut short is an error: it could hide a comment or a review."""
        for page in count(1):
            body, links = self._read(f"{path}?per_page=100&page={page}")
            yield from _parse(list[kind], body)  # type: ignore[valid-type]
            if 'rel="next"' not in links:
                return

    def create(self, path: str, **fields: str) -> Post:
        """A request that seemed to fail may have been carried out, so a retry looks first."""

        def attempt(is_retry: bool) -> Post:
            posts = self.each(Post, path) if is_retry else ()
            made = (post for post in posts if (post.body or "").strip() == fields["body"].strip())
            return next(made, None) or _parse(Post, self._send("POST", path, fields)[0])

        return _retrying(attempt)

    def update(self, path: str, **fields: str) -> None:
        _retrying(lambda _: self._send("PATCH", path, fields))

    def _read(self, path: str) -> tuple[bytes, str]:
        return _retrying(lambda _: self._send("GET", path, {}))

    def _send(self, method: str, path: str, fields: dict[str, str]) -> tuple[bytes, str]:
        headers = {
            "Accept": "application/vnd.github+json",
            "Content-Type": "application/json",
            "User-Agent": "loopctl",
        }
        data = json.dumps(fields).encode() if fields else None
        request = Request(f"{self._root}/{path}", data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
                return response.read(), response.headers.get("Link", "")
        except HTTPError as error:
            raise _diagnosed(error) from None
        except (OSError, HTTPException) as error:
            message = f"GitHub could not be reached: {error}"
            raise ApiError(message, remedy=_OUTAGE, wait=0) from None


def _retrying(attempt: Callable[[bool], T]) -> T:
    for retry, backoff in enumerate(BACKOFF_SECONDS):
        try:
            return attempt(retry > 0)
        except ApiError as error:
            if error.wait is None or error.wait > MAX_WAIT_SECONDS:
                raise
            time.sleep(max(error.wait, backoff))
    return attempt(True)


def _diagnosed(error: HTTPError) -> ApiError:
    """A rate limit is a 403 as often as a 429, so the status alone does not tell the cause."""
    said = f"GitHub answered {error.code}: {one_line(error.read().decode(errors='replace'), 200)}"
    after, reset = (error.headers.get(name, "") for name in ("Retry-After", "X-RateLimit-Reset"))
    wait = float(after) if after.isdecimal() else None
    if error.code >= 500:
        return ApiError(said, remedy=_OUTAGE, wait=wait or 0)
    if wait is None and error.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        wait = max(int(reset) - time.time(), 0) + 1
    if error.code in (403, 429) and (wait is not None or error.code == 429 or "rate limit" in said):
        wait = 60 if wait is None else wait  # as GitHub's documentation asks
        remedy = f"That is a rate limit. Run the job again in {wait // 60 + 1:.0f} min."
        return ApiError(said, remedy=remedy, wait=wait)
    if error.code == 401:
        return ApiError(said, remedy="The input `token` is wrong or has expired.")
    return ApiError(said, remedy="" if error.code in (403, 404, 410) else "Please report this.")


def _parse(kind: type[T], body: bytes) -> T:
    try:
        return TypeAdapter(kind).validate_json(body)
    except ValidationError:
        remedy = "See whether a proxy stands between the runner and GITHUB_API_URL."
        raise ApiError("The answer was not GitHub's JSON.", remedy=remedy) from None
