"""The files that other programs leave about. While they are untracked, they are nobody's work."""

import os

_CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".venv", "node_modules")

_SYSTEM_NAMES = (
    ".DS_Store",
    "Thumbs.db",
    "ehthumbs.db",
    "desktop.ini",
    "Desktop.ini",
    ".directory",
)
_SYSTEM_PREFIXES = ("._", ".nfs", ".fuse_hidden", ".goutputstream-", ".loopctl-")
_EDITOR_PREFIXES = (".#", ".~lock.", "~$")
_EDITOR_SUFFIXES = ("~", ".kate-swp", "___jb_tmp___", "___jb_old___", ":Zone.Identifier")
_SWAP_SUFFIXES = (".swp", ".swo", ".swn", ".swx")
_EDITOR_FOLDERS = (".idea", ".vs")

_HOST_FOLDERS = (".claude/", ".codex/", ".gemini/", ".copilot/", ".cursor/", ".github/hooks/")
_LOG_SUFFIXES = (".log", ".jsonl", ".ndjson")
_PROGRAM_SUFFIXES = (".py", ".sh", ".js", ".mjs", ".ts", ".md")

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
        name in _SYSTEM_NAMES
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
    is_filed_as_a_log = "/logs/" in path and not path.endswith(_PROGRAM_SUFFIXES)
    return _is_in_a_hosts_folder(path) and (is_filed_as_a_log or path.endswith(_LOG_SUFFIXES))


def _is_in_a_hosts_folder(path: str) -> bool:
    return any(f"/{folder}" in f"/{path}" for folder in _HOST_FOLDERS)
