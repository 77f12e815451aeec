"""The little of GitHub's REST API that the Action needs."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import Self, TypeVar
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from pydantic import BaseModel, TypeAdapter, ValidationError

from loopctl.core.errors import LoopctlError
from loopctl.system.text import one_line

TIMEOUT_SECONDS = 30
MAX_PAGES = 200

T = TypeVar("T")


class ApiError(LoopctlError):
    """GitHub refused, or could not be reached or understood."""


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

    def is_by(self, login: str) -> bool:
        return self.user is not None and self.user.login.lower() == login.lower()


@dataclass(frozen=True)
class Api:
    root: str
    repository: str
    token: str = field(repr=False)

    @classmethod
    def of_this_job(cls, token: str) -> Self:
        return cls(os.environ["GITHUB_API_URL"], os.environ["GITHUB_REPOSITORY"], token)

    def get(self, kind: type[T], path: str) -> T:
        return _parse(kind, self._request("GET", self._url(path))[0])

    def each(self, kind: type[T], path: str) -> Iterator[T]:
        """Every page. A listing cut short is an error: it could hide a comment or a review."""
        url = f"{self._url(path)}?per_page=100"
        for _ in range(MAX_PAGES):
            body, links = self._request("GET", url)
            yield from _parse(list[kind], body)  # type: ignore[valid-type]
            if not (following := re.search(r'<([^>]+)>;\s*rel="next"', links)):
                return
            url = following[1]
            if not url.startswith(f"{self.root}/"):
                raise ApiError("GitHub's next page is on another host, which gets no token.")
        raise ApiError(f"GitHub lists more than {MAX_PAGES} pages of {path}.")

    def create(self, path: str, **fields: str) -> Post:
        return _parse(Post, self._request("POST", self._url(path), fields)[0])

    def update(self, path: str, **fields: str) -> None:
        self._request("PATCH", self._url(path), fields)

    def _url(self, path: str) -> str:
        return f"{self.root}/repos/{self.repository}/{path}"

    def _request(
        self, method: str, url: str, fields: dict[str, str] | None = None
    ) -> tuple[bytes, str]:
        headers = {
            "Accept": "application/vnd.github+json",
            "Content-Type": "application/json",
            "User-Agent": "loopctl",
        }
        data = json.dumps(fields).encode() if fields else None
        request = Request(url, data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
                return response.read(), response.headers.get("Link", "")
        except HTTPError as error:
            said = one_line(error.read().decode(errors="replace"), 200)
            raise ApiError(f"GitHub answered {error.code}: {said}") from None
        except (OSError, HTTPException) as error:
            raise ApiError(f"GitHub could not be reached: {error}") from None


def _parse(kind: type[T], body: bytes) -> T:
    try:
        return TypeAdapter(kind).validate_json(body)
    except ValidationError:
        raise ApiError("GitHub's answer was not the JSON that its API documents.") from None
