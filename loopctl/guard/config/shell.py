"""Reads shell text into its commands, and whether each one's failure would be noticed."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from loopctl.guard.config import options

_TOKEN = re.compile(
    r"""(?P<comment>(?<!\S)\#.*)|(?P<redirect>\d*(?:>>?|<)&?\s*[^\s;&|()]+|&>\s*\S+)"""
    r"""|(?P<operator>&&|\|\||;;|[;|&\n()])"""
    r"""|(?P<word>(?:\$\([^()]*\)|"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s;&|()<>])+)""",
)
_KEYWORDS = {"then", "else", "do", "{", "}", "fi", "esac", "done", "time", "exec"}
_HARMLESS = {"echo", "printf", "true", ":"}


class Command(NamedTuple):
    words: list[str]
    masked: str  # why its failure would not fail the script


def commands(script: str, *, stops_on_error: bool = False) -> Iterator[Command]:
    pipefail = False
    stops_on_error = stops_on_error or bool(re.match(r"#!.* -\w*e", script))
    keeps_status = bool(re.search(r"\$\?|\bexit +\"?\$", script))
    found = list(_split(script.replace("\\\n", " ")))
    ended, depth, never = "", 0, 0
    for index, (words, operator) in enumerate(found):
        is_test = words[:1] in (["if"], ["elif"], ["while"], ["!"])
        if words[0] in ("if", "case") or words[-1] == "{":
            depth += 1
            never = never or (depth if words == ["if", "false"] else 0)
        elif words[0] in ("fi", "esac", "}"):
            never, depth = (0 if never == depth else never), depth - 1
        while words and words[0] in (*_KEYWORDS, "if", "elif", "while", "!"):
            words = words[1:]
        if not words:
            continue
        previous = found[index - 1][1] if index else ""
        if words[0] == "set":
            given = " ".join(words)
            if switch := re.search(r" ([-+])(?:[a-z]*e|o errexit)", given):
                stops_on_error = switch[1] == "-"
            pipefail = pipefail or "pipefail" in given
        elif words in (["exit", "0"], ["exit"]) and depth <= 0 and previous not in ("&&", "||"):
            ended = "follows `exit 0`"
        elif words[0] == "trap" and "exit 0" in " ".join(words):
            ended = "is overruled by a trap"
        is_bypassed = previous == "||" and found[index - 1][0] in (["true"], [":"])
        masked = ended or ("can no longer be reached" if never or is_bypassed else "")
        if not masked and not keeps_status:
            rest = found[index + 1 : index + 50]
            masked = _masked(operator, rest, stops_on_error, pipefail, is_test)
        yield Command(words, masked)


def _masked(
    operator: str, rest: list[tuple[list[str], str]], stops: bool, pipefail: bool, is_test: bool
) -> str:
    if operator == "|" and not pipefail:
        return "is piped, which hides its exit code"
    if operator == "&":
        return "runs in the background"
    # Past the rest of its `&&` list lies whatever handles the failure.
    while rest and (operator in ("&&", "|") or (operator == ")" and not rest[0][0])):
        operator, rest = rest[0][1], rest[1:]
    fails = any(
        re.search(r"\b(exit|return) [1-9]|\b(false|die|fail)\b", " ".join(w)) for w, _ in rest[:4]
    )
    if operator == "||" and rest:
        handler = [word for word in rest[0][0] if word != "{"]
        if not fails and (_HARMLESS.intersection(handler[:1]) or handler == ["exit", "0"]):
            return f"is followed by `|| {' '.join(handler)}`"
        return ""
    if is_test:
        return "" if fails else "is only the condition of an `if`"
    later = [words for words, _ in rest if not _KEYWORDS.issuperset(words)]
    return "no longer decides the exit code" if later and not stops else ""


def _split(script: str) -> Iterator[tuple[list[str], str]]:
    """Each simple command, with the operator after it."""
    found: list[tuple[list[str], str]] = []
    words: list[str] = []
    for token in _TOKEN.finditer(f"{script}\n"):
        if token["word"]:
            words += options.words(token["word"])[:1]
        elif operator := token["operator"]:
            if words:
                found.append((words, operator))
            elif found and found[-1][1] == ")":  # what follows a group applies to its last command
                found[-1] = (found[-1][0], operator)
            words = []
    return iter(found)
