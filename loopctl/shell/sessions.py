"""Reads tox's environments, nox's sessions and Rake's tasks. None is ever the whole truth."""

import ast
import re
import shlex

from loopctl.shell import Read
from loopctl.shell.taskfiles import UNKNOWN, UNSET, Script, Task, TaskFile, first_file, recipe_line
from loopctl.system.documents import listed, load, table

ANY_OTHER = "py"  # stands for each environment that has no commands of its own

_RAKE_TASKS = (
    ("RSpec::Core::RakeTask", "spec", "rspec"),
    ("RuboCop::RakeTask", "rubocop", "rubocop"),
)
_RAKE_TASK = re.compile(
    r"""(?m)^task[( ]+:?(['"]?)([\w:]*\w)\1"""  # its name,
    r"(?:(?::| *=>) *([^\n]*?))?\)?"  # what it needs,
    r"(?: +do\b(?s:(.*?))^end| *$)"  # and its block
)
_RAKE_SHELL = re.compile(r"""\bsh[( ]+(['"])(.*?)\1""")


def tox(read: Read, folder: str) -> TaskFile:
    for name in ("tox.ini", "setup.cfg", "pyproject.toml", "tox.toml"):
        path, text = first_file(read, folder, (name,))
        if path.endswith(".toml") and (name == "tox.toml" or "[tool.tox" in text):
            return _tox_toml(path, text)
        if "[testenv" in text:
            return _tox_ini(path, text)
    return TaskFile("", {})


def _tox_ini(path: str, text: str) -> TaskFile:
    tasks = {}
    for title, section in table(load(path, text, "ini")).items():
        kind, _, names = title.partition(":")
        if kind == "testenv" and (commands := section.get("commands")):
            lines = [_tox_line(line) for line in commands.replace("\\\n", " ").splitlines()]
            for name in re.findall(r"[\w.-]+", names) or [ANY_OTHER]:
                tasks[name] = Task(lines)
    wanted = " ".join(re.findall(r"(?m)^env_?list *=(.*(?:\n[ \t]+.*)*)", text))
    return TaskFile(path, tasks, _default(tasks, re.findall(r"[\w.-]+", wanted)))


def _tox_toml(path: str, text: str) -> TaskFile:
    document = load(path, text)
    settings = table(document, "tool", "tox") or table(document)
    if legacy := settings.get("legacy_tox_ini"):
        return _tox_ini(path, re.sub(r"(?m)^[ \t]+(?=\[)", "", str(legacy)))
    tasks = {}
    environments = {ANY_OTHER: settings.get("env_run_base"), **table(settings, "env")}
    for name, environment in environments.items():
        if commands := listed(table(environment).get("commands")):
            tasks[name] = Task([_tox_line(_tox_words(words)) for words in commands])
    return TaskFile(path, tasks, _default(tasks, list(map(str, listed(settings.get("env_list"))))))


def _tox_words(command: object) -> str:
    """A table stands for the arguments, which may have a default, or for what tox works out."""
    if isinstance(command, list):
        is_several = all(isinstance(each, list) for each in command)
        return (" && " if is_several else " ").join(map(_tox_words, command))
    if isinstance(command, dict):
        is_arguments = command.get("replace") == "posargs"
        return _tox_words(command.get("default", [])) if is_arguments else "{unknown}"
    return str(command) if "{" in str(command) else shlex.quote(str(command))


def _tox_line(line: str) -> Script:
    line = re.sub(r"^[\w!{},.-]+: +", "", line.strip())  # only for some environments
    line = re.sub(r"\{(?:posargs:?([^{}]*)|tty:[^{}]*)\}", lambda use: use[1] or "", line)
    line = re.sub(r"\{(?:env_?python|base_?python)\}", "python", line)
    line = re.sub(r"\{(?:toxinidir|tox_root)\}", ".", line)
    return recipe_line(re.sub(r"\{[^{}]*\}", UNSET, line))


def _default(tasks: dict[str, Task], wanted: list[str]) -> list[str]:
    return [name for name in tasks if name == ANY_OTHER or name in wanted]


def nox(read: Read, folder: str) -> TaskFile:
    path, text = first_file(read, folder, ("noxfile.py",))
    try:
        module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return TaskFile(path, {})
    tasks = {}
    for function in (node for node in module.body if isinstance(node, ast.FunctionDef)):
        decorators = " ".join(map(ast.unparse, function.decorator_list))
        if "session" in decorators:
            named = re.search(r"\bname='([^']+)'", decorators)
            tasks[named[1] if named else function.name] = Task(_nox_lines(function))
    wanted = re.search(r"options\.sessions *= *[\[(]([^\])]*)", text)
    return TaskFile(path, tasks, re.findall(r"[\w.-]+", wanted[1]) if wanted else list(tasks))


def _nox_lines(function: ast.FunctionDef) -> list[Script]:
    calls = [node for node in ast.walk(function) if isinstance(node, ast.Call)]
    runs = [call for call in calls if ast.unparse(call.func).endswith("session.run")]
    runs.sort(key=lambda call: call.lineno)
    return [Script(" ".join(map(_nox_word, call.args))) for call in runs]


def _nox_word(argument: ast.expr) -> str:
    if isinstance(argument, ast.Constant):
        return shlex.quote(str(argument.value))
    return "" if ast.unparse(argument).endswith("posargs") else UNSET


def rake(read: Read, folder: str) -> TaskFile:
    """A `TestTask` is not among the tasks, as `rake` itself is its only command."""
    path, text = first_file(read, folder, ("Rakefile",))
    tasks, besides = {}, []
    for kind, usual_name, program in _RAKE_TASKS:
        for name in re.findall(rf"{kind}\.new[( ]*:?['\"]?((?!do\b)\w*)", text):
            tasks[name or usual_name] = Task([Script(program)])
    for _, name, needs, body in _RAKE_TASK.findall(text):
        lines = [f"rake {need}" for need in re.findall(r"(?<![%\w])\w[\w:]*", needs)]
        lines += [re.sub(r"#\{.*?\}", UNSET, c) for _, c in _RAKE_SHELL.findall(body)]
        if name == "test" and ("TestTask" in text or not lines):
            besides += [*lines, *[UNKNOWN] * bool(body)]
        elif lines:
            tasks[name] = Task(list(map(Script, lines)))
    return TaskFile(path, tasks, ["default"], on_load=besides)
