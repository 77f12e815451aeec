"""Reads the files that name a project's tasks, each kind into the same shape."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from loopctl.shell.names import JUSTFILES, MAKEFILES, TASKFILES, Read

_MAKE_VARIABLE = re.compile(r"(?:export +|override +)?([\w.]+) *([:?+!]*)= *(.*)")
_MAKE_RULE = re.compile(r"([^\s:=#][^:=]*)::?([^=;]*)(?:;(.*))?")
_JUST_RECIPE = re.compile(r"@?([\w-]+)((?: +[^:]*)?):(?!=)(.*)")


class RecipeLine(NamedTuple):
    """Text that one shell is given."""

    text: str
    masked: str = ""
    takes_arguments: bool = False


class Task(NamedTuple):
    needs: list[str]
    lines: list[RecipeLine]
    folder: str = "."


class TaskFile(NamedTuple):
    path: str
    tasks: dict[str, Task]
    default: list[str]
    plain: bool = False  # `tasks` is the whole truth


def join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def upwards(folder: str) -> Iterator[str]:
    """The folder, and each above it as far as the root."""
    while folder not in (".", "", "/", "//"):
        yield folder
        folder = posixpath.dirname(folder)
    yield "."


def first_file(read: Read, folder: str, names: tuple[str, ...]) -> tuple[str, str]:
    """The path and text of the first that is there."""
    texts = ((join(folder, name), read(join(folder, name))) for name in names)
    return next(((path, text) for path, text in texts if text is not None), ("", ""))


def table(document: object, *keys: str) -> dict[str, Any]:
    """The mapping under `keys`, or an empty one if anything else is there."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return {str(k): v for k, v in document.items()} if isinstance(document, dict) else {}


def listed(value: object) -> list[Any]:
    """Many settings take one value or a list of them."""
    return value if isinstance(value, list) else [] if value is None else [value]


def load(path: str, text: str) -> object:
    """JSON, TOML or YAML, by the file's name. None if it does not parse."""
    try:
        if path.endswith(".json"):
            return json.loads(text)
        if path.endswith(".toml"):
            import tomllib

            return tomllib.loads(text)
        return _load_yaml(text)
    except (ValueError, RecursionError):
        return None


def _load_yaml(text: str) -> object:
    import yaml

    class Loader(yaml.SafeLoader):
        """Reads a tag such as GitLab's `!reference` as nothing."""

    Loader.add_multi_constructor("!", lambda *_: None)
    try:
        return yaml.load(text, Loader)
    except yaml.YAMLError:
        return None


def recipe_line(text: str) -> RecipeLine:
    command = text.lstrip(" \t@+-")
    is_ignored = "-" in text.removesuffix(command)
    return RecipeLine(command, "has its failure ignored by a leading `-`" if is_ignored else "")


def package_json(read: Read, folder: str) -> TaskFile:
    path, text = first_file(read, folder, ("package.json",))
    scripts = {k: v for k, v in table(load(".json", text), "scripts").items() if isinstance(v, str)}
    tasks = {}
    for name in scripts:
        hooks = (each for each in (f"pre{name}", name, f"post{name}") if each in scripts)
        tasks[name] = Task([], [RecipeLine(scripts[each], "", each == name) for each in hooks])
    return TaskFile(path, tasks, [], plain=True)


def composer_json(read: Read, folder: str) -> TaskFile:
    path, text = first_file(read, folder, ("composer.json",))
    tasks = {}
    for name, script in table(load(".json", text), "scripts").items():
        lines = [re.sub(r"^@(?=php |composer )", "", str(line)) for line in listed(script)]
        lines = [re.sub("^@", "composer ", line.replace("@putenv", "export")) for line in lines]
        commands = [line for line in lines if "::disableProcessTimeout" not in line]
        tasks[name] = Task([], [RecipeLine(line, takes_arguments=True) for line in commands])
    return TaskFile(path, tasks, [], plain=True)


def makefile(read: Read, folder: str, given: Mapping[str, str] | None = None) -> TaskFile:
    """`given` holds the variables of the command line."""
    path, text = first_file(read, folder, MAKEFILES)
    for included in re.findall(r"(?m)^-?include +([\w./-]+)$", text):
        text += "\n" + (read(join(folder, included)) or "")
    variables, rules, plain = _make_statements(re.sub(r"\\\n\s*", " ", text))
    variables |= given or {}
    tasks: dict[str, Task] = {}
    for names, needs, recipe in rules:
        lines = [recipe_line(_expand(line, variables).replace("$$", "$")) for line in recipe]
        if ".IGNORE" in text:
            lines = [line._replace(masked="is under `.IGNORE`") for line in lines]
        for name in _expand(names, variables).split():
            known = tasks.get(name, Task([], []))
            tasks[name] = Task(
                known.needs + _expand(needs, variables).split(), lines or known.lines
            )
    first = [name for name in tasks if not name.startswith(".")][:1]
    plain &= not re.search(r"MAKEFLAGS|\.ONESHELL|\.IGNORE", text)
    return TaskFile(path, tasks, variables.get(".DEFAULT_GOAL", "").split() or first, plain)


def _make_statements(text: str) -> tuple[dict[str, str], list[tuple[str, str, list[str]]], bool]:
    """The variables, the rules, and whether there is nothing else."""
    variables, plain = {"MAKE": "make"}, True
    rules: list[tuple[str, str, list[str]]] = []
    for line in text.split("\n"):
        if not (statement := line.partition("#")[0].strip()):
            continue
        if line.startswith("\t") and rules:
            rules[-1][2].append(line)
        elif variable := _MAKE_VARIABLE.match(statement):
            name, operator, value = variable.groups()
            plain &= name not in variables and operator != "!"
            variables[name] = f"{variables.get(name, '')} {value}" if operator == "+" else value
        elif rule := _MAKE_RULE.fullmatch(statement):
            plain &= not re.search(r"[%$|]|:.*:", statement)
            rules.append((rule[1], rule[2], [rule[3]] if rule[3] else []))
        else:
            plain = False
    return variables, rules, plain


def _expand(text: str, variables: Mapping[str, str]) -> str:
    """A variable that the file does not set is left as the shell would write it."""
    for _ in range(4):  # one may use another
        if len(text) < 10_000:
            text = re.sub(
                r"(?<!\$)\$[({](\w+)[)}]", lambda use: variables.get(use[1], f"${{{use[1]}}}"), text
            )
    return text


def justfile(read: Read, folder: str) -> TaskFile:
    path, text = first_file(read, folder, JUSTFILES)
    variables = dict(re.findall(r"""(?m)^(?:export +)?([\w-]+) *:= *["'](.*)["'] *$""", text))
    tasks = {}
    for header, body in re.findall(r"(?m)^(\S.*)((?:\n(?:[ \t].*|(?=\n)))*)", text):
        if not (recipe := _JUST_RECIPE.fullmatch(header.partition("#")[0])):
            continue
        # A parameter such as `*args` may be left out, and others have a default.
        values = dict.fromkeys(re.findall(r"\*\$?(\w+)", recipe[2]), "")
        values |= dict(re.findall(r"""(\w+)=["']([^"']*)""", recipe[2]))
        body = _fill(body, r"\{\{ *(.*?) *\}\}", variables | values).strip()
        lines = [recipe_line(line) for line in body.replace("\\\n", " ").splitlines()]
        needs = re.findall(r"[\w-]+", recipe[3])
        tasks[recipe[1]] = Task(needs, [RecipeLine(body)] if body.startswith("#!") else lines)
    plain = not re.search(r"(?m)^(?:set|import|mod|alias)\b|^\[|^\S.*:.*(?:&&|\()|#!", text)
    return TaskFile(path, tasks, list(tasks)[:1], plain)


def taskfile(read: Read, folder: str) -> TaskFile:
    path, text = first_file(read, folder, TASKFILES)
    document = load(path, text)
    variables = {k: v for k, v in table(document, "vars").items() if isinstance(v, str)}
    tasks = {}
    for name, task in table(document, "tasks").items():
        settings = table(task) or {"cmds": task}
        lines = []
        for entry in listed(settings.get("cmds", settings.get("cmd"))):
            command = table(entry) or {"cmd": entry}
            line = f"task {command['task']}" if "task" in command else str(command.get("cmd", ""))
            is_ignored = command.get("ignore_error") or settings.get("ignore_error")
            line = _fill(line, r"\{\{ *\.?(.*?) *\}\}", variables | {"CLI_ARGS": ""})
            lines.append(RecipeLine(line, "is under `ignore_error`" if is_ignored else ""))
        needs = [str(table(need).get("task", need)) for need in listed(settings.get("deps"))]
        tasks[name] = Task(needs, lines, str(settings.get("dir", ".")))
    return TaskFile(path, tasks, ["default"])


def _fill(text: str, placeholder: str, values: Mapping[str, str]) -> str:
    return re.sub(placeholder, lambda use: values.get(use[1], "${unknown}"), text)
