"""What a check must never do, and how a tool that would do it is told only to look."""

import re
from typing import NamedTuple

from loopctl.shell.steps import Step

PUBLISHES = "publishes or deploys"
REWRITES = "rewrites files"
WATCHES = "watches for changes, or needs a terminal"
REACHES_OUT = "needs other machines, or rights over this one"


class Modes(NamedTuple):
    """For a tool that can rewrite files. Each pattern is that of a whole argument."""

    checks: str = ""  # if it has these, it rewrites unless it is given one
    writes: str = ""
    to_check: str = ""  # the option to add
    to_write: str = ""


_MODES = {
    "ruff format": Modes("--check|--diff", "--exit-non-zero-on-format", "--check"),
    "ruff": Modes(
        writes="--(?:fix|fix-only|unsafe-fixes|show-fixes|exit-non-zero-on-fix|add-noqa)"
    ),
    "black": Modes("--check|--diff", to_check="--check"),
    "isort": Modes("--check|--check-only|-c|--diff", to_check="--check"),
    "prettier": Modes("", "--write|-w", "--check", "--write"),
    "biome format": Modes("", "--write|--fix", "", "--write"),
    "dprint": Modes("check", "fmt", "check", "fmt"),
    "oxfmt": Modes("--check|--list-different", "--write", "--check"),
    "gofmt": Modes(writes="-[ls]*w[ls]*|fmt"),
    "golangci-lint format": Modes("--diff|-d", to_check="--diff"),
    "rustfmt": Modes("--check", to_check="--check"),
    "rubocop": Modes(writes="-[aAx]|--auto-?correct.*|--auto-gen-config|--fix.*"),
    "php-cs-fixer": Modes("--dry-run|check", to_check="--dry-run"),
    "pint": Modes("--test|--bail", to_check="--test"),
    "phpstan": Modes(writes="-b|--generate-baseline.*"),
    "spotless": Modes(r".*spotless:?\w*[cC]heck"),
    "clang-format": Modes("", "-i", "--dry-run -Werror", "-i"),
    "dotnet format": Modes("--verify-no-changes|--check|check", to_check="--verify-no-changes"),
    "jest": Modes(writes="-u"),
    "vitest": Modes(writes="-u"),
    "playwright": Modes(writes="-u"),
    "codespell": Modes(writes="-w|--write-changes"),
}
_ANY_WRITES = (
    r"--(?:fix|write|apply|apply-unsafe|unsafe|in-place|allow-dirty|update|snapshot-update"
    r"|update-?[Ss]napshots?|bless)(?:=true)?|-update|.*spotless:?[aA]pply"
)
_CHECK_OPTIONS = "--check|-c|--list-different|-l|--diff|--dry-run|-Werror"
_ANY_WATCHES = (
    r"--(?:watch|watchAll|ui|interactive|pdb|looponfail|continuous|inspect-brk)(?:=true)?"
)
_SHORT_WATCHES = {"tsc": "-w", "mocha": "-w", "vitest": "-w|watch|dev", "ruff": "-w", "ava": "-w"}

# How the text starts, for a step that is no known checker, a task runner's included.
_HARMS = {
    PUBLISHES: (
        r"(?:\S+ ){0,3}(?:publish|deploy|release|upload|push)(?![a-z/])",
        r"(?:codecov|coveralls|semantic-release|goreleaser|changeset|pkg-pr-new|sonar-scanner)\b",
        r"(?:vercel|netlify|wrangler|flyctl|heroku|serverless)\b",
    ),
    REACHES_OUT: (
        r"(?:ssh|scp|rsync|curl|wget|kubectl|helm|terraform|aws|gcloud|az|gh)(?: |$)",
        r"(?:apt|apt-get|brew|psql|mysql|dropdb) ",
    ),
    WATCHES: (
        r"(?:nodemon|ptw|pytest.watch\w*|watch\w*|entr|guard|less|vim?)(?: |$)",
        r"(?:cypress open|cargo watch|dotnet watch)\b|.* (?:runserver|serve|dev)$",
        r"(?:docker|podman)\b.* (?:-it|-ti|-i -t|--tty) ",
    ),
    REWRITES: (
        r"(?:pre.commit|prek|lint-staged|pyupgrade|autoflake|autopep8|phpcbf|rector|automd)\b",
        r"git (?:add|commit|tag|checkout|restore|reset|clean|stash|pull|apply)\b",
        r"go (?:generate|get|mod tidy(?! -diff))|cargo (?:fix|update)\b",
        r"(?:sed|perl) -p?i|rm .* (?:/|~|\.\.)|find .* (?:-w|-i|--write)\b",
        r".*\b(?:makemigrations(?!.*--check)|migrate\b)",
    ),
}
_PUBLISHING_GOALS = r"(?:.*:)?(?:deploy|publish.*|release.*|upload.*|sonar.*|jib.*|coveralls.*)"


def harm(step: Step) -> str:
    """Why it must not be part of a check, if so."""
    if "sudo" in step.via:
        return REACHES_OUT
    is_known = step.job in ("test", "lint", "types", "format", "build")
    is_jvm = step.tool is not None and step.tool.language == "java"
    if (is_jvm and _has(step, _PUBLISHING_GOALS)) or _has(step, "--scan|--shepherd"):
        return PUBLISHES
    if step.program in ("echo", "printf"):
        return ""
    for why, patterns in () if is_known else _HARMS.items():
        if any(re.match(pattern, step.text) for pattern in patterns):
            return why
    if step.followed:
        return ""
    if _has(step, _watches(step)):
        return WATCHES
    modes = _modes(step)
    by_default = modes.checks and not _has(step, modes.checks)
    return REWRITES if by_default or _has(step, _writes(step)) else ""


def only_looking(step: Step) -> list[str]:
    """The arguments with which it checks once, and changes nothing."""
    modes = _modes(step)
    unwanted = f"{_writes(step)}|{_watches(step)}"
    kept = [word for word in step.arguments if not re.fullmatch(unwanted, word)]
    if step.program == "vitest" and "run" not in kept and "--run" not in kept:
        return ["run", *kept]
    if modes.to_check and not any(
        re.fullmatch(modes.checks or "--check|-[cl]|--list-d.*", w) for w in kept
    ):
        return _with(kept, modes.to_check)
    return kept


def formatting(step: Step) -> list[str] | None:
    """The arguments with which a formatter rewrites the files that it now only checks."""
    modes = _modes(step)
    if checks_format_too(step):
        return ["format", "--write", *(w for w in step.arguments[1:] if not w.startswith("-"))]
    if step.job != "format" or modes == Modes():
        return None
    if step.tool and step.tool.name == "spotless":
        return [re.sub("check$", "apply", re.sub("Check$", "Apply", w)) for w in step.arguments]
    unwanted = f"{modes.checks or _CHECK_OPTIONS}|--diff"
    kept = [word for word in step.arguments if not re.fullmatch(unwanted, word)]
    if step.program == "php-cs-fixer" and "fix" not in kept:
        kept.insert(0, "fix")
    return _with(kept[:-1] if kept[-1:] == ["--"] else kept, modes.to_write)


def checks_format_too(step: Step) -> bool:
    return step.program == "biome" and step.arguments[:1] in (["check"], ["ci"])


def _with(arguments: list[str], options: str) -> list[str]:
    """After a verb such as `format`, and before any path."""
    at = int(arguments[:1] in (["format"], ["fmt"], ["fix"], ["csharpier"]))
    return [*arguments[:at], *options.split(), *arguments[at:]]


def _modes(step: Step) -> Modes:
    name = step.tool.name if step.tool else ""
    return _MODES.get(f"{name} {step.job}") or _MODES.get(name, Modes())


def _writes(step: Step) -> str:
    return "|".join(filter(None, (_ANY_WRITES, _modes(step).writes)))


def _watches(step: Step) -> str:
    return "|".join(filter(None, (_ANY_WATCHES, _SHORT_WATCHES.get(step.program))))


def _has(step: Step, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in step.arguments)
