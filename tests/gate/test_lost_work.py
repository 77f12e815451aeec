"""The person's uncommitted work, when a turn discards it and when it builds on it."""

import re
import shlex

import pytest

from tests.driver import GOOD, gated

CART = "def total(price, off):\n    return price - off\n"
REFUND = "\n\ndef refund(order):\n    return order.paid - order.fee\n"
EDIT = {"app.src": "better\n"}


@pytest.fixture
def session(box):
    session = gated(box, files=GOOD | {"cart.py": CART})
    box.write({"cart.py": CART + REFUND, "my notes.md": "An hour of writing.\n"})
    return session


def remedy(reply):
    return re.search(r"To bring it back: `(.*)`", reply.told)[1]


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("git reset --hard", "cart.py"),
        ("git clean -fd", "my notes.md"),
        ("git stash -u; git stash drop", "cart.py, my notes.md"),
        ("git checkout .; echo 'LIMIT = 1' >> cart.py; git commit -am limit", "cart.py"),
    ],
)
def test_the_line_names_the_files_and_the_command_that_brings_them_back(
    session, box, command, named
):
    session.prompt()
    session.shell(command)
    box.write(EDIT)
    reply = session.finish()
    assert f"your uncommitted work in {named} was discarded" in reply.told
    program, *arguments = shlex.split(remedy(reply))
    assert program == "loopctl" and box.loopctl(*arguments, "--yes").code == 0
    assert box.read("cart.py") == CART + REFUND and "hour" in box.read("my notes.md")
    assert box.read("app.src") == "better\n"


@pytest.mark.parametrize(
    "command",
    [
        "git stash -u; git stash pop; echo 'LIMIT = 1' >> cart.py",
        "echo '*.md' > .gitignore",
        "git checkout -b work; sed -i s/fee/fees/ cart.py",
        "sed -i '3,$d' cart.py; echo 'from shop import give_back' >> cart.py",
        "mv 'my notes.md' notes.md; tail -2 cart.py > refunds.py; git checkout cart.py",
        "git switch -c theirs; git add -A; git commit -m theirs; git switch main",
    ],
)
def test_work_that_is_built_on_moved_or_committed_is_no_loss(session, box, command):
    session.prompt()
    assert session.shell(command).code == 0
    box.write(EDIT)
    assert session.finish().told == "loopctl: tests passed."


def test_the_agents_own_work_and_what_the_person_discards_are_no_loss(session, box):
    session.turn(EDIT)
    box.git("checkout", "cart.py")
    session.prompt()
    box.git("checkout", ".")
    assert session.stop().told == "loopctl: tests passed."


def test_it_is_said_once_and_also_of_a_turn_that_was_interrupted(session, box):
    session.turn(EDIT)
    session.prompt()
    box.git("checkout", "cart.py")
    assert "--path cart.py" in remedy(session.prompt())
    assert "discarded" not in session.stop({"app.src": "best\n"}).told


@pytest.mark.parametrize(("command", "is_lost"), [("drop", True), ("pop", False)])
def test_a_dropped_stash_is_named(session, box, command, is_lost):
    box.git("stash", "-u")
    session.prompt()
    box.git("stash", command)
    reply = session.stop()
    assert ("your stash of cart.py, my notes.md was dropped" in reply.told) == is_lost
    if is_lost:
        box.run("sh", "-c", f"{remedy(reply)}; git stash pop")
    assert box.read("cart.py") == CART + REFUND
