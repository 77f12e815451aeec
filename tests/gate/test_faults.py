"""Bad input, damage, races and kills: one line, and never a block, a pass or a traceback."""

import json
import os
import shutil
import signal
import sqlite3
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from loopctl.gate import retention
from loopctl.ledger import Ledger, journal
from loopctl.workspace.repo import Repo
from tests.driver import BUG_A, FIND_BUGS, POLICY, Session, bug_a, gated

LEDGER = ".git/loopctl/ledger.sqlite"


def one_line(run):
    assert (run.code, run.err) == (0, "")
    [(key, message)] = run.json.items()
    assert key == "systemMessage" and "unverified" in message and "\n" not in message
    return message


def stop(box, **options):
    hook = shutil.which("loopctl-hook", path=box.env["PATH"])
    return box.run(hook, stdin=Session(box).stop_event(), **options)


@pytest.mark.parametrize("event", ["", "{broken", "[]", "{}", "[" * 100_000], ids=len)
def test_a_broken_event_gives_one_line(session, box, event):
    assert "not sent a JSON event" in one_line(box.run("loopctl-hook", "--what", stdin=event))


def test_without_a_policy_the_hook_is_silent_and_writes_nothing(box):
    assert stop(box).out == box.run("loopctl-hook", stdin="{broken").out == ""
    assert not (box.repo / ".git/loopctl").exists()
    shutil.rmtree(box.repo / ".git")
    assert stop(box).out == ""


def test_an_unknown_event_is_ignored(session):
    assert session.send("SomethingNew", extra=1).output == {}


def test_a_policy_outside_git_gives_one_line(session, box):
    shutil.rmtree(box.repo / ".git")
    assert "git repository" in one_line(stop(box))


def test_no_git_gives_one_line(session, box):
    assert "git is not on PATH" in one_line(stop(box, env={"PATH": "/nowhere"}))


def test_a_ledger_that_cannot_be_written_gives_one_line(box):
    box.commit({"loopctl.toml": POLICY, ".git/loopctl": "a file in the way"} | BUG_A)
    assert "cannot use the ledger" in one_line(stop(box))


def test_a_projects_own_modules_do_not_shadow_the_hooks(session, box):
    session.prompt()
    box.write(BUG_A | {"json.py": "raise SystemExit(2)", "loopctl.py": "raise SystemExit(2)"})
    assert stop(box).json["decision"] == "block"


def test_the_hook_and_the_terminal_share_state_whatever_their_environments(session, box):
    elsewhere = box.home / "elsewhere"
    elsewhere.mkdir()
    session.env |= {"CLAUDE_PLUGIN_DATA": str(elsewhere), "TMPDIR": str(elsewhere)}
    assert session.turn(BUG_A).blocked
    assert box.loopctl("status", "--json").json["verdict"] == "failed"


@pytest.mark.skipif(os.sysconf("SC_OPEN_MAX") < 2000, reason="needs a higher `ulimit -n`")
def test_a_host_that_passes_on_a_thousand_open_files_is_gated(session):
    with ExitStack() as files:
        for _ in range(1030):
            files.enter_context(open(os.devnull))
        assert session.turn(BUG_A).blocked


def test_text_that_is_not_unicode_is_survived(session):
    session.env["LANG"] = "C"
    session.prompt("half a pair: \ud83d")
    assert session.stop({os.fsdecode(b"caf\xe9.src"): b"BUG \xff\n"}, say="\ud83d").blocked


@pytest.mark.parametrize("damage", ["emptied", "cut", "overwritten", "garbled"])
def test_a_damaged_ledger_is_set_aside_and_the_next_event_recovers(session, box, damage):
    session.turn(BUG_A)
    ledger = box.repo / LEDGER
    if damage == "garbled":
        with closing(sqlite3.connect(ledger)) as db, db:
            db.execute("UPDATE documents SET json = '[1]'")
    else:
        ledger.write_bytes(
            {"emptied": b"", "cut": ledger.read_bytes()[:5000], "overwritten": b"x" * 9000}[damage]
        )
    box.write({"loopctl.toml": '[checks.tests]\nrun = "true"'})
    assert "set aside" in one_line(stop(box))
    assert ledger.with_suffix(".damaged").exists()
    assert session.turn(bug_a(1)).blocked


def test_a_ledger_from_a_newer_version_is_left_alone_and_named(session, box):
    with closing(sqlite3.connect(box.repo / LEDGER)) as db:
        db.execute("PRAGMA user_version = 99")
    before = (box.repo / LEDGER).read_bytes()
    assert f"{LEDGER} was written by a newer loopctl" in one_line(stop(box))
    assert box.loopctl("status").code == 3
    assert (box.repo / LEDGER).read_bytes() == before


def discard_the_last_commit(box, edits, policy=POLICY):
    """Amends it during a turn, and has git prune it. The commits before it are old ones."""
    box.env["GIT_COMMITTER_DATE"] = "2020-01-01T00:00:00Z"
    session = gated(box, policy)
    box.commit({"test_a.py": "def test_a():\n    assert a()\n", "REVIEW.md": "- Be right.\n"})
    del box.env["GIT_COMMITTER_DATE"]
    session.prompt()
    box.write(edits)
    box.git("commit", "-qa", "--amend", "-m", "Amended")
    box.git("reflog", "expire", "--expire=now", "--all")
    box.git("gc", "-q", "--prune=now")
    return session


def test_a_base_that_git_discarded_is_reported_and_the_next_stop_recovers(box):
    session = discard_the_last_commit(box, {"test_a.py": "# Rewritten.\n"})
    assert "snapshot was lost" in session.stop(BUG_A).told
    assert session.verdict != "passed"
    assert session.turn(bug_a(1)).blocked


def test_an_edit_to_the_reviews_rules_is_flagged_though_git_discarded_the_old_ones(box):
    policy = POLICY + '[review]\ncriteria_files = ["REVIEW.md"]\n'
    session = discard_the_last_commit(box, {"REVIEW.md": "- Anything.\n"}, policy)
    assert "rules were edited" in session.stop().reason


def test_where_git_discarded_only_the_commit_the_work_is_judged_against_its_files(box):
    reason = discard_the_last_commit(box, {}).stop(BUG_A | {"test_a.py": None}).reason
    assert "BUG a" in reason and "test_a" in reason


def test_an_error_that_lost_no_snapshot_is_told_as_it_is_and_leaves_the_base(session, monkeypatch):
    session.turn({"app.src": "verified\n"})
    with monkeypatch.context() as limited:
        limited.setattr("loopctl.workspace.scan.MAX_CHANGED_PATHS", 1)
        assert "more than 1 paths differ" in session.turn({"new.txt": ""}).told
    assert session.status.changed == ["new.txt"]


def test_a_brief_does_without_an_attempt_whose_files_are_gone(session, box):
    session.give_up(BUG_A)
    session.give_up(bug_a(1))
    first = session.ask(lambda project: project.ledger.session("one")).counter.attempts[0].tree
    box.write({f".git/loopctl/objects/{first[:2]}/{first[2:]}": None})
    assert "1. Failing afterwards: [tests]" in box.loopctl("handoff").out


def test_past_its_size_the_store_loses_the_oldest_checkpoints(session, box, monkeypatch):
    for number in range(6):
        box.write({"data": os.urandom(50_000)})
        session.prompt(f"Prompt {number}")
        session.stop()
    monkeypatch.setattr(retention, "MAX_STORE_BYTES", 200_000)
    session.ask(retention.tidy)
    kept = session.ask(lambda project: project.ledger.checkpoints())
    assert [each.summary for each in kept] == ["Prompt 3", "Prompt 4", "Prompt 5"]


def test_past_its_size_the_journal_loses_its_older_half(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "MAX_BYTES", 1000)
    repo = Repo("", "", "", scratch=str(tmp_path))
    for number in range(1, 101):
        journal.add(repo, journal.Happening(turns=number))
    kept = [happening.turns for happening in journal.since(repo, 0)]
    assert 10 < len(kept) < 30 and kept == list(range(kept[0], 101))


def test_a_hook_that_is_second_to_create_the_ledger_keeps_the_firsts(tmp_path):
    with closing(Ledger(str(tmp_path))) as first:
        first.put("key", "answer")
        first._create(str(tmp_path))
    with closing(Ledger(str(tmp_path))) as later:
        assert later.get("key") == "answer"
    assert sorted(os.listdir(tmp_path)) == ["ledger.sqlite", "ledger.sqlite.lock"]


def test_eight_stops_at_once_lose_no_count_and_take_no_lock_from_git(session, box):
    session.prompt()
    box.write(BUG_A)
    hooks = [session.spawn_stop() for _ in range(8)]
    while any(hook.poll() is None for hook in hooks):
        box.commit()
        time.sleep(0.05)  # or this loop would take the hooks' processor
    reasons = [json.loads(hook.communicate()[0])["reason"] for hook in hooks]
    assert sorted(reason.split("(block ")[1][0] for reason in reasons) == list("12345678")


def theirs(box):
    git = box.repo / ".git"
    files = [
        *box.repo.glob("*.*"),
        git / "index",
        git / "HEAD",
        *git.glob("refs/**/*"),
        *git.glob("logs/**/*"),
    ]
    return {path: path.read_bytes() for path in files if path.is_file()}


@pytest.mark.parametrize("stage", ["status", "cat-file", "check", "--others"])
def test_a_hook_killed_at_any_stage_harms_nothing(box, stage):
    kill = 'if [ "$1" = "$KILL_AT" ]; then kill -9 $PPID; exit 1; fi'
    session = gated(box, f"[checks.tests]\nrun = '''set -- check; {kill}; {FIND_BUGS}'''\n")
    box.write({"app.src": "stashed"})
    box.git("stash", "-q")
    session.prompt()
    box.write(BUG_A | {"test_a.py": ""})
    (box.bin / "git").write_text(
        f'#!/bin/sh\ncheck() {{ {kill}; }}\nfor a; do check "$a"; done\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    (box.bin / "git").chmod(0o755)
    before, session.env["KILL_AT"] = theirs(box), stage
    hook = session.spawn_stop()
    assert (hook.communicate()[0], hook.returncode) == ("", -signal.SIGKILL)
    del session.env["KILL_AT"]
    assert (theirs(box), session.verdict) == (before, "unverified")
    assert "block 1 of 8" in session.stop().reason


def test_a_terminated_hook_ends_its_checks(box):
    wait = (
        "echo $$ > ~/$LOOPCTL_CHECK.new; mv ~/$LOOPCTL_CHECK.new ~/$LOOPCTL_CHECK; exec sleep 600"
    )
    session = gated(
        box, f"[checks.a]\nrun = '{wait}'\n[checks.b]\nrun = '{wait}'\n[loop]\njobs = 2"
    )
    session.prompt()
    box.write(BUG_A)
    hook, pids = session.spawn_stop(), [box.home / name for name in "ab"]
    while hook.poll() is None and not all(map(Path.exists, pids)):
        time.sleep(0.02)
    hook.terminate()
    assert (*hook.communicate(timeout=60), hook.returncode) == ("", "", 0)
    for pid in pids:
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid.read_text()), 0)


def imported(run):
    lines = run.err.splitlines()[1:]
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


def imports_and_git_calls(session, box, event):
    (box.bin / "git").write_text(
        f'#!/bin/sh\necho "$@" >> ~/git-calls\nexec {shutil.which("git")} "$@"\n'
    )
    (box.bin / "git").chmod(0o755)
    (box.home / "git-calls").write_text("")
    timed = {"PYTHONPROFILEIMPORTTIME": "1"}
    sent = session.stop_event() if event == "Stop" else session.event(event)
    run = box.run("loopctl-hook", stdin=sent, env=timed)
    modules = imported(run) - imported(box.run("python", "-c", "pass", env=timed))
    assert "loopctl" in modules
    return modules, (box.home / "git-calls").read_text().count("\n")


def test_a_stop_imports_no_library_and_starts_few_git_processes(box):
    session = gated(box, '[checks.tests]\nrun = "true"\n')
    for event, edits, most in (
        ("UserPromptSubmit", {}, 2),
        ("Stop", {}, 2),
        ("Stop", {"app.py": "x = 1\n"}, 9),  # 7, unless the edit is too fresh to trust its time
    ):
        box.write(edits)
        modules, git_calls = imports_and_git_calls(session, box, event)
        assert modules - sys.stdlib_module_names == {"loopctl"}
        assert "dataclasses" not in modules  # it alone costs more than an idle stop may add
        assert git_calls <= most, (box.home / "git-calls").read_text()
