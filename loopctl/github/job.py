"""What the runner tells a step, and what the step tells it back."""

import os
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, NonNegativeInt, ValidationError

from loopctl.core.errors import UsageError

INPUT_PREFIX = "LOOPCTL_INPUT_"


class Inputs(BaseModel, frozen=True):
    mode: Literal["gate", "watch"] = "gate"
    comment: bool = True

    @classmethod
    def read(cls) -> Self:
        given = {name: os.environ.get(INPUT_PREFIX + name.upper(), "") for name in cls.model_fields}
        try:
            return cls.model_validate({k: v.strip() for k, v in given.items() if v.strip()})
        except ValidationError as error:
            faults = (f"The input `{e['loc'][0]}` is wrong. {e['msg']}." for e in error.errors())
            raise UsageError(" ".join(faults)) from None


class CheckInputs(Inputs, frozen=True):
    base: str | None = None
    strict: bool = False
    review: bool = False
    reruns: NonNegativeInt | None = None


class PostInputs(Inputs, frozen=True):
    verdict: str
    reports: Path
    name: str | None = None
    token: str = ""
    author: str = ""


class Commit(BaseModel):
    ref: str
    sha: str


class PullRequest(BaseModel):
    number: int
    base: Commit
    head: Commit


class MergeGroup(BaseModel):
    base_sha: str


class Repository(BaseModel):
    default_branch: str


class Trigger(BaseModel):
    """The few fields that we need of the payload that started the workflow."""

    pull_request: PullRequest | None = None
    merge_group: MergeGroup | None = None
    repository: Repository | None = None
    ref: str | None = None
    before: str = ""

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
        default = self.repository.default_branch
        if self.ref == f"refs/heads/{default}" and self.before.strip("0"):
            return self.before
        return f"refs/remotes/origin/{default}"


def append(variable: Literal["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"], text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)
