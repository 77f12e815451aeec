"""What a script may read besides its copy, and which variables it gets."""

import os
from collections.abc import Iterator, Mapping
from fnmatch import fnmatch
from glob import glob
from pathlib import Path

from loopctl.workspace import export
from loopctl.workspace.repo import Repo

# Not /usr/src, where images keep projects, and not all of /etc, which holds keys and passwords.
_SYSTEM = """/bin /sbin /lib* /usr/bin /usr/sbin /usr/lib* /usr/include /usr/share /usr/local
    /nix/store /System /Library/Developer /Applications/Xcode.app /var/select /var/db/timezone
    /etc/alternatives /etc/ld.so.* /etc/passwd /etc/group /etc/hosts /etc/nsswitch.conf
    /etc/localtime /etc/os-release /etc/mime.types /etc/protocols /etc/services /etc/ssl/certs
    /etc/ssl/openssl.cnf /etc/fonts /etc/java* /etc/maven/m2.conf /etc/php* /etc/python3*"""

# The variable that moves a tool's folder, its usual place, and the parts with no credentials.
_CACHES = (
    ("CARGO_HOME", ".cargo", "bin registry git"),
    ("RUSTUP_HOME", ".rustup", "toolchains settings.toml"),
    ("GOPATH", "go", "pkg/mod"),
    ("GOMODCACHE", "go/pkg/mod", "."),
    ("GRADLE_USER_HOME", ".gradle", "caches/modules-2 wrapper"),
    ("COREPACK_HOME", ".cache/node/corepack", "."),
    ("XDG_CACHE_HOME", ".cache", "pypoetry/virtualenvs ms-playwright"),
    ("XDG_DATA_HOME", ".local/share", "uv/python virtualenvs hatch/env pnpm/.tools mise/installs"),
    ("HOME", "", ".local/lib .m2/repository .m2/wrapper .nuget/packages .gem/ruby .tool-versions"),
)
# Ignored files that an install leaves in the worktree.
_INSTALLED = "node_modules vendor .yarn .pnp.* .tox .nox .pixi *.egg-info _version.py .*-version"
# What tells a toolchain from any other folder that has a `bin`.
_MARKS = """pyvenv.cfg conda-meta Cellar shims libexec tools/image pkg/tool lib/python3* lib/ruby
    lib/node_modules lib/rustlib lib/*.jar"""

_KEPT = """PATH HOME USER LOGNAME LANG LC_ALL LC_CTYPE TZ VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT
    PYENV_VERSION RBENV_VERSION RUSTUP_TOOLCHAIN GOROOT JAVA_HOME DOTNET_ROOT GEM_HOME GEM_PATH"""
# Tools that would install something first use what is there.
_OFFLINE = {
    "UV_NO_SYNC": "1",
    "UV_OFFLINE": "1",
    "CARGO_NET_OFFLINE": "true",
    "GOPROXY": "off",
    "npm_config_offline": "true",
}


def variables(environ: Mapping[str, str]) -> dict[str, str]:
    names = {*_KEPT.split(), *(name for name, _, _ in _CACHES)}
    kept = {name: environ[name] for name in names if environ.get(name)}
    return {"PATH": os.defpath, "HOME": os.path.expanduser("~"), **kept, **_OFFLINE}


def system() -> set[Path]:
    return {Path(path) for pattern in _SYSTEM.split() for path in glob(pattern)}


def readable(repo: Repo, env: Mapping[str, str]) -> set[Path]:
    """The toolchains, the package caches and the project's installed dependencies."""
    root, home = Path(repo.root), Path(env["HOME"])
    installed = {folder / "node_modules" for folder in root.parents}
    for path in map(root.joinpath, export.ignored(repo, also=("node_modules", ".venv"))):
        is_environment = any(os.path.exists(path / mark) for mark in ("pyvenv.cfg", "conda-meta"))
        if is_environment or any(fnmatch(path.name, name) for name in _INSTALLED.split()):
            installed.add(path)
    caches = {
        Path(env.get(variable, home / usual), part)
        for variable, usual, parts in _CACHES
        for part in parts.split()
    }
    folders = {*map(Path, env["PATH"].split(":")), *(path / "bin" for path in installed)}
    places = {place for folder in folders if folder.is_absolute() for place in _programs(folder)}
    # These hold much else, whatever they look like.
    too_wide = {home / ".local", Path("/tmp"), Path("/usr")}
    too_wide |= {f for path in (home, root, Path(repo.common_dir)) for f in (path, *path.parents)}
    above = {folder for place in places for folder in place.parents[:4]} - too_wide
    toolchains = {f for f in above if any(glob(mark, root_dir=f) for mark in _MARKS.split())}
    tools = {path for path in (places | toolchains) - too_wide if not path.is_relative_to(root)}
    return installed | caches | tools


def _programs(folder: Path) -> Iterator[Path]:
    """The folder, and each step by which its links lead to a program elsewhere."""
    yield from (folder, Path(os.path.realpath(folder)))
    if folder.parent in (Path("/"), Path("/usr")):
        return  # a thousand links, which stay within the system
    for name in glob("*", root_dir=folder):
        link = os.path.join(folder, name)
        while os.path.islink(link) and os.path.isfile(link) and os.access(link, os.X_OK):
            parent = os.path.realpath(os.path.dirname(link))
            link = os.path.normpath(os.path.join(parent, os.readlink(link)))
            yield from (Path(link), Path(os.path.realpath(link)))
