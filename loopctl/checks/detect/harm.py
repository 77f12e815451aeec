"""Which steps are known to be harmless, and how a tool that is not is told only to look.

A test runner or a builder runs the project's own code, which is taken on trust.
"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from loopctl.checks.detect.layout import ProjectFiles
from loopctl.shell import reading
from loopctl.shell.steps import Step
from loopctl.shell.taskfiles import UNKNOWN, join, upwards
from loopctl.shell.tools import Tool

NOT_KNOWN = "is not known to be harmless"
PUBLISHES = "publishes or deploys"
DESTROYS = "deletes or overwrites files"
REWRITES = "rewrites files, or cannot fail"
WATCHES = "watches for changes, or needs a terminal"
NEEDS_CLEAN_TREE = "asks git what has changed, which is the very work to be judged"

# How the harmless steps start that have no row among the tools, and do more than `reading` allows.
_HARMLESS = re.compile(
    r"(?:set|shopt|export|unset|local|readonly|declare|exit|return|shift|wait|popd|type|hash|mkdir"
    r"|\[\[|\(\(|nproc|command -v|(?:source|\.) \S*activate|\S+ --version$"
    r"|coverage (?:erase|report|xml|html|json|lcov|combine)"
    r"|go (?:list|version|env(?! -w)|clean -testcache$)|manage\.py (?:check|makemig.* --check)"
    r"|bats|qunit|tstyche|attw|publint|knip|madge|cspell|markdownlint(?:-cli2)?|yamllint"
    r"|actionlint|hadolint|bandit|pydocstyle|pycodestyle|pyflakes|vulture|lint-imports|govulncheck"
    r"|parallel-lint|(?:mix|swift|dart|flutter|zig build|stack|cabal) test"
    r"|sed(?!.* (?:-\w*i|--in))|gen-esm-wrapper|patch-package|husky)(?: |$)"
)
# A project's own tests or build, where no tool runs them.
_OWN_PROGRAM = re.compile(
    r"(?:(?:node|tsx|ts-node|bun|ruby) (?:--\S+ )*)?(?:\S*/)?"
    r"(?:(?:run[-_]?)?tests?|\S+\.test|tests?/(?:index|run|all)|build)"
    r"\.(?:[cm]?[jt]s|py|rb)(?: |$)"
)
_REPORTS = re.compile(r"(?:npx )?(?:c8|nyc) (?:report|check-coverage)|go tool cover ")
_REMOVERS = ("rm", "rimraf", "del", "del-cli", "premove", "tee")
# What a build or a test run makes anew, where git sees no file in it.
_REMADE = (
    "dist dist-* distribution .next coverage .coverage* coverage.* cover.out htmlcov .nyc_output "
    "__pycache__ .pytest_cache .mypy_cache .ruff_cache *.egg-info *.tsbuildinfo build/loopctl"
)
_REMADE_BY_NODE = "build lib esm cjs"  # elsewhere these may hold a person's configured build

_WRITES = (
    r"--(?:fix|write|apply|apply-unsafe|unsafe|in-place|allow-dirty|bless)(?:=true)?"
    r"|--(?!no-)[\w-]*(?:update|regen).*|-update|.*spotless:?[aA]pply"
)
_WATCHES = r"--(?:watch|watchAll|ui|interactive|pdb|looponfail|continuous|inspect-brk)(?:=true)?"
_IDLE = "--version|--help|-h|--init|--exit-zero"
_TAKES_A_VALUE = r"-[DPTfsx]|-pl|-rf|--(?:tests|projects|file|settings|exclude-task|console)"
_NO_TOOL = Tool("", "tasks")


class Objection(NamedTuple):
    what: str
    why: str

    def __str__(self) -> str:
        return f"{self.what} {self.why}"


def doubt(step: Step, files: ProjectFiles) -> str:
    """Why `init` may not run it unasked, if so. For a script, ask this of its steps too."""
    if "sudo" in step.via or _has(step, "--scan|--shepherd"):
        return NOT_KNOWN if "sudo" in step.via else PUBLISHES
    is_redirected_above = step.place.writes and not step.command.node.written
    if is_redirected_above or not all(_is_remade(path, step, files) for path in _written(step)):
        return DESTROYS
    if step.followed:  # in another folder, it would be another script
        is_moved = re.search(r" (?:-C|--chdir|--directory)\b", " ".join(step.words[: step.start]))
        return NOT_KNOWN if is_moved else ""
    if re.match(r"git (?:\S+ ){0,2}(?:diff\S*|status)\b", step.text):
        return NEEDS_CLEAN_TREE
    if step.program in ("cd", "pushd"):  # to a folder that is named, or from a script to the root
        is_known = re.search(r"^\w+ [^$`~]+$|dirname.*/\.\.$|show-toplevel", step.text)
        return "" if is_known else NOT_KNOWN
    only_writes_named_files = step.program in (*_REMOVERS, "cp") and "xargs" not in step.via
    is_plain = only_writes_named_files or reading.reads(step.program, step.arguments)
    if not step.program or (is_plain and not _is_namesake(step)):
        return ""
    if _is_namesake(step) or not _is_known(step):
        publishes = re.match(r"(?:\S+ ){0,3}(?:publish|deploy|release|upload|push)\b", step.text)
        return PUBLISHES if publishes else NOT_KNOWN
    tool = step.tool or _NO_TOOL
    if _has(step, _WATCHES, tool.watches):
        return WATCHES
    rewrites = _has(step, _WRITES, tool.writes) or (tool.checks and not _has(step, tool.checks))
    if not (rewrites or _fixes_by_its_settings(step, files)) or is_idle(step):
        return ""
    return NOT_KNOWN if step.job == "build" else REWRITES


def objection(found: list[Step], files: ProjectFiles) -> Objection | None:
    """The first doubt about a command's steps."""
    for step in found:
        if why := doubt(step, files):
            unseen = f"something that {''.join(step.trail[-1:]) or 'it'} may run"
            what = unseen if step.program == UNKNOWN else f"`{step.source}`"
            return Objection(what, why)
    return None


def is_idle(step: Step) -> bool:
    """A checker that is told only to print something, and so cannot fail."""
    asks_version = step.arguments in (["version"], ["help"], ["-V"]) and step.program != "ctest"
    return asks_version or _has(step, _IDLE, (step.tool or _NO_TOOL).idle)


def _is_known(step: Step) -> bool:
    if step.tool and step.job in ("test", "lint", "types", "format", "build"):
        pairs = zip(["", *step.arguments], step.arguments, strict=False)
        goals = (
            w for before, w in pairs if w[:1] != "-" and not re.fullmatch(_TAKES_A_VALUE, before)
        )
        return all(re.fullmatch(step.tool.goals or "(?s).*", goal) for goal in goals)
    is_report = _REPORTS.match(step.source)
    return bool(is_report or _OWN_PROGRAM.match(step.text) or _HARMLESS.match(step.text))


def _is_namesake(step: Step) -> bool:
    """Neither `scripts/test` nor `hatch run test` is the shell's `test`."""
    is_own = re.fullmatch(r"(?!.*(?:bin/|gradlew|mvnw)).*/[^.]*", step.words[step.start])
    is_task = step.job == "shell" and any(each.endswith(" run") for each in step.via[-1:])
    return bool(is_own) or (is_task and step.start > 1)


def _written(step: Step) -> Iterator[str]:
    yield from step.command.node.written
    paths = [word for word in step.arguments if not word.startswith("-")]
    if step.program in (*_REMOVERS, "cp"):
        yield from paths[-1:] if step.program == "cp" else paths
    # pytest empties this folder.
    yield from re.findall(r" --basetemp[= ](\S+)", step.text)


def _is_remade(path: str, step: Step, files: ProjectFiles) -> bool:
    path, by_node = join(step.cwd, path), any(p.endswith("package.json") for p in step.trail)
    is_copy = step.program not in _REMOVERS
    names = f"{_REMADE} {_REMADE_BY_NODE * (by_node or is_copy)} {'out' * is_copy}".split()
    if re.search(r"[$`~]|^/|^\.\.", path):
        return False
    for start in reversed(list(upwards(path))):
        if any(fnmatchcase(f"/{start}", f"*/{name}") for name in names):
            return not (files.find(start) or files.has_folder(start))
    return False


def ruff_fixes(files: ProjectFiles, folder: str) -> bool:
    settings = (files.text("pyproject.toml *ruff.toml", each) for each in upwards(folder))
    return any(re.search(r"(?m)^fix *= *true", text) for text in settings)


def _fixes_by_its_settings(step: Step, files: ProjectFiles) -> bool:
    is_ruff_check = step.program == "ruff" and step.job == "lint"
    return is_ruff_check and "--no-fix" not in step.arguments and ruff_fixes(files, step.cwd)


def only_looking(step: Step, files: ProjectFiles) -> list[str]:
    """The arguments with which it checks once, and changes nothing."""
    tool = step.tool or _NO_TOOL
    kept = _without(step, _WRITES, tool.writes, _WATCHES, tool.watches)
    if step.program == "vitest" and "run" not in kept and "--run" not in kept:
        return ["run", *kept]
    if _fixes_by_its_settings(step, files):
        return [*kept, "--no-fix"]
    return kept if _has(step, tool.checks) else _with(kept, tool.to_check)


def formatting(step: Step) -> list[str]:
    """The arguments with which a formatter rewrites the files that it now only checks."""
    tool = step.tool or _NO_TOOL
    if step.job != "format":
        return ["format", "--write", *(w for w in step.arguments[1:] if not w.startswith("-"))]
    if tool.name == "spotless":
        return [re.sub("check$", "apply", re.sub("Check$", "Apply", w)) for w in step.arguments]
    kept = _without(step, tool.checks, tool.to_write, "--diff|-Werror")
    return _with(kept[:-1] if kept[-1:] == ["--"] else kept, tool.to_write)


def _with(arguments: list[str], options: str) -> list[str]:
    """After a verb such as `format`, and before any path."""
    at = int(arguments[:1] in (["format"], ["fmt"], ["fix"], ["csharpier"]))
    return [*arguments[:at], *options.split(), *arguments[at:]]


def _without(step: Step, *patterns: str) -> list[str]:
    return [
        word for word in step.arguments if not (word and re.fullmatch("|".join(patterns), word))
    ]


def _has(step: Step, *patterns: str) -> bool:
    return _without(step, *patterns) != step.arguments
