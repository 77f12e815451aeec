"""What git does to a file between the disk and a blob: line endings, encodings and filters."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from loopctl.system.tuples import NamedTuple
from loopctl.workspace.repo import Repo, checked, fields, quote
from loopctl.workspace.trees import Entry

_TRUE = ("true", "yes", "on", "1", "")  # a key with no value is true
_OUR_STORE_ALONE = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": ""}
_WHOLE = ("-c", "core.sparseCheckout=false", "-c", "index.sparse=false")


class Conversion(NamedTuple):
    driver: str = ""  # of a filter that is set up
    recodes: str = ""  # `ident`, or an encoding
    normalises: bool = False  # CRLF becomes LF in the blob
    guesses: bool = False  # `text=auto`, which leaves a file alone if its staged blob has CRLF
    writes_crlf: bool = False

    def may_alter(self, data: bytes) -> bool:
        always = self.driver or self.recodes or self.writes_crlf
        return bool(always) or (self.normalises and b"\r\n" in data)


def conversions(repo: Repo, paths: Collection[str]) -> dict[str, Conversion]:
    """For those of these paths that git converts at all."""
    if not paths:
        return {}
    config = repo.begin("config", "-z", "--list")
    stdin = os.fsencode("".join(f"{path}\0" for path in paths))
    listed = fields(repo.git("check-attr", "--all", "-z", "--stdin", stdin=stdin))
    settings = dict(setting.partition("\n")[::2] for setting in fields(config()))
    attributes: dict[str, dict[str, str]] = {}
    for path, name, value in zip(listed[::3], listed[1::3], listed[2::3], strict=True):
        attributes.setdefault(path, {})[name] = value
    default = _conversion({}, settings)
    found = {p: _conversion(attributes[p], settings) if p in attributes else default for p in paths}
    return {path: conversion for path, conversion in found.items() if any(conversion)}


def clean(repo: Repo, paths: Collection[str]) -> dict[str, str]:
    """Stores these files as `git add` would, and returns their ids."""
    if not paths:
        return {}
    names = os.fsencode("".join(f"{quote(path)}\n" for path in paths))
    # Without borrowing: a blob that is only staged would not survive the user's `git gc`.
    oids = repo.git("hash-object", "-w", "--stdin-paths", stdin=names, env=_OUR_STORE_ALONE)
    return dict(zip(paths, oids.decode().split(), strict=True))


@contextmanager
def checked_out(
    repo: Repo, entries: Mapping[str, Entry], attributes: Mapping[str, Entry] | None = None
) -> Iterator[str]:
    """A temporary folder with these files, as a checkout would write them.

    It goes by the worktree's attribute files, unless it is given others.
    """
    from tempfile import TemporaryDirectory

    # In the store, so that a sweep takes what a killed process leaves.
    with TemporaryDirectory(prefix="scratch-", dir=repo.objects) as scratch:
        folder, env = f"{scratch}/files", {"GIT_INDEX_FILE": f"{scratch}/index", "LANGUAGE": "en"}
        if attributes is not None:  # git turns to its index where the worktree has none
            os.mkdir(f"{scratch}/empty")
            repo, entries = repo._replace(root=f"{scratch}/empty"), {**attributes, **entries}
            env |= {"GIT_DIR": repo.git_dir, "GIT_WORK_TREE": repo.root}
        if entries:
            lines = os.fsencode("".join(f"{e.mode} {e.oid}\t{p}\0" for p, e in entries.items()))
            repo.git(*_WHOLE, "update-index", "-z", "--index-info", stdin=lines, env=env)
            with repo.start(*_WHOLE, "checkout-index", "-a", f"--prefix={folder}/", env=env) as git:
                _, said = git.communicate()
            checked(git.returncode or b"error: " in said, b"", said)  # it skips a filter that fails
        yield folder


def _conversion(attributes: Mapping[str, str], settings: Mapping[str, str]) -> Conversion:
    text, eol = attributes.get("text", attributes.get("crlf")), attributes.get("eol")
    autocrlf = settings.get("core.autocrlf", "false").lower()
    normalises = text != "unset" and bool(text or eol or autocrlf in (*_TRUE, "input"))
    prefers_crlf = autocrlf in _TRUE or settings.get("core.eol") == "crlf"
    driver = attributes.get("filter", "")
    keys = (f"filter.{driver}.{key}" for key in ("clean", "smudge", "process", "required"))
    return Conversion(
        driver=driver if any(key in settings for key in keys) else "",
        recodes=attributes.get("working-tree-encoding", attributes.get("ident", "")),
        normalises=normalises,
        guesses=normalises and (text == "auto" or not (text or eol)),
        writes_crlf=normalises and (eol == "crlf" if eol else prefers_crlf),
    )
