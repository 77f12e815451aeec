"""Finds the flags on tests that the person asked for, so that those interrupt nobody."""

from collections.abc import Sequence
from typing import NamedTuple

from loopctl.core.evidence import Flag, Usage
from loopctl.core.policy import Reviewer
from loopctl.review import prompts
from loopctl.review.anchoring import sections_of
from loopctl.review.cache import Cache
from loopctl.review.outages import Outage
from loopctl.review.request import Request, Subject, build
from loopctl.review.requests import asks
from loopctl.system.text import one_line

EXCUSABLE = ("deleted", "assertion", "expectation")
MAX_FLAGS = 50
MAX_QUOTE = 200


class Excuses(NamedTuple):
    quotes: dict[str, str]  # the person's words, by the key of the flag that they asked for
    usage: tuple[Usage, ...] = ()
    trouble: str = ""  # the outage, if there was one


def asked(
    subject: Subject,
    flags: Sequence[Flag],
    requests: Sequence[str],
    reviewer: Reviewer,
    *,
    deadline: float,
    cache: Cache | None = None,
) -> Excuses:
    """A model chooses each quote, and code checks it. An outage excuses nothing."""
    excusable = [flag for flag in flags if flag.kind in EXCUSABLE][:MAX_FLAGS]
    if not excusable or not requests:
        return Excuses({})
    request = build(subject._replace(requests=tuple(requests)), reviewer.ignore)
    dockets = _dockets(excusable, request) if request.requests else {}
    from loopctl.review.calls import Asker  # pydantic comes with it

    asker = Asker(reviewer, subject.repo.root, deadline, cache)
    try:
        answers = asker.excuse([prompts.for_excuser(request, *entry) for entry in dockets.items()])
    except Outage as outage:
        return Excuses({}, tuple(asker.usage), str(outage))
    quotes = {
        docket[excuse.flag - 1].key: one_line(excuse.quote, MAX_QUOTE)
        for docket, answer in zip(dockets.values(), answers, strict=True)
        for excuse in answer.excuses
        if 1 <= excuse.flag <= len(docket) and excuse.quote and asks(excuse.quote, request.requests)
    }
    return Excuses(quotes, tuple(asker.usage))


def _dockets(flags: Sequence[Flag], request: Request) -> dict[int, list[Flag]]:
    """The flags for each part. One whose file no single call shows whole cannot be judged."""
    dockets: dict[int, list[Flag]] = {}
    for flag in flags:
        homes = [n for n, part in enumerate(request.parts) if sections_of(flag.path, part)]
        if len(homes) == 1:
            dockets.setdefault(homes[0], []).append(flag)
    return dockets
