"""All that the latest release's docs show is still offered. Additions pass."""

import signal
import sys
import time

import pytest

from tests.contract.stored import FIRST, LATEST
from tests.contract.surfaces import APP, SURFACES, TEST, losses
from tests.driver import Session


@pytest.mark.parametrize("surface", SURFACES)
def test_nothing_is_lost(box, surface):
    released = (LATEST / f"{surface}.txt").read_text().splitlines()
    assert released
    assert losses(released, SURFACES[surface](box)) == []


@pytest.mark.parametrize(
    ("now", "found"),
    [
        (["f", "f requires a", "g", "g requires b"], []),
        (["f"], []),
        (["f", "f requires a", "f requires b"], ["new: f requires b"]),
        ([], ["lost: f"]),
    ],
)
def test_only_a_removal_or_a_new_demand_is_a_loss(now, found):
    assert losses(["f", "f requires a"], now) == found


def test_a_policy_with_every_key_is_accepted(box):
    box.commit({"loopctl.toml": (FIRST / "every-key.toml").read_text(), "src/app.py": ""})
    done = box.loopctl("check", "--all")
    assert done.code == 0, done.out + done.err


@pytest.mark.parametrize(
    ("policy", "command", "code"),
    [
        (APP, "check --base HEAD~ --all", 0),  # a flag only warns
        (APP, "check --base HEAD~ --strict", 1),
        (APP, "check --no-such-option", 2),
        (APP + "timout = 1\n", "check", 2),
        ('[checks.app]\nrun = "no-such-program"\n', "check", 3),
    ],
)
def test_exit_codes(box, policy, command, code):
    box.commit({"loopctl.toml": policy, "app.txt": "good\n", "test_a.py": TEST})
    box.commit({"test_a.py": None})
    assert box.loopctl(*command.split()).code == code


def test_status_exits_with_the_verdict(box):
    box.commit({"loopctl.toml": APP, "app.txt": "good\n"})
    assert box.loopctl("status").code == 3
    Session(box).turn({"app.txt": "better\n"})
    assert box.loopctl("status").code == 0


def test_an_interrupt_exits_130(box):
    box.commit({"loopctl.toml": '[checks.slow]\nrun = "touch ~/started; sleep 60"\n'})
    with box.start("loopctl", "check") as process:
        while not (box.home / "started").exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130


def test_the_pytest_plugin_keeps_its_name_option_and_fixtures(box):
    uses = (
        "from loopctl.testing import Sandbox\n"
        "def test_empty(loopctl_sandbox):\n    assert isinstance(loopctl_sandbox, Sandbox)\n"
        "def test_copy(loopctl_copy):\n    assert loopctl_copy.read('app.txt') == 'good\\n'\n"
        "def test_on(request):\n    assert request.config.pluginmanager.has_plugin('loopctl')\n"
    )
    box.commit({"loopctl.toml": APP, "app.txt": "good\n", "test_a.py": TEST, "test_b.py": uses})
    Session(box).turn({"test_a.py": None})
    del box.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
    done = box.run(sys.executable, "-m", "pytest", "--loopctl")
    assert "1 failed, 3 passed" in done.out
    assert "FAILED loopctl::flag[test_a.py" in done.out
