"""The command that confines a script: bubblewrap on Linux, and sandbox-exec on macOS."""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
# Tools write their caches among the packages.
_CACHES = (".cache", ".vite", ".vite-temp", ".tmp")


class Launch(NamedTuple):
    argv: list[str]
    env: dict[str, str]
    root: Path  # where the script finds its copy


def bubblewrap(root: Path, own: Path, readable: list[Path], env: dict[str, str]) -> Launch:
    """`root` is the worktree, and `own` holds the script's `files`, `tmp` and `home`."""
    tmp, home = own / "tmp", own / "home"
    writable = {Path(env["HOME"]): home, Path("/tmp"): tmp, Path("/dev/shm"): tmp}
    writable.pop(Path("/"), None)  # the home of a container's user
    writable[root] = own / "files"
    program = shutil.which("bwrap", path=env["PATH"]) or "bwrap"
    argv = [program, "--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent"]
    argv += ["--as-pid-1", "--proc", "/proc", "--dev", "/dev"]
    mounted: set[Path] = set()
    for path in sorted({*readable, *writable}):  # a folder comes before what is in it
        holder = next((folder for folder in path.parents if folder in mounted), None)
        if path in writable or holder is None or holder in writable:
            mounted.add(path)
            kind = "--bind" if path in writable else "--ro-bind"
            argv += [kind, str(writable.get(path, path)), str(path)]
        if path.name == "node_modules":
            if (path / ".bin/vitest").exists() and os.access(path, os.W_OK):
                (path / ".vite-temp").mkdir(exist_ok=True)  # it cannot start without making this
            for cache in filter(os.path.isdir, map(path.joinpath, _CACHES)):
                argv += ["--size", str(2**28), "--tmpfs", str(cache)]
    return Launch([*argv, "--remount-ro", "/dev", "--remount-ro", "/"], env, root)


def seatbelt(root: Path, own: Path, readable: list[Path], env: dict[str, str]) -> Launch:
    """Untested on a real Mac. Nothing can be mounted there, so links lead to what is readable."""
    copy, tmp, home = own / "files", own / "tmp", own / "home"
    for path in sorted(readable):
        for real, stand_in in ((root, copy), (Path(env["HOME"]), home)):
            link = stand_in / os.path.relpath(path, real)
            if real in path.parents and link.parent.resolve() == link.parent and not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(path)

    def within(*paths: Path) -> str:
        names = (json.dumps(os.path.realpath(path), ensure_ascii=False) for path in paths)
        return " ".join(f"(subpath {name})" for name in names)

    installed = [path for path in readable if root in path.parents]
    # The last rule that matches decides.
    profile = f"""(version 1) (deny default)
        (allow process-fork process-exec sysctl-read file-read-metadata ipc-posix-sem)
        (allow signal process-info* (target same-sandbox))
        (allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
        (allow file-read* (literal "/" "/dev/random" "/dev/urandom") {within(*readable)})
        (deny file-read-data {within(root)})
        (allow file-read* (literal "/") {within(*installed)})
        (allow file* (literal "/dev/null" "/dev/zero") (subpath "/dev/fd"))
        (allow file* {within(copy, tmp, home)})"""
    env = env | {"HOME": str(home), "TMPDIR": str(tmp)}
    return Launch(["/usr/bin/sandbox-exec", "-p", profile], env, copy)


launch = seatbelt if sys.platform == "darwin" else bubblewrap


def remedy(said: str) -> str:
    """For a sandbox that printed this instead of starting."""
    if not any(word in said for word in ("namespace", "uid map", "RTM_NEWADDR", "mount", "slave")):
        return "It needs bash, and on Linux bubblewrap 0.8 or later: `sudo apt install bubblewrap`."
    if _APPARMOR.exists() and _APPARMOR.read_text().strip() == "1":
        return (
            "AppArmor keeps bubblewrap from making user namespaces. To allow it, put `profile "
            "bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` in /etc/apparmor.d/bwrap, "
            "below the line `abi <abi/4.0>,`, and run `sudo systemctl reload apparmor`."
        )
    return (
        "This system forbids user namespaces. Allow them (the sysctls `user.max_user_namespaces` "
        "and `kernel.unprivileged_userns_clone`), or start this container with `--privileged`."
    )
