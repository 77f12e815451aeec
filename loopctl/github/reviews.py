"""The step that finds out whether a person has accepted the pull request, in a review."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from urllib.parse import quote

from pydantic import BaseModel

from loopctl.github.api import Api, ApiError, User
from loopctl.github.job import Acceptance, Inputs, PullRequest, Trigger, append
from loopctl.report.formats.words import quoted

MAX_COMMITS = 250  # GitHub lists no more of a pull request's

# Each changes what would be merged, and can leave an old review with the head as its commit.
_ENDS_A_REVIEW = {
    "head_ref_force_pushed": "it is of an earlier commit",
    "base_ref_changed": "the base branch has changed since",
    "automatic_base_change_succeeded": "the base branch has changed since",
}

_NOT_THEIR_WORDS = (
    r"(?s:<!--.*?(?:-->|\Z))",
    r"(?s:<(?P<tag>pre|blockquote)\b.*?(?:</(?P=tag)>|\Z))",
    r"(?s:^[ \t]*(?P<fence>```+|~~~+)[^`\n]*$.*?(?:^[ \t]*(?P=fence)[`~]*[ \t]*$|\Z))",
    r"^(?:[ \t]*>| {4}|\t).*",  # a quotation, or indented code
    r'"[^"\n]*"|\u201c[^\u201d\n]*\u201d|~~.*?~~',
)
_SENTENCE = (
    r"(?:(?P<before>.*) )?loopctl +accept"
    r"(?:(?::| [-\u2013\u2014]) (?P<reason>[^?]*)|[^\w?]*)"
)
_YES = r"(?:lgtm|approved?|agreed|fine|good|great|ok|okay|yes|thanks)"
_APPROVAL = rf"(?:\b{_YES}(?: (?:by me|to me|with me|now))?\b|\U0001f44d)\W*$"
_NEGATION = r"\b(?:no|not|never|cannot|without)\b|n['\u2019]t\b"
_CONDITION = r"\b(?:if|once|when|after|until|unless|but|later|not yet|will|would)\b|['\u2019]ll\b"


class PullReview(BaseModel):
    user: User | None = None
    state: str
    body: str | None = None
    commit_id: str | None = None
    submitted_at: datetime | None = None


class Person(BaseModel):
    """An account, or a name in a commit."""

    login: str = ""  # GitHub gives null or {} for an address that belongs to no account
    name: str = ""
    email: str = ""
    date: datetime | None = None


class GitCommit(BaseModel):
    message: str = ""
    author: Person | None = None
    committer: Person | None = None


class PullCommit(BaseModel):
    sha: str
    author: Person | None = None
    committer: Person | None = None
    commit: GitCommit = GitCommit()


class IssueEvent(BaseModel):
    event: str
    created_at: datetime


class Access(BaseModel):
    permission: str  # "maintain" and custom roles are given as the role that they build on


def reviews() -> int:
    api, trigger = Api(Inputs.read().token), Trigger.read()
    try:
        # A push takes a pull request out of the queue, so its head is the one that was queued.
        entry = trigger.merge_group and trigger.merge_group.entry
        pull_request = api.get(PullRequest, f"pulls/{entry[0]}") if entry else trigger.pull_request
        acceptance = _acceptance(api, pull_request) if pull_request else Acceptance()
    except ApiError as error:
        refusal = f"The reviews could not be read, so none accepts: {quoted(str(error))}."
        remedy = error.remedy or "The job needs `pull-requests: read`."
        acceptance = Acceptance(refusals=(f"{refusal} {remedy}",))
    append("GITHUB_OUTPUT", f"acceptance={acceptance.model_dump_json()}\n")
    return 0


def _acceptance(api: Api, pull_request: PullRequest) -> Acceptance:
    latest = _latest(api.each(PullReview, f"pulls/{pull_request.number}/reviews"))
    willing = {user: review for user, review in latest.items() if says_accept(review.body or "")}
    if not willing:
        return Acceptance()
    commits = list(api.each(PullCommit, f"pulls/{pull_request.number}/commits"))
    events = api.each(IssueEvent, f"issues/{pull_request.number}/events")
    changes = _changes(events, commits)
    faults = {
        login: _fault_in_review(review, pull_request.head.sha, changes)
        or _fault_in_commits(login, pull_request, commits)
        or _fault_in_access(api, login)
        for login, review in willing.items()
    }
    return Acceptance(
        by=tuple(login for login, fault in faults.items() if not fault),
        refusals=tuple(
            f"The review by {quoted(login)} does not accept: {fault}."
            for login, fault in faults.items()
            if fault
        ),
    )


def says_accept(text: str) -> bool:
    """Whether a review says `loopctl accept`, or only mentions it. Doubt is a no."""
    lines = "\n".join(text.lower().splitlines())
    own = re.sub("|".join(_NOT_THEIR_WORDS), "(quoted)", lines, flags=re.MULTILINE)
    sentences = re.split(r"\n|(?<=[.!?])\s", re.sub(r"[`*_]", "", own))
    found = (re.fullmatch(_SENTENCE, sentence.strip()) for sentence in sentences)
    return any(_is_meant(said["before"] or "", said["reason"] or "") for said in found if said)


def _is_meant(before: str, reason: str) -> bool:
    """`before` and `reason` are the rest of the sentence."""
    if re.search(_CONDITION, before) or re.match(rf"(?:only )?(?:{_CONDITION})|no\W*$", reason):
        return False
    stands_alone = before in ("", "-")
    follows_a_reason = before.endswith(", so")
    follows_approval = re.search(_APPROVAL, before) and not re.search(_NEGATION, before)
    return bool(stands_alone or follows_a_reason or follows_approval)


def _latest(listed: Iterable[PullReview]) -> dict[str, PullReview]:
    """By login. GitHub lists the oldest first, and lists a reply in a thread as an empty review."""
    return {
        review.user.login: review
        for review in listed
        if review.user and review.state != "PENDING"
        if review.body or review.state != "COMMENTED"
    }


def _changes(
    events: Iterable[IssueEvent], commits: Iterable[PullCommit]
) -> list[tuple[datetime, str]]:
    """When the pull request changed, each time with the fault of a review that is not newer."""
    changes = [(e.created_at, _ENDS_A_REVIEW[e.event]) for e in events if e.event in _ENDS_A_REVIEW]
    # "Update branch" moves a review to the new head too, and leaves no event.
    for listed in commits:
        if (committer := listed.commit.committer) and committer.date:
            changes.append((committer.date, f"it is older than commit {quoted(listed.sha[:12])}"))
    return changes


def _fault_in_review(review: PullReview, head: str, changes: Sequence[tuple[datetime, str]]) -> str:
    if not review.user or review.user.type != "User":
        return "it is not a person's"
    if review.state != "APPROVED":
        return "it was dismissed" if review.state == "DISMISSED" else "it is not an approval"
    if review.commit_id != head:
        return "it is of an earlier commit"
    written = review.submitted_at
    return next((fault for at, fault in changes if not written or written <= at), "")


def _fault_in_commits(login: str, pull_request: PullRequest, commits: Sequence[PullCommit]) -> str:
    if len(commits) >= MAX_COMMITS:
        return f"GitHub lists only {MAX_COMMITS} commits, so their authors are not all known"
    if pull_request.head.sha not in (commit.sha for commit in commits):
        return "the branch has been rewritten since this run began"
    if pull_request.user and pull_request.user.login.lower() == login.lower():
        return "they opened the pull request"
    written = (commit.sha for commit in commits if login.lower() in _writers(commit))
    return f"they wrote commit {quoted(sha[:12])}" if (sha := next(written, None)) else ""


def _writers(listed: PullCommit) -> set[str]:
    """Its author, committer and co-authors, by all that may be a login."""
    commit = listed.commit
    signed = [(each.name, each.email) for each in (commit.author, commit.committer) if each]
    signed += re.findall(r"(?im)^co-authored-by:([^<\n]*)<([^>\n]*)>", commit.message)
    logins = [account.login for account in (listed.author, listed.committer) if account]
    for name, email in signed:
        logins += [name.strip(), *re.findall(r"([\w-]+)@users\.noreply\.", email)]
    return {login.lower() for login in logins}


def _fault_in_access(api: Api, login: str) -> str:
    try:
        access = api.get(Access, f"collaborators/{quote(login, safe='')}/permission")
    except ApiError as error:  # a stranger's review must not cancel a maintainer's
        return f"their access could not be read: {quoted(str(error))}"
    return "" if access.permission in ("admin", "write") else "they have no write access"
