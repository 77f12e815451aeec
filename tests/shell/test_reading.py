import pytest

from loopctl.shell.reading import after_check, changes_nothing_unseen, only_reads

COMMIT = "git commit -m \"$(cat <<'EOF'\nFix it (don't wait)\nEOF\n)\""


@pytest.mark.parametrize(
    "command",
    [
        "git log --oneline -5 | head",
        "cd api && git --no-pager diff HEAD~1 -- '*.py' 2>/dev/null",
        "grep -rn 'a > b; $(c)' . || echo none",
        "find . -name '*.py' | sort | uniq -c; sed -n 1,20p a.py",
        "git branch -a && loopctl status --json",
    ],
)
def test_a_command_that_only_reads(command):
    assert only_reads(command)


@pytest.mark.parametrize(
    "command",
    [
        *("git log > log", "{ ls; } >> x", "ls &> x", "ls >& x", "> x", "cat <> x", "ls | tee x"),
        *("cat $(ls)", "cat `ls`", "diff <(ls) x", "cat <<E\n$(rm x)\nE", "ls 'unclosed"),
        *("git diff --output=x", "git -c core.pager=x log", "git branch x", "git stash"),
        *("sed -i s/a/b/ x", "sed -n 1p x -i", "sed -n '1w x' y", "sort -uo x y", "uniq a b"),
        *("find . -delete", "find . $OPTION", "./grep x", "PAGER=x git log"),
        *("ls; make", "ls\nmake", "tail -f log &", "loopctl check", "python -c 1", "env rm x"),
    ],
)
def test_a_command_that_may_write(command):
    assert not only_reads(command)


@pytest.mark.parametrize(
    ("command", "harmless"),
    [
        (f"git add a.py && {COMMIT} && git status", True),
        ("cd api && git add ./b.py", True),
        ("git add -u && git commit -am x", True),
        ("git add -A", True),
        ("git commit --fixup=HEAD --no-gpg-sign", True),
        ("git commit -m x > log", False),
        ("git add -f a.py", False),
        ("git add $FILES", False),
        ('git commit -m "$(make)"', False),
        ("git checkout a.py", False),
    ],
)
def test_staging_changes_nothing_unseen(command, harmless):
    assert changes_nothing_unseen(command) == harmless


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        ("pytest; echo loopctl check", None),
        ("loopctl status", None),
        ("loopctl check", True),
        ("make gen | tee log && uv run loopctl check 2>&1 | tail -5; echo $?", True),
        ("timeout 60 .venv/bin/loopctl check --all && git add a.py && git status", True),
        ("bash -c 'loopctl check'", True),
        ("loopctl check && rm -r build", False),
        ("bash -c 'loopctl check; rm x'", False),
        ("loopctl check | tee log", False),
        ("loopctl check > log", False),
        ("make | loopctl check", False),
        ("./serve & loopctl check", False),
        ("loopctl check &", False),
        ("for i in 1 2; do make; loopctl check; done", False),
        ("trap 'rm x' EXIT; loopctl check", False),
        ("loopctl check; fi", False),
    ],
)
def test_what_follows_a_check(command, answer):
    assert after_check(command) is answer
