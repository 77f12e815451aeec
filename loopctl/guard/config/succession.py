"""Settings that only look laxer, because another setting or tool has taken over."""

import posixpath
import re
from collections.abc import Sequence

from loopctl.core.policy import Check
from loopctl.guard import roles
from loopctl.guard.change import Sides
from loopctl.guard.config import options
from loopctl.guard.languages.settings_files import Key, Settings, Value, entries
from loopctl.shell.steps import walk

_LINTERS = {"flake8", "pylint", "ruff", "eslint", "biome"}
# No test runner is among them: leaving tests out deserves a look under any runner.
_ANALYSERS = {*_LINTERS, "mypy", "pyright", "prettier"}
_OPAQUE = re.compile(r"\b(pre.commit|prek|nox)\b")  # these may run any tool
_MERGED_IN_GOLANGCI_2 = {"gosimple": "staticcheck", "stylecheck": "staticcheck"}


def changing_tools(
    directory: str, before: Settings, after: Settings, sides: Sides, checks: Sequence[Check]
) -> set[str]:
    """Linters that were replaced, and tools that arrive with their first settings.

    Settings alone are no arrival, since a tool may have been running on its defaults.
    """
    had, has = ({key[0] for key in side} & _ANALYSERS for side in (before, after))
    replaced = (had - has) & _LINTERS if (has - had) & _LINTERS else set()
    return replaced | {
        tool
        for tool in has - had
        if ((replaced and tool in _LINTERS) or _is_called_for(tool, after))
        and not _was_in_use(tool, directory, sides, checks)
    }


def _is_called_for(tool: str, settings: Settings) -> bool:
    """Whether anything but its own settings names it, such as a dependency or a command."""
    others = (f"{key} {value}" for key, value in settings.items() if key[0] != tool)
    return any(re.search(rf"\b{tool}\b", text) for text in others)


def _was_in_use(tool: str, directory: str, sides: Sides, checks: Sequence[Check]) -> bool:
    run = " ".join(step.text for c in checks for step in walk(c.run, c.cwd, sides.before))
    paths = (posixpath.join(d, name) for d in {"", directory} for name in roles.SHARED_SETTINGS)
    texts = (run, *(sides.before(path) or "" for path in paths))
    return bool(_OPAQUE.search(run)) or any(re.search(rf"\b{tool}\b", text) for text in texts)


def still_owed(key: Key, old: Value | None, after: Settings) -> Value | None:
    """The old value, less what another setting now stands for."""

    def is_on(name: str) -> bool:
        return str(after.get((key[0], name), after.get((key[0], "strict")))).lower() == "true"

    if key == ("pytest", "addopts"):
        words = old if isinstance(old, list) else options.words(old or "")
        return [
            w for w in words if not (w.startswith("--strict") and is_on(w[2:].replace("-", "_")))
        ]
    if key == ("golangci", "linters", "enable") and after.get(("golangci", "version")) == "2":
        return [_MERGED_IN_GOLANGCI_2.get(linter, linter) for linter in entries(old)]
    name = "strict_xfail" if key[-1] == "xfail_strict" else key[-1]
    is_part = re.match("strict|disallow|warn|check|no_implicit|noImplicit(Any|This)", name)
    return None if key not in after and is_part and is_on(name) else old


def is_new_plugin(key: Key, directory: str, sides: Sides) -> bool:
    """A rule of an ESLint plugin that arrives with this change was never on."""
    plugin = key[-1].rpartition("/")[0].lstrip("@")
    manifest = posixpath.join(directory, "package.json")
    if key[0] != "eslint" or not plugin or manifest not in sides.changed:
        return False
    _, before, after = sides.changed[manifest]
    package = re.compile(rf"eslint-plugin-{re.escape(plugin)}|{re.escape(plugin)}/eslint-plugin")
    return bool(package.search(after or "")) and not package.search(before or "")
