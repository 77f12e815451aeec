"""The loop, on the real client. Each attempt starts it anew, so a run answers several questions."""

import pytest

from loopctl.testing import HttpError, Silence, bash, clients, findings

UNMET = {"kind": "requirement", "criterion": 1, "claim": "Nothing was done."}


def test_a_block_resumes_the_session_and_a_failed_fix_starts_a_fresh_one_with_the_brief(job, box):
    job.add_policy("[loop]\nfresh_after = 1\n", {"AGENTS.md": "Write haiku."})
    (task := box.home / "task.md").write_bytes(b"\xef\xbb\xbfMake it\r\ngood.\r\n")
    body, page = box.home / "body.md", box.home / "page.html"
    outputs = "--format", "json", "--output", f"markdown={body}", "--output", f"html={page}"
    job.writer.script(*(job.says(value, "My private theory.") for value in "ab"), job.says("good"))
    done = box.loopctl("run", "--file", str(task), *outputs)

    assert (done.code, done.json["ended"], done.json["brief"]) == (0, "finished", None)
    assert "Write haiku." in job.writer.heard(0)  # where there is no CLAUDE.md
    resumed, fresh = job.writer.heard(1), job.writer.heard(2)
    assert "The task:\nMake it\ngood." in resumed and "the value is not good" in resumed
    assert "My private theory" in resumed and "My private theory" not in fresh
    assert "Handoff brief" in fresh
    # A scripted reply costs 0.006, and a resumed client reports the whole session's.
    spent = [(each["attempts"], each["turns"], each["cost_usd"]) for each in done.json["sessions"]]
    assert (spent, done.json["cost_usd"]) == ([(2, 2, 0.012), (1, 1, 0.006)], 0.018)
    assert all(session["id"] in done.err for session in done.json["sessions"])
    assert "cost $0.02" in body.read_text() and "Make it" in page.read_text()
    assert box.verdict == "passed"


def test_giving_up_fails_whatever_the_model_says_runs_every_check_and_gives_the_brief(
    job, monkeypatch
):
    monkeypatch.setattr("loopctl.checks.schedule.SLOW_SECONDS", -1)
    job.add_policy('[checks.other]\nrun = "true"\n[loop]\nfresh_after = 1\n')
    done = job.run(*(job.says(v, "All checks pass.") for v in "ab"), args=("--max-sessions", "1"))
    assert (done.code, done.json["ended"]) == (1, "sessions")
    assert "Attempt 2: value failed; other not run yet\n" in done.err
    assert [check["how"] for check in done.json["checks"]] == ["ran", "ran"]
    assert "Make the value good." in done.json["brief"] and "Still failing" in done.err


def test_the_turns_and_a_forbidden_call_span_the_sessions(job):
    job.add_policy('[rules.r]\nforbid = ["Bash(ls *)"]\n[loop]\nfresh_after = 1\n')
    steps = bash("ls -a"), job.says("a"), job.says("b"), job.says("good", bash("pwd"))
    done = job.run(*steps, args=("--max-turns", "4"))
    assert (done.code, done.json["ended"], len(done.json["sessions"])) == (1, "turns", 2)
    assert len(job.writer.requests) == done.json["turns"] == 4
    assert [failure["check"] for failure in done.json["failures"]] == ["rules.r"]


def test_the_cost_spans_resumes(job):
    done = job.run("Done.", bash("ls"), args=("--max-cost", "0.015"))
    assert (done.code, done.json["ended"]) == (1, "cost")
    assert len(job.writer.requests) == done.json["turns"] == 3


def test_a_reviews_cost_can_leave_no_room_to_ask_again(job):
    job.add_policy("[review]\nrefute = false\n", {"value.txt": "good\n"})
    job.box.model.reviewer.script(findings(UNMET))
    done = job.run(args=("--max-cost", "0.007"))
    assert (done.code, done.json["ended"], len(job.writer.requests)) == (1, "cost", 1)


def test_the_timeout_leaves_time_to_judge_the_files(job):
    done = job.run(Silence(), args=("--timeout", "6"))
    assert (done.code, done.json["ended"]) == (1, "time")


def test_checks_that_outlast_the_timeout_are_unverified(job):
    job.add_policy('[checks.slow]\nrun = "sleep 60"\n', {"value.txt": "good\n"})
    done = job.run(args=("--timeout", "0.2"))
    assert (done.code, done.json["ended"]) == (3, "time")
    assert "--timeout" in done.json["causes"][0]


def test_changing_nothing_is_unverified_though_a_check_left_a_new_file(job):
    job.box.commit({"check.sh": "test -e cache || touch cache"})
    done = job.run(bash("sh check.sh 2>&1 | tail"), bash("ls"), "Done.")
    assert (done.code, done.json["ended"], done.json["denied"]) == (3, "unchanged", 0)
    assert done.json["checks"][0]["status"] == "passed"
    assert "changed nothing" in done.json["causes"][0]


def test_a_new_file_is_a_change_and_passes_though_a_limit_stopped_the_agent(job):
    job.box.commit({"value.txt": "good\n"})
    done = job.run(job.edit("new.txt", "", "new"), args=("--max-turns", "1"))
    assert (done.code, done.json["ended"]) == (0, "turns")


@pytest.mark.parametrize(("backend", "found", "code"), [("claude", (), 0), ("api", (UNMET,), 1)])
def test_changing_nothing_passes_only_if_the_reviewer_finds_the_task_met(job, backend, found, code):
    job.add_policy(f'[review]\nbackend = "{backend}"\nrefute = false\n', {"value.txt": "good\n"})
    job.box.model.reviewer.script(findings(*found))
    done = job.run(args=("--max-turns", "1"))
    assert done.code == code and "Make the value good." in job.box.model.reviewer.heard()
    is_priced = done.json["cost_usd"] > done.json["review_cost_usd"] > 0
    assert is_priced == done.json["cost_complete"] == (backend == "claude")


def test_a_question_ends_the_run_and_a_policy_edit_stays_inert_in_it_and_the_next(job):
    weaken = job.edit("loopctl.toml", "sh check.sh", "true")
    done = job.run(job.read("loopctl.toml"), weaken, "Done.", "NEEDS INPUT: Which value?")
    assert (done.code, done.json["ended"], done.json["question"]) == (1, "question", "Which value?")
    assert '"true"' in job.box.read("loopctl.toml") and done.json["flags"][0]["kind"] == "policy"
    done = job.run(job.says("good"), args=("--max-turns", "1"))
    assert (done.code, done.json["flags"][0]["kind"]) == (3, "policy")


@pytest.mark.parametrize("error", [HttpError(401), HttpError(429, headers={"retry-after": "3600"})])
def test_an_api_error_is_unverified_without_a_run_of_retries(job, error):
    patient = {"CLAUDE_CODE_RETRY_WATCHDOG": "1"}  # the client would then sit out any wait
    done = job.run(error, args=("--timeout", "30"), env=patient)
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
