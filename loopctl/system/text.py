"""Makes text from a check, a model or a file name safe to show. The hook imports this."""

import re

CUT = "\n[the middle is left out]\n"

# Left as strings, so that `re` compiles them on first use and not at import.
_LINE_BREAK = r"\r\n?|[\x85\u2028\u2029]"
_ESCAPE = (
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # colours and cursor moves
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # titles, links and other strings
    r"|\x1b[ -/]*[0-~]"
)
# Control characters, the marks that reorder a line, and the two that XML forbids.
_INVISIBLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff]"
_SURROGATE = r"[\ud800-\udfff]"


def plain(text: str) -> str:
    """`text` without terminal escapes or control characters. Newlines and tabs stay."""
    if text.isprintable():
        return text
    text = re.sub(f"{_ESCAPE}|{_INVISIBLE}", "", re.sub(_LINE_BREAK, "\n", text))
    return re.sub(_SURROGATE, "\ufffd", text)


def without_middle(text: str, limit: int) -> str:
    """A question comes before or after a long paste, and a cause at either end of an output."""
    half = (limit - len(CUT)) // 2
    return text if len(text) <= limit else text[:half] + CUT + text[-half:]


def one_line(text: str, limit: int) -> str:
    """`text` as one plain line of at most `limit` characters. An ellipsis marks a cut."""
    line = " ".join(plain(text).split())
    return line if len(line) <= limit else (line[: limit - 1] + "…")[: max(limit, 0)]
