import os
import random

import pytest

from loopctl.review import request
from loopctl.workspace import diffs, trees

ODD_NAMES = [
    "x b/y.py",
    'q"uote\\.py',
    "tab\t.py",
    "new\nline.py",
    "naïve.py",
    "caf\udce9.py",
    "-n",
]


@pytest.fixture
def desk(desk):
    """Git makes the trees here, so that they have modes and links, and it can apply patches."""

    def tree(files):
        desk.box.write(files)
        desk.box.git("add", "-A")
        return desk.box.git("write-tree")

    desk.tree = tree
    return desk


def patch(desk):
    return diffs.patch(*desk.subject[:3])


def applied(desk, text):
    """The tree that git makes of the base and this patch."""
    desk.box.git("read-tree", desk.subject.base)
    done = desk.box.run("git", "apply", "--cached", stdin=text)
    assert done.code == 0, done.err
    return desk.box.git("write-tree")


def test_git_can_apply_the_patch_of_any_edit_with_any_context(desk):
    rng = random.Random(4)
    pool = ["def f():", "    if x:", "        y()", "    z", "", "}", "-- a", "++ b", "c\r", "\fd"]
    pool += ["@@ -1 +1 @@", "\\ No newline at end of file", "e\u2028f", "diff --git a/1 b/1"]

    def text(lines):
        return "\n".join(lines) + rng.choice(["\n", "\n", ""])

    before, after = {}, {}
    for n in range(120):
        lines = rng.choices(pool, k=rng.randrange(70))
        before[f"f{n}"] = text(lines)
        for _ in range(rng.randrange(5)):
            at = rng.randrange(len(lines) + 1)
            lines[at : at + rng.randrange(4)] = rng.choices(pool, k=rng.randrange(4))
        after[f"f{n}"] = text(lines)
    desk.change(before | {"emptied": "a\n", "filled": ""}, after | {"emptied": "", "filled": "a\n"})

    assert applied(desk, patch(desk)) == desk.subject.tree
    wide = "".join(
        diffs.header(file) + "".join(h.render() for h in diffs.hunks(file, request._with_functions))
        for file in diffs.between(*desk.subject[:3])
    )
    assert applied(desk, wide) == desk.subject.tree


def test_odd_names_renames_modes_and_deletions_survive(desk):
    body = "".join(f"line {n}\n" for n in range(20))
    before = dict.fromkeys(ODD_NAMES, "a\n") | {"old.py": body, "gone": "g\n", "run": "r\n"}
    after = dict.fromkeys(ODD_NAMES, "b\n") | {"old.py": None, "new.py": body + "+\n", "gone": None}
    desk.change(before, after)
    os.chmod(desk.box.repo / "run", 0o755)
    desk.edit({"empty": ""})

    assert "rename from old.py\nrename to new.py" in patch(desk)
    assert "line 3" not in patch(desk)
    assert applied(desk, patch(desk)) == desk.subject.tree


def test_no_setting_or_attribute_changes_the_patch(desk):
    desk.discount()
    plain = patch(desk), desk.shown()
    settings = "diff.external=true color.ui=always diff.noprefix=true diff.context=0"
    settings += " diff.interHunkContext=9 diff.x.textconv=true diff.x.binary=true diff.renames=no"
    for setting in settings.split():
        desk.box.git("config", *setting.split("="))
    os.environ.update(GIT_DIFF_OPTS="-u9", GIT_EXTERNAL_DIFF="true")

    for attributes in ("* -diff linguist-generated", "* diff=x"):
        desk.box.write({".gitattributes": attributes})
        assert (patch(desk), desk.shown()) == plain
    assert "+    return price + off\n" in plain[0]


def test_what_is_not_text_is_named_and_not_dumped(desk):
    big = "x\n" * diffs.MAX_FILE_BYTES
    desk.change({}, {"a.png": b"PNG\0", "stub": trees.NOT_STORED + b"1", "big": big})

    said = [line for line in patch(desk).split("\n") if not line.startswith(("diff ", "new "))]
    assert said == [
        *(f"Contents not shown: {w}" for w in ("binary", "too large", "not stored")),
        "",
    ]


def test_latin_1_links_and_submodules_arrive(desk):
    desk.change({"l.py": b"caf\xe9 = 1\n", "link": "text\n"}, {"link": None})
    (desk.box.repo / "link").symlink_to("/nowhere")
    tree = desk.tree({"l.py": b"caf\xe9 = 2\n"})
    tree = trees.overlay(desk.repo, tree, {"lib": trees.Entry(trees.SUBMODULE, "1" * 40)})

    text = diffs.patch(desk.repo, desk.subject.base, tree)
    for line in ("+caf\\xe9 = 2", "new mode 120000", "+/nowhere", "+Subproject commit 1111"):
        assert line in text
