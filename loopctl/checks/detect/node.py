"""package.json scripts, under npm, pnpm or yarn."""

import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from loopctl.checks.detect.found import Found, is_unfit
from loopctl.checks.detect.legacy import package_scripts, read_text, split
from loopctl.checks.detect.templates import runner_arguments

# Of each kind's names, the first that is fit is taken.
_SCRIPTS = {
    "format": "format:check format-check check:format check-format fmt:check prettier:check",
    "lint": "lint lint:check check:lint lint:ci eslint",
    "types": "typecheck type-check check-types check:types check:type test:types types tsc",
    "tests": "test test:ci test:run test:unit",
}
_CODE_ONLY = re.compile(r"(?:jest|vitest|mocha|ava|tap|eslint|xo|standard|tsc|vue-tsc|tsd) ")
_PLACEHOLDER = re.compile(r"\s*(?:echo [^&;|]*(?:&& exit \d)?|exit \d|true)?\s*")


def find(root: Path) -> Iterator[Found]:
    scripts, manager = package_scripts(root), _manager(root)
    for kind, names in _SCRIPTS.items():
        for name in names.split():
            if _PLACEHOLDER.fullmatch(scripts.get(name, "")):
                continue
            involved = [scripts[other] for other in _involved(name, scripts)]
            if not any(map(is_unfit, involved)):
                run = f"{manager} test" if name == "test" else f"{manager} run {name}"
                prose = not all(map(_reads_only_code, involved))
                yield Found("node", kind, run, prose, _focus(manager, name, scripts[name]))
                break


def _manager(root: Path) -> str:
    if named := re.search(
        r'"packageManager"\s*:\s*"(npm|pnpm|yarn)@', read_text(root / "package.json")
    ):
        return named[1]
    locks = {"pnpm-lock.yaml": "pnpm", "pnpm-workspace.yaml": "pnpm", "yarn.lock": "yarn"}
    return next((manager for lock, manager in locks.items() if (root / lock).exists()), "npm")


def _involved(name: str, scripts: dict[str, str]) -> list[str]:
    """A script and all those that it starts."""
    names = [name]
    for current in names:
        calls = re.findall(
            r"\b(?:npm|pnpm|yarn|run-[sp]|concurrently)\b([^&;|]*)", scripts[current]
        )
        patterns = [f"pre{current}", f"post{current}", *re.findall(r"[\w:*.-]+", " ".join(calls))]
        patterns = [pattern.removeprefix("npm:") for pattern in patterns]
        names += [s for s in scripts if s not in names and any(fnmatch(s, p) for p in patterns)]
    return names


def _reads_only_code(script: str) -> bool:
    steps = split(script)
    return steps is not None and all(
        step.tool
        or _CODE_ONLY.match(step.text)
        or re.fullmatch(r"(?:npm|pnpm|yarn) run \S+ ", step.text)
        for step in steps
    )


def _focus(manager: str, name: str, script: str) -> str | None:
    steps = split(script)
    if not steps or steps[-1].tool not in ("jest", "vitest"):
        return None
    arguments = runner_arguments(steps[-1].tool)
    return f"{manager} run {name}{' --' if manager == 'npm' else ''} {arguments}"
