"""The scripts that one command starts: a task runner's tasks, a shell's file or its `-c` text."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from loopctl.shell import MAKEFILES, Read, taskfiles
from loopctl.shell.taskfiles import UNKNOWN, Script, TaskFile, join, upwards
from loopctl.shell.tools import identify
from loopctl.system.documents import listed, load, table

_SHELLS = ("sh", "bash", "dash", "zsh")
_NOT_THE_PROJECTS = re.compile(
    r"^/|^\.\./|(?:^|/)(?:node_modules|\.?venv|vendor)/|(?:^|/)(?:activate|gradlew|mvnw)$"
)
_FOLDER_OPTIONS = ("-C", "--directory", "--prefix", "--dir", "--cwd", "-d", "--working-dir")
_PACKAGE_OPTIONS = ("-w", "--workspace", "-F", "--filter", "--scope")
_AT_THE_ROOT = r"(?:run |-\S+ )*(?:-w|--workspace-root) "  # pnpm's `-w` takes no value
_EVERY_PACKAGE = {"-r", "--recursive", "--workspaces", "-ws", "workspaces"}
_SESSION_OPTIONS = ("-e", "-s", "--session", "--sessions")
_QUIET = {"-s", "--silent", "--quiet", "--no-print-directory"}


class Sources:
    """Where one walk finds its scripts."""

    def __init__(self, read: Read, packages: Sequence[str] = (), *, asides: bool = False) -> None:
        self.read = read
        self.packages = packages  # the folders of a workspace, where the caller knows them
        self.asides = asides  # also what may run besides, with `?` for any that cannot be seen
        self.scripts_left = 500  # as they could multiply without end


class _Request(NamedTuple):
    """A task runner's command line."""

    cwd: str
    names: list[str]  # the words that are not options
    options: list[str]
    values: list[str]  # of the options that take one
    rest: list[str]  # after `--`


def started_by(words: Sequence[str], stdin: str, cwd: str, project: Sources) -> list[Script]:
    """`words` start at the program. Nothing, if it starts no script or that cannot be found."""
    program, arguments = words[0].rpartition("/")[2], list(words[1:])
    if program in _SHELLS:
        return _shell(arguments, stdin, cwd, project.read)
    if program == "eval":
        return [Script(" ".join(arguments), cwd)]
    if program in ("source", "."):
        return _file(arguments[0], cwd, project.read) if arguments else []
    may_be_shell = "/" in words[0] and not program.endswith((".py", ".php", ".phar", "js", ".rb"))
    own = _file(words[0], cwd, project.read) if may_be_shell else []
    found = own or list(_tasks(program, arguments, cwd, project))
    return [script for script in found if project.asides or not script.aside]


def _shell(arguments: list[str], stdin: str, cwd: str, read: Read) -> list[Script]:
    at = 0
    while at < len(arguments) and arguments[at].startswith(("-", "+")):
        at += 2 if re.fullmatch(r"[-+]\w*o", arguments[at]) else 1
    options = " ".join(arguments[:at])
    if at >= len(arguments):
        return [Script(stdin, cwd, options=options)] if stdin else []
    if re.search(r"(?<!\S)-[a-z]*c", options):
        return [Script(arguments[at], cwd, options=options)]
    return _file(arguments[at], cwd, read, options)


def _file(name: str, cwd: str, read: Read, options: str = "") -> list[Script]:
    path = join(cwd, name)
    text = None if _NOT_THE_PROJECTS.search(path) else read(path)
    if text is None or "\0" in text:
        return []
    shebang = text.partition("\n")[0] if text.startswith("#!") else ""
    if shebang and not re.search(r"\b(?:ba|da|z|k)?sh\b", shebang):
        return []
    return [Script(text, cwd, path, options=f"{shebang} {options}")]


def _tasks(program: str, arguments: list[str], cwd: str, project: Sources) -> Iterator[Script]:
    read = project.read
    if program in ("npm", "pnpm", "yarn", "bun") or [program, *arguments[:1]] == ["node", "--run"]:
        yield from _package_script(program, arguments, cwd, project)
    elif program in ("run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently"):
        yield from _several_scripts(program, _request(arguments, cwd), read)
    elif program in ("turbo", "lerna", "nx"):
        yield from _in_each_package(program, _request(arguments, cwd, *_PACKAGE_OPTIONS), project)
    elif program in ("make", "gmake", "just", "task"):
        yield from _targets(program, _request(arguments, cwd), read)
    elif program == "composer":
        request = _request(arguments, cwd)
        names = [name for name in request.names if name not in ("run", "run-script")][:1]
        file = taskfiles.composer_json(read, request.cwd)
        yield from _run(file, names, not request.options, request.rest)
    elif program in ("tox", "nox", "rake"):
        yield from _sessions(program, _request(arguments, cwd, *_SESSION_OPTIONS), read)


def _request(arguments: list[str], cwd: str, *valued: str) -> _Request:
    request = _Request(cwd, [], [], [], [])
    words = iter(arguments)
    for word in words:
        option, equals, value = word.partition("=")
        if word == "--":
            request.rest.extend(words)
        elif option in _FOLDER_OPTIONS:
            request = request._replace(cwd=join(cwd, value if equals else next(words, ".")))
        elif option in valued:
            request.values.extend((value if equals else next(words, "")).split(","))
        elif not word.startswith("-"):
            request.names.append(word)
        elif word not in _QUIET:
            request.options.append(word)
    return request


def _run(
    file: TaskFile, names: Sequence[str], certain: bool = False, extra: Sequence[str] = ()
) -> Iterator[Script]:
    """Each task after those that it needs, and once."""
    certain = certain and file.plain and all(name in file.tasks for name in names)
    cwd, besides = posixpath.dirname(file.path) or ".", list(file.on_load)
    started: set[str] = set()
    waiting = [(name, False) for name in reversed(names)]
    while waiting:
        name, is_ready = waiting.pop()
        if is_ready:
            task = file.tasks[name]
            besides += task.besides
            for line in task.lines or [Script("")]:
                text = f"{line.text} {shlex.join(extra)}" if line.takes_arguments else line.text
                yield Script(text, join(cwd, line.cwd), file.path, line.masked, certain=certain)
        elif name in file.tasks and name not in started:
            started.add(name)
            waiting += [(name, True), *((need, False) for need in file.tasks[name].needs[::-1])]
        if not (name in file.tasks and file.tasks[name].lines) and _may_be_made(name, file):
            besides.append(UNKNOWN)
    if started or (file.on_load and file.path.endswith("Rakefile")):
        yield from (Script(text, cwd, file.path, aside=True) for text in dict.fromkeys(besides))


def _may_be_made(name: str, file: TaskFile) -> bool:
    """Whether a name that has no commands of its own could still run some."""
    if posixpath.basename(file.path) not in MAKEFILES:
        return name not in file.tasks
    patterns = (each.replace("%", "*") for each in file.tasks if "%" in each)
    return "$" in name or any(fnmatchcase(name, pattern) for pattern in patterns)


def _in_each_package(program: str, request: _Request, project: Sources) -> Iterator[Script]:
    """Turborepo first runs the tasks that these depend on. Nx's may be in any plugin."""
    turbo = table(load(".json", project.read(join(request.cwd, "turbo.json"))))
    tasks, names = table(turbo, "tasks") | table(turbo, "pipeline"), list(request.names)
    for name in names:  # grows as they are found
        own = (task for key, task in tasks.items() if key.rpartition("#")[2] == name)
        needs = (str(need) for task in own for need in listed(table(task).get("dependsOn")))
        names += {re.sub(r".*[#^]", "", need) for need in needs} - set(names)
    wanted = _packages(request, project)
    for folder in dict.fromkeys([*wanted, *project.packages]):
        file = taskfiles.package_json(project.read, folder)
        asked = [name for name in request.names if name in file.tasks and folder in wanted]
        yield from _run(file, asked, extra=request.rest)
        earlier = [name for name in names[len(request.names) :] if name in file.tasks]
        for script in _run(file, earlier if folder != request.cwd else []):
            yield script._replace(aside=True)
    if program == "nx" or project.read(join(request.cwd, "nx.json")):
        yield Script(UNKNOWN, request.cwd, aside=True)


def _targets(program: str, request: _Request, read: Read) -> Iterator[Script]:
    given = dict(name.split("=", 1) for name in request.names if "=" in name)
    names = [name for name in request.names if "=" not in name and not name.isdigit()]
    if program.endswith("make"):
        file = taskfiles.makefile(read, request.cwd, given)
    else:
        file = (taskfiles.justfile if program == "just" else taskfiles.taskfile)(read, request.cwd)
    certain = not (request.options or request.rest)
    if not all(re.fullmatch(r"-[jk]\S*|--(?:jobs|keep-going).*", each) for each in request.options):
        file = file._replace(on_load=[UNKNOWN])  # it may name another file
    return _run(file, names or file.default, certain)


def _sessions(program: str, request: _Request, read: Read) -> Iterator[Script]:
    from loopctl.shell import sessions

    readers = {"tox": sessions.tox, "nox": sessions.nox, "rake": sessions.rake}
    file = readers[program](read, request.cwd)
    if program == "tox":
        names = [name if name in file.tasks else sessions.ANY_OTHER for name in request.values]
    else:  # `tests-3.12` is the session `tests` under one Python
        names = [re.sub(r"-(?:pypy)?[\d.]+$", "", name) for name in request.values + request.names]
    return _run(file, names or file.default)


def _package_script(
    manager: str, arguments: list[str], cwd: str, project: Sources
) -> Iterator[Script]:
    if manager == "yarn" and arguments[:1] == ["workspace"]:
        arguments = ["--workspace", *arguments[1:]]
    if manager == "pnpm" and re.match(_AT_THE_ROOT, " ".join(arguments)):
        cwd = next((f for f in upwards(cwd) if project.read(join(f, "pnpm-workspace.yaml"))), cwd)
    valued = ("-F", "--filter") if manager == "pnpm" else _PACKAGE_OPTIONS
    request = _request(arguments, cwd, *valued)
    names = [n for n in request.names if n not in ("run", "run-script", "workspaces", "foreach")]
    own_commands = ("ci", "install", "add", "publish", *(["test"] if manager == "bun" else []))
    if not names or request.names[0] in own_commands:
        return
    name = "test" if names[0] == "t" else names[0]
    if request.values or _EVERY_PACKAGE.intersection(arguments):
        for folder in _packages(request, project):
            file = taskfiles.package_json(project.read, folder)
            yield from _run(file, [name], extra=request.rest)
        return
    # npm keeps the options for itself, and the others hand on all that follows the name.
    following = [word for word in arguments[arguments.index(names[0]) + 1 :] if word != "--"]
    extra = [*names[1:], *request.rest] if manager == "npm" else following
    certain = all(option in extra for option in request.options)
    file = taskfiles.package_json(project.read, request.cwd)
    if name in file.tasks:
        yield from _run(file, [name], certain, extra)
    elif manager != "npm" and (tool := identify(name, extra)) and tool.job != "shell":
        yield Script(shlex.join([name, *extra]), request.cwd, certain=certain)


def _several_scripts(program: str, request: _Request, read: Read) -> Iterator[Script]:
    file = taskfiles.package_json(read, request.cwd)
    for word in request.names:
        pattern = re.sub("^p?npm:", "", word)
        names = [name for name in file.tasks if fnmatchcase(name, pattern)]
        if names:
            yield from _run(file, names, program == "run-s" and not request.options)
        elif program == "concurrently" and " " in word:
            yield Script(word, request.cwd, certain=False)
        else:
            yield Script(UNKNOWN, request.cwd, aside=True)


def _packages(request: _Request, project: Sources) -> list[str]:
    """The folders that a workspace command is for. If it cannot be told which, all of them."""
    others = [folder for folder in project.packages if folder != request.cwd]
    if len(request.values) != 1:
        return others
    wanted = request.values[0]
    if project.read(join(join(request.cwd, wanted), "package.json")) is not None:
        return [join(request.cwd, wanted)]
    manifests = {f: load(".json", project.read(join(f, "package.json"))) for f in others}
    return [f for f in others if table(manifests[f]).get("name") == wanted] or others
