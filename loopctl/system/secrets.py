"""Masks credentials in text that loopctl sends, shows or stores. A prompt imports this."""

import marshal
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from importlib.machinery import PathFinder
from itertools import islice

from loopctl.system import files
from loopctl.system.tuples import NamedTuple

MASK = "[masked]"
MIN_VALUE = 8
LONG_RUN, RARE_WORD = 20, 3  # a run this long is rarer than a word shorter than this

_IN_RUNS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+/=.~%"
_SECRET_VARIABLE = r"(?i)secret|passw(or)?d|(^|_)(token|(api)?key|pass|pat|credentials?)$"
_ORDINARY_VALUE = r"[/~].*|[a-z]{,11}"  # a path, or a word that code may well hold
_SECRET_FILE = (
    r"(?i)\.env(rc|[._-].*)?|\.dev\.vars(\..*)?|id_(dsa|ecdsa|ed25519|rsa)|kubeconfig"
    r"|\.(dockercfg|git-credentials|htpasswd|my\.cnf|netrc|npmrc|pgpass|pypirc|s3cfg|vault-token)"
    r"|.*\.(env|jks|kdbx|key|keystore|keytab|ovpn|p8|p12|pem|pfx|ppk|secrets?)"
    r"|.*\.(tfstate(\.backup)?|tfvars(\.json)?)|\.?(credentials|secrets?)"
    r"|(.*[._-])?(credentials?|secrets?|passwords?|service[_-]?account|keystore)([._-].*)?"
    r"\.(cfg|conf|csv|ini|json|plist|properties|toml|txt|xml|ya?ml)"
)
_SAMPLE_OR_CODE = r"(?i)[._-](dist|example|sample|schema|template)\b|\.([cm]?[jt]s|py|rb)$"
# In a block such as a private key: a full line of base64, or the short one that ends it.
_BLOCK_TEXT = (
    r"""[A-Za-z0-9+/=]{40,}|(?<!\\)[A-Za-z0-9+/=]{2,}+(?=(\\[nr]|[\s"'+,]){0,80}+-----END )"""
)


class SecretRule(NamedTuple):
    pattern: str
    group: int  # the one that holds the secret; with 0, the first that matched
    needs: list[list[str]]  # a match holds one word of each list; the rarest list is first
    run: int  # and this many of `_IN_RUNS` in a row
    reach: int  # how far from such a word it can start or end
    entropy: float  # a secret has more bits than this for each character
    harmless: list[str]  # patterns for placeholders


_given: set[tuple[str, str]] = set()


def mask(text: str) -> str:
    """`text` with each credential replaced by `MASK`. It keeps its lines."""
    for value in _values():
        text = text.replace(value, MASK)
    pieces, done = [], 0
    for start, end in sorted(_spans(text)):
        if end > done:
            secret = text[max(start, done) : end]
            is_block = secret.startswith("-----") or "\n" in secret
            pieces += [text[done:start], re.sub(_BLOCK_TEXT, MASK, secret) if is_block else MASK]
            done = end
    return "".join(pieces) + text[done:]


def mask_each(texts: Sequence[str]) -> list[str]:
    """Much quicker than masking many short texts one by one."""
    lines = iter(mask("\n".join(texts)).split("\n"))
    return ["\n".join(islice(lines, text.count("\n") + 1)) for text in texts]


def is_secret_file(path: str) -> bool:
    """Whether its name says that it holds secrets."""
    name = path.rpartition("/")[2]
    return bool(re.fullmatch(_SECRET_FILE, name)) and not re.search(_SAMPLE_OR_CODE, name)


def also_mask(variables: Mapping[str, str]) -> None:
    """For the variables that the checks get and this process lacks, such as a session's exports."""
    _given.update(variables.items())


def _values() -> list[str]:
    """Each line of the variables whose names say that they are secret, longest first."""
    values = [os.environ[name] for name in os.environ if _is_secret_variable(name)]
    values += [value for name, value in _given if _is_secret_variable(name)]
    lines = {line.strip() for value in values for line in value.split("\n")}
    long = (line for line in lines if len(line) >= MIN_VALUE)
    return sorted((v for v in long if not re.fullmatch(_ORDINARY_VALUE, v)), key=len, reverse=True)


@cache
def _is_secret_variable(name: str) -> bool:
    return bool(re.search(_SECRET_VARIABLE, name))


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Compiling every rule would take a second, so one is tried only near the words it needs."""
    if len(text) < MIN_VALUE:
        return
    lower = text.encode("ascii", "replace").lower().decode()  # of the same length
    shape = lower.translate(dict.fromkeys(map(ord, _IN_RUNS), "x"))
    vocabulary = " ".join(set(lower.split()))
    places = cache(partial(_places, lower))
    for rule in _rules():
        if not _has_words(vocabulary, rule.needs):
            continue
        run, words = "x" * rule.run, rule.needs[0] if rule.needs else [""]
        if rule.run >= LONG_RUN and min(map(len, words)) < RARE_WORD:
            anchors = _places(shape, run)
        else:
            anchors = sorted(place for word in words for place in places(word))
        for start, end in _around(anchors, rule.reach):
            if run in shape[start:end] and _has_words(lower[start:end], rule.needs):
                for match in re.compile(f"(?a){rule.pattern}").finditer(text, start, end):
                    groups = (n for n, held in enumerate(match.groups(), 1) if held)
                    group = rule.group or next(groups, 0)
                    if _is_secret(match[group], rule):
                        yield match.span(group)


def _has_words(text: str, needs: list[list[str]]) -> bool:
    return all(any(word in text for word in options) for options in needs)


def _places(text: str, word: str) -> list[int]:
    places = [text.find(word)]
    while places[-1] >= 0:
        places.append(text.find(word, places[-1] + (len(word) or 1)))
    return places[:-1]


def _around(places: list[int], reach: int) -> list[tuple[int, int]]:
    windows: list[tuple[int, int]] = []
    for place in places:
        is_joined = windows and place - reach <= windows[-1][1]
        windows.append((windows.pop()[0] if is_joined else max(place - reach, 0), place + reach))
    return windows


def _is_secret(found: str, rule: SecretRule) -> bool:
    from math import log2

    shares = [found.count(character) / len(found) for character in set(found)]
    if -sum(share * log2(share) for share in shares) < rule.entropy:
        return False
    return not any(re.search(pattern, found) for pattern in rule.harmless)


@cache
def _rules() -> list[SecretRule]:
    """Deriving them takes seconds. They are kept with our bytecode, or else in the user's cache."""
    here, scanner = os.path.dirname(__file__), PathFinder.find_spec("kingfisher_sdk", sys.path)
    sources = ((scanner and scanner.origin) or here, os.path.join(here, "secret_rules.py"))
    name = "secret-rules-{:.0f}-{:.0f}".format(*map(os.path.getmtime, sources))
    users = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    paths = [os.path.join(here, "__pycache__", name), os.path.join(users, "loopctl", name)]
    for path in paths:
        with suppress(OSError, ValueError, EOFError), open(path, "rb") as file:
            return [SecretRule(**fields) for fields in marshal.loads(file.read())]
    from loopctl.system.secret_rules import derive

    derived = derive(_IN_RUNS)
    for path in paths:
        with suppress(OSError):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            files.write(path, marshal.dumps(derived))
            break
    return [SecretRule(**fields) for fields in derived]
