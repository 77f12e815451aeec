"""The person's own prompts: how much of them is shown, and whether a quote is really theirs."""

import re
from collections.abc import Sequence

from loopctl.review.omissions import mask_keys
from loopctl.system.text import plain

MAX_CHARACTERS = 24_000
MAX_EACH = 8_000
MAX_REQUESTS = 100
MIN_QUOTE = 10

CRITERION = (
    "The work that the person plainly asked for, in their messages below, is not plainly missing."
)

_CUT = "\n[the middle of this message is left out]\n"
# Words that ask for a green run and for no particular change. A quote needs one more.
_GENERIC = """
    a again ahead all also an and any anything are be broken bug bugs build can change changes
    check checks ci code continue correct could do does done ensure error errors ever everything
    fail failed failing fails failure failures finish fix fixed for get go good green have how i
    if in is it its just keep let like make me means must my necessary need needed needs now of ok
    okay on our pass passed passes passing please proceed red run running s should so stop succeed
    suite sure take takes test tests thank thanks that the them then these they this those to unit
    until up update want way we what whatever work working works would yes you your
"""
_FORBIDDING = r"(\bnot|\bnever|\bwithout|n't|\bdont) $"


def shown(requests: Sequence[str]) -> tuple[str, ...]:
    """The newest that fit, oldest first. A later message can take back an earlier one."""
    kept: list[str] = []
    room = MAX_CHARACTERS
    for request in reversed(requests[-MAX_REQUESTS:]):
        text = _shortened(mask_keys(plain(request)).strip())
        room -= len(text)
        if room < 0:
            break
        if text:
            kept.append(text)
    return tuple(reversed(kept))


def asks(quote: str, requests: Sequence[str]) -> bool:
    """Whether these are the person's words, and say more than "make the tests pass"."""
    wanted = _folded(quote)
    specific = set(re.findall(r"\w+", wanted)) - set(_GENERIC.split())
    if len(wanted) < MIN_QUOTE or not specific:
        return False
    # "10" is not a quote of "100". Scripts that have no spaces have no such edges either.
    whole_words = rf"(?<![a-z0-9_]){re.escape(wanted)}(?![a-z0-9_])"
    pieces = (_folded(piece) for request in requests for piece in request.split(_CUT))
    return any(
        not re.search(_FORBIDDING, piece[: found.start()])
        for piece in pieces
        for found in re.finditer(whole_words, piece)
    )


def _shortened(text: str) -> str:
    """What is asked comes before or after a long paste, and seldom within it."""
    half = (MAX_EACH - len(_CUT)) // 2
    return text if len(text) <= MAX_EACH else text[:half] + _CUT + text[-half:]


def _folded(text: str) -> str:
    """Without the spacing, case and curled quotation marks that a model may change."""
    straight = text.translate(str.maketrans("\u2018\u2019\u201c\u201d", "''\"\""))
    return " ".join(straight.casefold().split())
