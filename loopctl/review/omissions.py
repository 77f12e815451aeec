"""What the reviewer is not shown. Nothing that the change itself says can exempt source code."""

import re
from typing import NamedTuple

from loopctl.core.policy import Globs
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
_SECRET = (
    r"(?i)(\.env(rc|[._-].*)?|.*\.(env|jks|key|keystore|p12|pem|pfx|ppk|tfstate|tfvars)"
    r"|id_(dsa|ecdsa|ed25519|rsa)|\.(git-credentials|htpasswd|netrc|npmrc|pgpass|pypirc)"
    r"|(credentials|secrets?)(\.(json|toml|ya?ml))?)"
)
_SAMPLE = r"(?i)\.(dist|example|sample|template)$"
_GENERATED_NAME = r"(\.min\.(css|js)|\.(css|js)\.map|_pb2(_grpc)?\.pyi?|\.pb\.(cc|go|h))$"
_GENERATED_HEADER = r"(?im)^\W*(@generated\b|.*generated\b.*\bdo not (edit|modify))"
_KEY_BLOCK = r"(?s)(?<=PRIVATE KEY-----)((?!-----).){1,16000}+(?=-----END )"
# A full line of base64, or the short one that ends the block.
_KEY_TEXT = r"""[A-Za-z0-9+/=]{40,}|(?<!\\)[A-Za-z0-9+/=]{2,}+(?=(\\[nr]|[\s"'+,]){0,80}+\Z)"""

_UNREAD = {
    "binary": "source with NUL bytes, such as UTF-16",
    "too large": "too large",
    "not stored": "too large or unreadable, so not in the snapshot",
}


class Reason(NamedTuple):
    text: str
    unread: bool = False  # source text that should have been reviewed


def by_name(path: str, ignore: Globs) -> Reason | None:
    name = path.rpartition("/")[2]
    if ignore.matches(path):
        return Reason("ignored by the policy")
    if name in _LOCK_FILES:
        return Reason("lock file")
    if re.fullmatch(_SECRET, name) and not re.search(_SAMPLE, name) and not _is_source(name):
        return Reason("likely secret")
    return None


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


def mask_keys(text: str) -> str:
    """Masks each private key, line for line. Leaving its file out would hide the code around it."""
    if "PRIVATE KEY-----" not in text:
        return text
    return re.sub(_KEY_BLOCK, lambda block: re.sub(_KEY_TEXT, "[masked]", block[0]), text)


def _is_source(path: str) -> bool:
    return bool(re.search(_SOURCE, path))


def _is_generated(version: Version) -> bool:
    top = "\n".join(version.text[:1000].split("\n")[:5])
    return bool(re.search(_GENERATED_NAME, version.path) or re.search(_GENERATED_HEADER, top))
