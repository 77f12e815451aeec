"""Copies a real project into a sandbox, leaving no way back to its files or to a real model."""

import json
import os
import shutil
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from loopctl.core.errors import UsageError
from loopctl.core.policy import POLICY_FILE
from loopctl.hosts.claude import settings
from loopctl.testing.sandbox import Sandbox
from loopctl.workspace import history
from loopctl.workspace.repo import Repo, around, upwards

# A project's `env` beats the process's, and these choose whom the client calls, and as whom.
_ROUTING = ("ANTHROPIC_", "CLAUDE_CODE_USE_", "CLAUDE_CODE_OAUTH_", "HTTP_PROXY", "HTTPS_PROXY")


def copy_project(start: Path, sandbox: Sandbox) -> None:
    """The project is the nearest directory with a policy, from `start` upwards."""
    root = next((Path(d) for d in upwards(str(start)) if Path(d, POLICY_FILE).is_file()), None)
    repo = next(around(str(root)), None) if root else None
    if not root or not repo:
        raise UsageError(f"{start} is in no git repository with a {POLICY_FILE}.")
    for source in _files(repo._replace(root=str(root))):
        _copy(source, root, sandbox.repo / source.relative_to(root))
    sandbox.commit()
    _keep_on_loopback(sandbox)
    if folders := [str(sandbox.repo / folder) for folder in _editable(root)]:
        sandbox.env["PYTHONPATH"] = os.pathsep.join(folders)


def _editable(root: Path) -> Iterator[Path]:
    """The project's folders that an editable install would load in place of the copy's."""
    for package in metadata.distributions():
        origin = json.loads(package.read_text("direct_url.json") or "{}")
        folder = Path(unquote(urlsplit(origin.get("url", "")).path)).resolve()
        if origin.get("dir_info", {}).get("editable") and folder.is_relative_to(root):
            yield (folder / "src" if (folder / "src").is_dir() else folder).relative_to(root)


def _files(repo: Repo) -> Iterator[Path]:
    """All that git does not ignore, in submodules too."""
    for path in (Path(repo.root, name) for name in sorted(set(history.files(repo)))):
        if path.is_symlink() or path.is_file():
            yield path
        elif (path / ".git").exists():
            yield from _files(next(around(str(path))))


def _copy(source: Path, root: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    real = Path(os.path.realpath(source))
    if source.is_symlink() and real.is_relative_to(root):
        target.symlink_to(os.path.relpath(real, source.parent))
    elif real.is_file():
        shutil.copy(real, target)


def _keep_on_loopback(sandbox: Sandbox) -> None:
    """Overrides the project's routing from the local settings, so its own file stays as it is."""
    shared, local = (settings.load(str(sandbox.repo), scope) for scope in ("project", "local"))
    names = [name for each in (shared, local) for name in each.get("env") or ()]
    pinned = {
        name: sandbox.env.get(name, "") for name in names if name.upper().startswith(_ROUTING)
    }
    if "apiKeyHelper" in shared | local:
        local["apiKeyHelper"] = "echo dummy"
    elif not pinned:
        return
    local["env"] = (local.get("env") or {}) | pinned
    sandbox.write({settings.FILES["local"]: json.dumps(local)})
    sandbox.commit()
