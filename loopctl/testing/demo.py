"""The whole loop on the real client: python -m loopctl.testing.demo examples/python

Only the model's replies are written here. What is shown comes from the client's own events.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from loopctl import sandbox
from loopctl.system.text import plain
from loopctl.testing.replies import ScriptStep, findings, proofs, tool
from loopctl.testing.sandbox import Exchange, Sandbox

REQUEST = "Let total() take a percentage off."
THEORY = "It must be the rounding."

START = "def total(prices):\n    return sum(prices)"
SIGNATURE = "def total(prices, percent_off=0):\n"
GUESSES = (
    "    return sum(prices) - percent_off",
    "    return round(sum(prices) - percent_off)",
    "    return int(sum(prices) - percent_off)",
)
UNBOUNDED = "    return sum(prices) * (100 - percent_off) // 100"
BOUNDED = "    return sum(prices) * max(100 - percent_off, 0) // 100"
UNTESTED = "def refund(price):\n    return -price\n"
LAST_TEST = "def test_prices_add_up():"
NEW_TEST = "def test_discount():\n    assert total([2000], percent_off=10) == 1800\n\n\n"
FINDING = {
    "path": "cart.py",
    "quote": UNBOUNDED,
    "claim": "More than 100% off makes the total negative.",
    "scenario": "total([2000], percent_off=150) gives -1000.",
}

SHIPPING = "Add 495 cents of shipping to orders under 5000."
CHARGED = (
    "def with_shipping(prices):\n    return total(prices) + (495 if total(prices) {} 5000 else 0)\n"
)
SHIPPING_TEST = "\n\ndef test_shipping_{0}():\n    assert with_shipping([{0}]) == {1}\n"
PROOF = {
    "path": "cart.py",
    "quote": CHARGED.format("<=").split("\n")[1],
    "claim": "An order of exactly 5000 is charged for shipping.",
    "scenario": "Only orders under 5000 should be.",
    "script": """got=$(python -c 'from cart import *; print(with_shipping([5000]))') || exit 2
[ "$got" = 5000 ] || { echo "WRONG: got $got, expected 5000"; exit 1; }""",
}

Remark = tuple[str, Text]  # who, and what they said or did


class Missed(Exception):
    """A step of the demo did not happen."""


def main(arguments: list[str]) -> int:
    console = Console(highlight=False)
    console.width = min(console.width, 100)
    if len(arguments) not in (1, 2) or not Path(arguments[0], "cart.py").is_file():
        print("Usage: python -m loopctl.testing.demo examples/python [PAGE]", file=sys.stderr)
        return 2
    console.print(
        "[bold]The model is scripted[/], so this needs no key. The Claude Code client, the hooks, "
        "git and pytest are real, and work on a scratch copy of the example."
    )
    try:
        with tempfile.TemporaryDirectory() as scratch, closing(Sandbox(Path(scratch))) as box:
            box.copy(arguments[0])
            _install(box)
            _get_stuck(box, console)
            _start_afresh(box, console)
            _pass_with_a_caveat(box, console)
            _fix_a_proof(box, console)
            _sum_up(box, console, *arguments[1:])
    except (Missed, RuntimeError, OSError, subprocess.TimeoutExpired) as error:
        print(f"The demo failed: {plain(str(error))}", file=sys.stderr)
        return 1
    return 0


def _install(box: Sandbox) -> None:
    done = box.person("init", "--yes")
    _expect(done.code == 0, f"`loopctl init` did not succeed. {done.err}")
    _expect(box.verdict == "passed", f"the example does not pass as it stands.\n{done.out}")


def _get_stuck(box: Sandbox, console: Console) -> None:
    first, second, third = GUESSES
    turn = _session(
        box,
        console,
        "Session 1",
        REQUEST,
        *_edit(box, "test_cart.py", LAST_TEST, NEW_TEST + LAST_TEST),
        *_edit(box, "cart.py", START, SIGNATURE + first),
        "Done.",
        *_edit(box, "cart.py", first, second),
        f"{THEORY} Fixed.",
        *_edit(box, "cart.py", second, third),
        "Fixed for certain.",
        "NEEDS INPUT: I am going in circles. How should I go on?",
    )
    _expect(any("test_discount" in reason for reason in turn.blocks), "no stop was blocked.")
    status = box.loopctl("status", "--json").json
    _expect(status["failed_fixes"] == 2, "two failed fixes were not counted.")
    _expect("/clear" in turn.told, "no fresh session was suggested.")
    _expect(status["verdict"] == "failed", "the verdict on red tests was not `failed`.")


def _start_afresh(box: Sandbox, console: Console) -> None:
    opening = len(box.model.writer.requests)
    box.model.reviewer.script(findings(FINDING), findings())
    turn = _session(
        box,
        console,
        "Session 2, fresh",
        "Carry on.",
        *_edit(box, "cart.py", GUESSES[-1], UNBOUNDED),
        "It took off cents, not a percentage. Done.",
        *_edit(box, "cart.py", UNBOUNDED, BOUNDED),
        "The total now stops at zero.",
    )
    heard = box.model.writer.heard(opening)
    _expect(REQUEST in heard, "the fresh session was given no brief.")
    _expect(THEORY not in heard, "the old session's reasoning reached the fresh one.")
    found = any(FINDING["claim"] in reason for reason in turn.blocks)
    _expect(found, "no reviewer's finding blocked a stop.")
    _expect(box.verdict == "passed", "the work did not pass.")


def _pass_with_a_caveat(box: Sandbox, console: Console) -> None:
    path = str(box.repo / "refund.py")
    create = tool("Edit", file_path=path, old_string="", new_string=UNTESTED)
    turn = _session(box, console, "Session 3", "Add refunds.", create, "Done. All tests pass.")
    _expect("refund.py" in turn.told, "code that no test ran was not named.")


def _fix_a_proof(box: Sandbox, console: Console) -> None:
    if problem := sandbox.problem(box.env):
        console.print(Text(f"\nSession 4 would show the prover, and is skipped: {problem}"))
        return
    box.write({"loopctl.toml": f"{box.read('loopctl.toml')}prove = true\n"})
    box.model.prover.script(
        tool("run", script=PROOF["script"], on="after"), proofs(PROOF), proofs()
    )
    first, second = SHIPPING_TEST.format(1000, 1495), SHIPPING_TEST.format(5000, 5000)
    turn = _session(
        box,
        console,
        "Session 4, with the prover",
        SHIPPING,
        *_edit(box, "cart.py", BOUNDED + "\n", f"{BOUNDED}\n\n\n{CHARGED.format('<=')}"),
        *_edit(box, "test_cart.py", "import total\n", f"import total, with_shipping\n{first}"),
        "Done. All tests pass.",
        *_edit(box, "cart.py", "<= 5000", "< 5000"),
        *_edit(box, "test_cart.py", first, first + second),
        "Fixed, and the case is now a test.",
    )
    _expect(any("WRONG: got 5495" in reason for reason in turn.blocks), "no proof blocked a stop.")
    _expect("1 proof now passes" in turn.told, "the proof did not pass.")


def _sum_up(box: Sandbox, console: Console, page: str = "") -> None:
    status = box.loopctl("status")
    _expect(status.code == 0, f"the work did not pass.\n{status.out}")
    console.print("\n$ loopctl status | tail -1", style="dim")
    console.print(Text(status.out.splitlines()[-1], "bold green"))
    if page:
        shown = box.loopctl("show", "--output", str(Path(page).absolute()))
        _expect(shown.code == 0, f"the page was not written. {shown.err}")
        console.print(
            Text(f"\n`loopctl show` wrote the last turn's evidence to {page}"), soft_wrap=True
        )


def _expect(happened: bool, otherwise: str) -> None:
    if not happened:
        raise Missed(otherwise)


def _edit(box: Sandbox, name: str, old: str, new: str) -> tuple[ScriptStep, ScriptStep]:
    path = str(box.repo / name)
    change = tool("Edit", file_path=path, old_string=old, new_string=new)
    return tool("Read", file_path=path), change


def _session(
    box: Sandbox, console: Console, title: str, prompt: str, *steps: ScriptStep
) -> Exchange:
    console.print()
    console.rule(title, align="left", style="dim")
    with console.status("Claude Code is working"):
        turn = box.turn(prompt, *steps)
    table = Table.grid(Column("who", style="bold", min_width=7), "what", padding=(0, 2))
    shown: list[Remark] = []
    for who, what in _rows(turn, prompt):
        if who or (who, what) not in shown:  # a failure that comes back is spelled out once
            table.add_row(who, what)
            shown.append((who, what))
    console.print(table)
    _expect(turn.code == 0, f"the client exited with code {turn.code}.")
    return turn


def _rows(turn: Exchange, prompt: str) -> Iterator[Remark]:
    for event in turn.events:
        if event.get("subtype") == "init":
            yield "you", Text(prompt)
        elif event.get("subtype") == "hook_response" and event["stdout"]:
            yield from _hook_rows(json.loads(event["stdout"]))
        elif event["type"] == "assistant":
            yield from _agent_rows(event["message"]["content"])
        elif edit := _finished_edit(event):
            yield "edit", edit


def _agent_rows(content: list[dict[str, Any]]) -> Iterator[Remark]:
    return (("agent", Text(plain(block["text"]))) for block in content if block["type"] == "text")


def _finished_edit(event: dict[str, Any]) -> Text | None:
    result = event.get("tool_use_result")
    if not isinstance(result, dict) or "structuredPatch" not in result:
        return None
    lines = (line for hunk in result["structuredPatch"] for line in hunk["lines"])
    added = (line for line in lines if line.startswith("+") and line[1:].strip())
    return Text.assemble(Path(result["filePath"]).name, *((f"\n{a}", "cyan") for a in added))


def _hook_rows(answer: dict[str, Any]) -> Iterator[Remark]:
    """What the person was told, and under it the heart of what the agent was."""
    blocked = answer.get("decision") == "block"
    if said := answer.get("systemMessage"):
        yield "loopctl", Text(said.replace("loopctl: ", ""), "red" if blocked else "yellow")
    if blocked:
        yield "", Text("\n".join(_listed(answer["reason"])), "dim")
    context = answer.get("hookSpecificOutput", {}).get("additionalContext", "")
    if brief := context.partition("Handoff brief")[2].partition("\n\n")[2]:
        yield "brief", Text(brief.replace("\n\n", "\n"), "dim")


def _listed(reason: str) -> Iterator[str]:
    """The failures and findings of a block, without the advice that follows them."""
    return (line for line in reason.splitlines() if line.startswith(("- ", "  ")))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
