"""What a check would read differently, though git reports nothing."""

import os
import time
from unittest import mock

import pytest

from loopctl.core.policy import Globs, Pattern
from loopctl.workspace import repo as repos
from loopctl.workspace import scan, trees
from loopctl.workspace.snapshots import Snapshots

TO_CRLF, TO_LF = r"sed -i 's/$/\r/' dir/a", r"sed -i 's/\r//' dir/a"
AUTO = "echo '* text=auto' > .gitattributes; git add -A; git commit -qm auto"
SUBMODULE = (
    "git init -q ~/lib; touch ~/lib/x; git -C ~/lib add x; git -C ~/lib commit -qm x; "
    "git -c protocol.file.allow=always submodule -q add ~/lib lib; git commit -qm lib"
)


@pytest.fixture
def snapshots(box):
    box.commit({"dir/a": "one\ntwo\n", "b": "three\n"})
    with mock.patch.dict(os.environ, box.env, clear=True):
        yield Snapshots(repos.at(str(box.repo)))


def sh(box, script):
    done = box.run("sh", "-ec", script)
    assert done.code == 0, done.err


@pytest.mark.parametrize(
    ("prepare", "change", "back", "path"),
    [
        (AUTO, TO_CRLF, TO_LF, "dir/a"),
        (AUTO, f"{TO_CRLF}; git add -A", TO_LF, "dir/a"),
        (f"{AUTO}; {TO_CRLF}; git add -A", f"{TO_LF}; git add -A", TO_CRLF, "dir/a"),
        ("git config core.autocrlf true; rm dir/a; git checkout .", TO_LF, TO_CRLF, "dir/a"),
        (
            "git config filter.f.clean 'tr A-Z a-z'; echo 'b filter=f' > .gitattributes",
            "echo THREE > b",
            "echo three > b",
            "b",
        ),
        (SUBMODULE, "git submodule -q deinit lib", "git submodule -q update --init", "lib"),
        ("true", "git sparse-checkout set /b --no-cone", "git sparse-checkout disable", "dir"),
        (
            "git sparse-checkout set /b --no-cone",
            "git sparse-checkout disable",
            "git sparse-checkout set /b --no-cone",
            "dir",
        ),
        ("true", "git update-index --skip-worktree b; rm b", "echo three > b", "b"),
    ],
)
def test_a_change_that_git_hides_changes_the_tree_and_no_diff(
    box, snapshots, prepare, change, back, path
):
    sh(box, prepare)
    before = snapshots.take().tree
    sh(box, change)
    after = snapshots.take().tree
    assert trees.changed_paths(snapshots.repo, before, after) == {path}
    assert trees.changes(snapshots.repo, before, after) == []
    sh(box, "git commit -qam all --allow-empty")
    assert snapshots.take().tree == after
    sh(box, back)
    assert snapshots.take().tree == before


def test_the_first_snapshot_is_gits_own_tree_whatever_git_hides(box, snapshots):
    """So the trees in a ledger of the first release, and those of commits, still match."""
    sh(box, f"{AUTO}; {SUBMODULE}; git submodule -q deinit lib; {TO_CRLF}; git add -A")
    assert snapshots.take().tree == box.git("write-tree")


def test_a_change_to_the_global_settings_is_noticed(box, snapshots):
    snapshots.take()
    sh(box, f"git config --global core.autocrlf input; {TO_CRLF}")
    tree = snapshots.take().tree
    assert trees.read_path(snapshots.repo, tree, "dir/a") == b"one\ntwo\n"
    sh(box, "git add -A")
    assert snapshots.take().tree == tree


def test_files_as_a_checkout_writes_them_hide_nothing(box, snapshots):
    sh(box, "git config core.autocrlf true; git switch -qc x; touch dir/c; echo 4 >> b")
    sh(box, "git add -A; git commit -qm x; git switch -q main")
    snapshots.take()
    sh(box, "git switch -q x")
    assert snapshots.take().tree == box.git("write-tree")


def test_a_blob_that_has_crlf_keeps_it_as_it_would_under_git_add(box, snapshots):
    sh(box, rf"{TO_CRLF}; git commit -qam crlf; echo '* text=auto' > .gitattributes")
    snapshots.take()
    sh(box, "sed -i s/one/1/ dir/a")
    tree = snapshots.take().tree
    sh(box, "git add -A")
    assert tree == box.git("write-tree")


def run(box, snapshots, before, script, alone=True):
    time.sleep(0.011)  # one tick of the kernel's clock
    sh(box, script)
    return snapshots.after_checks(before, lambda path: False, alone=alone)


@pytest.mark.parametrize(
    ("prepare", "during", "path"),
    [
        ("echo new > b", "git stash -q; git stash pop -q", "b"),
        ("echo new > c", "git stash -qu; git stash pop -q", "c"),
        ("rm dir/a", "git stash -q; git stash pop -q", "dir/a"),
        ("true", "echo new > b; echo three > b", "b"),
        ("true", "mv b ~; mv ~/b .", "b"),
        ("echo new > b; git commit -qam b", "git checkout -q HEAD~; git checkout -q -", "b"),
    ],
)
def test_a_file_that_changes_and_changes_back_is_named(box, snapshots, prepare, during, path):
    sh(box, prepare)
    before = snapshots.take()
    assert run(box, snapshots, before, during) == (before, set(), {path})
    assert run(box, snapshots, before, "git add -A")[1:] == (set(), set())


@pytest.mark.parametrize(
    ("during", "changed", "disturbed"),
    [
        ("true", "", ""),
        ("echo new > b; echo three > b", "", "b"),
        ("echo new > b", "b", ""),
        ("rm b", "b", ""),
        ("rm mine/c", "mine/c", ""),
        ("mv mine yours; mkdir .git/info; echo yours > .git/info/exclude", "mine/c", ""),
        ("touch new.py", "new.py", ""),
        ("git checkout -q dir/a", "dir/a", ""),
    ],
)
def test_a_second_scan_is_made_only_if_something_moved(box, snapshots, during, changed, disturbed):
    """With an index as old as most are, git lists the files that were written."""
    sh(box, "touch -t 202001010000 b; git status; touch -t 202101010000 .git/index")
    sh(box, "mkdir mine; touch mine/c; rm dir/a; sleep 0.03")
    before = snapshots.take()
    with mock.patch.object(scan, "scan", wraps=scan.scan) as scans:
        after = run(box, snapshots, before, during)
    assert (" ".join(after.changed), " ".join(after.disturbed)) == (changed, disturbed)
    assert scans.called == (during != "true")


def test_a_file_that_each_run_rewrites_holds_still_from_the_second_run_on(box, snapshots):
    generate = "echo generated > b"
    first = run(box, snapshots, snapshots.take(), generate)
    assert first.changed == {"b"}
    assert run(box, snapshots, first.now, generate) == (first.now, set(), set())

    later = Snapshots(snapshots.repo, snapshots.cache)
    assert run(box, later, later.take(), generate).disturbed == set()
    assert run(box, later, later.take(), "true").disturbed == set()
    assert run(box, later, later.take(), generate).disturbed == {"b"}


@pytest.mark.parametrize(
    ("script", "alone", "runs"),
    [
        ("date +%N > out.log; date +%N > .coverage", True, 1),
        ("mkdir -p out; touch out/$$.js out/$$.map", True, 1),
        ("date +%N > out.log", False, 2),
        ("touch $$.log", False, 2),
        ("date +%N > results.json", True, 2),
        ("echo same > generated.py", True, 2),
        ("mkdir -p results; touch results/$$.json", True, 2),
    ],
)
def test_a_checks_output_is_no_work_by_the_second_run(box, snapshots, script, alone, runs):
    box.write({"data.json": ""})
    before = snapshots.take()
    first = run(box, snapshots, before, script, alone)
    assert bool(first.changed) == (runs == 2)
    later = Snapshots(snapshots.repo, snapshots.cache)
    assert run(box, later, later.take(), script, alone)[1:] == (set(), set())
    assert later.take().tree == before.tree


@pytest.mark.parametrize("path", ["test_new.py", "dir/case.json", "more/test_new.py"])
def test_a_file_that_a_person_saves_during_a_run_is_work(box, snapshots, path):
    box.write({"data.json": ""})
    check = "mkdir -p more; date +%N > more/out.log"
    first = run(box, snapshots, snapshots.take(), f"{check}; touch {path}")
    assert first.changed == {path}
    assert run(box, snapshots, first.now, check) == (first.now, set(), set())
    assert snapshots.take().tree == first.now.tree


def test_a_test_that_a_person_keeps_saving_is_never_output(box, snapshots):
    for _ in range(3):
        assert run(box, snapshots, snapshots.take(), "date +%N > t.py").changed == {"t.py"}


LITTER = (".DS_Store", "dir/.a.swp", "b~", "#b#", ".idea/workspace.xml", ".claude/logs/all.json")
WORK = (".claude/logs/rotate.py", ".claude/commands/x.md", "logs/x.log", "a.swp", ".vscode/x.json")


def test_litter_is_not_work_until_it_is_tracked(box, snapshots):
    ignore = Globs((Pattern(r"\.db$", True),))
    before = snapshots.take(ignore).tree
    box.write(dict.fromkeys((*LITTER, *WORK, "dev.db", ".env"), "x") | {".zshrc": "", "empty": ""})
    changed = trees.changed_paths(snapshots.repo, before, snapshots.take().tree)
    assert changed == {*WORK, ".env", "empty"}
    box.git("add", "-A")
    assert snapshots.take().tree == box.git("write-tree")


def test_a_stored_file_that_becomes_litter_does_not_look_deleted(box, snapshots):
    box.write({"dev.db": "rows"})
    before = snapshots.take().tree
    box.write({"dev.db": "more rows"})
    assert snapshots.take(Globs((Pattern(r"\.db$", True),))).tree == before


def test_a_file_that_is_emptied_is_no_placeholder(box, snapshots):
    box.write({"package.json": "{}"})
    snapshots.take()
    box.write({"package.json": ""})
    assert trees.read_path(snapshots.repo, snapshots.take().tree, "package.json") == b""


@pytest.mark.parametrize("stage", ["check-attr", "hash-object", "update-index"])
def test_a_file_that_vanishes_at_any_stage_is_left_out(box, snapshots, stage):
    sh(box, AUTO)
    before = snapshots.take().tree
    real = box.run("sh", "-c", "command -v git").out.strip()
    spy = f'#!/bin/sh\ncase "$*" in *{stage}*) rm -f gone;; esac\nexec {real} "$@"\n'
    (box.bin / "git").write_text(spy)
    (box.bin / "git").chmod(0o755)
    box.write({"gone": "x\r\n", "stays": "x\r\n"})
    assert trees.changed_paths(snapshots.repo, before, snapshots.take().tree) == {"stays"}


def test_a_snapshot_without_copies_has_the_same_tree_and_the_next_makes_them(box, snapshots):
    box.write({"big": os.urandom(2**20)})
    tree = snapshots.take(copy=False).tree
    assert sum(path.stat().st_size for path in (box.repo / ".git/loopctl").rglob("*")) < 2**19
    assert snapshots.take().tree == tree
    assert trees.read_path(snapshots.repo, tree, "big") == (box.repo / "big").read_bytes()
