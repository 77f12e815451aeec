import gc
import os
import re

import pytest

from loopctl.actions import rewind, status
from loopctl.core.errors import LoopctlError, UsageError
from loopctl.gate import retention
from loopctl.workspace import store
from tests.driver import BUG_A, GOOD, POLICY, Session, gated


def files(box):
    found = (path for path in box.repo.rglob("*") if ".git" not in path.parts)
    return {
        str(path.relative_to(box.repo)): os.readlink(path)
        if path.is_symlink()
        else (path.read_bytes(), os.access(path, os.X_OK))
        for path in found
        if path.is_symlink() or path.is_file()
    }


def go_back(session, number=None):
    """As `loopctl rewind --yes` does. Gives the checkpoint that undoes it, and the plan."""

    def run(project):
        prepared = rewind.prepare(project, number, by_agent=False)
        undo = rewind.perform(project, prepared, by_agent=False, announce=print)
        return undo, "\n".join(prepared.describe())

    return session.ask(run)


def undo_of(done):
    return re.search(r"loopctl rewind (\d+)", done.out)[1]


def test_rewind_restores_everything_after_gc_and_can_be_undone(box):
    session = gated(box, files={"app.src": "ok\n", "dir/a": "a", ".gitignore": "*.log\n"})
    box.write({"untracked": "mine", "staged": "only staged", "x.log": "ignored"})
    box.git("add", "staged")
    session.prompt()
    before = files(box)
    box.run(
        "sh",
        "-c",
        "git rm -qf staged; rm -r untracked dir; ln -s app.src dir; "
        "mkdir new; touch new/b; chmod +x app.src",
    )
    session.stop(BUG_A)
    session.stop(say="NEEDS INPUT: ?")
    after, index = files(box), (box.repo / ".git/index").read_bytes()
    box.git("gc", "-q", "--prune=now")

    shown = box.loopctl("rewind")
    assert shown.code == 2 and "remove   new/b" in shown.out and "restore  untracked" in shown.out
    assert files(box) == after
    done = box.loopctl("rewind", "--yes")
    assert (files(box), (box.repo / ".git/index").read_bytes()) == (before, index)
    assert not (box.repo / "new").exists()

    session.turn()
    go_back(session, int(undo_of(done)))
    assert files(box) == after
    assert "app.src" in session.status.changed  # still the agent's, not carried as a person's


def test_a_persons_rewind_past_verified_work_is_not_blamed_on_the_agent(session, box):
    session.turn({"test_a.py": "def test_a():\n    assert f() == 1\n"})
    assert re.search(r"^ +1 .* prompt .*\n +2 .* attempt +passed", box.loopctl("log").out)
    box.loopctl("rewind", "1", "--yes")
    assert not (box.repo / "test_a.py").exists()
    assert not session.turn({"app.src": "new"}).blocked


def test_rewind_refuses_to_overwrite_what_it_could_not_save(session, box):
    session.prompt()
    box.write({"new": ""})
    os.truncate(box.repo / "README.md", 40 * 2**20)
    refused = box.loopctl("rewind", "--yes")
    assert refused.code == 3 and "README.md would be overwritten" in refused.err
    assert (box.repo / "new").exists()


def test_rewind_refuses_to_overwrite_a_file_that_is_now_ignored(session, box):
    box.write({"notes": "old"})
    session.prompt()
    box.write({"notes": "new", ".gitignore": "notes\n"})
    with pytest.raises(LoopctlError, match="notes would be overwritten"):
        go_back(session)
    assert box.read("notes") == "new"


def test_a_huge_file_is_named_as_not_restorable_and_left_alone(session, box):
    box.run("truncate", "-s", "40M", "huge")
    session.prompt()
    box.run("truncate", "-s", "41M", "huge", "born")
    box.write(BUG_A)
    assert go_back(session)[1].count("Not restorable") == 2
    assert (box.read("app.src"), (box.repo / "huge").stat().st_size) == ("ok\n", 41 * 2**20)


def test_an_unknown_checkpoint_or_path_is_a_usage_error(session, box):
    for number, paths, said in [
        (99, [], "no checkpoint 99"),
        (None, [f"{box.repo}/typo"], "neither in the base"),
        (None, [f"{box.repo}/.."], "outside"),
    ]:
        with pytest.raises(UsageError, match=said):
            session.ask(rewind.prepare, number, paths, by_agent=False)


def test_a_path_is_restored_alone_and_whose_change_it_was_goes_with_it(box):
    session = gated(box, files=GOOD | {"dir/a": "old", "dir2": "old"})
    session.give_up(BUG_A | {"dir/a": None, "dir/b": "new", "dir2": "new", "new": "new"})
    done = box.loopctl("rewind", "--yes", "--path", ".", "--path=../new", cwd=box.repo / "dir")
    assert [path for path in sorted(files(box)) if path[0] in "dn"] == ["dir/a", "dir2"]
    assert session.status.changed == ["app.src", "dir2"]
    box.loopctl("rewind", undo_of(done), "--yes", "--path", "dir/b")
    assert session.status.changed == ["app.src", "dir/b", "dir2"]


def test_the_store_is_pruned_but_keeps_the_base(session, box, monkeypatch):
    monkeypatch.setattr(retention, "KEPT_CHECKPOINTS", 4)
    monkeypatch.setattr(retention, "TIDY_EVERY", 2)
    monkeypatch.setattr(store, "GRACE_SECONDS", -1)
    box.write({"mine": "never committed"})
    for number in range(14):
        session.prompt()
        box.write({"app.src": str(number), "mine": "lost"})
    assert len(session.ask(status.checkpoints)) <= 5
    assert len(list((box.repo / ".git/loopctl/objects").glob("*/*"))) <= 14
    go_back(session)
    assert box.read("mine") == "never committed"


def test_rewind_keeps_files_that_the_checkpoint_ignored(box):
    session = gated(box, POLICY, GOOD | {".gitignore": ".env\ndata/\n"})
    box.write({".env": "KEY=1\n", "data/db.sqlite": "rows"})
    session.give_up({".gitignore": "node_modules/\n", **BUG_A})  # a scaffolder overwrote it
    go_back(session)
    assert (box.repo / ".env").exists()


def test_what_a_clean_filter_strips_is_saved_too(box):
    box.git("config", "filter.strip.clean", "sed /^output/d")
    session = gated(box, files=GOOD | {".gitattributes": "*.nb filter=strip\n", "a.nb": "cell\n"})
    session.give_up({"a.nb": "cell\nmore\noutput of six hours\n", **BUG_A})
    undo, _ = go_back(session)
    assert box.read("a.nb") == "cell\n"
    go_back(session, undo)
    assert "six hours" in box.read("a.nb")


def test_rewind_keeps_an_accepted_policy_and_converted_line_endings_are_no_loss(session, box):
    box.git("config", "core.autocrlf", "true")
    session.give_up({"app.src": "BUG a\r\n", "loopctl.toml": POLICY + "timeout = 99\n"})
    session.prompt("loopctl accept")
    go_back(session)
    assert (box.read("app.src"), "99" in box.read("loopctl.toml")) == ("ok\n", True)


def test_rewind_works_in_a_sparse_partial_clone(box):
    gated(box, files=GOOD | {"far/away": "never fetched"})
    box.git("config", "uploadpack.allowFilter", "true")
    clone = box.home / "clone"
    box.git("clone", "-q", "--filter=blob:none", "--sparse", f"file://{box.repo}", str(clone))
    session = Session(box)
    session.cwd = clone
    session.prompt()
    (clone / "app.src").write_text("BUG a\n")
    go_back(session)
    assert (clone / "app.src").read_text() == "ok\n"


def test_rewind_touches_nothing_if_it_cannot_read_all_that_it_needs(session, box):
    box.write({"draft": "first\n"})
    session.prompt()
    oid = box.git("hash-object", "draft")
    box.write({"draft": "second\n", "new": "only copy"})
    (box.repo / ".git/loopctl/objects" / oid[:2] / oid[2:]).write_bytes(b"torn")
    before, refused = files(box), box.loopctl("rewind", "--yes")
    assert refused.code == 3 and "nothing was changed" in refused.err
    assert files(box) == before


def test_rewind_gives_back_permissions_even_where_nothing_else_changed(session, box):
    box.write({"key": "secret", "gone": "secret"})
    box.run("chmod", "600", "key", "gone")
    session.prompt()
    box.run("sh", "-c", "chmod 644 key; rm gone")
    go_back(session)
    assert {(box.repo / name).stat().st_mode & 0o777 for name in ("key", "gone")} == {0o600}


def test_a_file_that_one_rewind_kept_is_kept_by_the_next(session, box):
    session.prompt()
    box.write({".gitignore": ".env\n", ".env": "KEY=1\n"})
    assert "Kept" not in go_back(session)[1]  # it was still ignored
    box.write(BUG_A)
    assert "Kept, as git ignores it or once did: .env" in go_back(session)[1]
    assert box.read(".env") == "KEY=1\n"


def test_a_file_that_is_checked_out_through_filters_comes_back_through_them(box):
    box.commit({".gitattributes": "*.bat eol=crlf\n", "run.bat": "echo\r\n"})
    session = gated(box)
    session.prompt()
    box.write({"run.bat": None, ".gitattributes": None})
    go_back(session)
    assert (box.repo / "run.bat").read_bytes() == b"echo\r\n"


def test_what_a_trial_run_changed_is_put_back_and_what_it_made_is_left(session, box):
    def trial(project):
        before = rewind.saved(project)
        box.write({"app.src": "formatted\n", "README.md": None, "made": ""})
        return rewind.put_back(project, before)

    paths, undo = session.ask(trial)
    assert paths == ["README.md", "app.src"]
    assert (box.read("app.src"), box.read("made")) == ("ok\n", "")
    go_back(session, undo)
    assert box.read("app.src") == "formatted\n"


@pytest.mark.parametrize("ignorecase", ["true", "false"])
@pytest.mark.parametrize("move", ["git mv -f", "mv"])
def test_a_rename_by_case_alone_loses_no_file(box, ignorecase, move):
    """Run with `--basetemp` on a case-insensitive file system to test that too."""
    session = gated(box, files=GOOD | {"Cart.py": "cart\n", "Lib/a.py": "a\n"})
    box.git("config", "core.ignorecase", ignorecase)
    session.prompt()
    for old in ("Cart.py", "Lib"):
        box.run("sh", "-c", f"{move} {old} between && {move} between {old.lower()}")
    box.write(BUG_A)
    go_back(session)
    if ignorecase == "false" or move != "mv":  # otherwise git itself sees no change
        assert {"Cart.py", "Lib/a.py"} <= files(box).keys()
    assert (box.read("Cart.py"), box.read("Lib/a.py")) == ("cart\n", "a\n")


def test_snapshots_that_no_checkpoint_follows_do_not_pile_up(session, box, monkeypatch):
    monkeypatch.setattr(retention, "TIDY_AFTER_BYTES", 2**18)
    monkeypatch.setattr(store, "_CLOCK_SECONDS", 0)
    for _ in range(8):
        gc.collect(0)  # as if each command's process had ended
        box.write({"dev.db": os.urandom(2**18)})
        session.ask(status.diff, by_agent=False, inline=False)
    stored = (box.repo / ".git/loopctl/objects").glob("*/*")
    assert sum(path.stat().st_size for path in stored) < 4 * 2**18


def test_a_sweep_spares_what_another_process_may_still_need(session, box, monkeypatch):
    monkeypatch.setattr(store, "_CLOCK_SECONDS", -1)
    box.write({"draft": "first\n"})
    running, tree = session.ask(lambda project: (project, project.look().tree))
    box.write({"draft": "second\n"})
    session.ask(retention.tidy)
    assert store.intact(running.repo, tree)
    repo = running.repo
    del running
    gc.collect()
    session.ask(retention.tidy)
    assert not store.intact(repo, tree)


def test_a_turn_in_a_blobless_clone_starts_no_maintenance_and_fetches_only_for_a_diff(box):
    gated(box, files=GOOD | {f"dir/{n}": str(n) for n in range(20)} | {"test_a.py": "# Old.\n"})
    box.commit({"test_a.py": "# New.\n"})
    box.git("config", "uploadpack.allowFilter", "true")
    clone, trace = box.home / "clone", box.home / "trace"
    box.git("clone", "-q", "--filter=blob:none", f"file://{box.repo}", str(clone))
    session = Session(box)
    session.cwd, session.env["GIT_TRACE"] = clone, str(trace)
    session.prompt()
    (clone / "dir/1").write_text("edited")
    assert "passed" in session.stop().told
    assert " fetch " not in trace.read_text()

    assert box.loopctl("check", "--base", "HEAD~", cwd=clone, env=session.env).code == 0
    started = re.findall(r"built-in: git (fetch|gc|maintenance)", trace.read_text())
    assert started == ["fetch"]


@pytest.mark.parametrize("seen_by_loopctl", [True, False])
def test_an_ignored_file_is_kept_when_a_rename_takes_it_from_under_its_rule(box, seen_by_loopctl):
    session = gated(box, files=GOOD | {".gitignore": "/app/.env\n", "app/src/m.py": "a = 1\n"})
    session.prompt()
    box.write({"app/.env": "KEY=mine\n"})
    if seen_by_loopctl:
        session.prompt()
        box.write({"app/src/m.py": "a = 2\n", "app/.env": "KEY=edited\n"})
    box.git("mv", "app", "web")
    go_back(session)
    assert {name for name in files(box) if "/" in name} == {"app/src/m.py", "web/.env"}


def test_rewind_does_not_prune_its_own_target(session, box, monkeypatch):
    for text in ("first", "second", "third"):
        box.write({"draft": text})
        session.prompt()
    monkeypatch.setattr(retention, "KEPT_CHECKPOINTS", 1)
    monkeypatch.setattr(retention, "TIDY_EVERY", 1)
    monkeypatch.setattr(store, "GRACE_SECONDS", -1)

    def to_the_oldest(project):
        prepared = rewind.prepare(project, 1, by_agent=False)
        retention.tidy(project)
        rewind.perform(project, prepared, by_agent=False, announce=print)

    session.ask(to_the_oldest)
    assert box.read("draft") == "first"


def test_with_nothing_to_restore_nothing_is_asked_or_saved(session, box):
    done = box.loopctl("rewind")
    assert (done.code, done.out) == (0, "There is nothing to restore from the base.\n")
    assert session.ask(status.checkpoints) == []


def test_an_edit_while_the_person_reads_the_plan_cancels_the_rewind(session, box):
    session.turn(BUG_A)
    prepared = session.ask(rewind.prepare, None, by_agent=False)
    box.write({"README.md": "Typed meanwhile.\n"})
    with pytest.raises(LoopctlError, match="nothing was changed, as the files moved"):
        session.ask(rewind.perform, prepared, by_agent=False, announce=print)
    assert (box.read("README.md"), box.read("app.src")) == ("Typed meanwhile.\n", "BUG a\n")


def test_after_history_is_discarded_only_a_checkpoint_that_needs_it_is_refused(session, box):
    box.commit({"app.src": "only committed\n"})
    session.give_up(BUG_A)  # checkpoint 1 has the committed file, and 2 has it in its base
    box.git("reset", "-q", "--hard", "HEAD~")
    session.turn({"app.src": "fine\n"})
    box.git("reflog", "expire", "--expire=now", "--all")
    box.git("prune", "--expire=now")
    refused = box.loopctl("rewind", "1", "--yes")
    assert refused.code == 3 and "needs files that git has since discarded" in refused.err
    for only in ((), ("--path", "app.src")):
        box.write({"app.src": "fine\n"})
        assert box.loopctl("rewind", "2", "--yes", *only).code == 0
        assert box.read("app.src") == "BUG a\n" and session.verdict != "passed"


def test_an_agents_rewind_leaves_the_base_where_it_is(session, box):
    session.turn({"test_a.py": "def test_a():\n    assert f() == 1\n"})
    session.prompt()
    assert box.loopctl("rewind", "1", "--yes", env=session.env).code == 0
    assert "test_a.py" in session.stop().reason
