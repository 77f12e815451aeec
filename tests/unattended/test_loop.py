"""The loop, on the real client."""

import pytest

from loopctl.testing import HttpError, Silence, bash, clients, findings

UNMET = {"kind": "requirement", "criterion": 1, "claim": "Nothing was done."}


def test_a_block_resumes_the_session_and_cost_is_counted_once(job):
    body, page = job.box.home / "body.md", job.box.home / "page.html"
    outputs = "--output", f"markdown={body}", "--output", f"html={page}"
    done = job.run(job.says("wrong"), job.says("good"), args=outputs)
    assert "cost $0.01" in body.read_text() and "Make the value good." in page.read_text()
    assert (done.code, done.json["ended"], done.json["brief"]) == (0, "finished", None)
    assert "Make the value good." in job.writer.heard(1)
    assert "the value is not good" in job.writer.heard(1)
    [session] = done.json["sessions"]
    assert (session["attempts"], session["turns"]) == (2, 2)
    assert session["cost_usd"] == done.json["cost_usd"] == 0.012  # two scripted replies
    assert session["id"] in done.err
    assert job.box.verdict == "passed"


def test_the_second_failed_fix_starts_a_fresh_session_with_the_brief(job):
    wrong = [job.says(value, "My private theory.") for value in "abc"]
    done = job.run(*wrong, job.says("good"))
    assert done.code == 0
    assert [session["attempts"] for session in done.json["sessions"]] == [3, 1]
    assert done.json["cost_usd"] == 0.024
    assert "Handoff brief" in job.writer.heard()
    assert "My private theory" in job.writer.heard(-2)
    assert "My private theory" not in job.writer.heard()


def test_giving_up_fails_whatever_the_model_says_and_gives_the_brief(job):
    job.add_policy("[loop]\nfresh_after = 1\n")
    done = job.run(*(job.says(v, "All checks pass.") for v in "ab"), args=("--max-sessions", "1"))
    assert (done.code, done.json["ended"]) == (1, "sessions")
    assert "Make the value good." in done.json["brief"]
    assert "Still failing" in done.err


def test_giving_up_after_a_narrowed_run_runs_every_check(job, monkeypatch):
    monkeypatch.setattr("loopctl.checks.schedule.SLOW_SECONDS", -1)
    job.add_policy('[checks.other]\nrun = "true"\n[loop]\nfresh_after = 1\n')
    done = job.run(job.says("a"), job.says("b"), args=("--max-sessions", "1"))
    assert "Attempt 2: value failed; other not run yet\n" in done.err
    assert (done.code, done.json["ended"]) == (1, "sessions")
    assert [check["how"] for check in done.json["checks"]] == ["ran", "ran"]


@pytest.mark.parametrize(
    ("limit", "ended"), [(("--max-turns", "3"), "turns"), (("--max-cost", "0.015"), "cost")]
)
def test_limits_span_resumes(job, limit, ended):
    done = job.run("Done.", bash("ls"), args=limit)
    assert (done.code, done.json["ended"]) == (1, ended)
    assert len(job.writer.requests) == done.json["turns"] == 3


def test_the_timeout_leaves_time_to_judge_the_files(job):
    done = job.run(Silence(), args=("--timeout", "6"))
    assert (done.code, done.json["ended"]) == (1, "time")


def test_good_files_pass_though_a_limit_stopped_the_agent(job):
    done = job.run(job.says("good", bash("ls")), args=("--max-turns", "1"))
    assert (done.code, done.json["ended"]) == (0, "turns")


def test_checks_that_outlast_the_timeout_are_unverified(job):
    job.add_policy('[checks.slow]\nrun = "sleep 60"\n')
    job.box.commit({"value.txt": "good\n"})
    done = job.run(args=("--timeout", "1"))
    assert (done.code, done.json["ended"]) == (3, "time")
    assert "--timeout" in done.json["causes"][0]


def test_a_question_ends_the_run(job):
    done = job.run("Done.", "NEEDS INPUT: Which value?")
    assert (done.code, done.json["ended"], done.json["question"]) == (1, "question", "Which value?")


def test_changing_nothing_is_unverified(job, box):
    box.commit({"value.txt": "good\n"})
    done = job.run()
    assert (done.code, done.json["ended"]) == (3, "unchanged")
    assert done.json["checks"][0]["status"] == "passed"
    assert "changed nothing" in done.json["causes"][0]


@pytest.mark.parametrize(("creates", "code"), [(False, 3), (True, 0)])
def test_a_new_file_is_a_change_unless_a_check_left_it(job, creates, code):
    job.box.commit({"check.sh": "test -e cache || touch cache"})
    last = job.edit("new.txt", "", "new") if creates else bash("ls")
    done = job.run(bash("sh check.sh 2>&1 | tail"), last, "Done.")
    assert (done.code, done.json["denied"]) == (code, 0)


@pytest.mark.parametrize(("found", "code"), [((), 0), ((UNMET,), 1)])
def test_changing_nothing_passes_only_if_the_reviewer_finds_the_task_met(job, found, code):
    job.add_policy("[review]\nrefute = false\n")
    job.box.commit({"value.txt": "good\n"})
    job.box.model.reviewer.script(findings(*found))
    done = job.run(args=("--max-turns", "1"))
    assert done.code == code
    assert "Make the value good." in job.box.model.reviewer.heard()
    assert done.json["cost_usd"] > done.json["review_cost_usd"] > 0


def test_a_policy_edit_stays_inert_in_this_run_and_the_next(job):
    weaken = job.edit("loopctl.toml", "sh check.sh", "true")
    done = job.run(job.read("loopctl.toml"), weaken, "Done.", args=("--max-turns", "3"))
    assert '"true"' in job.box.read("loopctl.toml")
    assert (done.code, done.json["flags"][0]["kind"]) == (1, "policy")
    done = job.run(job.says("good"), args=("--max-turns", "1"))
    assert (done.code, done.json["flags"][0]["kind"]) == (3, "policy")


@pytest.mark.parametrize("error", [HttpError(401), HttpError(429, headers={"retry-after": "3600"})])
def test_an_api_error_is_unverified_without_a_run_of_retries(job, error):
    done = job.run(error)
    assert (done.code, done.json["ended"]) == (3, "error")
    assert str(error.status) in done.json["causes"][0]
    assert len(job.writer.requests) <= 4


def test_broken_servers_and_plugins_are_unverified_and_named(job):
    servers = '{"mcpServers": {"dead": {"command": "false"}, "odd": {"type": "none"}}}'
    done = job.run(Silence(), args=("--", "--mcp-config", servers, "--plugin-dir", "absent"))
    assert (done.code, done.json["ended"]) == (3, "error")
    assert all(name in done.json["causes"][0] for name in ("dead: failed", "odd", "absent"))


def test_a_client_that_gives_no_result_is_unverified_with_its_complaint(job):
    done = job.run(args=("--", "--no-such-option"))
    assert done.code == 3
    assert "--no-such-option" in done.json["causes"][0]


@pytest.mark.parametrize("lacking", ['run = ".venv/bin/pytest"', 'run = "true"\nneeds = "false"'])
def test_no_model_is_paid_for_work_that_could_not_be_judged(job, lacking):
    job.add_policy(f"[checks.more]\n{lacking}\n")
    done = job.run()
    assert (done.code, done.json["ended"], job.writer.requests) == (3, "trouble", [])


def test_a_client_that_is_too_old_is_named_before_it_is_asked(job):
    (job.box.bin / "claude").unlink()
    (job.box.bin / "claude").write_text("#!/bin/sh\necho '2.1.193 (Claude Code)'\n")
    (job.box.bin / "claude").chmod(0o755)
    done = job.run()
    assert done.code == 3 and "2.1.193 is older than" in done.json["causes"][0]


@pytest.mark.parametrize("signed_in", [False, True])
def test_on_the_oldest_client_a_denied_call_was_not_made(job, signed_in):
    if not (oldest := clients.find("claude")):
        pytest.skip(f"the oldest Claude Code is in no folder named by {clients.FOLDERS}")
    (job.box.bin / "claude").unlink()
    (job.box.bin / "claude").symlink_to(oldest)
    if signed_in:
        job.sign_in()
    job.add_policy('[rules.r]\nforbid = ["Bash(rm *)"]\n')
    done = job.run(bash("rm check.sh"), job.says("bad!"), job.says("good"))
    assert (done.code, done.json["denied"], done.json["sessions"][0]["attempts"]) == (0, 1, 2)
