"""Reads the files that name a project's tasks, each kind into the same shape."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from loopctl.shell import JUSTFILES, MAKEFILES, TASKFILES, Read
from loopctl.system.documents import listed, load, table

UNKNOWN = "?"  # stands for commands that the text does not show
UNSET = "${unknown}"  # and for such a word

Values = Mapping[str, str]  # of variables
# Its targets, what they need, its recipe, and whether it is under no condition.
_Rule = tuple[str, str, list[str], bool]
_MAKE_VARIABLE = re.compile(r"([^:=]+: *)?(?:export +|override +)?([\w.]+) *([:?+!]*)= *(.*)")
_GOAL = ".DEFAULT_GOAL"  # unless it is set, the first rule
_MAKES_OWN = {"MAKE": "make", "RM": "rm -f", "CC": "cc", "CURDIR": "."}
_MAKE_SHELL = re.compile(r"\$\(shell ((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)|^[\w.]+ *!=(.*)")
_MAKE_RULE = re.compile(r"([^\s:=#][^:=]*)::?(?!:*=)([^;]*)(?:;(.*))?")
_JUST_RECIPE = re.compile(r"@?([\w-]+)((?: +[^:]*)?):(?!=)(.*)")


class Script(NamedTuple):
    """Text that one shell is given."""

    text: str
    cwd: str = "."
    path: str = ""  # the file that holds it
    masked: str = ""
    options: str = ""  # its shell's
    certain: bool = True
    aside: bool = False  # it may run too, and is no part of the task's own work
    takes_arguments: bool = False


class Task(NamedTuple):
    lines: list[Script]
    needs: Sequence[str] = ()
    besides: Iterable[str] = ()  # what it may run too, such as the other side of a condition


class TaskFile(NamedTuple):
    path: str
    tasks: dict[str, Task]
    default: Sequence[str] = ()
    plain: bool = False  # `tasks` is the whole truth
    on_load: Sequence[str] = ()  # what may run whichever task is asked for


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


def recipe_line(text: str) -> Script:
    command = text.lstrip(" \t@+-")
    is_ignored = "-" in text.removesuffix(command)
    return Script(command, masked="has its failure ignored by a leading `-`" if is_ignored else "")


def package_json(read: Read, folder: str) -> TaskFile:
    path, text = first_file(read, folder, ("package.json",))
    scripts = {k: v for k, v in table(load(".json", text), "scripts").items() if isinstance(v, str)}
    tasks = {}
    for name in scripts:
        hooks = (each for each in (f"pre{name}", name, f"post{name}") if each in scripts)
        tasks[name] = Task([Script(scripts[each], takes_arguments=each == name) for each in hooks])
    return TaskFile(path, tasks, plain=True)


def composer_json(read: Read, folder: str) -> TaskFile:
    path, text = first_file(read, folder, ("composer.json",))
    tasks = {}
    for name, script in table(load(".json", text), "scripts").items():
        lines = [re.sub(r"^@(?=php |composer )", "", str(line)) for line in listed(script)]
        lines = [re.sub("^@", "composer ", line.replace("@putenv", "export")) for line in lines]
        commands = [line for line in lines if "::disableProcessTimeout" not in line]
        tasks[name] = Task([Script(line, takes_arguments=True) for line in commands])
    return TaskFile(path, tasks, plain=True)


def makefile(read: Read, folder: str, given: Values | None = None) -> TaskFile:
    """`given` holds the variables of the command line."""
    path, text = first_file(read, folder, MAKEFILES)
    simple = r"(?m)^-?include +([\w./-]+)$"
    included = re.findall(simple, text)
    parts = (read(join(folder, name)) or "" for name in included)
    whole = re.sub(r"\\\n\s*", " ", "\n".join([re.sub(simple, "", text), *parts]))
    values, rules, plain = _make_statements(whole)
    values |= {name: [value] for name, value in (given or {}).items()}
    variables = _MAKES_OWN | {name: each[-1] for name, each in values.items()}
    # Conditions are not worked out, so a variable may have any of its values.
    others = [variables | {name: value} for name, each in values.items() for value in each[:-1]]
    tasks: dict[str, Task] = {}
    for names, needs, recipe, _ in [*rules, *_renamed(rules, variables, others)]:
        lines = [recipe_line(_expand(line, variables)) for line in recipe]
        if ".IGNORE" in whole:
            lines = [line._replace(masked="is under `.IGNORE`") for line in lines]
        for name in _expand(names, variables).split():
            known = tasks.get(name, Task([]))
            overridden = [line.text for line in known.lines if lines]
            variants = _variants([f"make {needs}", *recipe], variables, others)
            besides = chain(known.besides, overridden, variants)
            needed = [*known.needs, *_expand(needs, variables).split()]
            tasks[name] = Task(lines or known.lines, needed, besides)
    plain &= not (included or re.search(r"MAKEFLAGS|\.ONESHELL|\.IGNORE", whole))
    # make first brings the included files up to date, and works out what is not lazy.
    on_load = [line.text for name in included if name in tasks for line in tasks[name].lines]
    for line in re.findall(r"(?m)^(?!\t| *#|[\w.]+ *\??=).+", whole):
        on_load += [_expand("".join(found), variables) for found in _MAKE_SHELL.findall(line)]
        on_load += [UNKNOWN] * bool(re.match(r" *[-s]?include |\.DEFAULT:|.*\$\(eval", line))
    # Where a condition chooses the default goal, it needs something that cannot be seen.
    goals = [goal for each in (variables, *others) for goal in _default_goals(rules, each)]
    return TaskFile(path, tasks, goals[:1] + [UNSET] * (len(set(goals)) > 1), plain, on_load)


def _default_goals(rules: list[_Rule], variables: Values) -> Iterator[str]:
    """Each target that could be the one, up to the first that is sure to be there."""
    for names, _, _, is_sure in [(variables.get(_GOAL, ""), "", [], True), *rules]:
        targets = _expand(names, variables).split()
        if goal := next((name for name in targets if not re.match(r"\.[^/]*$|.*%", name)), None):
            yield goal
            if is_sure and "$" not in goal:
                return


def _renamed(rules: list[_Rule], variables: Values, others: Sequence[Values]) -> Iterator[_Rule]:
    """A name that a condition could give to a rule needs something that cannot be seen."""
    for names in (names for names, *_ in rules if "$" in names):
        possible = {name for each in others for name in _expand(names, each).split()}
        yield " ".join(possible.difference(_expand(names, variables).split())), UNSET, [], False


def _variants(lines: list[str], variables: Values, others: Sequence[Values]) -> Iterator[str]:
    """Lazily, as few of a file's rules are ever asked for."""
    for line in lines:
        possible = {_expand(line, each) for each in others} - {_expand(line, variables)}
        yield from (recipe_line(text).text for text in sorted(possible))


def _make_statements(text: str) -> tuple[dict[str, list[str]], list[_Rule], bool]:
    """Each variable's values, the rules, and whether there is nothing else."""
    values: dict[str, list[str]] = {}
    rules: list[_Rule] = []
    conditions: list[str] = []  # those that the line is under
    is_sure: dict[str, bool] = {}  # whether each variable is set, whatever the conditions come to
    plain = True
    for line in text.split("\n"):
        if not (statement := line.partition("#")[0].strip()):
            continue
        if line.startswith("\t") and rules:
            rules[-1][2].append(line)
        elif re.match(r"(?:ifn?def|ifn?eq|endif)\b", statement):
            conditions = [*conditions, statement] if statement.startswith("if") else conditions[:-1]
            plain = False
        elif statement == "else" and conditions:
            conditions[-1] += " else"
        elif variable := _MAKE_VARIABLE.match(statement):
            target, name, operator, value = variable.groups()
            known = values.setdefault(name, [])
            under = re.findall(r"[\w.]+", "".join(conditions[-1:]))  # such as `ifndef NAME`
            is_covered = not under or name in under or (under[-1] == "else" and bool(known))
            is_late = (name, operator) == (_GOAL, "?")  # an earlier rule may have set it
            is_sure[name] = is_sure.get(name) or (is_covered and not is_late)
            plain &= not (known or target) and operator != "!"
            value = " ".join([*known[-1:], value]) if operator == "+" else value
            known.insert(0 if target or operator == "?" else len(known), value)
        elif rule := _MAKE_RULE.fullmatch(statement):
            plain &= not re.search(r"[%$|]|:.*:", statement)
            rules.append((rule[1], rule[2], [rule[3]] if rule[3] else [], not conditions))
        else:
            plain = False
    values |= {name: ["", *values[name]] for name in is_sure if not is_sure[name]}
    return values, rules, plain


def _expand(text: str, variables: Values) -> str:
    """As the shell would be given it. A variable that the file does not set stays one."""
    for _ in range(4):  # one may use another
        if len(text) < 10_000 and "$" in text:
            text = re.sub(
                r"(?<!\$)\$[({](\w+)[)}]", lambda use: variables.get(use[1], f"${{{use[1]}}}"), text
            )
    return text.replace("$(shell ", "$(").replace("$(info ", "$(echo ").replace("$$", "$")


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
        needs = re.findall(r"[\w-]+", re.sub(r"(\([\w-]+)[^)]*", r"\1", recipe[3]))
        tasks[recipe[1]] = Task([Script(body)] if body.startswith("#!") else lines, needs)
    plain = not re.search(r"(?m)^(?:set|import|mod|alias)\b|^\[|^\S.*:.*(?:&&|\()|#!", text)
    on_load = re.findall(r"(?m)^[^\s#].*?`(.*)`", text)
    on_load += [UNKNOWN] * bool(re.search(r"(?m)^import\b|\bshell\(|^\[working-dir", text))
    return TaskFile(path, tasks, list(tasks)[:1], plain, on_load)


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
            masked = "is under `ignore_error`" if is_ignored else ""
            lines.append(Script(line, str(settings.get("dir", ".")), masked=masked))
        needs = [str(table(need).get("task", need)) for need in listed(settings.get("deps"))]
        has_more = re.search(r"'(?:defer|status|preconditions|if|vars)':", str(settings))
        tasks[name] = Task(lines, needs, [UNKNOWN] * bool(has_more))
    on_load = [str(table(value).get("sh", "")) for value in table(document, "vars").values()]
    return TaskFile(path, tasks, ["default"], on_load=on_load)


def _fill(text: str, placeholder: str, values: Values) -> str:
    return re.sub(placeholder, lambda use: values.get(use[1], UNSET), text)
