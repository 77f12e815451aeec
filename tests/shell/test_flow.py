import random
import shutil
import subprocess

import pytest

from loopctl.shell.flow import commands

needs_bash = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")


def words(script):
    return [" ".join(command.node.words) for command in commands(script)]


@pytest.mark.parametrize(
    ("script", "found"),
    [
        ('a \'b c\' "d\\"e" f\\ g # h', ['a b c d"e f g']),
        ("a \\\n  b\r\nc#d", ["a b", "c#d"]),
        ("a | b | c\nd | e | f\ng > x", list("abcdefg")),
        ("a > x b 2>&1 <y &>/dev/null c", ["a b c"]),
        ("cat <<'E' > f && b\nit's $(c)\nE\nd", ["cat", "b", "d"]),
        ("cat <<-E\n\t$(b)\n\tE\nc", ["b", "cat", "c"]),
        ("a \"$(cat <<'E'\n1) it's\nE\n)\"", ["cat", "a $(cat <<'E'\n1) it's\nE\n)"]),
        ("a `b` ${x:-$(c)} <(d) $((1+(2)))", [*"bcd", "a `b` ${x:-$(c)} <(d) $((1+(2)))"]),
        ("if a; then b; elif c\nthen d; else e; fi", list("abcde")),
        ("for x in do1 2; do a; done; until b; do c; done <f", list("abc")),
        ("case $x in (a|b) c;; *) d; esac", list("cd")),
        ("f() { a; }; function g { b; }", list("ab")),
        ("x=(1 2); [[ a < b && $(c) ]] && ((x > 1))", ["x=(1 2)", "c", "[[", "(("]),
        ("a; b 'unclosed", ["a", "b 'unclosed", "?"]),
        ("a &&", ["a", "?"]),
        ("$(" * 5000, ["?"]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_the_commands_are_found(script, found):
    assert words(script) == found


def test_no_text_makes_the_parser_fail_or_hang():
    pieces = [
        *"\"'`\\(){}|&;<>\n#!$ \f",
        "$(",
        "<<E",
        "if",
        "then",
        "case",
        "in",
        "for",
        "a",
        "[[ ",
    ]
    chance = random.Random(1)
    for _ in range(3000):
        commands(chance.choice(["", " "]).join(chance.choices(pieces, k=chance.randint(1, 9))))


def script_around(chance, inner, depth):
    if not depth:
        return inner
    shapes = (
        *("{} && true", "true && {}", "{} || true", "{} || exit 1", "true; {}", "{}; echo done"),
        *("{} 2>&1 | cat", "echo | {}", "( {} )", "{{ {}; }}", "if true; then {}; fi"),
    )
    return script_around(chance, chance.choice(shapes).format(inner), depth - 1)


@needs_bash
def test_bash_agrees_on_whose_failure_counts():
    chance = random.Random(2)
    starts = chance.choices(["", "set -o pipefail; "], k=200)
    scripts = [
        start + script_around(chance, "test 1 = 2", chance.randint(1, 3)) for start in starts
    ]
    each_alone = "".join(f"( {script} ) >/dev/null; echo $?\n" for script in scripts)
    codes = subprocess.check_output(["bash", "-c", each_alone], text=True).split()
    for script, code in zip(scripts, codes, strict=True):
        (place,) = [each.place for each in commands(script) if each.node.words[0] == "test"]
        succeeded = code == "0"
        assert not (place.decisive and succeeded), script
        if "exit 1" not in script:  # what a handler does is a best effort
            assert bool(place.masked) == succeeded, script


@pytest.mark.parametrize(
    ("script", "masked"),
    [
        ("set -e; a; b", False),
        ("set -e; a && b; c", True),
        ("set -euo pipefail; a | b; c", False),
        ("(set -e); a; b", True),
        ("a; code=$?; b; exit $code", False),
        ("a; echo $?", True),
        ("a | b; exit ${PIPESTATUS[0]}", False),
    ],
)
def test_the_shells_settings_count(script, masked):
    (place,) = [each.place for each in commands(script) if each.node.words == ["a"]]
    assert bool(place.masked) == masked
