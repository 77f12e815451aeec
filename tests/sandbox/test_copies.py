"""A script finds the tree's files, and nothing that an earlier script did to them."""

from loopctl.workspace import repo as repos

FILES = {"cart.py": "old\n", "lib/tax.py": "tax\n", "lib/deep/run.sh": "#!/bin/sh\n", "é *.txt": ""}
STATE = """find . /tmp/note ~/note -path ./.git -prune -o -printf '%p %y %m %l\\n' 2>&1 | sort
    grep -r '' --exclude-dir=.git . | sort; git status --short; git log --format=%s"""


def test_each_tree_stands_at_the_worktrees_own_path(project):
    before, after = project.tree(FILES), project.tree({"cart.py": "new\n"})
    project.write({"cart.py": "newer\n"})
    box, script = project.open(), f"pwd; cat {project.root}/cart.py; echo no >/dev/stderr; exit 3"
    assert box.run(script, before)[:3] == (3, f"{project.root}\nold\nno\n", None)
    assert box.run(script, after).output == f"{project.root}\nnew\nno\n"


def test_no_write_reaches_a_later_copy_or_the_real_files(project):
    tree, box = project.tree(FILES), project.open()
    clean = box.run(STATE, tree).output
    assert "./lib/deep/run.sh f 755" in clean and clean.endswith("tax\nCopy\n")
    for damage in (
        "cp -p cart.py /tmp/was; echo new > cart.py; touch -r /tmp/was cart.py",
        "rm -rf ./* .git; touch /tmp/note ~/note",
        "rm cart.py; mkdir -p cart.py/in lib/.git; mkfifo lib/pipe; ln lib/tax.py twin",
        "mv lib other; ln -s $REAL lib; ln -sf $REAL/tax.py cart.py",
        "mkdir -p new/in; chmod 0 new/in new lib/tax.py lib/deep ~ /tmp .",
        "echo x >> cart.py; git -c user.name=a -c user.email=b commit -qam More",
        "mkdir -p $(printf 'd/%.0s' {1..1200})",
    ):
        done = box.run(f"set -e; {damage}", tree, env={"REAL": f"{project.root}/lib"})
        assert done[:2] == (0, ""), damage
        assert (box.run(STATE, tree).output, project.tree()) == (clean, tree), damage


def test_scripts_can_share_a_copy_but_not_across_trees(project):
    before, after, box = project.tree(FILES), project.tree({"new": ""}), project.open()
    box.run("echo a > built; echo b > /tmp/note", after)
    assert box.run("cat built /tmp/note", after, fresh=False).output == "a\nb\n"
    assert box.run("cat built || cat /tmp/note", before, fresh=False).code == 1


def test_a_file_that_is_left_out_is_not_in_git_either(project):
    project.write({"key.pem": "SECRET", "gone": "SECRET 2"})
    project.git("add", ".")
    project.git("commit", "-m", "Start")
    (project.root / "gone").unlink()
    tree, box = project.tree(FILES), project.open(leave_out=lambda path: path.endswith(".pem"))
    seen = box.run("cat *; git cat-file --batch --batch-all-objects; ls .git", tree).output
    assert "tax\n" in seen and not any(word in seen for word in ("SECRET", "key.pem", "gone"))


def test_a_submodules_files_are_there(project):
    project.write({"inner/part.py": "part\n"})
    repos.create(str(project.root / "inner"))
    project.git("-C", "inner", "add", ".")
    project.git("-C", "inner", "commit", "-m", "Start")
    project.git("add", "inner")
    assert project.open().run("cat inner/part.py", project.tree()).output == "part\n"


def test_an_empty_tree(project):
    assert project.open().run("ls", project.tree())[:2] == (0, "")


def test_variables_and_log(project):
    log, tree = project.folder / "log", project.tree(FILES)
    project.open().run("ls -p lib; echo $MODE", tree, env={"MODE": "test"}, log=str(log))
    assert log.read_text() == "deep/\ntax.py\ntest\n"
