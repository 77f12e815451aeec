"""The step that keeps one pull-request comment, or the watcher's one issue, up to date."""

import os
from urllib.parse import quote

from loopctl.github.api import Api, ApiError, Post
from loopctl.github.check import FILES
from loopctl.github.job import Inputs, Trigger
from loopctl.report.formats import Format
from loopctl.report.formats.ci import annotation
from loopctl.system.secrets import mask
from loopctl.system.text import one_line

_RUN = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}"


def post() -> int:
    inputs, pull_request = Inputs.read(), Trigger.read().pull_request
    name = one_line(inputs.name or os.environ["GITHUB_JOB"], 100)
    if inputs.mode == "watch":
        # A green run on some other branch must not close this one's issue.
        name = f"{name} on {os.environ['GITHUB_REF_NAME']}"
        title = one_line(f"loopctl: {name} needs a person", 200)
        try:
            _keep_one(inputs, "issues", name, os.environ["GITHUB_SHA"], title=title)
        except ApiError as error:
            remedy = "The job needs `issues: write`, and the repository needs issues switched on."
            cause = f"The watcher's issue is not up to date. {error}\n{error.remedy or remedy}"
            raise ApiError(cause) from None
    elif inputs.comment and pull_request:
        try:
            _keep_one(inputs, f"issues/{pull_request.number}/comments", name, pull_request.head.sha)
        except ApiError as error:
            remedy = error.remedy or (
                "A fork's or Dependabot's job may not comment."
                if pull_request.gets_no_secrets
                else "The job needs `pull-requests: write`."
            )
            _warn(f"The comment was not posted. {error}\n{remedy} The step summary has the report.")
    return 0


def _keep_one(inputs: Inputs, path: str, name: str, commit: str, **fields: str) -> None:
    """Puts the report in this name's post under `path`. A pass closes an issue instead."""
    api, marker = Api(inputs.token), f"<!-- loopctl {inputs.mode} {quote(name)} -->"
    report = (inputs.reports / FILES[Format.markdown]).read_text(encoding="utf-8")
    run = _RUN.format_map(os.environ)
    body = f"{marker}\n{report}\n[The run on {commit[:7]}]({run}) has the log.\n"
    # Anyone can write the marker, and our bot can quote it, so both tests are needed.
    ours = (post for post in api.each(Post, path) if post.is_by(inputs.author))
    earlier = [p for p in ours if (p.body or "").startswith(marker) and not p.pull_request]
    if inputs.mode == "watch" and inputs.verdict == "passed":
        for issue in earlier:  # its body keeps the evidence of what was wrong
            api.update(issue.path, state="closed", state_reason="completed")
            api.create(f"{issue.path}/comments", body=body)
    elif earlier:
        for each in earlier:
            api.update(each.path, body=body)
    else:
        created = api.create(path, body=body, **fields)
        if created.user and not created.is_by(inputs.author):
            _warn(f"Set the input `author` to {created.user.login}, or every run will post anew.")


def _warn(text: str) -> None:
    print(annotation("warning", mask(text), title="loopctl"))
