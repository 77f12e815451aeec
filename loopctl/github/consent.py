"""Whether a review's text says `loopctl accept`, or only mentions it. Doubt is a no."""

import re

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


def says_accept(text: str) -> bool:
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
