"""The command line and the stream, with no client."""

import json
import tracemalloc

import pytest

from loopctl.core.policy import Policy, Rule
from loopctl.hosts.claude.stream import Calls, Stream
from loopctl.rules import judge


@pytest.mark.parametrize(
    ("args", "env", "cause"),
    [
        (("Go.",), {"CLAUDECODE": "1"}, "not for an agent's shell"),
        (("Go.",), {"LOOPCTL_CHECK": "tests"}, "or a check"),
        (("--", "--model", "x"), {}, "give one task"),
        (("-",), {}, "the task is empty"),
        (("--file", "absent"), {}, "cannot read the task"),
        (("--file", "/dev/zero"), {}, "over 100,000 bytes"),
        (("Go.", "--timeout", "nan"), {}, "above 0"),
        (("Go.", "--", "--setting-sources=project"), {}, "cannot be passed"),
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


def test_a_task_file_may_have_a_bom_and_crlf_and_be_followed_by_client_arguments(job):
    (task := job.box.home / "task.md").write_bytes(b"\xef\xbb\xbfFirst line\r\nSecond line\r\n")
    job.writer.script(job.says("good"))
    assert job.box.loopctl("run", "--file", str(task), "--", "--model", "chosen").code == 0
    assert "The task:\nFirst line\nSecond line" in job.writer.heard()
    assert job.writer.requests[0]["model"] == "chosen"


def call(stream, id, name, **arguments):
    use = {"type": "tool_use", "id": id, "name": name, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": id, "content": "x" * 50_000}
    for kind, block in (("assistant", use), ("user", result)):
        stream.read(json.dumps({"type": kind, "message": {"id": id, "content": [block]}}).encode())


def test_the_stream_keeps_only_what_the_rules_ask_about():
    rule = Rule("r", require=("Edit(a.py)", "mcp__db__query(table: users)"))
    record = Calls([rule])
    stream = Stream("/repo", Policy(), record, lambda line: None)
    tracemalloc.start()
    for number in range(200):  # 40 MB
        call(stream, f"edit {number}", "Write", file_path="/repo/a.py", content="x" * 50_000)
        call(stream, f"shell {number}", "Bash", command="ls", description="x" * 50_000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2_000_000
    assert judge(rule, record.calls(0), ()).status == "failed"
    call(stream, "query", "mcp__db__query", table="users")
    assert judge(rule, record.calls(0), ()).status == "passed"


def test_a_torn_event_leaves_rules_unverified():
    record = Calls([rule := Rule("r", forbid=("Bash(rm *)",))])
    Stream("/repo", Policy(), record, print).read(b'{"type": "assistant", "mess')
    assert judge(rule, record.calls(0), ()).status == "unverified"
