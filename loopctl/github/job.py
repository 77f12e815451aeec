"""What the runner tells a step, and what the step tells it back."""

import os
import re
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field, Json, ValidationError

from loopctl.core.errors import UsageError
from loopctl.github.api import User

INPUT_PREFIX = "LOOPCTL_INPUT_"


class Acceptance(BaseModel, frozen=True):
    """What the step that read the reviews tells the one that runs the checks."""

    by: tuple[str, ...] = ()
    refusals: tuple[str, ...] = ()  # why a review that would accept does not


class Inputs(BaseModel, frozen=True):
    """`action.yml` gives each step only those that it needs. The last three are steps' outputs."""

    mode: Literal["gate", "watch"] = "gate"
    base: str | None = None
    strict: bool = False
    review: bool = False
    reruns: int | None = Field(default=None, ge=0, le=10)
    comment: bool = True
    name: str | None = None
    token: str = ""
    author: str = ""
    acceptance: Json[Acceptance] = Acceptance()
    verdict: str = ""
    reports: Path = Path()

    @classmethod
    def read(cls) -> Self:
        given = {name: os.environ.get(INPUT_PREFIX + name.upper(), "") for name in cls.model_fields}
        try:
            return cls.model_validate({k: v.strip() for k, v in given.items() if v.strip()})
        except ValidationError as error:
            faults = (f"The input `{e['loc'][0]}` is wrong. {e['msg']}." for e in error.errors())
            raise UsageError(" ".join(faults)) from None


class Repository(BaseModel):
    full_name: str = ""
    default_branch: str = ""


class Commit(BaseModel):
    ref: str
    sha: str
    repo: Repository | None = None  # None once a fork is deleted


class PullRequest(BaseModel):
    number: int
    base: Commit
    head: Commit
    user: User | None = None

    @property
    def gets_no_secrets(self) -> bool:
        """GitHub gives such a pull request's jobs none, and a token that can only read."""
        is_dependabots = self.user is not None and self.user.login == "dependabot[bot]"
        return is_dependabots or self.head.repo != self.base.repo


class MergeGroup(BaseModel):
    base_sha: str
    head_ref: str = ""

    @property
    def entry(self) -> tuple[int, str] | None:
        """The pull request, and the commit that it was queued on. Only the ref names them."""
        found = re.search(r"/pr-(\d+)-(\w+)$", self.head_ref)
        return (int(found[1]), found[2]) if found else None


class Trigger(BaseModel):
    """The few fields that we need of the payload that started the workflow."""

    pull_request: PullRequest | None = None
    merge_group: MergeGroup | None = None
    repository: Repository | None = None
    ref: str | None = None
    before: str = ""
    forced: bool = False

    @classmethod
    def read(cls) -> Self:
        return cls.model_validate_json(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())

    @property
    def base(self) -> str:
        """A ref that the author does not control. In full: a tag can be named `origin/main`."""
        if self.pull_request:
            return f"refs/remotes/origin/{self.pull_request.base.ref}"
        if self.merge_group:
            return self.merge_group.base_sha
        if not self.repository:
            raise UsageError("This event names no base. Set the input `base`.")
        if self._pushes_default_branch and not self.replaces_default_branch:
            return self.before
        return f"refs/remotes/origin/{self.repository.default_branch}"

    @property
    def replaces_default_branch(self) -> bool:
        """A force push or a first push, which leaves no earlier commit to compare with."""
        return self._pushes_default_branch and (self.forced or not self.before.strip("0"))

    @property
    def _pushes_default_branch(self) -> bool:
        default = self.repository and f"refs/heads/{self.repository.default_branch}"
        return bool(self.before) and self.ref == default


def append(variable: Literal["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"], text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)
