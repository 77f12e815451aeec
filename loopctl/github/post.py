"""The step that keeps one pull-request comment, or the watcher's one issue, up to date."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import quote

from loopctl.github.api import Api, ApiError, Post
from loopctl.github.check import FILES
from loopctl.github.job import PostInputs, Trigger
from loopctl.report.formats import Format
from loopctl.report.formats.github import annotation
from loopctl.system.secrets import mask
from loopctl.system.text import one_line


class Message(NamedTuple):
    author: str
    marker: str  # its first line, by which the next run finds it
    body: str

    def earlier(self, posts: Iterable[Post]) -> Iterator[Post]:
        """Anyone can write the marker, and our bot can quote it, so both tests are needed."""
        ours = (post for post in posts if post.is_by(self.author) and not post.pull_request)
        return (post for post in ours if (post.body or "").startswith(self.marker))


def post() -> int:
    inputs, pull_request = PostInputs.read(), Trigger.read().pull_request
    api = Api(inputs.token)
    name = one_line(inputs.name or os.environ["GITHUB_JOB"], 100)
    if inputs.mode == "watch":
        branch = os.environ["GITHUB_REF_NAME"]
        # A green run on some other branch must not close this one's issue.
        message = _message(inputs, f"{name} on {branch}", os.environ["GITHUB_SHA"])
        title = one_line(f"loopctl: {name} on {branch} needs a person", 200)
        try:
            _keep_issue(api, message, title, green=inputs.verdict == "passed")
        except ApiError as error:
            remedy = "The job needs `issues: write`, and the repository needs issues switched on."
            cause = f"The watcher's issue is not up to date. {error}\n{error.remedy or remedy}"
            raise ApiError(cause) from None
    elif inputs.comment and pull_request:
        try:
            _keep_comment(api, _message(inputs, name, pull_request.head.sha), pull_request.number)
        except ApiError as error:
            remedy = error.remedy or (
                "A fork's or Dependabot's job may not comment."
                if pull_request.gets_no_secrets
                else "The job needs `pull-requests: write`."
            )
            _warn(f"The comment was not posted. {error}\n{remedy} The step summary has the report.")
    return 0


def _message(inputs: PostInputs, name: str, commit: str) -> Message:
    marker = f"<!-- loopctl {inputs.mode} {quote(name)} -->"
    report = (inputs.reports / FILES[Format.markdown]).read_text(encoding="utf-8")
    run = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}".format(
        **os.environ
    )
    body = f"{marker}\n{report}\n[The run on {commit[:7]}]({run}) has the log.\n"
    return Message(inputs.author, marker, body)


def _keep_comment(api: Api, message: Message, number: int) -> None:
    comments = f"issues/{number}/comments"
    if earlier := next(message.earlier(api.each(Post, comments)), None):
        api.update(f"issues/comments/{earlier.id}", body=message.body)
    else:
        _create(api, comments, message)


def _keep_issue(api: Api, message: Message, title: str, *, green: bool) -> None:
    earlier = list(message.earlier(api.each(Post, "issues")))  # the open ones
    for issue in earlier:
        path = f"issues/{issue.number}"
        if green:
            # The body keeps the evidence of what was wrong.
            api.update(path, state="closed", state_reason="completed")
            api.create(f"{path}/comments", body=message.body)
        else:
            api.update(path, body=message.body)
    if not earlier and not green:
        _create(api, "issues", message, title=title)


def _create(api: Api, path: str, message: Message, **fields: str) -> None:
    created = api.create(path, body=message.body, **fields)
    if created.user and not created.is_by(message.author):
        _warn(f"Set the input `author` to {created.user.login}, or every run will post anew.")


def _warn(text: str) -> None:
    print(annotation("warning", mask(text), title="loopctl"))
