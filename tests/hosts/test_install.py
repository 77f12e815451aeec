"""Our entries go in and come out, and everything else in a host's file stays."""

import json
import os
import pty
import re

import pytest

from loopctl import hosts
from loopctl.core.errors import UsageError
from loopctl.hosts import entries, install
from loopctl.workspace.repo import at

HOSTS = hosts.HOSTS
SETTINGS = ".claude/settings.json"
POLICY = {"loopctl.toml": '[checks.t]\nrun = "true"\n'}

each_host = pytest.mark.parametrize("host", HOSTS, ids=lambda host: host.name)


def stop_hook(command):
    return json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}})


def put_in(box, host):
    file = install.SettingsFile(at(str(box.repo)), host, "project")
    file.add_hooks()
    file.install()


def take_out(box, host):
    file = install.SettingsFile(at(str(box.repo)), host, "project")
    file.remove_ours()
    file.uninstall()


@pytest.mark.parametrize(
    ("command", "ours", "only_ours"),
    [
        ("loopctl-hook", True, True),
        ("'/my tools/loopctl-hook' --user || exit 1", True, True),
        ('cd "$DIR" && A=1 uv run loopctl-hook 2>/dev/null', True, True),
        ("bash -lc 'loopctl-hook'", True, True),
        ("mise exec -- loopctl-hook", True, True),
        ("./notify.sh; loopctl-hook", True, False),
        ("echo stop >> log\nloopctl-hook", True, False),
        ("./notify.sh >> loopctl-hooks.log", False, False),
        ("./notify.sh > loopctl-hook", False, False),
        ("echo loopctl-hook has run", False, False),
        ("notify-send 'done; then loopctl-hook ran'", False, False),
        ("command -v loopctl-hook || ./install.sh", False, False),
        ("./after-loopctl-hook", False, False),
    ],
)
def test_a_hook_is_ours_only_if_it_runs_our_program(box, command, ours, only_ours):
    hook = {"command": command}
    assert (entries.is_ours(hook), entries.is_only_ours(hook)) == (ours, only_ours)
    box.write({SETTINGS: stop_hook(command)})
    put_in(box, hosts.DEFAULT)
    after = json.loads(box.read(SETTINGS))
    assert len(hosts.DEFAULT.stop_hooks(after)) == 1
    assert command in [hook["command"] for _, hook in entries.every(after)]
    box.write({SETTINGS: json.dumps(after | {"model": "opus"})})
    take_out(box, hosts.DEFAULT)
    assert bool(list(entries.every(json.loads(box.read(SETTINGS))))) != only_ours


@each_host
@pytest.mark.parametrize("scope", ["project", "user"])
def test_a_repeated_install_mends_an_entry_and_keeps_the_persons_timeout(box, host, scope):
    content = install.shipped(host, scope)
    [group] = (groups[0] for e, groups in content["hooks"].items() if host.events[e] == "stop")
    [hook] = group.get("hooks", [group])
    hook |= {key: 2 * value for key, value in hook.items() if "timeout" in key} | {"async": True}
    box.write({host.files["project"]: json.dumps(content)})
    put_in(box, host)
    assert host.stop_timeout(str(box.repo)) == 7200
    assert not re.search("async|--user", box.read(host.files["project"]))


@each_host
@pytest.mark.parametrize("saved", [None, b'\xef\xbb\xbf{\r\n\t"theme": "http://x"\r\n}'])
def test_install_is_repeatable_and_uninstall_gives_the_file_back(box, host, saved):
    file = box.repo / host.files["project"]
    box.write({str(file): saved} if saved else {})
    put_in(box, host)
    once = file.read_bytes()
    put_in(box, host)
    assert file.read_bytes() == once and host.stop_timeout(str(box.repo)) == 3600
    take_out(box, host)
    assert entries.read(str(file)) == saved


def test_comments_that_an_edit_would_lose_stop_it(box):
    [gemini] = [host for host in HOSTS if host.name == "gemini"]
    box.write({".gemini/settings.json": '{"a": 1 /* why */}'})
    with pytest.raises(UsageError, match="has comments"):
        put_in(box, gemini)


@each_host
def test_no_entry_starts_python_for_an_unrelated_call_or_fails_when_it_is_broken(box, host):
    box.write({str(box.bin / "loopctl-hook"): "#!/bin/sh\necho x >> ~/started; exit 2\n"})
    (box.bin / "loopctl-hook").chmod(0o755)
    for event, hook in entries.ours(install.shipped(host, "project")):
        is_for_tools, started = host.events[event] == "tool", box.home / "started"
        started.unlink(missing_ok=True)
        assert box.run("sh", "-c", entries.command(hook), stdin='{"a": "ls"}').code != 2
        assert started.exists() != is_for_tools
        if is_for_tools:
            call = "loopctl init loopctl uninstall loopctl rewind loopctl.toml .claude/settings"
            assert box.run("sh", "-c", entries.command(hook), stdin=call).code == 0
            assert started.exists()


def test_plain_init_names_other_hosts_and_offers_a_status_line_that_uninstall_removes(box):
    box.commit(POLICY | {"GEMINI.md": ""})
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\ny\n")
    said = box.command(["init"], terminal).out
    for end in (keyboard, terminal):
        os.close(end)
    assert "loopctl init --host gemini" in said and not (box.repo / ".gemini").exists()
    assert json.loads(box.read(".claude/settings.local.json"))["statusLine"]["refreshInterval"]
    assert "settings.local.json" not in box.git("status", "--porcelain", "-uall")
    assert "no longer trusted" in box.loopctl("uninstall").out
    assert not (box.repo / ".claude").exists()


def test_uninstall_says_that_the_users_file_gated_other_clones_too(box):
    box.commit(POLICY)
    box.loopctl("init", "--scope", "user", "--host", "codex", "--host", "copilot")
    assert box.loopctl("uninstall").out.count("Every other clone") == 2
    assert not list(box.home.glob(".co*/**/*.json"))


@pytest.mark.parametrize("ignored", ["", "*.local.json\n"])
def test_a_new_personal_file_is_excluded_unless_git_ignores_it(box, ignored):
    box.commit(POLICY | {".gitignore": ignored})
    box.write({".git/info/exclude": ".mine"})
    box.loopctl("init", "--scope", "local")
    added = "" if ignored else "\n/.claude/settings.local.json\n"
    assert box.read(".git/info/exclude") == f".mine{added}"


def test_init_yes_on_a_terminal_says_how_to_get_the_status_line(box):
    box.commit(POLICY)
    assert "`loopctl init` without --yes offers" in box.person("init", "--yes").out


def test_a_setting_that_is_saved_while_init_asks_a_question_is_kept(box, monkeypatch):
    def confirm(question, **_):
        if "Go ahead" in question:
            box.write({".claude/settings.json": '{"model": "opus"}'})
        if "status line" in question:
            box.write({".claude/settings.local.json": '{"model": "opus"}'})
        return True

    box.commit(POLICY)
    monkeypatch.setattr("typer.confirm", confirm)
    assert box.person("init").code == 0
    assert json.loads(box.read(".claude/settings.local.json")).keys() == {"model", "statusLine"}
    assert json.loads(box.read(".claude/settings.json")).keys() == {"model", "hooks"}
