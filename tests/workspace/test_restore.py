"""A rewind, when something else has taken a file's place."""

import pytest

from loopctl.workspace.disk import Spellings
from loopctl.workspace.ignored import Ignored
from loopctl.workspace.repo import Repo
from tests.driver import GOOD, gated


def sh(box, script):
    done = box.run("sh", "-ec", script)
    assert done.code == 0, done.err


def test_litter_in_the_way_is_saved_and_then_makes_way(box):
    session = gated(box, files=GOOD | {"notes": "mine\n"})
    box.write({"package.json": "{}\n"})
    session.prompt()
    sh(box, "rm notes package.json; mkdir -p notes/empty; echo view > notes/.DS_Store")
    session.stop()
    box.write({"package.json": ""})  # as a host's sandbox leaves it

    undo = box.loopctl("rewind", "1", "--yes").out.split()[-1]
    assert (box.read("notes"), box.read("package.json")) == ("mine\n", "{}\n")
    assert box.loopctl("rewind", undo, "--yes").code == 0
    assert box.read("notes/.DS_Store") == "view\n"


@pytest.mark.parametrize(("saved", "secret"), [("conf", "conf/a.key"), ("a.key/b", "a.key")])
def test_a_file_that_was_once_ignored_is_not_removed_to_make_way(box, saved, secret):
    box.write({saved: "saved\n"})
    box.git("add", saved)
    session = gated(box, files=GOOD | {".gitignore": "*.key\n"})
    session.prompt()
    box.git("rm", "-q", saved)
    box.write({secret: "secret\n", ".gitignore": ""})

    done = box.loopctl("rewind", "--yes")
    assert f"nothing was changed: {secret} would be overwritten" in done.err
    assert box.read(secret) == "secret\n"


def test_a_name_is_spelled_as_its_folder_lists_it(tmp_path):
    """As a file system that ignores case and Unicode forms would find it."""
    (tmp_path / "Lib").mkdir()
    (tmp_path / "Lib/cafe\u0301").touch()
    assert Spellings(Repo(str(tmp_path), "", "")).of("lib/Caf\u00e9") == "Lib/cafe\u0301"


def test_an_ignored_file_that_has_already_gone_is_remembered_by_name_alone(tmp_path):
    repo = Repo(str(tmp_path), "", "")
    assert Ignored().having_seen(repo, ["a.key"]).among(repo, ["a.key", "other"]) == {"a.key"}
