"""Each script here is bounded in itself, and just passes a small limit."""

import os
import subprocess
import sys
import tempfile
import time

import psutil
import pytest

from loopctl.sandbox import Limits

MB = 2**20


def sleepers(mark):
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", mark]]


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def mark():
    return f"30.{os.getpid()}"


@pytest.mark.parametrize(
    ("script", "limit", "stopped"),
    [
        ("trap '' TERM; exec >&- 2>&-", {"seconds": 0.2}, "time"),
        ("head -c 200000 /dev/zero", {"output": 1000}, "output"),
        ("for _ in {1..20}; do (setsid sleep $MARK &); done", {"processes": 15}, "processes"),
        ("head -c 40M /dev/zero | tail -c 40M | sleep $MARK", {"memory": 30 * MB}, "memory"),
        ("head -c 2M /dev/zero | tee a ~/b /dev/shm/c >/tmp/d", {"disk": 7 * MB}, "disk"),
        ("sleep 0.7; touch {1..1500}", {"disk": 700_000}, "disk"),
    ],
)
def test_a_script_is_stopped_at_each_limit(project, mark, script, limit, stopped):
    box, tree, limits = project.open(), project.tree(), Limits(**limit)
    ran = box.run(f"{script}; sleep $MARK", tree, env={"MARK": mark}, limits=limits)
    assert (ran.stopped, ran.code) == (stopped, 137) and len(ran.output) <= limits.output
    assert not sleepers(mark)
    assert box.run("ls", tree)[:3] == (0, "", None)


def test_what_a_script_leaves_running_ends_with_it(project, mark):
    ran = project.open().run(f"setsid sleep {mark} & cat; printf '\\xff'", project.tree())
    assert ran[:3] == (0, "\ufffd", None) and not sleepers(mark)


def test_a_kill_leaves_no_process_and_the_next_run_removes_the_copy(project, mark, monkeypatch):
    (temporary := project.folder / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    program = f"""if True:
        from loopctl.sandbox import Enclosure
        from loopctl.workspace.repo import at
        box = Enclosure(at({str(project.root)!r}))
        box.run("setsid sleep {mark} & wait", {project.tree()!r})"""
    env = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen([sys.executable, "-c", program], env=env) as owner:
        try:
            until(lambda: sleepers(mark))
            with project.open():
                pass
            assert len(list(temporary.iterdir())) == 1, "a copy that is in use stays"
        finally:
            owner.kill()
    until(lambda: not sleepers(mark))
    with project.open():
        pass
    assert not list(temporary.iterdir())
