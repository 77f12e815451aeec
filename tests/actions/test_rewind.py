import os
import re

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
    box.loopctl("rewind", undo_of(done), "--yes")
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
    assert box.loopctl("rewind", "--yes").code == 3
    assert box.read("notes") == "new"


def test_a_huge_file_is_named_as_not_restorable_and_left_alone(session, box):
    box.run("truncate", "-s", "40M", "huge")
    session.prompt()
    box.run("truncate", "-s", "41M", "huge", "born")
    box.write(BUG_A)
    assert box.loopctl("rewind", "--yes").out.count("Not restorable") == 2
    assert (box.read("app.src"), (box.repo / "huge").stat().st_size) == ("ok\n", 41 * 2**20)


def test_an_unknown_checkpoint_is_a_usage_error(session, box):
    assert box.loopctl("rewind", "99").code == 2


def test_the_store_is_pruned_but_keeps_the_base(session, box, monkeypatch):
    monkeypatch.setattr(retention, "KEPT_CHECKPOINTS", 4)
    monkeypatch.setattr(retention, "TIDY_EVERY", 2)
    monkeypatch.setattr(store, "GRACE_SECONDS", -1)
    box.write({"mine": "never committed"})
    for number in range(14):
        session.prompt()
        box.write({"app.src": str(number), "mine": "lost"})
    assert len(box.loopctl("log").out.splitlines()) <= 5
    assert len(list((box.repo / ".git/loopctl/objects").glob("*/*"))) <= 14
    box.loopctl("rewind", "--yes")
    assert box.read("mine") == "never committed"


def test_rewind_keeps_files_that_the_checkpoint_ignored(box):
    session = gated(box, POLICY, GOOD | {".gitignore": ".env\ndata/\n"})
    box.write({".env": "KEY=1\n", "data/db.sqlite": "rows"})
    session.give_up({".gitignore": "node_modules/\n", **BUG_A})  # a scaffolder overwrote it
    box.person("rewind", "--yes")
    assert (box.repo / ".env").exists()


def test_what_a_clean_filter_strips_is_saved_too(box):
    box.git("config", "filter.strip.clean", "sed /^output/d")
    session = gated(box, files=GOOD | {".gitattributes": "*.nb filter=strip\n", "a.nb": "cell\n"})
    session.give_up({"a.nb": "cell\nmore\noutput of six hours\n", **BUG_A})
    done = box.loopctl("rewind", "--yes")
    assert box.read("a.nb") == "cell\n"
    box.loopctl("rewind", undo_of(done), "--yes")
    assert "six hours" in box.read("a.nb")


def test_rewind_keeps_an_accepted_policy_and_converted_line_endings_are_no_loss(session, box):
    box.git("config", "core.autocrlf", "true")
    session.give_up({"app.src": "BUG a\r\n", "loopctl.toml": POLICY + "timeout = 99\n"})
    session.prompt("loopctl accept")
    box.loopctl("rewind", "--yes")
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
    assert box.loopctl("rewind", "--yes", cwd=clone).code == 0
    assert (clone / "app.src").read_text() == "ok\n"
