"""Every state of a real repository that has fooled a snapshot."""

import os
import shutil
from unittest import mock

import psutil
import pytest

from loopctl.core.errors import LoopctlError
from loopctl.workspace import contents, scan, store, trees
from loopctl.workspace import repo as repos
from loopctl.workspace.snapshots import Snapshots

COMMITTED = {"a": "one\n", "dir/b": "two\n", "dir/deep/c": "three\n", ".gitignore": "*.log\n"}


@pytest.fixture(autouse=True)
def environment(box):
    box.commit(COMMITTED)
    with mock.patch.dict(os.environ, box.env, clear=True):
        yield


def camera(box, path="."):
    return Snapshots(repos.at(str((box.repo / path).resolve())))


def sh(box, script):
    done = box.run("sh", "-ec", script)
    assert done.code == 0, done.err


def changed_by(box, script):
    taken = camera(box)
    before = taken.take().tree
    sh(box, script)
    return trees.changed_paths(taken.repo, before, taken.take().tree)


CONFLICT = (
    "git switch -qc x; echo x > a; git commit -qam x; "
    "git switch -q main; echo y > a; git commit -qam y; ! git merge x"
)


@pytest.mark.parametrize(
    "script",
    [
        "echo new > a; rm dir/b; mkdir e; echo new > e/f",
        "rm -r dir; echo file > dir; rm a; mkdir a; echo inner > a/x",
        "mv dir other; ln -s other dir; ln -s nowhere dangling; chmod +x a",
        """touch -- 'a b' '"q"' '-x' 'é' ':(top)' "$(printf 'new\\nline')" """
        """"$(printf 'cr\\r')" "$(printf 'l\\351')" 'b\\s'""",
        "echo staged > a; git add a; echo later > a; echo n > n; "
        "git add -N n; git rm -q --cached dir/b",
        "echo gone > g; git add g; rm g",
        "echo kept > kept.log; git add -f kept.log; git commit -qm log; echo x > ignored.log",
        "git update-index --split-index; echo new > a",
        "git update-index --index-version 4; git config status.showUntrackedFiles no; touch new",
        "git checkout -q --orphan unborn",
        "git rm -rq .",
        "mkfifo pipe; touch new",
        CONFLICT,
    ],
)
def test_a_snapshot_is_the_tree_that_committing_everything_would_give(box, script):
    sh(box, script)
    tree = camera(box).take().tree
    sh(box, "git add -A")
    assert tree == box.git("write-tree")
    sh(box, "git commit -qm all --allow-empty")
    assert camera(box).take().tree == tree


@pytest.mark.parametrize(
    "prepare",
    [
        "true",
        "git update-index --assume-unchanged a",
        "git update-index --skip-worktree a",
        "git config core.autocrlf true; git config core.safecrlf true",
        "touch .git/index.lock",
        "git init -q empty",
        "echo '* -diff' > .gitattributes",
        "echo two > a",
    ],
)
def test_a_same_size_edit_is_seen_at_once(box, prepare):
    sh(box, prepare)
    assert changed_by(box, "echo eno > a") == {"a"}


def test_an_edit_that_restores_the_files_time_is_seen(box):
    sh(box, "echo two > a; cp -p a ~/time; sleep 0.05")
    assert changed_by(box, "echo owt > a; touch -r ~/time a") == {"a"}


@pytest.mark.parametrize("script", ["rm dir/b", "rm -r dir/b; mkfifo dir/b"])
def test_a_file_that_git_overlooks_is_seen_to_go(box, script):
    sh(box, "git update-index --assume-unchanged dir/b")
    assert changed_by(box, script) == {"dir/b"}


def test_a_sparse_checkout_shows_no_false_deletions_and_its_new_files(box):
    sh(box, "git sparse-checkout set none")
    assert changed_by(box, "mkdir out; touch out/new") == {"out/new"}


@pytest.mark.parametrize("kind", ["submodule", "nested"])
def test_each_edit_inside_another_repository_is_seen(box, kind):
    sh(box, "git init -q sub; cd sub; echo 1 > s; git add s; git commit -qm s")
    if kind == "submodule":
        sh(
            box,
            "git submodule -q add ./sub sub; git commit -qm sub; "
            "git config diff.ignoreSubmodules all",
        )
    for script in ("echo 22 > sub/s", "rm sub/s", "echo 333 > sub/s"):
        assert changed_by(box, script) == {"sub/s"}
    assert changed_by(box, "git -C sub commit -qam more") == {"sub", "sub/s"}


def test_a_repository_inside_that_git_cannot_read_is_an_error_and_not_no_change(box):
    with pytest.raises(LoopctlError, match="git failed"):
        changed_by(box, "git init -q sub; echo damaged > sub/.git/index")


def test_a_worktree_inside_the_repository_is_not_its_work_and_has_its_own_snapshots(box):
    assert changed_by(box, "git worktree add -q inner; echo new > inner/a") == set()
    inner = camera(box, "inner")
    assert trees.read_path(inner.repo, inner.take().tree, "a") == b"new\n"


def test_an_ignore_rule_hides_no_set_up_file(box):
    script = "echo '*' > dir/.gitignore; touch dir/conftest.py"
    assert changed_by(box, script) == {"dir/conftest.py"}


def test_a_snapshot_says_how_gits_list_of_files_differs_from_its_tree(box):
    taken, digests = camera(box), []
    for script in ("echo new > a; touch .DS_Store", "touch n", "rm a", "git add n a"):
        sh(box, script)
        digests.append(taken.take().unlisted)
    assert len(set(digests)) == 3 and digests[0] == digests[-1] == ""


def test_caches_are_not_work(box):
    script = (
        "mkdir __pycache__ .ruff_cache; touch __pycache__/a.pyc; echo '*' > .ruff_cache/.gitignore"
    )
    assert changed_by(box, script) == set()


def test_a_huge_file_is_noticed_each_time_and_never_copied(box):
    for size in ("500M", "501M"):
        assert changed_by(box, f"truncate -s {size} huge") == {"huge"}
    assert sum(path.stat().st_size for path in (box.repo / ".git").rglob("*")) < 2**20


def test_past_the_total_limit_the_largest_files_are_not_copied(box, monkeypatch):
    monkeypatch.setattr(contents, "MAX_SNAPSHOT_BYTES", 10)
    box.write({"small": "1234", "large": "12345678"})
    taken = camera(box)
    tree = taken.take().tree
    assert trees.read_path(taken.repo, tree, "small") == b"1234"
    assert trees.read_path(taken.repo, tree, "large").startswith(trees.NOT_STORED)


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read every file")
def test_an_unreadable_file_spoils_nothing_else(box):
    assert changed_by(box, "touch secret; chmod 0 secret; echo new > a") == {"a", "secret"}


def test_too_many_changed_paths_are_refused(box, monkeypatch):
    monkeypatch.setattr(scan, "MAX_CHANGED_PATHS", 2)
    with pytest.raises(LoopctlError, match="more than 2 paths"):
        changed_by(box, "touch x y z")


def test_a_missing_required_filter_is_an_error_and_not_the_old_tree(box):
    sh(box, "git config filter.x.clean no-such-filter; git config filter.x.required true")
    with pytest.raises(LoopctlError, match="filter"):
        changed_by(box, "echo 'new filter=x' > .gitattributes; echo text > new")


def test_a_file_behind_an_lfs_pointer_is_neither_copied_nor_downloaded(box):
    sh(box, "git config filter.lfs.clean cksum; git config filter.lfs.smudge 'touch ~/fetched'")
    box.commit({".gitattributes": "big filter=lfs\n", "big": os.urandom(2**17)})
    assert camera(box).take().tree == box.git("write-tree")
    assert sum(path.stat().st_size for path in box.repo.glob(".git/loopctl/objects/*/*")) < 2**16
    assert not (box.home / "fetched").exists()


def test_a_store_that_cannot_be_written_is_named(box):
    repo = camera(box).repo
    box.write({f"{repo.objects}/{store.oid_of(repo, b'new')[:2]}": "a file in the way"})
    with pytest.raises(LoopctlError, match=f"cannot write a snapshot to {repo.objects}"):
        store.put(repo, b"new")


def test_a_converted_file_that_is_only_staged_is_kept_in_our_own_store(box):
    sh(box, r"git config core.autocrlf true; printf 'new\r\n' > a; git add a")
    taken = camera(box)
    tree = taken.take().tree
    sh(box, "git reset -q --hard; git prune")
    assert store.intact(taken.repo, tree)


def test_two_trees_differ_just_as_git_says(box):
    repo = camera(box).repo
    old = box.git("write-tree")
    sh(box, "rm -r dir a; echo x > dir; mkdir a a.b; touch a/b a.b/c a0; chmod +x .gitignore")
    sh(box, "git add -A")
    new = box.git("write-tree")
    for pair in ((old, new), (new, old)):
        said = box.git("diff-tree", "-r", "--name-only", *pair).split()
        assert [change.path for change in trees.changes(repo, *pair)] == said


def test_a_mode_that_only_old_git_wrote_is_no_change(box):
    repo, blob = camera(box).repo, bytes.fromhex(box.git("rev-parse", "HEAD:a"))
    old, new = (store.put(repo, mode + b" a\0" + blob, "tree") for mode in (b"100664", b"100644"))
    assert trees.changes(repo, old, new) == []


def test_sha256_works(box):
    shutil.rmtree(box.repo / ".git")
    sh(box, "git init -q --object-format=sha256; git add -A; git commit -qm all")
    assert changed_by(box, "echo new > dir/deep/c") == {"dir/deep/c"}


def test_nothing_of_the_users_is_written_run_or_pushed(box):
    hook = box.repo / ".git/hooks/post-index-change"
    sh(
        box,
        "git update-index --split-index; echo new > a; touch dir/b; git init -q --bare ~/remote",
    )
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\ntouch ~/hook-ran\n")
    hook.chmod(0o755)

    def theirs():
        files = (path for path in (box.repo / ".git").rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files if "loopctl" not in path.parts}

    before, tree = theirs(), camera(box).take().tree
    assert theirs() == before
    assert not (box.home / "hook-ran").exists()
    sh(box, f"git push -q --mirror ~/remote; ! git -C ~/remote cat-file -e {tree}")


def test_one_git_process_serves_the_reads_and_is_replaced_if_it_dies(box):
    repo, blob = camera(box).repo, box.git("rev-parse", "HEAD:a")

    def readers():
        assert store.read(repo, [blob]) == {blob: b"one\n"}
        running = (c for c in psutil.Process().children() if c.status() != psutil.STATUS_ZOMBIE)
        return [child for child in running if "cat-file" in child.cmdline()]

    [first] = readers()
    assert readers() == [first]
    first.kill()
    first.wait()
    [second] = readers()
    store.end_reads()
    assert not second.is_running()


def test_a_store_that_is_made_after_the_first_read_is_seen(box):
    repo = repos.at(str(box.repo.resolve()))
    assert trees.read_path(repo, box.git("rev-parse", "HEAD"), "dir/deep/c") == b"three\n"
    oid = store.put(repo, b"ours")
    assert store.read(repo, [oid]) == {oid: b"ours"}
