"""Command-line arguments that make a tool check less."""

import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from loopctl.guard.change import quote

# Options that leave something out. "=" ends those that take a value.
_NARROWING = {
    "pytest": "-k= -m= --deselect= --ignore= --ignore-glob= --lf --last-failed --co --no-cov "
    "--collect-only --setup-only --setup-plan --fixtures --snapshot-update --override-ini= -o= -c=",
    "unittest": "-k= -p=",
    "jest": "-t= --testNamePattern= --testPathPattern= --testPathPatterns= --passWithNoTests "
    "--testPathIgnorePatterns= -u --updateSnapshot -o --onlyChanged --listTests --shard=",
    "vitest": "-t= --testNamePattern= --exclude= --passWithNoTests -u --update --changed --shard= "
    "--project=",
    "mocha": "-g= --grep= -f= --fgrep= -i --invert --ignore= --exclude= --dry-run",
    "node": "--test-name-pattern= --test-skip-pattern= --test-only --test-update-snapshots",
    "playwright": "-g= --grep= --grep-invert= --list -u --update-snapshots --pass-with-no-tests",
    "go": "-run= -skip= -short -list= -vet= -update",
    "cargo": "--skip= --exclude= --no-run --lib --doc --bins --test= -p= --ignored --list -A= "
    "--allow= --cap-lints=",
    "ruff": "--ignore= --extend-ignore= --exclude= --extend-exclude= --per-file-ignores= --select= "
    "--exit-zero -e --fix-only --add-noqa --isolated",
    "flake8": "--ignore= --extend-ignore= --exclude= --extend-exclude= --select= --exit-zero",
    "pylint": "--disable= -d= --ignore= --exit-zero -E --errors-only",
    "mypy": "--exclude= --ignore-missing-imports --disable-error-code= --follow-imports= "
    "--allow-untyped-defs --no-strict-optional",
    "tsc": "--noCheck",
    "eslint": "--quiet --ignore-pattern= --rule= --no-eslintrc --no-config-lookup",
    "golangci-lint": "--disable= -D= --issues-exit-code= --new --new-from-rev=",
    "coverage": "--omit=",
}
# The same for tools whose other words may be goals or settings, so are not judged as paths.
_FILTERS = {
    "rspec": "-e= --example= -E= --example-matches= -t= --tag= -P= --pattern= --exclude-pattern= "
    "--only-failures -n --next-failure --dry-run --failure-exit-code=",
    "phpunit": "--filter= --exclude-filter= --group= --exclude-group= --testsuite= "
    "--exclude-testsuite= --list-tests",
    "mvn": "-Dtest= -Dit.test= -Dgroups= -DexcludedGroups= -DskipITs -Dmaven.test.failure.ignore "
    "-pl= --projects= -fn --fail-never",
    "gradle": "--tests= -x= --exclude-task= -m --dry-run --test-dry-run",
    "ctest": "-R= --tests-regex= -E= --exclude-regex= -L= --label-regex= -LE= --label-exclude= "
    "-I= --tests-information= -N --show-only --rerun-failed",
    "dotnet": "--filter= -t --list-tests",
}
_WRAPPERS = {"mvnw": "mvn", "gradlew": "gradle"}
_FLOOR = re.compile(
    r"--((cov-)?fail-under(-\w+)?|(test-coverage-)?(lines|branches|functions|statements))"
)
_CEILING = re.compile(r"--max-(warnings|complexity|line-length)|--line-length")
_STRICT = re.compile(
    r"--(strict\S*|check|check-coverage|coverage|cov|workspace|all|all-targets|all-features"
    r"|doctest-modules|100|deny|disallow-\S+)|-race|-D\w*|-Werror"
)
# Other options whose next word is a value, and not a path to check.
_VALUED = re.compile(
    r"-[npcrWDsjC]|-(tags|timeout|count|coverprofile|covermode|parallel)|--(tb|maxfail|durations"
    r"|cov|cov-report|junit-?xml|config|reporter|require|import|timeout|format|output-format|ext"
    r"|features|target|jobs|project|test-reporter|maxWorkers|color|deny|test-threads|env)"
)
_VERBS = {"run", "test", "check", "vet", "clippy", "discover", "--"}

GivenOptions = list[tuple[str, str]]  # each one's name and value


def words(command: str) -> list[str]:
    try:
        return shlex.split(command, comments=True)
    except ValueError:
        return command.split()


def number(value: object) -> float | None:
    return float(str(value)) if re.fullmatch(r"-?\d+(\.\d+)?", str(value)) else None


def covers(wide: str, narrow: str) -> bool:
    """Whether one path, pattern or rule prefix takes in another."""
    wide, narrow = (re.sub(r"^\./|/?\.\.\.$|/$", "", side) or "." for side in (wide, narrow))
    is_rule = wide.isupper() and re.fullmatch(re.escape(wide) + r"\d*", narrow)
    braces = re.sub(r"\{[^{}]*,[^{}]*\}", "*", wide).replace("**/", "*")
    is_within = wide in (".", narrow) or narrow.startswith(f"{wide}/")
    return bool(is_rule) or is_within or fnmatchcase(narrow, braces)


def weakened(tool: str, before: Sequence[str], after: Sequence[str]) -> Iterator[str]:
    """Each way in which a tool's new arguments ask less of the code."""
    tool = _WRAPPERS.get(tool, tool)
    narrowing = (_NARROWING | _FILTERS).get(tool, "").split()
    (old, old_paths), (new, new_paths) = _parse(before, narrowing), _parse(after, narrowing)
    narrows = {name.removesuffix("=") for name in narrowing} | {"--help", "--version"}
    for name, value in new:
        is_laxer = name in narrows or (value == "false" and _STRICT.match(name))
        if is_laxer and (name, value) not in old:
            yield f"gained {quote(f'{name} {value}')}"
    yield from _lowered([option for option in old if option[0] not in narrows], dict(new))
    if tool in _NARROWING:
        yield from _narrowed(tool, old_paths, new_paths)


def _lowered(old: GivenOptions, values: dict[str, str]) -> Iterator[str]:
    for name, value in old:
        then, now = number(value), number(values.get(name))
        is_bar = (
            _FLOOR.fullmatch(name) or name == "--max-warnings" or (name, value) == ("-W", "error")
        )
        if name not in values and (is_bar or _STRICT.fullmatch(name)):
            yield f"lost {quote(f'{name} {value}')}"
        elif then is not None and now is not None and now != then:
            laxer = _FLOOR if now < then else _CEILING
            if laxer.fullmatch(name):
                yield f"moved {quote(name)} from {value} to {values[name]}"


def _narrowed(tool: str, old: list[str], new: list[str]) -> Iterator[str]:
    if tool == "go" and not new and any(path.endswith("...") for path in old):
        yield "was narrowed to one package"
    elif new:
        lost = [path for path in old if not any(covers(kept, path) for kept in new)]
        is_within = all(any(covers(path, kept) for path in old) for kept in new)
        is_usual = all(re.fullmatch(r"[./]*(tests?|src)?/?|.*\*.*", path) for path in new)
        if (lost and is_within) or (not old and not is_usual):
            yield f"was narrowed to {quote(' '.join(new))}"


def _parse(given: Sequence[str], narrowing: list[str]) -> tuple[GivenOptions, list[str]]:
    options, paths = [], []
    rest = list(reversed(given))
    while rest:
        word = rest.pop()
        if word in _VERBS or word.startswith("$"):
            continue
        if not word.startswith("-"):
            paths.append(word)
            continue
        name, equals, value = word.partition("=")
        if word[:2] in ("-k", "-m", "-A") and f"{word[:2]}=" in narrowing and len(word) > 2:
            name, value = word[:2], word[2:]
        elif not equals and rest and not rest[-1].startswith("-"):
            patterns = (_FLOOR, _CEILING, _VALUED)
            if (
                f"{name}=" in narrowing
                or rest[-1] == "false"
                or any(p.fullmatch(name) for p in patterns)
            ):
                value = rest.pop()
        options.append((name, value))
    return options, paths
