import pytest

from loopctl.core.policy import Rule
from loopctl.rules import Call, judge
from tests.driver import POLICY, gated

RULE = (
    POLICY
    + """[rules.migrations]
when = ["models.py"]
require = ["Bash(make migrations)", "Bash(make migrate)"]
forbid = ["Bash(git push *)"]
"""
)
MODEL = {"models.py": "x = 1\n"}


def shell(command, succeeded=True):
    return Call("1", "Bash", {"command": command}, succeeded)


def call(tool, **arguments):
    return Call("1", tool, arguments, True)


@pytest.mark.parametrize(
    ("pattern", "made", "counts"),
    [
        ("Bash(*makemigrations*)", shell("python manage.py makemigrations shop"), True),
        ("Bash(make db)", shell("cd api && DEBUG=1 make db &&\n echo ok"), True),
        ("Bash(make db *)", shell("make db 2>&1"), True),
        ("Bash(make db:*)", shell("make db"), True),
        ("Bash(make db *)", shell("make dbx"), False),
        ("Bash(make db)", shell("make db", succeeded=False), False),
        ("Bash(make db)", shell("make db || true"), False),
        ("Bash(make db)", shell("true || make db"), False),
        ("Bash(make db)", shell("make db; true"), False),
        ("Bash(make db)", shell("make db | tail"), False),
        ("Bash(make db)", shell("make db &"), False),
        ("Bash(make db)", shell("echo 'x && make db'"), False),
        ("Bash(*make db*)", shell("true # make db"), False),
        ("Bash(*makemigrations*)", shell("echo I ran makemigrations"), False),
        ("Bash(echo *)", shell("echo hello"), True),
        ("Edit(docs/**)", call("Write", file_path="docs/a/b.md"), True),
        ("Edit(/docs/*.md)", call("Edit", file_path="docs/a/b.md"), False),
        ("Edit(./src/**.py)", call("Edit", file_path="src/a/b.py"), True),
        ("Edit(#notes)", call("Edit", file_path="a/#notes"), True),
        ("Read(*.env)", call("Read", file_path="api/.env"), True),
        ("WebFetch(domain:*.example.com)", call("WebFetch", url="https://a.example.com/x"), True),
        ("Agent(Explore)", call("Agent", subagent_type="Explore"), True),
        ("Task(general-purpose)", call("Agent", prompt="Look."), True),
        ("Bash(make db)", shell("! make db"), False),
        ("Bash(make db)", shell("x=$(make db) echo"), False),
        ("mcp__db", call("mcp__db__query"), True),
        ("mcp__db", call("mcp__dbx__query"), False),
        ("mcp__db__*", call("mcp__db__query"), True),
        ("mcp__db__run(env:stag*, dry:true)", call("mcp__db__run", env="staging", dry=True), True),
        ("mcp__db__run(env:staging)", call("mcp__db__run", env="production"), False),
        ("mcp__db__run(env:staging)", call("mcp__db__run", path="env:staging"), False),
    ],
)
def test_a_required_call_must_match_and_be_known_to_have_succeeded(pattern, made, counts):
    assert (judge(Rule("r", require=(pattern,)), [made], ()).status == "passed") == counts


@pytest.mark.parametrize(
    "made",
    [
        shell("make || git push origin; true", succeeded=False),
        shell("timeout 5 git push"),
        shell('A="a b" nohup git push'),
        shell("echo $(git push)"),
        shell("if true; then git push; fi"),
        shell("for i in 1; do git push; done"),
        call("Monitor", command="git push"),
        shell("sudo -u me bash -ec 'cd a && git push'"),
        shell("sh <<EOF\ngit push\nEOF"),
        shell("cat <<EOF\n$(git push)\nEOF"),
        shell("git push\necho 'unclosed"),
    ],
)
def test_a_forbidden_call_counts_wherever_it_stands_and_even_if_it_failed(made):
    assert judge(Rule("r", forbid=("Bash(git push *)",)), [made], ()).status == "failed"


@pytest.mark.parametrize("pattern", ["Bash(git push *)", "Bash(*git push*)"])
def test_text_that_is_only_written_down_breaks_no_rule(pattern):
    made = shell("mkdir a && cat > a/NOTES <<'EOF'\ngit push origin\nEOF")
    assert judge(Rule("r", forbid=(pattern,)), [made], ()).status == "passed"


@pytest.mark.parametrize("pattern", ["Edit(données/**)", "Edit(file_path: données/*)"])
def test_a_path_matches_in_any_spelling_that_the_file_system_takes_for_it(pattern):
    rule, made = Rule("r", forbid=(pattern,)), [call("Write", file_path="DONNE\u0301ES/a")]
    assert judge(rule, made, (), ignore_case=True).status == "failed"
    assert judge(rule, made, ()).status == "passed"


def stop_after(session, *commands, edits=None):
    session.used("Edit", file_path="models.py")
    for command in commands:
        session.used("Bash", command=command)
    session.record("assistant", "I ran make migrations and make migrate.")
    return session.stop(edits, say="I ran make migrations and make migrate.")


def test_calls_must_come_in_order_and_saying_so_does_not_count(box):
    session = gated(box, RULE)
    session.prompt()
    assert "Bash(make migrations)" in stop_after(session, edits=MODEL).reason
    assert "Bash(make migrate)" in stop_after(session, "make migrate", "make migrations").reason
    assert box.loopctl("check").code == 1
    assert not stop_after(session, "make migrate").blocked
    session.prompt()
    assert stop_after(session, edits={"models.py": "x = 2\n"}).blocked


def test_a_record_that_cannot_be_read_is_unverified_once_the_work_touches_a_rules_paths(box):
    session = gated(box, RULE)
    assert session.turn({"app.src": "new"}).told == "loopctl: tests passed."
    reply = session.turn(MODEL)
    assert (reply.blocked, session.verdict) == (False, "unverified")
    assert "could not be read" in reply.told
    box.loopctl("check")
    assert session.verdict == "unverified"
    run = box.loopctl("check", "--base", "HEAD")
    assert run.code == 0 and "rules.migrations  skipped" in run.out


def test_only_a_person_clears_a_forbidden_call(box):
    session = gated(box, RULE)
    session.prompt()
    assert (
        "git push"
        in stop_after(session, "make migrations && make migrate", "git push", edits=MODEL).reason
    )
    assert "git push" in session.prompt("loopctl accept").reason
    assert session.verdict == "passed"
