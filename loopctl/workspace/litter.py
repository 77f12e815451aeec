"""The files that other programs leave about. While they are untracked, they are nobody's work."""

import os
from collections.abc import Callable, Collection, Mapping

from loopctl.workspace.repo import lineage

_CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".venv", "node_modules")

_SYSTEM_NAMES = (".ds_store", "thumbs.db", "ehthumbs.db", "desktop.ini", ".directory")
_SYSTEM_PREFIXES = ("._", ".nfs", ".fuse_hidden", ".goutputstream-", ".loopctl-")
_EDITOR_PREFIXES = (".#", ".~lock.", "~$")
_EDITOR_SUFFIXES = ("~", ".kate-swp", "___jb_tmp___", "___jb_old___", ":Zone.Identifier")
_SWAP_SUFFIXES = (".swp", ".swo", ".swn", ".swx")
_EDITOR_FOLDERS = (".idea", ".vs")

_HOST_FOLDERS = (".claude/", ".codex/", ".gemini/", ".copilot/", ".cursor/", ".github/hooks/")
_LOG_SUFFIXES = (".log", ".jsonl", ".ndjson")
_PROGRAM_SUFFIXES = frozenset({
    ".c", ".cc", ".cjs", ".cpp", ".cs", ".go", ".h", ".java", ".js", ".jsx", ".kt", ".md", ".mjs",
    ".php", ".py", ".rb", ".rs", ".sh", ".swift", ".ts", ".tsx",
})  # fmt: skip

# A sandbox mounts over these names to protect them, and leaves an empty file where there was none.
_PLACEHOLDERS = frozenset({
    ".bash_aliases", ".bash_profile", ".bashrc", ".claude", ".codex", ".env", ".env.development",
    ".env.development.local", ".env.local", ".env.production", ".env.production.local", ".env.test",
    ".env.test.local", ".gitconfig", ".gitmodules", ".idea", ".mcp.json", ".netrc", ".npmrc",
    ".profile", ".ripgreprc", ".vscode", ".yarnrc", ".yarnrc.yml", ".zprofile", ".zshrc",
    "bunfig.toml", "package-lock.json", "package.json", "pnpm-lock.yaml", "yarn.lock",
})  # fmt: skip


def is_cache(path: str) -> bool:
    return any(folder in _CACHES for folder in path.split("/")[:-1])


def is_litter(path: str) -> bool:
    *folders, name = path.split("/")
    return (
        name.lower() in _SYSTEM_NAMES
        or name.startswith(_SYSTEM_PREFIXES)
        or _is_an_editors(name, folders)
        or _is_a_hosts_log(path)
    )


def is_placeholder(path: str, size: int) -> bool:
    return not size and (os.path.basename(path) in _PLACEHOLDERS or _is_in_a_hosts_folder(path))


def _is_an_editors(name: str, folders: list[str]) -> bool:
    is_swap = name.startswith(".") and name.endswith(_SWAP_SUFFIXES)
    is_autosave = name.startswith("#") and name.endswith("#")
    is_backup_or_lock = name.startswith(_EDITOR_PREFIXES) or name.endswith(_EDITOR_SUFFIXES)
    return is_swap or is_autosave or is_backup_or_lock or any(f in _EDITOR_FOLDERS for f in folders)


def _is_a_hosts_log(path: str) -> bool:
    is_filed_as_a_log = "/logs/" in path and _is_no_program(path)
    return _is_in_a_hosts_folder(path) and (is_filed_as_a_log or path.endswith(_LOG_SUFFIXES))


def _is_in_a_hosts_folder(path: str) -> bool:
    return any(f"/{folder}" in f"/{path}" for folder in _HOST_FOLDERS)


class Leftovers:
    """The untracked files that checks left behind, each until someone else edits it.

    A file that appears during a run could also be a person's or an agent's. Such a suspect counts
    as work, so the checks run again with it, until a later run writes more of its kind.
    """

    def __init__(self, certain: Mapping[str, str], suspects: Mapping[str, str]) -> None:
        self.certain, self.suspects = dict(certain), dict(suspects)
        self._untracked: Mapping[str, str] = {}  # stamps, as of the last snapshot

    def among(self, untracked: Mapping[str, str]) -> set[str]:
        self._untracked = untracked
        self.certain = {path: stamp for path, stamp in self.certain.items() if path in untracked}
        self.suspects = dict(self.suspects.items() & untracked.items())
        return {path for path, stamp in self.certain.items() if untracked[path] == stamp}

    def note_run(
        self,
        untracked: Mapping[str, str],
        given: Callable[[], Collection[str]],
        is_output: Callable[[str], bool],
        *,
        alone: bool,
    ) -> None:
        """`given` lists the files that the checks began with."""
        written = {path for path, _ in untracked.items() - self._untracked.items()}
        outputs = {path for path in written if path in self.certain or is_output(path)}
        if doubtful := written - outputs:
            project = set(given()) - self.suspects.keys()
            doubtful -= project | (self._untracked.keys() - self.suspects.keys())
            kinds = _Kinds(project)
            signs = [*self.certain, *outputs, *filter(_is_no_program, self.suspects)]
            signs += filter(kinds.is_foreign, doubtful if alone else ())
            known = set(map(kinds.of, signs)) & set(map(kinds.of, doubtful))
            outputs |= {path for path in (*doubtful, *self.suspects) if kinds.of(path) in known}
        self.certain |= {path: untracked[path] for path in outputs & untracked.keys()}
        suspects = self.suspects | {path: untracked[path] for path in doubtful}
        self.suspects = {path: stamp for path, stamp in suspects.items() if path not in outputs}


class _Kinds:
    """Sorts new files by what they have in common, and the project's own files have not."""

    def __init__(self, project: Collection[str]) -> None:
        self._folders = {above for d in set(map(os.path.dirname, project)) for above in lineage(d)}
        self._suffixes = set(map(_suffix, project)) - {""}

    def is_foreign(self, path: str) -> bool:
        return _suffix(path) not in self._suffixes and _is_no_program(path)

    def of(self, path: str) -> str:
        if not _is_no_program(path) and "test" in os.path.basename(path).lower():
            return path
        *folders, _ = lineage(path)
        new_folder = next((folder for folder in folders if folder not in self._folders), None)
        return new_folder or (f"*{_suffix(path)}" if self.is_foreign(path) else path)


def _is_no_program(path: str) -> bool:
    return _suffix(path) not in _PROGRAM_SUFFIXES


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1]
