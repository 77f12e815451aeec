"""What needs no client."""

import shutil

import psutil
import pytest

from loopctl.system import children


@pytest.mark.parametrize(
    ("args", "env", "cause"),
    [
        (("Go.",), {"CLAUDECODE": "1"}, "not for an agent's shell"),
        (("Go.",), {"LOOPCTL_CHECK": "tests"}, "or a check"),
        (("--", "--model", "x"), {}, "give one task"),
        (("-",), {}, "the task is empty"),
        (("--file", "absent"), {}, "No such file"),
        (("--file", "/dev/zero"), {}, "over 100,000 bytes"),
        (("caf\udce9",), {}, "not UTF-8"),
        (("Go.", "--timeout", "nan"), {}, "above 0"),
        (("Go.", "--", "--settings", '{"model": 3}'), {}, 'wrong type for "model"'),
        (("Go.", "--", "--append-system-prompt-file", "absent"), {}, 'cannot read "absent"'),
        (("Go.", "--", "--setting-sources=project"), {}, "cannot be passed"),
        (("Go.", "--", "--settings"), {}, "expected one argument"),
    ],
)
def test_wrong_usage_is_refused_before_the_model_is_asked(job, args, env, cause):
    done = job.box.loopctl("run", *args, env=env)
    assert (done.code, job.writer.requests) == (2, [])
    assert cause in done.err


def test_a_broken_policy_is_refused_before_the_model_is_asked(job):
    job.add_policy("timout = 1\n")
    done = job.run()
    assert (done.code, job.writer.requests) == (2, [])
    assert "timout" in done.err


def test_an_orphan_is_ended_even_where_the_system_does_not_hand_it_to_us(box, monkeypatch):
    monkeypatch.setattr(children, "_adopt_orphans", lambda wanted: None)
    with children.contained() as mark:
        started = box.run("sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!", env=mark)
        orphan = psutil.Process(int(started.out))
    assert not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE


def test_instructions_too_long_to_give_are_refused_and_not_cut(job):
    job.box.write({"CLAUDE.md": "a" * (2**20 + 1)})
    done = job.run()
    assert (done.code, job.writer.requests) == (2, []) and "CLAUDE.md is over 1 MiB" in done.err


def test_without_the_client_the_run_is_unverified(job):
    (job.box.bin / "claude").unlink()
    for program in ("git", "sh"):
        (job.box.bin / program).symlink_to(shutil.which(program))
    done = job.run(env={"PATH": str(job.box.bin)})
    assert (done.code, done.json["ended"]) == (3, "error")
    assert done.json["causes"] == ["`claude` is not on PATH. Install Claude Code."]
