"""What the reviewer is not shown. Nothing that the change itself says can exempt source code."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from loopctl.core.policy import Globs
from loopctl.review.backends.clients import settings_in, text_of
from loopctl.system.documents import listed
from loopctl.system.secrets import is_secret_file
from loopctl.workspace.diffs import File, Version

_LOCK_FILES = frozenset({
    ".terraform.lock.hcl", "Cargo.lock", "Gemfile.lock", "Package.resolved", "Pipfile.lock",
    "Podfile.lock", "bun.lock", "bun.lockb", "composer.lock", "deno.lock", "flake.lock", "go.sum",
    "go.work.sum", "gradle.lockfile", "mix.lock", "npm-shrinkwrap.json", "package-lock.json",
    "packages.lock.json", "pdm.lock", "pixi.lock", "pnpm-lock.yaml", "poetry.lock", "pubspec.lock",
    "pylock.toml", "uv.lock", "yarn.lock",
})  # fmt: skip

_SOURCE = (
    r"(?i)\.(bash|bat|c|cc|cjs|clj|cpp|cs|cts|cxx|dart|erl|exs?|go|h|hpp|hs|html|java|jsx?|kts?"
    r"|lua|m|mjs|ml|mts|php|pl|ps1|pyi?|r|rb|rs|scala|sh|sql|svelte|swift|tf|tsx?|vue|zig|zsh)$"
)
# Only for a file whose contents could not be read; any other is judged by its bytes.
_MEDIA = (
    r"(?i)\.(7z|a|avi|bin|bmp|bz2|ckpt|class|db|dll|dmg|dylib|exe|flac|gguf|gif|gz|h5|ico|iso|jar"
    r"|jpe?g|mkv|mov|mp[34]|np[yz]|o|ogg|onnx|otf|parquet|pdf|pkl|png|psd|pt|safetensors|so"
    r"|sqlite3?|tar|tgz|tiff?|ttf|wasm|wav|web[mp]|whl|woff2?|xz|zip|zst|(doc|ppt|xls)x?)$"
)
_GENERATED_NAME = r"(\.min\.(css|js)|\.(css|js)\.map|_pb2(_grpc)?\.pyi?|\.pb\.(cc|go|h))$"
_GENERATED_HEADER = r"(?im)^\W*(@generated\b|.*generated\b.*\bdo not (edit|modify))"
_OWN_SETTINGS = (".claude/settings.json", ".claude/settings.local.json", ".geminiignore")
_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
_MANAGED_FILES = ("managed-settings.json", "managed-settings.d/*.json")

_UNREAD = {
    "binary": "source with NUL bytes, such as UTF-16",
    "too large": "too large",
    "not stored": "too large or unreadable, so not in the snapshot",
}


class Reason(NamedTuple):
    text: str
    unread: bool = False  # source text that should have been reviewed


def by_name(root: str, paths: Sequence[str], ignore: Globs) -> dict[str, Reason]:
    is_withheld, reasons = withheld(root), {}
    may_hide_itself = not set(_OWN_SETTINGS).isdisjoint(paths)
    for path in paths:
        if ignore.matches(path):
            reasons[path] = Reason("ignored by the policy")
        elif path.rpartition("/")[2] in _LOCK_FILES:
            reasons[path] = Reason("lock file")
        elif is_secret_file(path):
            reasons[path] = Reason("likely secret")
        elif is_withheld(path):
            reasons[path] = Reason("denied to the agent", may_hide_itself and _is_source(path))
    return reasons


def withheld(root: str) -> Callable[[str], bool]:
    """Tells whether a file is a likely secret, or one that a host's settings deny the agent."""
    if not (patterns := list(_denials(root))):
        return is_secret_file
    from pathspec import GitIgnoreSpec

    denied = GitIgnoreSpec.from_lines(patterns)
    return lambda path: is_secret_file(path) or denied.match_file(path)


def _denials(root: str) -> Iterator[str]:
    """As gitignore patterns, from the root."""
    *claudes, geminis = (Path(root, name) for name in _OWN_SETTINGS)
    yield from text_of(geminis).splitlines()
    user = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", "settings.json")
    managed = (file for at in _MANAGED for name in _MANAGED_FILES for file in Path(at).glob(name))
    for file in (*claudes, user, *managed):
        for rule in listed(settings_in(file, "permissions").get("deny")):
            if found := re.fullmatch(r"Read\((//|~/|\./|)(.+)\)", str(rule).strip()):
                start, pattern = found.groups()
                absolute = {"//": "/", "~/": f"{Path.home().resolve()}/"}.get(start)
                yield _within(root, absolute + pattern) if absolute else start[1:] + pattern


def _within(root: str, pattern: str) -> str:
    """What a pattern for absolute paths means inside the root."""
    steps = pattern.strip("/").split("/")
    for folder in root.strip("/").split("/"):
        if steps and steps[0] != "**" and not fnmatch(folder, steps.pop(0)):
            return ""
    return "/" + "/".join(steps or ["**"])


def by_content(file: File) -> Reason | None:
    # The base must agree, or a header or a file name would be all it takes to skip review.
    if file.old and _is_generated(file.old) and _is_generated(file.latest):
        return Reason("generated")
    problem = file.latest.unreadable
    if not problem:
        return None
    if not file.new:
        return Reason(f"deleted, {problem}")
    if problem == "binary":
        is_text = _is_source(file.path) or bool(file.old and file.old.text)
    else:
        is_text = not re.search(_MEDIA, file.path)
    return Reason(_UNREAD[problem], unread=True) if is_text else Reason("binary")


def _is_source(path: str) -> bool:
    return bool(re.search(_SOURCE, path))


def _is_generated(version: Version) -> bool:
    top = "\n".join(version.text[:1000].split("\n")[:5])
    return bool(re.search(_GENERATED_NAME, version.path) or re.search(_GENERATED_HEADER, top))
