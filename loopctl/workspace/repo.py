"""One worktree, and the way git is run in it."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

from loopctl.core.errors import LoopctlError
from loopctl.system import processes
from loopctl.system.tuples import NamedTuple

if TYPE_CHECKING:
    import subprocess

_NO_GIT = "git is not on PATH. Install git."

# `git rev-parse --local-env-vars`, less the ones that carry configuration.
_REPOSITORY_VARIABLES = frozenset({
    "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_COMMON_DIR", "GIT_CONFIG", "GIT_DIR",
    "GIT_GRAFT_FILE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NAMESPACE", "GIT_NO_REPLACE_OBJECTS", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE", "GIT_SHALLOW_FILE", "GIT_WORK_TREE",
})  # fmt: skip

# Settings that would make git refuse, write, run the user's hooks or distort what it prints.
SETTINGS = (
    *("-c", "core.safecrlf=false"),
    *("-c", "core.splitIndex=false"),
    *("-c", "core.hooksPath=/dev/null"),
    *("-c", "core.quotepath=false"),
    *("-c", "diff.suppressBlankEmpty=false"),
    # A partial clone fetches what it lacks, and a fetch would start these in the user's repository.
    *("-c", "gc.auto=0"),
    *("-c", "maintenance.auto=false"),
    *("-c", "fetch.writeCommitGraph=false"),
)


def environment(given: Mapping[str, str] | None = None) -> dict[str, str]:
    """These variables or this process's, without the ones that point git at a repository."""
    variables = os.environ if given is None else given
    return {name: value for name, value in variables.items() if name not in _REPOSITORY_VARIABLES}


class Repo(NamedTuple):
    root: str
    git_dir: str  # this worktree's own
    common_dir: str  # shared by the clone's worktrees
    scratch: str | None = None  # a home for a run that must leave nothing behind

    @property
    def home(self) -> str:
        """Where loopctl keeps this worktree's ledger, snapshots and logs."""
        return self.scratch or os.path.join(self.git_dir, "loopctl")

    @property
    def objects(self) -> str:
        return os.path.join(self.home, "objects")

    @property
    def linked(self) -> bool:
        return self.git_dir != self.common_dir

    def path(self, relative: str) -> str:
        return os.path.join(self.root, relative)

    def git_environment(self) -> dict[str, str]:
        """Makes git write to our private store, and read the user's too."""
        env = environment()
        for name in ("GIT_DIFF_OPTS", "GIT_GLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"):
            env.pop(name, None)
        env.update(GIT_OPTIONAL_LOCKS="0", GIT_LITERAL_PATHSPECS="1", GIT_NO_REPLACE_OBJECTS="1")
        if os.path.isdir(self.objects):
            env["GIT_OBJECT_DIRECTORY"] = self.objects
            env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = quote(f"{self.common_dir}/objects")
        return env

    def start(self, *args: str, env: dict[str, str] | None = None) -> "subprocess.Popen[bytes]":
        import subprocess

        try:
            return subprocess.Popen(
                ["git", *SETTINGS, *args],
                cwd=self.root,
                env=self.git_environment() | (env or {}),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except FileNotFoundError:
            raise LoopctlError(_NO_GIT) from None

    def git(self, *args: str, stdin: bytes = b"", env: dict[str, str] | None = None) -> bytes:
        if not stdin:
            return self.begin(*args, env=env)()
        process = self.start(*args, env=env)
        out, err = process.communicate(stdin)
        return checked(process.returncode, out, err)

    def begin(self, *args: str, env: dict[str, str] | None = None) -> Callable[[], bytes]:
        """Lets git work meanwhile. The function that it gives waits for the output."""
        variables = self.git_environment() | (env or {})
        try:
            wait = processes.start(["git", "-C", self.root, *SETTINGS, *args], variables)
        except FileNotFoundError:
            raise LoopctlError(_NO_GIT) from None
        return lambda: checked(*wait())


def checked(code: int, out: bytes, err: bytes) -> bytes:
    if code:
        raise LoopctlError(f"git failed: {' '.join(err.decode(errors='replace').split())[:400]}")
    return out


def fields(output: bytes) -> list[str]:
    """Splits `-z` output."""
    return os.fsdecode(output).split("\0")[:-1]


def quote(path: str) -> str:
    """Git's C-style quoting, for input that has no `-z` form."""
    escaped = path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'


def lineage(path: str) -> Iterator[str]:
    """The folders that hold `path`, outermost first, and then the path itself."""
    parts = path.split("/")
    return ("/".join(parts[:depth]) for depth in range(1, len(parts) + 1))


def at(root: str) -> Repo | None:
    """The worktree whose root is exactly `root`. Read from the files: a stop counts processes."""
    git_dir = os.path.join(root, ".git")
    if os.path.isfile(git_dir):
        git_dir = _follow(git_dir, prefix="gitdir: ")
    if not os.path.exists(os.path.join(git_dir, "HEAD")):
        return None
    pointer = os.path.join(git_dir, "commondir")
    return Repo(root, git_dir, _follow(pointer) if os.path.exists(pointer) else git_dir)


def create(root: str) -> Repo:
    """A new repository in the empty directory `root`."""
    repo = Repo(root, *[os.path.join(root, ".git")] * 2)
    repo.git("init", "--quiet", "--template=")
    return repo


def upwards(directory: str) -> Iterator[str]:
    directory = os.path.realpath(directory)
    yield directory
    while (parent := os.path.dirname(directory)) != directory:
        yield (directory := parent)


def around(directory: str) -> Iterator[Repo]:
    """The worktrees that hold `directory`, innermost first."""
    return filter(None, map(at, upwards(directory)))


def siblings(repo: Repo) -> Iterator[Repo]:
    """The clone's other worktrees."""
    linked = os.path.join(repo.common_dir, "worktrees")
    names = os.listdir(linked) if os.path.isdir(linked) else []
    pointers = filter(os.path.isfile, (os.path.join(linked, name, "gitdir") for name in names))
    found = (at(os.path.dirname(dot_git)) for dot_git in (repo.common_dir, *map(_follow, pointers)))
    in_clone = (other for other in found if other and other.common_dir == repo.common_dir)
    return (other for other in in_clone if other.git_dir != repo.git_dir)


def _follow(pointer: str, prefix: str = "") -> str:
    with open(pointer, "rb") as file:
        target = os.fsdecode(file.read()).rstrip("\r\n").removeprefix(prefix)
    return os.path.realpath(os.path.join(os.path.dirname(pointer), target))
