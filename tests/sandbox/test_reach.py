"""What a script can reach: its toolchains and dependencies, and nothing of the person's."""

import socket
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from loopctl import sandbox
from loopctl.core.errors import LoopctlError
from loopctl.sandbox import backends

TOOL = '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/../libexec/data"\n'


def test_nothing_of_the_persons_can_be_read_or_changed(project):
    hidden = [".ssh/id", ".npmrc", ".cargo/credentials.toml", ".local/share/keyrings/login"]
    project.write(dict.fromkeys([*hidden, "c/.env", "c/include/a.h"], "SECRET"), under=project.home)
    for folder in ("bin", ".local/bin", ".local/libexec", ".cargo/bin", "c/bin", "libexec"):
        project.write({f"{folder}/tool": TOOL}, under=project.home)
        project.environ["PATH"] += f":{project.home / folder}"
    project.environ |= {
        "SHOP_TOKEN": "SECRET",
        "PATH": f"{project.environ['PATH']}:.::{project.root}",
    }
    tree = project.tree({".gitignore": ".env\nbuild\n", ".env": "SECRET", "build/x": "SECRET"})
    project.write({".git/loopctl/notes": "SECRET"})
    script = f"""grep -r SECR[E]T {project.folder}; env; cat /proc/*/environ; echo $(ls ~/bin)
        rm -f ~/bin/tool .gitignore; touch {project.folder}/outside"""
    seen = project.open().run(script, tree).output
    assert "SECRET" not in seen and "tool\n" in seen
    assert (project.home / "bin/tool").exists() and (project.root / ".gitignore").exists()
    assert not (project.folder / "outside").exists()


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
def test_a_service_of_this_machine_cannot_be_reached(project, family):
    with socket.socket(family) as server:
        server.bind(("127.0.0.1", 0) if family == socket.AF_INET else str(project.folder / "s"))
        server.listen()
        connect = f"import socket; socket.socket({int(family)}).connect({server.getsockname()!r})"
        project.environ["PATH"] += f":{Path(sys.executable).parent}"
        ran = project.open().run(f'{sys.executable} -Sc "{connect}"', project.tree())
    assert "ConnectionRefusedError" in ran.output or "FileNotFoundError" in ran.output


@pytest.mark.parametrize("on_path", ["tools/one/bin", ".local/bin"])
def test_a_toolchain_under_home_works_directly_and_through_a_link(project, on_path):
    project.write({"tools/one/bin/one": TOOL, "tools/one/libexec/data": "ok"}, under=project.home)
    (project.home / ".local/bin").mkdir(parents=True)
    (project.home / "tools/current").symlink_to("one")
    (project.home / ".local/bin/one").symlink_to("../../tools/current/bin/one")
    project.environ["PATH"] += f":{project.home / on_path}"
    assert project.open().run("one", project.tree()).output == "ok"


def test_an_editable_install_loads_the_copy(project):
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", project.root / "env"], check=True
    )
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": project.root / "env"}))
    (packages / "shop.pth").write_text(f"{project.root}/src\n")
    before = project.tree({".gitignore": "env/\n", "src/cart.py": "print('old')"})
    project.write({"src/cart.py": "print('new')"})
    assert project.open().run("env/bin/python -c 'import cart'", before).output == "old\n"


def test_workspace_links_load_the_copy_and_packages_stay_as_they_are(project):
    project.write({"web/node_modules/left/index.js": "left\n", "web/node_modules/.cache/x": ""})
    (project.root / "web/node_modules/core").symlink_to("../../core")
    before = project.tree({".gitignore": "node_modules\n", "core/index.js": "old\n", "web/a": ""})
    project.write({"core/index.js": "new\n"})
    script = "cd web/node_modules; cat */index.js; touch .cache/y && ! rm left/index.js 2>/dev/null"
    assert project.open().run(script, before)[:2] == (0, "old\nleft\n")
    assert not (project.root / "web/node_modules/.cache/y").exists()


def test_vitest_has_its_scratch_folder_before_it_has_ever_run(project):
    project.write({"node_modules/.bin/vitest": "#!/bin/sh\ntouch node_modules/.vite-temp/config"})
    assert project.open().run("node_modules/.bin/vitest", project.tree())[:2] == (0, "")
    assert not any((project.root / "node_modules/.vite-temp").iterdir())


def test_packages_that_are_linked_in_from_another_worktree_are_readable(project):
    project.write({"main/node_modules/left": "left"}, under=project.folder)
    (project.root / "node_modules").symlink_to(project.folder / "main/node_modules")
    project.git("add", "node_modules")
    tree = project.tree()
    project.git("rm", "--cached", "node_modules")
    assert project.open().run("cat node_modules/left", tree).output == "left"


def test_more_paths_can_be_made_readable(project):
    project.write({"data/a": "a"}, under=project.folder)
    tree = project.tree({".gitignore": "dist\n", "dist/b": "b"})
    box = project.open(reads=[f"{project.folder}/data", "dist/", "missing"])
    assert box.run("cat ../data/a dist/b; ! rm dist/b 2>/dev/null", tree)[:2] == (0, "ab")


def with_bwrap(folder, script):
    if script:
        (folder / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (folder / "bwrap").chmod(0o755)
    return {"PATH": str(folder), "HOME": str(folder)}


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")
@pytest.mark.parametrize(
    ("said", "apparmor", "remedy"),
    [
        (None, "0", "apt install bubblewrap"),
        ("bwrap: setting up uid map: Permission denied", "1", "/etc/apparmor.d/bwrap"),
        ("bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", "1", "AppArmor"),
        ("bwrap: No permissions to create new namespace", "0", "forbids user namespaces"),
        ("bwrap: Unknown option --as-pid-1", "1", "0.8 or later"),
    ],
)
def test_the_self_test_gives_a_cause_and_a_remedy(tmp_path, monkeypatch, said, apparmor, remedy):
    (tmp_path / "setting").write_text(f"{apparmor}\n")
    monkeypatch.setattr(backends, "_APPARMOR", tmp_path / "setting")
    environ = with_bwrap(tmp_path, said and f"echo '{said}' >&2; exit 1")
    with pytest.raises(LoopctlError, match=remedy) as error:
        sandbox.Enclosure(None, environ=environ)
    assert (said or "bwrap: No such file") in str(error.value)


def test_a_sandbox_that_confines_nothing_fails_the_self_test(tmp_path, monkeypatch):
    def unconfined(root, own, readable, env):
        return backends.Launch([], env, own / "files")

    monkeypatch.setattr(backends, "launch", unconfined)
    escapes = "read a hidden file and wrote outside its copy and reached a port"
    assert escapes in sandbox.problem()


def test_on_macos_links_stand_in_for_mounts(tmp_path):
    root, home = tmp_path / "shop", tmp_path / "me"
    readable = [root / "node_modules", home / ".cargo/bin", home / ".cargo/bin/rustc"]
    for path in readable[:2]:
        path.mkdir(parents=True)
    launch = backends.seatbelt(root, tmp_path, readable, {"HOME": str(home)})
    assert (launch.root / "node_modules").readlink() == readable[0]
    assert Path(launch.env["HOME"], ".cargo/bin").readlink() == readable[1]
    assert not any(readable[1].iterdir())
    assert f'(deny file-read-data (subpath "{root}"))' in launch.argv[-1]
