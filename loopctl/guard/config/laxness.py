"""Which settings and options of which tools set the bar, and in which direction it falls.

An option on a command line is judged as a setting of the same name.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial

from loopctl.guard.change import quote
from loopctl.shell.tools import Tool

Value = list[str]  # empty if it is not set
Judge = Callable[[Value, Value], str | None]  # says how a value was weakened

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
# Options that no judge names, and whose next word is a value and not a path to check.
_VALUED = re.compile(
    r"-[npcrWDsjC]|-(tags|timeout|count|coverprofile|covermode|parallel)|--(tb|maxfail|durations"
    r"|cov|cov-report|junit-?xml|config|reporter|require|import|timeout|format|output-format|ext"
    r"|features|target|jobs|project|test-reporter|maxWorkers|color|deny|test-threads|env)"
)
_VERBS = {"run", "test", "check", "vet", "clippy", "discover", "--"}


def _excludes(old: Value, new: Value) -> str | None:
    added = [entry for entry in new if entry not in old and not _ARTEFACT.fullmatch(entry)]
    return f"gained {quote(', '.join(added))}" if added else None


def _omits(old: Value, new: Value) -> str | None:
    """Coverage of the tests themselves shows nothing, so leaving them out lowers no bar."""
    return _excludes(old, [e for e in new if not re.search(r"(^|[/*_])tests?([/*_.]|$)", e)])


def _selects(old: Value, new: Value) -> str | None:
    """A list of rules or presets, in which a prefix stands for all that it starts."""
    lost = [entry for entry in old if not any(covers(k, entry) or k == "ALL" for k in new)]
    return f"lost {quote(', '.join(lost))}" if lost else None


def _includes(old: Value, new: Value) -> str | None:
    """A list of places, which means everywhere when it is absent."""
    if not old or not new:
        is_usual = not new or any(re.fullmatch(r"[./]*(tests?|src|lib)?/?|.*\*.*", e) for e in new)
        return None if is_usual else f"was narrowed to {quote(', '.join(new))}"
    negated = ([entry for entry in side if entry.startswith("!")] for side in (old, new))
    return _excludes(*negated) or _selects([e for e in old if not e.startswith("!")], new)


def _floor(old: Value, new: Value) -> str | None:
    if _is_below(new, old):
        return f"was lowered from {old[0]} to {new[0]}"
    return f"of {old[0]} was removed" if _is_below(["0"], old) and not new else None


def _ceiling(old: Value, new: Value) -> str | None:
    return f"was raised from {old[0]} to {new[0]}" if _is_below(old, new) else None


def _strict(old: Value, new: Value) -> str | None:
    is_off = (old and not new) or _word(new) == "false"
    return "was switched off" if is_off and _word(old) != "false" else None


def _lax(old: Value, new: Value) -> str | None:
    on = ("true", "skip", "silent")
    return "was switched on" if _word(new) in on and _word(old) not in on else None


def _level(old: Value, new: Value, unset: str = "error") -> str | None:
    """`unset` is the level assumed of a rule that was not named: a preset may have raised it."""
    before, after = _LEVELS.get(_word(old)), _LEVELS.get(_word(new))
    if not new:
        return "was removed" if before and before > 1 else None
    is_lower = after is not None and after < (_LEVELS[unset] if before is None else before)
    return f"was lowered to {_word(new)}" if is_lower else None


def _filter(old: Value, new: Value) -> str | None:
    if set(new) <= set(old):
        return None
    return "was added" if new == ["true"] else f"was set to {quote(' '.join(new))}"


def _warnings(old: Value, new: Value) -> str | None:
    return "lost `error`" if "error" in old and "error" not in new else None


# The tool, how its settings loosen, and a pattern for their dotted names, with `-` as `_`.
# "--" is for the options of any command line, less their dashes, and "*" holds for all.
_LOOSENING: list[tuple[str, Judge, str]] = [
    ("pytest", _includes, "testpaths|python_(files|classes|functions)"),
    ("pytest", _excludes, "norecursedirs"),
    ("coverage", _excludes, r".*(exclude_lines|exclude_also)"),
    ("coverage", _strict, r"run\.branch"),
    ("ruff", _ceiling, r".*\.max_\w+"),
    ("flake8", _ceiling, r"max_\w+"),
    ("pylint", _excludes, r"(.*\.)?(disable|ignore(_paths|_patterns)?)"),
    ("mypy", _strict, r"(.*\.)?(strict\w*|(disallow|warn|no_implicit)_\w+|check_untyped_defs)"),
    ("mypy", _lax, r"(.*\.)?(ignore_errors|allow_\w+)|ignore_missing_imports|follow_imports"),
    ("mypy", _excludes, r"(.*\.)?(exclude|disable_error_code)"),
    ("mypy", _includes, "packages"),
    ("pyright", _level, r"typeCheckingMode|report\w+"),
    ("tsconfig", _strict, r"no(Implicit|Unused|Unchecked|Fallthrough)\w+|checkJs|exactOptional\w+"),
    ("tsconfig", _lax, r"noCheck|suppress\w+|allowUnreachableCode"),
    ("eslint", _level, r"(.*\.)?rules\.[^.]+"),
    ("eslint", _excludes, r"(.*\.)?(ignores|ignorePatterns)"),
    ("prettier", _excludes, "ignores"),
    ("biome", _strict, r".*(enabled|recommended)"),
    ("biome", _level, r".*rules\.\w+\.\w+(\.level)?"),
    ("biome", _excludes, r".*ignore"),
    ("biome", _includes, r".*includes?"),
    ("jest", _excludes, r".*(test|module|coverage)PathIgnorePatterns"),
    ("jest", _includes, r".*(testMatch|testRegex|roots|collectCoverageFrom)"),
    ("jest", _lax, "passWithNoTests"),
    ("jest", _filter, "testNamePattern"),
    ("vitest", _excludes, r"(.*\.)?test\.(coverage\.)?exclude"),
    ("vitest", _includes, r"(.*\.)?test\.(include|dir)"),
    ("vitest", _lax, r"test\.(passWithNoTests|dangerouslyIgnoreUnhandledErrors|update)"),
    ("vitest", _filter, r"test\.testNamePattern"),
    ("playwright", _excludes, ".*(testIgnore|grepInvert)"),
    ("playwright", _includes, ".*test(Match|Dir)"),
    ("playwright", _filter, "grep"),
    ("mocha", _includes, "spec"),
    ("mocha", _filter, "f?grep"),
    ("mocha", _lax, "dry_?[rR]un|pass_on_failing_test_suite"),
    ("nyc", _strict, "check_?[cC]overage"),
    ("golangci", _selects, r"linters\.enable"),
    ("golangci", _excludes, r"linters\.disable|.*(skip_|exclu).*"),
    ("golangci", _strict, r"run\.tests"),
    ("golangci", _floor, r"run\.issues_exit_code"),
    ("cargo", partial(_level, unset="warn"), r"lints\.\w+\.\w+(\.level)?"),  # `warn` turns one on
    ("cargo", _strict, r"package\.autotests|(lib|bin|test)\.(.*\.)?(test|doctest|harness)"),
    ("cargo", _excludes, r"test\..*required_features"),
    ("cargo", _includes, "default_members"),
    ("nextest", _filter, r".*default_filter"),
    ("--", _strict, r"(check_?)?[cC]overage|cov|100|workspace|all(_targets|_features)?"),
    ("--", _strict, r"doctest_modules|race|deny|D|Dwarnings|Werror|max_warnings"),
    ("--", _filter, "help|version"),
    ("*", _excludes, r"ignore|exclude|disable|per_file_ignores(\..*)?"),
    ("*", _omits, r"(.*\.)?omit"),
    ("*", _selects, "select|extends|enable_error_code"),
    ("*", _includes, "include|files"),
    ("*", _floor, r".*fail_under\w*|(.*\.|test_coverage_)?(lines|branches|functions|statements)"),
    ("*", _ceiling, r"max_(warnings|complexity)|(max_)?line_length"),
    ("*", _strict, r"strict\w*|check|disallow_\w+"),
    ("*", _warnings, "filterwarnings|W"),
]


def of_setting(tool: str, name: str, old: Value, new: Value) -> str | None:
    """How a setting became laxer, if it did."""
    plain = name.lstrip("-").replace("-", "_")
    if not any(owner == tool for owner, _, _ in _LOOSENING):
        return None  # a shared file also has the settings of tools that check nothing
    for owner, judge, names in _LOOSENING:
        if owner in (tool, "*") and re.fullmatch(names, plain) and (how := judge(old, new)):
            return how
    return None


def of_arguments(tool: Tool | None, before: Sequence[str], after: Sequence[str]) -> Iterator[str]:
    """Each way in which a tool's new arguments ask less of the code."""
    narrows = tool.narrows.split() if tool else []
    old, new = _options(before, narrows), _options(after, narrows)
    for name in filter(None, old | new):
        is_filter = name in narrows or f"{name}=" in narrows
        judge = _filter if is_filter else partial(of_setting, "--", name)
        if how := judge(old.get(name, []), new.get(name, [])):
            yield f"{quote(name)} {how}"
    then, now = old.get("", []), new.get("", [])
    if tool and tool.takes_paths:
        # Without a path, `go test` runs one package. A run of other paths is another run.
        now = now or ["one package"] * any(path.endswith("...") for path in then)
        is_within = not then or all(any(covers(path, kept) for path in then) for kept in now)
        if is_within and _includes(then, now):
            yield f"run was narrowed to {quote(' '.join(now))}"


def covers(wide: str, narrow: str) -> bool:
    """Whether one path, pattern or rule prefix takes in another."""
    wide, narrow = (re.sub(r"^\./|/?\.\.\.$|/$", "", side) or "." for side in (wide, narrow))
    is_rule = wide.isupper() and re.fullmatch(re.escape(wide) + r"\d*", narrow)
    braces = re.sub(r"\{[^{}]*,[^{}]*\}", "*", wide).replace("**/", "*")
    is_within = wide in (".", narrow) or narrow.startswith(f"{wide}/")
    return bool(is_rule) or is_within or fnmatchcase(narrow, braces)


def _options(arguments: Sequence[str], narrows: list[str]) -> dict[str, Value]:
    """Each option's values. The paths to check are those of the empty name."""
    options: dict[str, Value] = {}
    rest = [word for word in reversed(arguments) if word not in _VERBS and word[:1] != "$"]
    while rest:
        word = rest.pop()
        name, equals, value = word.partition("=") if word.startswith("-") else ("", "=", word)
        if word[:2] in ("-k", "-m", "-A") and f"{word[:2]}=" in narrows and word[2:]:
            name, value = word[:2], word[2:]
        elif not equals and rest and not rest[-1].startswith("-"):
            is_number = re.fullmatch(r"[\d.]*\d|false", rest[-1])
            if f"{name}=" in narrows or is_number or _VALUED.fullmatch(name):
                value = rest.pop()
        options.setdefault(name, []).append(value or "true")
    return options


def _word(value: Value) -> str:
    return value[0].lower() if value else ""


def _is_below(lower: Value, higher: Value) -> bool:
    try:
        return float(_word(lower)) < float(_word(higher))
    except ValueError:
        return False
