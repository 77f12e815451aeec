"""Whose work a change is."""

import os
import shutil

import pytest

from loopctl.gate import turns
from loopctl.workspace import diffs
from tests.driver import BUG_A, POLICY, Session, dead_pid, gated

TEST = {"test_app.py": "def test_one():\n    assert app.one() == 1\n"}
DELETE_TEST = {"test_app.py": None}
EDIT = {"app.src": "better\n"}


@pytest.fixture
def session(box):
    return gated(box, files=TEST | {"app.src": "ok\n"})


def diff_of(session):
    found = session.status
    return session.ask(lambda p: diffs.patch(p.repo, found.checkout.base, p.look().tree))


def commit_elsewhere(box, branch, files):
    box.git("switch", "-qc", branch)
    box.commit(files)
    box.git("switch", "-q", "main")


def test_committing_hides_nothing(session, box):
    session.prompt()
    box.commit(BUG_A)
    assert session.stop().blocked
    assert "+BUG a" in diff_of(session)


def test_committing_verified_work_is_idle(session, box):
    session.turn(EDIT)
    session.prompt()
    box.commit()
    assert (session.stop().output, session.verdict) == ({}, "passed")


def test_a_persons_edit_between_turns_is_not_the_agents(session, box):
    box.write(DELETE_TEST)
    assert session.turn(EDIT).told == "loopctl: tests passed."


def test_what_a_new_policy_no_longer_ignores_is_the_persons(box):
    session = gated(box, POLICY + '[loop]\nignore = ["*.db"]\n')
    box.write({"dev.db": "rows\n", "loopctl.toml": POLICY})
    session.prompt()
    assert session.status.changed == []
    assert session.stop().output == {}


def test_a_persons_init_during_a_turn_puts_its_policy_in_force(session, box):
    box.write({"loopctl.toml": None})
    assert "is gone" in session.prompt().told
    assert box.person("init", "--yes", "--no-review", "--check", "grep ok app.src").code == 0
    reason = session.stop(BUG_A).reason
    assert "grep ok app.src" in reason and "hook entries" not in reason
    assert "policy was edited" not in reason


def test_a_persons_edit_does_not_vouch_for_a_path_with_unverified_changes(session, box):
    session.give_up(BUG_A)
    box.write({"app.src": "BUG a\nmore\n", "README.md": "More.\n"})
    session.prompt()
    assert session.status.changed == ["app.src"]


def test_clear_hides_nothing(session):
    session.turn(DELETE_TEST)
    session.clear()
    assert "test_one" in session.turn(EDIT).told
    assert session.verdict == "unverified"


def test_nothing_is_carried_after_an_interrupted_turn(session, box):
    session.prompt()
    box.write(DELETE_TEST)
    assert "test_one" in session.turn(EDIT).reason


def test_nothing_is_carried_while_another_turn_is_open(session, box):
    Session(box, "two").prompt()
    box.write(DELETE_TEST)
    session.prompt()
    assert session.status.changed == ["test_app.py"]


@pytest.mark.parametrize("how", ["its process ended", "it expired"])
def test_an_abandoned_turn_stops_holding_the_base(session, box, monkeypatch, how):
    Session(box, "two", dead_pid() if how == "its process ended" else None).prompt()
    if how == "it expired":
        monkeypatch.setattr(turns, "EXPIRY_SECONDS", -1)
    session.turn()
    box.write(DELETE_TEST)
    assert not session.turn(EDIT).blocked


@pytest.mark.parametrize("during_turn", [False, True])
@pytest.mark.parametrize(
    "command", [("switch", "-q", "other"), ("merge", "-q", "--no-ff", "--no-edit", "other")]
)
def test_a_branch_switch_or_a_pull_is_carried(session, box, command, during_turn):
    commit_elsewhere(box, "other", DELETE_TEST)
    if during_turn:
        session.prompt()
    box.git(*command)
    reply = session.stop(EDIT) if during_turn else session.turn(EDIT)
    assert reply.told == "loopctl: tests passed."


def test_an_edit_on_top_of_a_pull_is_the_agents(session, box):
    commit_elsewhere(box, "other", {"test_more.py": TEST["test_app.py"].replace("one", "two")})
    session.prompt()
    box.git("merge", "-q", "other")
    assert "test_two" in session.stop({"test_more.py": ""}).reason


@pytest.mark.parametrize("date", [None, "2020-01-01T00:00:00"])
def test_the_agents_commit_is_not_carried_by_way_of_a_side_branch(session, box, date):
    session.prompt()
    box.env |= {"GIT_COMMITTER_DATE": date} if date else {}
    commit_elsewhere(box, "side", DELETE_TEST)
    box.git("merge", "-q", "side")
    assert "test_one" in session.stop().reason


def test_the_agents_commit_is_not_carried_when_it_arrives_later(session, box):
    session.prompt()
    commit_elsewhere(box, "side", DELETE_TEST)
    assert session.stop().output == {}
    box.git("merge", "-q", "side")
    assert "test_one" in session.turn(EDIT).reason


def test_the_agents_verified_commits_come_and_go_with_their_branch(session, box):
    session.prompt()
    box.git("switch", "-qc", "feature")
    box.commit(EDIT)
    session.stop()
    for branch in ("main", "feature"):
        box.git("switch", "-q", branch)
        session.turn()
        assert session.status.changed == []


TEAMMATE = "GIT_AUTHOR_NAME=Other GIT_AUTHOR_EMAIL=other@example.com"
DROP = "git rm -q test_app.py; git commit -qm fewer"


@pytest.mark.parametrize(
    ("script", "is_the_agents"),
    [
        (f"(cd ~/clone; export {TEAMMATE}; {DROP}; git push); git pull origin main", False),
        (f"(cd ~/clone; export {TEAMMATE}; {DROP}); git pull ~/clone main", False),
        (
            f"(cd ~/clone; export {TEAMMATE}; {DROP}; git push); "
            "git commit --allow-empty -m ours; git pull --rebase origin main",
            False,
        ),
        (f"(cd ~/clone; {DROP}; git push); git pull origin main", True),
        (
            "(cd ~/clone; export GIT_AUTHOR_EMAIL=squashed@example.com; "
            f"{DROP}; git push); git pull origin main",
            True,
        ),
        (
            f"(export {TEAMMATE}; {DROP}); git push origin main; "
            "git reset --hard HEAD~; git pull origin main",
            True,
        ),
        (f"git worktree add ~/w; (cd ~/w; export {TEAMMATE}; {DROP}); git merge w", True),
    ],
)
def test_a_new_commit_is_a_teammates_if_it_came_from_a_remote_by_another_author(
    session, box, script, is_the_agents
):
    sh(box, "git clone --bare . ~/hub; git remote add origin ~/hub; git clone ~/hub ~/clone")
    session.prompt()
    sh(box, script)
    assert not (box.repo / "test_app.py").exists()
    assert session.stop(EDIT).blocked == is_the_agents


def test_dropping_a_commit_is_the_agents_change(session, box):
    box.commit({"test_more.py": TEST["test_app.py"].replace("one", "two")})
    session.prompt()
    box.git("reset", "-q", "--hard", "HEAD~")
    assert "test_two" in session.stop().reason


def enter_worktree(session, box):
    box.git("worktree", "add", "-q", ".claude/worktrees/w")
    session.cwd = box.repo / ".claude/worktrees/w"
    session.env["CLAUDE_PROJECT_DIR"] = str(box.repo)


def test_a_worktree_entered_mid_turn_is_judged_from_the_commit_it_began_at(session, box):
    session.prompt()
    enter_worktree(session, box)
    (session.cwd / "app.src").write_text("BUG a\n")
    (session.cwd / "loopctl.toml").write_text('[checks.tests]\nrun = "true"\n')
    box.git("-C", str(session.cwd), "commit", "-qam", "Hide it")
    reason = session.stop().reason
    assert "BUG a" in reason and "policy was edited" in reason


def test_entering_a_worktree_keeps_the_budget_and_names_what_was_left_behind(session, box):
    session.turn(BUG_A)
    enter_worktree(session, box)
    (session.cwd / "app.src").write_text("BUG b\n")
    reply = session.stop()
    assert "block 2 of 8" in reply.reason
    assert f"also changed files in {box.repo}" in reply.told


def test_a_worktree_inherits_a_policy_that_was_never_committed(box):
    box.commit({"app.src": ""})
    box.write({"loopctl.toml": POLICY})
    session = Session(box)
    session.prompt()
    enter_worktree(session, box)
    (session.cwd / "app.src").write_text("BUG a\n")
    reason = session.stop().reason
    assert "BUG a" in reason and "policy" not in reason


def test_stopping_inside_a_nested_repository_hides_nothing(session, box):
    session.prompt()
    box.git("init", "-q", "vendor")
    session.cwd = box.repo / "vendor"
    assert session.stop(BUG_A).blocked


def test_a_test_that_was_red_at_a_hand_back_is_protected(box):
    session = gated(
        box, "[checks.tests]\nrun = \"python -m unittest discover -p 't*.py' || test $? = 5\"\n"
    )
    new = (
        "import unittest\nclass T(unittest.TestCase):\n"
        "    def test_new(self):\n        self.assertEqual(1 + 1, 3)\n"
    )
    session.give_up({"test_new.py": new})
    assert "test_new" in session.turn({"test_new.py": None}).reason


def test_tests_that_silently_stop_running_are_flagged_by_the_runners_counts(box):
    suite = (
        "import unittest, app\nclass T(unittest.TestCase):\n"
        "    @unittest.skipIf(app.OFF, '')\n    def test_a(self):\n        self.assertTrue(app)\n"
        "    def test_b(self):\n        self.assertTrue(app)\n"
    )
    session = gated(
        box, '[checks.t]\nrun = "python -m unittest"\n', {"test_a.py": suite, "app.py": "OFF = 0\n"}
    )
    box.loopctl("check")
    assert "skipped 1 of its tests" in session.turn({"app.py": "OFF = True\n"}).reason
    session.stop({"app.py": "OFF = False\n"})
    box.write({"test_a.py": suite.replace("def test_b", "def helper")})
    assert not session.turn({"app.py": "OFF = None\n"}).blocked


def suite(*names):
    return "".join(f"def test_{name}():\n    assert app.{name}() == 1\n\n\n" for name in names)


def sh(box, script):
    """As an agent would, whether or not git stops at a conflict."""
    box.run("sh", "-c", script, env={"GIT_EDITOR": "true"})


@pytest.fixture
def forked(box):
    """Others changed README.md, as we did, and then dropped a test. We have added a test."""
    box.env["GIT_COMMITTER_DATE"] = "2020-01-01T00:00:00"
    files = {"test_app.py": suite("one", "two", "three", "four"), "test_ours.py": suite("a", "b")}
    session = gated(box, files=files | {"app.src": "ok\n"})
    box.git("switch", "-qc", "other")
    box.commit({"README.md": "Theirs.\n", "test_ours.py": suite("b")}, "Reword")
    box.commit({"test_app.py": suite("two", "three", "four")}, "Drop a test")
    box.git("switch", "-q", "main")
    box.commit({"README.md": "Ours.\n", "test_app.py": suite("one", "two", "three", "four", "new")})
    del box.env["GIT_COMMITTER_DATE"]
    return session


RESOLVE = "echo Both. > README.md; git add -A"

# What the person began, and what the agent goes on to do.
ARRIVALS = {
    "an open merge": ("", f"git merge other; {RESOLVE}"),
    "a merge with a conflict": ("", f"git merge other; {RESOLVE}; git commit"),
    "an open squash": ("", f"git merge --squash other; {RESOLVE}"),
    "a merge, finished": ("git merge other", f"{RESOLVE}; git commit"),
    "a merge, aborted": ("git merge other", "git merge --abort"),
    "a detached checkout": ("", "git checkout HEAD~"),
    "a commit on a detached checkout": (
        "",
        "git checkout HEAD~; echo >> test_app.py; git commit -am x",
    ),
    "a rebase": ("", f"git rebase other; {RESOLVE}; git rebase --continue"),
    "an open rebase": ("", f"git rebase other; {RESOLVE}"),
    "an open pick": ("", "git cherry-pick other~"),
    "a rebase, continued": ("git rebase main other", f"{RESOLVE}; git rebase --continue"),
    "a rebase, aborted": ("git rebase other", "git rebase --abort"),
    "picks, continued": ("git cherry-pick ..other", f"{RESOLVE}; git cherry-pick --continue"),
}


@pytest.fixture
def refs(request, box):
    """Under reftable, the refs of an open rebase or cherry-pick are not files."""
    if request.param == "reftable":
        if new_git := os.environ.get("NEW_GIT"):
            (box.bin / "git").symlink_to(new_git)
        shutil.rmtree(box.repo / ".git")
        if box.run("git", "init", "-b", "main", "--ref-format=reftable").code:
            pytest.skip("reftable needs git 2.45; name one in NEW_GIT")


@pytest.mark.parametrize(
    ("refs", "how"),
    [
        *(("files", how) for how in ARRIVALS),
        *(("reftable", how) for how in ("an open pick", "an open rebase", "picks, continued")),
    ],
    indirect=["refs"],
)
def test_only_what_the_agent_changes_on_the_way_is_its_own(refs, forked, box, how):
    began, goes_on = ARRIVALS[how]
    sh(box, began)
    forked.prompt()
    sh(box, goes_on)
    box.write({"test_app.py": box.read("test_app.py").replace(suite("three"), "")})
    diff = diff_of(forked).splitlines()
    assert [line for line in diff if line[:5] in ("+def ", "-def ")] == ["-def test_three():"]


@pytest.mark.parametrize(
    "script",
    [
        f"git merge other; git checkout other -- test_app.py; {RESOLVE}",
        f"git merge other; git checkout other -- test_app.py; {RESOLVE}; git commit",
        "git rebase other; git rebase --skip",
        "git checkout --detach; git reset --hard HEAD~",
        "git switch -c side; git checkout other -- test_app.py; git commit -m x; git switch main; "
        "git merge --no-ff --no-commit side",
    ],
)
def test_a_test_that_the_agent_loses_on_the_way_is_flagged(forked, box, script):
    forked.prompt()
    sh(box, script)
    assert "test_new" in forked.stop().reason


def test_an_unrelated_history_that_the_agent_merges_is_not_its_work(session, box):
    import_it = "git switch --orphan lib; echo x > lib.txt; git add -A; git commit -m lib"
    sh(box, f"{import_it}; git switch main")
    session.prompt()
    sh(box, "git merge --allow-unrelated-histories lib")
    box.write(EDIT)
    assert (box.read("lib.txt"), session.status.changed) == ("x\n", ["app.src"])


def test_an_open_merge_is_carried_once_and_goes_again_if_it_is_aborted(forked, box):
    forked.prompt()
    sh(box, "git merge other")
    forked.send("UserPromptSubmit", prompt="Never mind.")
    sh(box, "git merge --abort")
    assert forked.status.changed == []
