"""Follows a check's command through package scripts, Make, just, tox and shell scripts."""

import json
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from loopctl.guard import roles
from loopctl.guard.change import Read
from loopctl.guard.config import shell

_LAUNCHER = re.compile(
    r"(\w+=\S*|env|cross-env|npx|bunx|uvx|(uv|poetry|pipenv|pdm|hatch) run|(npm|pnpm|yarn) exec"
    r"|\S*python[\d.]* -m|coverage run -m|timeout \S+|xvfb-run)"
    r"( --?(frozen|locked|yes|no-sync|y|))* "
)
_DEPTH = 8


class ScriptLine(NamedTuple):
    """A program that a check ends up running."""

    tool: str
    arguments: tuple[str, ...]
    masked: str
    trail: tuple[str, ...]  # the scripts that lead to it

    @property
    def text(self) -> str:
        return " ".join((self.tool, *self.arguments))


class Unreadable(Exception):
    """A script does not parse. Running it will say so."""


class _Script(NamedTuple):
    path: str
    name: str
    text: str
    cwd: str
    masked: str = ""
    stops_on_error: bool = False


def steps(command: str, cwd: str, read: Read) -> list[ScriptLine]:
    return list(_Follower(read).follow(_Script("", "", command, cwd), "", ()))


class _Follower:
    def __init__(self, read: Read) -> None:
        self._read = read
        self._seen: set[_Script] = set()

    def follow(self, script: _Script, masked: str, trail: tuple[str, ...]) -> Iterator[ScriptLine]:
        if script in self._seen or len(trail) > _DEPTH:
            return
        self._seen.add(script)
        cwd, trail = script.cwd, (*trail, script.path)
        for words, own in shell.commands(script.text, stops_on_error=script.stops_on_error):
            words = _without_launchers(words)
            if words[0] == "cd" and len(words) == 2 and "$" not in words[1]:
                cwd = _join(cwd, words[1])
            why = masked or script.masked or own
            inner = list(self._scripts(words, cwd))
            for each in inner:
                yield from self.follow(each, why, trail)
            if not inner:
                tool = re.sub(r"^\$\{?\w+\}?(?=\w)", "", posixpath.basename(words[0]))
                yield ScriptLine(tool, tuple(words[1:]), why, trail[1:])

    def _scripts(self, words: list[str], cwd: str) -> Iterator[_Script]:
        program, *given = words
        for option in ("-C", "--prefix", "--dir", "--cwd"):
            if option in given[:-1]:
                at = given.index(option)
                cwd, given = _join(cwd, given[at + 1]), given[:at] + given[at + 2 :]
        names = [word for word in given if not word.startswith("-") and "=" not in word]
        if program in ("npm", "pnpm", "yarn", "bun") or words[:2] == ["node", "--run"]:
            names = names[1:] if names[:1] in (["run"], ["run-script"]) else names
            extra = given[given.index("--") + 1 :] if "--" in given else []
            yield from self._package(cwd, ["test" if n == "t" else n for n in names[:1]], extra)
        elif program in ("run-s", "run-p", "npm-run-all", "concurrently"):
            yield from self._package(cwd, [name.removeprefix("npm:") for name in names], [])
        elif program in ("make", "$(MAKE)", "just"):
            yield from self._recipes(
                cwd, roles.JUSTFILES if program == "just" else roles.MAKEFILES, names
            )
        elif program == "tox":
            path = _join(cwd, "tox.ini")
            for block in re.findall(r"(?m)^commands *=(.*(?:\n[ \t]+.*)*)", self._read(path) or ""):
                for line in re.sub(r"\{[^{}]*\}", "", block.replace("\\\n", " ")).splitlines():
                    yield _recipe_line(path, "", line, cwd)
        elif program in ("sh", "bash", "zsh") and "-c" in given[:-1]:
            yield _Script("", "", given[given.index("-c") + 1], cwd)
        else:
            is_shell = program in ("sh", "bash", "zsh", "source", ".")
            target = names[0] if is_shell and names else program
            path = _join(cwd, target)
            source = self._read(path) if (is_shell or "/" in target) else None
            if source is not None and (
                not source.startswith("#!") or "sh" in source.split("\n")[0]
            ):
                stops = is_shell and any(re.fullmatch(r"-\w*e\w*", word) for word in given)
                yield _Script(path, "", source, cwd, stops_on_error=stops)

    def _package(self, cwd: str, patterns: list[str], extra: list[str]) -> Iterator[_Script]:
        path = _join(cwd, "package.json")
        try:
            scripts = dict(json.loads(self._read(path) or "{}").get("scripts", {}))
        except (ValueError, AttributeError, TypeError) as error:
            raise Unreadable from error
        for pattern in patterns:
            for name in (name for name in scripts if fnmatchcase(name, pattern)):
                for each in (f"pre{name}", name, f"post{name}"):
                    if each in scripts:
                        text = " ".join([str(scripts[each]), *(extra if each == name else [])])
                        yield _Script(path, each, text, cwd)

    def _recipes(self, cwd: str, files: tuple[str, ...], targets: list[str]) -> Iterator[_Script]:
        paths = (_join(cwd, name) for name in files)
        path = next((path for path in paths if self._read(path) is not None), "")
        source = (self._read(path) or "") if path else ""
        for included in re.findall(r"(?m)^-?include +([\w./-]+)$", source):
            source += "\n" + (self._read(_join(cwd, included)) or "")
        source = source.replace("\\\n", " ")
        variables = {"MAKE": "make"}
        for name, operator, value in re.findall(r"(?m)^(?:export )?(\w+) *([:?+]?)= *(.*)", source):
            variables[name] = f"{variables.get(name, '')} {value}" if operator == "+" else value
        for _ in range(2):
            source = re.sub(r"\$[({](\w+)[)}]", lambda m: variables.get(m[1], m[0]), source)
        rules: dict[str, tuple[list[str], str]] = {}
        rule = r"(?m)^([^\s:=#][^:=\n]*)::?(?!=)([^\n#;]*);?(.*(?:\n(?:[ \t#].*|(?=\n)))*)"
        for names, needs, recipe in re.findall(rule, source):
            for name in names.split():
                known = rules.get(name, ([], ""))[0]
                rules[name] = (
                    known + needs.split(),
                    recipe if recipe.strip() else rules.get(name, ([], ""))[1],
                )
        pending = targets or [name for name in rules if not name.startswith(".")][:1]
        for target in pending:  # grows as prerequisites are found
            needs, recipe = rules.get(target, ([], ""))
            pending += [need for need in dict.fromkeys(needs) if need not in pending]
            for line in recipe.splitlines():
                script = _recipe_line(path, target, line, cwd)
                yield script._replace(masked="is under `.IGNORE`") if ".IGNORE" in rules else script
            if target in rules:
                yield _Script(path, target, "", cwd)


def _recipe_line(path: str, name: str, line: str, cwd: str) -> _Script:
    command = line.lstrip(" \t@+-")
    is_ignored = "-" in line[: len(line) - len(command)]
    masked = "has its failure ignored by a leading `-`" if is_ignored else ""
    return _Script(path, name, command.replace("$$", "$"), cwd, masked)


def _without_launchers(words: list[str]) -> list[str]:
    while True:
        plain = [word.replace(" ", "_") for word in words]
        if not (launcher := _LAUNCHER.match(" ".join(plain))):
            return words
        words = words[launcher[0].count(" ") :]


def _join(directory: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(directory, path))
