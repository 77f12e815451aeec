"""What needs no client."""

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
        (("Go.", "--timeout", "nan"), {}, "above 0"),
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
