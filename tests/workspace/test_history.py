"""What history says of a change, and how other people's are laid over this branch's own."""

import os
from unittest import mock

import pytest

from loopctl.core.errors import UsageError
from loopctl.workspace import arrivals, history, store, trees
from loopctl.workspace import repo as repos
from loopctl.workspace.trees import SUBMODULE, SYMLINK, Entry

FILE, PROGRAM = "100644", "100755"
TEXT, EDITED = (FILE, b"1\n2\n3\n"), (FILE, b"1\n2\nthree\n")

# Before, ours, theirs, and the base once theirs has arrived. How a conflict ends is not carried.
MERGES = {
    "the same edit": (TEXT, EDITED, EDITED, EDITED),
    "an edit to what we deleted": (TEXT, None, EDITED, None),
    "a deletion of what we edited": (TEXT, EDITED, None, EDITED),
    "a link in place of what we edited": (TEXT, EDITED, (SYMLINK, b"elsewhere"), EDITED),
    "an edit to what we made a program": (TEXT, (PROGRAM, TEXT[1]), EDITED, (PROGRAM, EDITED[1])),
    "a program of what we edited": (TEXT, EDITED, (PROGRAM, TEXT[1]), (PROGRAM, EDITED[1])),
    "two binaries": ((FILE, b"\0a"), (FILE, b"\0b"), (FILE, b"\0c"), (FILE, b"\0b")),
    "a binary and its mode": ((FILE, b"\0a"), (PROGRAM, b"\0a"), (FILE, b"\0c"), (PROGRAM, b"\0c")),
    "two commits of a submodule": tuple((SUBMODULE, commit) for commit in (b"a", b"b", b"c", b"b")),
}


@pytest.fixture
def repo(box):
    with mock.patch.dict(os.environ, box.env, clear=True):
        yield repos.at(str(box.repo))


@pytest.mark.parametrize("case", MERGES)
def test_the_base_takes_what_needs_nobodys_choice(repo, case):
    def tree(file):
        return trees.overlay(repo, None, {"f": file and Entry(file[0], store.put(repo, file[1]))})

    old, ours, theirs, wanted = map(tree, MERGES[case])
    assert arrivals.apply(repo, ours, [arrivals.Patch(old, theirs, ["f"])], ours) == wanted


def test_commits_with_one_author_time_and_subject_are_told_apart_by_their_paths(box, repo):
    box.env["GIT_AUTHOR_DATE"] = "2020-01-01T00:00:00"
    script = (
        "git commit --allow-empty -m root; git switch -c other; "
        "for name in a b; do touch $name; git add $name; git commit -m bump; done; "
        "git switch main; git cherry-pick other"
    )
    assert box.run("sh", "-ec", script).code == 0
    copy, original = box.git("rev-parse", "main", "other").split()
    assert history.originals(repo, [copy], [original], [copy]) == {copy: [original]}


def test_a_test_has_moved_only_once_it_has_left_its_file(box, repo):
    box.commit({"old.py": "test_a"})
    box.write({"new.py": "test_a"})
    assert not history.has_moved(repo, "test_a", "old.py", "new.py")
    box.write({"old.py": ""})
    assert history.has_moved(repo, "test_a", "old.py", "new.py")


def test_a_branch_that_shares_no_history_is_no_base(box, repo):
    box.commit({"a": ""})
    box.git("checkout", "-q", "--orphan", "pages")
    box.commit(message="Unrelated")
    with pytest.raises(UsageError, match='shares no history with "main"'):
        history.merge_base(repo, "main")
