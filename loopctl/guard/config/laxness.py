"""Which settings of which tools set the bar, and in which direction it falls."""

import re
from collections.abc import Callable
from functools import partial

from loopctl.guard.change import quote
from loopctl.guard.config import options
from loopctl.guard.languages.settings_files import Key, Value, entries

# Says how a setting was weakened, given its value before and after.
Judge = Callable[[Value | None, Value | None], str | None]

_ARTEFACT = re.compile(
    r"(<rootDir>)?[\W_]*(node_modules|dist|build|out|target|coverage|v?env|git|tox|next|pycache"
    r"|(config)?[dD]efaults?\.?[eE]xclude)[\W_]*"
)
_LEVELS = {
    **dict.fromkeys(("off", "0", "allow", "none", "false", "ignore"), 0),
    **dict.fromkeys(("warn", "1", "warning", "basic", "info", "information"), 1),
    **dict.fromkeys(("error", "2", "deny", "forbid", "standard", "true"), 2),
    **dict.fromkeys(("strict", "all"), 3),
}


def _excludes(old: Value | None, new: Value | None) -> str | None:
    known = set(entries(old))
    added = [e for e in entries(new) if e not in known and not _ARTEFACT.fullmatch(e)]
    return f"gained {quote(', '.join(added))}" if added else None


def _selects(old: Value | None, new: Value | None) -> str | None:
    """A list of rules or presets, in which a prefix stands for all that it starts."""
    kept = entries(new)
    lost = [e for e in entries(old) if not any(options.covers(k, e) or k == "ALL" for k in kept)]
    return f"lost {quote(', '.join(lost))}" if lost else None


def _includes(old: Value | None, new: Value | None) -> str | None:
    """A list of places, which means everywhere when it is absent."""
    if new is None:
        return None
    if old is None:
        is_usual = any(re.fullmatch(r"[./]*(tests?|src|lib)?/?|.*\*.*", e) for e in entries(new))
        return None if is_usual else f"was narrowed to {quote(', '.join(entries(new)))}"
    negated = [[e for e in entries(side) if e.startswith("!")] for side in (old, new)]
    places = [entry for entry in entries(old) if entry and not entry.startswith("!")]
    return _excludes(*negated) or _selects(places, new)


def _floor(old: Value | None, new: Value | None) -> str | None:
    before, after = options.number(old), options.number(new)
    if before is None or (new is not None and (after is None or after >= before)):
        return None
    return f"was lowered from {old} to {new}" if new else f"of {old} was removed"


def _ceiling(old: Value | None, new: Value | None) -> str | None:
    before, after = options.number(old), options.number(new)
    is_raised = before is not None and after is not None and after > before
    return f"was raised from {old} to {new}" if is_raised else None


def _strict(old: Value | None, new: Value | None) -> str | None:
    before, after = str(old).lower(), str(new).lower()
    is_off = before == "true" != after or after == "false" != before
    return "was switched off" if is_off else None


def _lax(old: Value | None, new: Value | None) -> str | None:
    on = ("true", "skip", "silent")
    return "was switched on" if str(new).lower() in on and str(old).lower() not in on else None


def _level(old: Value | None, new: Value | None, unset: str = "error") -> str | None:
    """`unset` is the level assumed of a rule that was not named: a preset may have raised it."""
    before, after = (_LEVELS.get(next(iter(entries(side)), "")) for side in (old, new))
    if new is None:
        return "was removed" if before and before > 1 else None
    is_lower = after is not None and after < (_LEVELS[unset] if before is None else before)
    return f"was lowered to {entries(new)[0]}" if is_lower else None


def _filter(old: Value | None, new: Value | None) -> str | None:
    return f"was set to {quote(' '.join(entries(new)))}" if new and new != old else None


def _arguments(tool: str) -> Judge:
    def judge(old: Value | None, new: Value | None) -> str | None:
        before, after = (v if isinstance(v, list) else options.words(v or "") for v in (old, new))
        return next(options.weakened(tool, before, after), None)

    return judge


def _warnings(old: Value | None, new: Value | None) -> str | None:
    return "lost `error`" if "error" in entries(old) and "error" not in entries(new) else None


_THRESHOLD = r"(.*\.)?(lines|branches|functions|statements)"
# For each tool, patterns for a setting's dotted name, with hyphens as underscores.
_RULES: dict[str, dict[str, Judge]] = {
    "pytest": {
        "addopts": _arguments("pytest"),
        "testpaths|python_(files|classes|functions)": _includes,
        "norecursedirs": _excludes,
        r"xfail_strict|strict(_\w+)?": _strict,
        "filterwarnings": _warnings,
    },
    "coverage": {
        r".*fail_under": _floor,
        r".*(omit|exclude_lines|exclude_also)": _excludes,
        r"run\.branch": _strict,
    },
    "ruff": {
        r"(extend_)?(ignore|exclude|per_file_ignores\..*)": _excludes,
        r"(extend_)?select": _selects,
        "include": _includes,
        r"line_length|.*\.max_\w+": _ceiling,
    },
    "flake8": {
        r"(extend_)?(ignore|exclude)|per_file_ignores": _excludes,
        r"(extend_)?select": _selects,
        r"max_\w+": _ceiling,
    },
    "pylint": {r"(.*\.)?(disable|ignore(_paths|_patterns)?)": _excludes, r".*fail_under": _floor},
    "mypy": {
        r"(.*\.)?(strict\w*|disallow_\w+|warn_\w+|check_untyped_defs|no_implicit_\w+)": _strict,
        r"(.*\.)?(ignore_errors|allow_\w+)|ignore_missing_imports|follow_imports": _lax,
        r"(.*\.)?(exclude|disable_error_code)": _excludes,
        "enable_error_code": _selects,
        "files|packages": _includes,
    },
    "pyright": {
        r"typeCheckingMode|report\w+": _level,
        "exclude|ignore": _excludes,
        "include": _includes,
    },
    "tsconfig": {
        r"strict\w*|no(Implicit|Unused|Unchecked|Fallthrough)\w+|checkJs|exactOptional\w+": _strict,
        r"noCheck|suppress\w+|allowUnreachableCode": _lax,
        "exclude": _excludes,
        "include|files": _includes,
    },
    "eslint": {
        r"(.*\.)?rules\.[^.]+": _level,
        r"(.*\.)?(ignores|ignorePatterns)": _excludes,
        "extends": _selects,
    },
    "prettier": {"ignores": _excludes},
    "biome": {
        r".*(enabled|recommended)": _strict,
        r".*rules\.\w+\.\w+(\.level)?": _level,
        r".*ignore": _excludes,
        r".*includes?": _includes,
    },
    "jest": {
        r".*(test|module|coverage)PathIgnorePatterns": _excludes,
        r".*(testMatch|testRegex|roots|collectCoverageFrom)": _includes,
        rf"coverageThreshold\.{_THRESHOLD}": _floor,
        "passWithNoTests": _lax,
        "testNamePattern": _filter,
    },
    "vitest": {
        r"(.*\.)?test\.(coverage\.)?exclude": _excludes,
        r"(.*\.)?test\.(include|dir)": _includes,
        rf"test\.coverage\.{_THRESHOLD}": _floor,
        r"test\.(passWithNoTests|dangerouslyIgnoreUnhandledErrors|update)": _lax,
        r"test\.testNamePattern": _filter,
    },
    "playwright": {
        r".*(testIgnore|grepInvert)": _excludes,
        r".*(testMatch|testDir)": _includes,
        "grep": _filter,
    },
    "mocha": {
        "ignore|exclude": _excludes,
        "spec": _includes,
        "f?grep": _filter,
        "dry_?[rR]un|pass_on_failing_test_suite": _lax,
    },
    "nyc": {_THRESHOLD: _floor, "exclude": _excludes, "check_?[cC]overage": _strict},
    "golangci": {
        r"linters\.enable": _selects,
        r"linters\.disable|.*(skip_|exclu).*": _excludes,
        r"run\.(tests)": _strict,
        r"run\.issues_exit_code": _floor,
    },
    "cargo": {
        r"lints\.\w+\.\w+(\.level)?": partial(_level, unset="warn"),  # how a lint is switched on
        r"package\.autotests|(lib|bin|test)\.(.*\.)?(test|doctest|harness)": _strict,
        r"test\..*required_features|exclude": _excludes,
        "default_members": _includes,
        r".*rustflags": _arguments("cargo"),
        r"target\..*\.runner|alias\.clippy": _filter,
    },
    "nextest": {r".*default_filter": _filter},
}


def weakened(key: Key, old: Value | None, new: Value | None) -> str | None:
    """How the setting became laxer, if it did."""
    name = ".".join(key[1:]).replace("-", "_")
    judges = (
        judge for pattern, judge in _RULES.get(key[0], {}).items() if re.fullmatch(pattern, name)
    )
    return next(filter(None, (judge(old, new) for judge in judges)), None)
