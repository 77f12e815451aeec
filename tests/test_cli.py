"""What every command shares: the help, wrong usage, and what an error looks like."""

import sys

import pytest

from loopctl import VERSION
from loopctl.actions import status
from loopctl.cli.app import COMMANDS
from tests.driver import BUG_A, POLICY, gated


def test_the_version_and_the_help_need_no_project(box):
    version, help = (box.loopctl(option, cwd=box.home) for option in ("--version", "--help"))
    assert (version.code, version.out) == (0, f"loopctl {VERSION}\n")
    assert all(f"\n  {name} " in help.out for names in COMMANDS.values() for name in names)
    assert "Did you mean 'check'" in box.loopctl("chek").err


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("check --output report.json", "--output needs one of text, json"),
        ("check --output json=absent/report.json", "a file in an existing directory"),
        ("check --output json=..", "a file in an existing directory"),
        ("check --output json=", "a file in an existing directory"),
        ("review --dry-run --submit found.json", "do not go together"),
        ("goal", "either the goal's text or --clear"),
        ("goal --clear Faster", "either the goal's text or --clear"),
        ("init --host vim", 'no host "vim". Choose from claude, '),
        ("init --host codex --scope local", "no local settings. Use --scope project or user."),
        ("uninstall --host vim", 'no host "vim"'),
    ],
)
def test_wrong_usage_is_refused_before_anything_runs(box, command, cause):
    box.write({"loopctl.toml": POLICY})
    done = box.loopctl(*command.split())
    assert (done.code, done.out) == (2, "") and cause in done.err
    assert not (box.home / "runs").exists()


def test_a_check_cannot_start_the_checks(box):
    done = box.loopctl("check", env={"LOOPCTL_CHECK": "tests"})
    assert done.code == 2 and "would never end" in done.err


@pytest.mark.parametrize(
    ("command", "function"), [("log", "log"), ("status --line", "line")], ids=["log", "line"]
)
def test_a_bug_is_unverified_and_not_a_failed_check(box, monkeypatch, command, function):
    box.write({"loopctl.toml": POLICY})
    monkeypatch.setattr(status, function, lambda project: 1 / 0)
    monkeypatch.setattr(sys, "excepthook", sys.__excepthook__)
    done = box.loopctl(*command.split())
    assert done.code == 3 and "loopctl: unverified" in done.out + done.err
    assert ("ZeroDivisionError" in done.err) == (command == "log")


def test_the_status_line_is_blank_where_there_is_no_gate(box):
    def line(*more):
        done = box.loopctl("status", "--line", *more)
        return done.code, done.out.strip() + done.err

    assert line() == (2, "")
    gated(box).turn(BUG_A)
    assert line() == line("--json") == (1, "loopctl: failed, block 1")
    box.write({"loopctl.toml": None})
    assert "the removal of loopctl.toml: nothing is checked now" in box.person("accept").out
    assert line() == (2, "")
    again = box.person("accept")
    assert again.code == 2 and "no policy is in force" in again.err
    box.write({".git/loopctl/ledger.sqlite": "torn"})
    assert line() == (3, "loopctl: unverified, see `loopctl status`")
