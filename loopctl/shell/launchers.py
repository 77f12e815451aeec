"""Programs that start the program named after them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")


class Launcher(NamedTuple):
    valued: str = ""  # its options that take the next word
    operands: int = 0  # words of its own, such as a duration
    transparent: bool = False  # the program is found and run as it would be without it
    instead: str = ""  # options with which it launches nothing


_UV = (
    "--extra --group --only-group --no-group --no-extra --with -w --with-requirements --from "
    "--with-editable --python -p --package --project --directory --env-file --index --resolution"
)
_NPX = "-p --package -w --workspace"
_COVERAGE_FOR_NODE = (
    "-r --reporter -x --exclude -n --include -o --reports-dir --require --lines --branches "
    "--functions --statements -c --config"
)
_LAUNCHERS = {
    **{f"{name} run": Launcher() for name in ("poetry", "pdm", "pipenv", "hatch", "rye")},
    **{f"{name} exec": Launcher() for name in ("pnpm", "yarn", "bundle", "composer")},
    **dict.fromkeys(("pnpm dlx", "yarn dlx", "bunx", "bun x"), Launcher(_NPX)),
    **dict.fromkeys(("cross-env", "go tool"), Launcher()),
    "env": Launcher("-u --unset -C --chdir", transparent=True),
    "exec": Launcher("-a", transparent=True),
    "command": Launcher(transparent=True, instead="-v -V"),
    "time": Launcher("-f -o", transparent=True),
    **dict.fromkeys(("builtin", "nohup"), Launcher(transparent=True)),
    "nice": Launcher("-n", transparent=True),
    "stdbuf": Launcher("-i -o -e", transparent=True),
    "timeout": Launcher("-k -s --kill-after --signal", operands=1, transparent=True),
    "sudo": Launcher("-u -g", transparent=True),
    "xargs": Launcher("-n -I -P -L -d -s -a", transparent=True),
    "xvfb-run": Launcher("-s -n -e --server-args"),
    "direnv exec": Launcher(operands=1),
    "python": Launcher("-W -X", instead="-c -"),
    "coverage run": Launcher("--source --rcfile --include --omit --data-file --context"),
    "uv run": Launcher(_UV),
    "uvx": Launcher(_UV),
    "pipx run": Launcher("--spec --python"),
    "pixi run": Launcher("-e --environment"),
    "conda run": Launcher("-n --name -p --prefix"),
    "npx": Launcher(_NPX, instead="-c"),
    "npm exec": Launcher(_NPX, instead="-c"),
    "dotenv": Launcher("-e -v -c"),
    "c8": Launcher(_COVERAGE_FOR_NODE),
    "nyc": Launcher(_COVERAGE_FOR_NODE),
    "php": Launcher("-d -c", instead="-r -l -S"),
}


class Launched(NamedTuple):
    name: str
    transparent: bool
    start: int  # where the launcher's own words start
    end: int  # where those of what it starts do


def program_name(word: str) -> str:
    """Without its folder, or a variable that stands for one."""
    return re.sub(r"^\$\{\w+\}(?=\w)", "", word.rpartition("/")[2])


def past_assignments(words: Sequence[str], at: int = 0) -> int:
    while at < len(words) and ASSIGNMENT.match(words[at]):
        at += 1
    return at


def launches(words: Sequence[str]) -> Iterator[Launched]:
    """The launchers at the start of a command, outermost first."""
    at = past_assignments(words)
    while at < len(words) and (launch := _launch(words, at)):
        yield launch
        at = launch.end


def _launch(words: Sequence[str], start: int) -> Launched | None:
    program = re.sub(r"^(?:python|pypy)[\d.]*$", "python", program_name(words[start]))
    with_verb = " ".join([program, *words[start + 1 : start + 2]])
    name = with_verb if with_verb in _LAUNCHERS else program
    if (launcher := _LAUNCHERS.get(name)) is None:
        return None
    at = start + len(name.split())
    while at < len(words) and words[at].startswith("-"):
        if words[at] in launcher.instead.split():
            return None
        at += 2 if words[at] in launcher.valued.split() else 1
    at = past_assignments(words, at + launcher.operands)
    return Launched(name, launcher.transparent, start, at) if at < len(words) else None
