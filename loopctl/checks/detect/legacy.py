"""What a shell command runs, as far as its text can tell."""

import json
import os
import re
import shlex
from typing import NamedTuple

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_WRAPPERS = re.compile(
    r"(?:(?:uv|poetry|pdm|pipenv|hatch|coverage) run|(?:npm|pnpm|yarn) exec|npx|uvx|bunx"
    r"|env|exec|cross-env|c8|nyc|(?:python|pypy)[\d.]*) "
)
_WRAPPER_OPTIONS_WITH_VALUE = {"--extra", "--group", "--with", "--python", "--source", "-W", "-X"}
_TOOLS = {
    "pytest": r"py\.?test ",
    "unittest": r"unittest ",
    "ruff": r"ruff ",
    "mypy": r"mypy ",
    "jest": r"(?:jest|react-scripts test) ",
    "vitest": r"vitest ",
    "node:test": r"(?:node|tsx) (?:.* )?--test ",
    "eslint": r"eslint ",
    "tsc": r"(?:vue-)?tsc ",
    "go": r"go test ",
    "cargo": r"cargo (?:\+\S+ )?test ",
}
_MAKE_VARIABLE = re.compile(r"(?:export +)?([\w.]+) *([:?+]*)= *(.*)")
_MAKE_RULE = re.compile(r"([^\s:=#][^:=]*):([^:=]*)$")


class Step(NamedTuple):
    """One simple command."""

    words: tuple[str, ...]
    start: int  # where its program is, after variables and wrappers such as `uv run`

    @property
    def program(self) -> str:
        return os.path.basename(self.words[self.start])

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.words[self.start + 1 :]

    @property
    def text(self) -> str:
        """The program and its arguments, each followed by a space, for matching."""
        return " ".join([self.program, *self.arguments, ""])

    @property
    def tool(self) -> str | None:
        """The name of the reader for its output."""
        return next((t for t, pattern in _TOOLS.items() if re.match(pattern, self.text)), None)


def split(command: str) -> list[Step] | None:
    """The steps, if only `&&`, `;` and new lines join them and nothing cleverer happens."""
    text = re.sub(r"\s2>&1(?!\S)", "", command.replace("\\\n", " ")).replace("\n", " ; ")
    lexer = shlex.shlex(text, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    groups: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word in ("&&", ";"):
                groups.append([])
            elif re.fullmatch(r"[();<>|&]+|#.*", word) or "`" in word or "$(" in word:
                return None
            else:
                groups[-1].append(word)
    except ValueError:
        return None
    return [_step(words) for words in groups if words]


def _step(words: list[str]) -> Step:
    start = 0
    while start < len(words) - 1:
        head = " ".join([os.path.basename(words[start]), words[start + 1], ""])
        if _ASSIGNMENT.match(words[start]):
            start += 1
        elif wrapper := _WRAPPERS.match(head):
            start += wrapper[0].count(" ")
            while start < len(words) and words[start].startswith("-"):
                start += 2 if words[start] in _WRAPPER_OPTIONS_WITH_VALUE else 1
        else:
            break
    return Step(tuple(words), min(start, len(words) - 1))


def read_text(path: str | os.PathLike[str]) -> str:
    """A project's file, or nothing if it is missing or is no ordinary file."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read(1_000_000)


def package_scripts(folder: str | os.PathLike[str]) -> dict[str, str]:
    try:
        scripts = json.loads(read_text(os.path.join(folder, "package.json")))["scripts"]
        return {name: script for name, script in scripts.items() if isinstance(script, str)}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}


class Target(NamedTuple):
    needs: list[str]
    recipe: list[str]


class Makefile(NamedTuple):
    targets: dict[str, Target]
    plain: bool  # nothing but variables and explicit rules, so `targets` is the whole truth


def makefile(folder: str | os.PathLike[str]) -> Makefile:
    texts = (read_text(os.path.join(folder, n)) for n in ("GNUmakefile", "makefile", "Makefile"))
    text = next(filter(None, texts), "").replace("\\\n", " ")
    plain = not re.search(r"MAKEFLAGS|\.ONESHELL|\.IGNORE", text)
    variables = {"MAKE": "make"}
    targets: dict[str, Target] = {}
    current: list[Target] = []
    for line in text.split("\n"):
        statement = line.partition("#")[0].strip()
        if not statement:
            continue
        if line.startswith("\t"):
            for target in current:
                target.recipe.append(line.strip())
        elif variable := _MAKE_VARIABLE.match(statement):
            plain &= variable[1] not in variables
            variables[variable[1]] = variable[3]
        elif rule := _MAKE_RULE.match(statement):
            plain &= not re.search(r"[%;$|]", statement)
            current = [targets.setdefault(name, Target([], [])) for name in rule[1].split()]
            for target in current:
                target.needs.extend(rule[2].split())
        else:
            plain, current = False, []
    for target in targets.values():
        for _ in range(3):  # a variable may use another
            target.recipe[:] = [
                re.sub(r"\$[({](\w+)[)}]", lambda use: variables.get(use[1], use[0]), line)
                for line in target.recipe
            ]
    return Makefile(targets, plain)
