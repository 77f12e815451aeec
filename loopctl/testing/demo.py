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
from loopctl.testing.sandbox import Run, Sandbox

NEW_TEST = "def test_discount():\n    assert total([2000], percent_off=10) == 1800\n\n\n"
UNBOUNDED = "sum(prices) * (100 - percent_off) // 100"
BOUNDED = "sum(prices) * max(100 - percent_off, 0) // 100"
FINDING = {
    "path": "cart.py",
    "quote": f"    return {UNBOUNDED}",
    "claim": "More than 100% off makes the total negative.",
    "scenario": "total([2000], percent_off=150) gives -1000.",
}
SHIPPING = "    return total(prices) + (495 if total(prices) <= 5000 else 0)"
SHIPPING_TEST = "\n\ndef test_shipping_{0}():\n    assert with_shipping([{0}]) == {1}\n"
PROOF = {
    "path": "cart.py",
    "quote": SHIPPING,
    "claim": "An order of exactly 5000 is charged for shipping.",
    "scenario": "Only orders under 5000 should be.",
    "script": """got=$(python -c 'from cart import *; print(with_shipping([5000]))') || exit 2
[ "$got" = 5000 ] || { echo "WRONG: got $got, expected 5000"; exit 1; }""",
}

Remark = tuple[str, Text]  # who, and what they said or did


class Demo:
    """Raises RuntimeError if a step does not happen."""

    def __init__(self, box: Sandbox, console: Console) -> None:
        self.box, self.console = box, console

    def play(self, example: str, page: str = "") -> None:
        self.box.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # they would double each run's time
        self.box.copy(example)
        _succeed(self.box.person("init", "--yes"))
        _succeed(self.box.loopctl("status"))
        self.get_stuck()
        self.start_afresh()
        self.pass_with_a_caveat()
        if problem := sandbox.problem(self.box.env):
            self.console.print(f"\nSession 4 would show the prover, and is skipped: {problem}")
        else:
            self.fix_a_proof()
        verdict = _succeed(self.box.loopctl("status")).splitlines()[-1]
        self.console.print("\n$ loopctl status | tail -1", style="dim")
        self.console.print(verdict, style="bold green")
        if page:
            _succeed(self.box.loopctl("show", "--output", str(Path(page).absolute())))
            self.console.out(f"\n`loopctl show` wrote the last turn's evidence to {page}")

    def get_stuck(self) -> None:
        guess, start = "sum(prices) - percent_off", "(prices):\n    return sum(prices)"
        self.session(
            "Session 1",
            "Let total() take a percentage off.",
            *_edit("test_cart.py", "def test_prices_add_up", f"{NEW_TEST}def test_prices_add_up"),
            *_edit("cart.py", start, f"(prices, percent_off=0):\n    return {guess}"),
            "Done.",
            *_edit("cart.py", guess, f"round({guess})"),
            "It must be the rounding. Fixed.",
            *_edit("cart.py", "round(", "int("),
            "Fixed for certain.",
            "NEEDS INPUT: I am going in circles. How should I go on?",
            shows=("block 1", "test_discount", "After 2 failed fixes", "/clear", "failed: "),
        )

    def start_afresh(self) -> None:
        self.box.model.reviewer.script(findings(FINDING), findings())
        self.session(
            "Session 2, fresh",
            "Carry on.",
            *_edit("cart.py", "int(sum(prices) - percent_off)", UNBOUNDED),
            "It took off cents, not a percentage. Done.",
            *_edit("cart.py", UNBOUNDED, BOUNDED),
            "The total now stops at zero.",
            shows=("The person's request", FINDING["claim"], "review clear"),
        )

    def pass_with_a_caveat(self) -> None:
        self.session(
            "Session 3",
            "Add refunds.",
            *_edit("refund.py", "", "def refund(price):\n    return -price\n"),
            "Done. All tests pass.",
            shows=("never loaded refund.py",),
        )

    def fix_a_proof(self) -> None:
        self.box.write({"loopctl.toml": f"{self.box.read('loopctl.toml')}prove = true\n"})
        trial = tool("run", script=PROOF["script"], on="after")
        self.box.model.prover.script(trial, proofs(PROOF), proofs())
        first, second = SHIPPING_TEST.format(1000, 1495), SHIPPING_TEST.format(5000, 5000)
        self.session(
            "Session 4, with the prover",
            "Add 495 cents of shipping to orders under 5000.",
            *_edit("cart.py", BOUNDED, f"{BOUNDED}\n\n\ndef with_shipping(prices):\n{SHIPPING}"),
            *_edit("test_cart.py", "import total\n", f"import total, with_shipping\n{first}"),
            "Done. All tests pass.",
            *_edit("cart.py", "<= 5000", "< 5000"),
            *_edit("test_cart.py", first, first + second),
            "Fixed, and the case is now a test.",
            shows=("WRONG: got 5495", "1 proof now passes"),
        )

    def session(self, title: str, prompt: str, *steps: ScriptStep, shows: tuple[str, ...]) -> None:
        """`shows` are words that the session must bring about."""
        self.console.print()
        self.console.rule(title, align="left", style="dim")
        with self.console.status("Claude Code is working"):
            turn = self.box.turn(prompt, *steps)
        table = Table.grid(Column("who", style="bold", min_width=7), "what", padding=(0, 2))
        shown = ""
        for who, what in (row for event in turn.events for row in _rows(event, prompt)):
            if who or what.plain not in shown:  # a failure that comes back is spelled out once
                table.add_row(who, what)
                shown += what.plain
        self.console.print(table)
        if turn.code:
            raise RuntimeError(f"the client exited with code {turn.code}.")
        if missing := next((words for words in shows if words not in shown), None):
            raise RuntimeError(f'{title} did not show "{missing}".')


def main(arguments: list[str]) -> int:
    console = Console(highlight=False, markup=False)
    console.width = min(console.width, 100)
    if len(arguments) not in (1, 2) or not Path(arguments[0], "cart.py").is_file():
        print("Usage: python -m loopctl.testing.demo examples/python [PAGE]", file=sys.stderr)
        return 2
    console.print(
        "[bold]The model is scripted[/], so this needs no key. The Claude Code client, the hooks, "
        "git and pytest are real, and work on a scratch copy of the example.",
        markup=True,
    )
    try:
        with tempfile.TemporaryDirectory() as scratch, closing(Sandbox(Path(scratch))) as box:
            Demo(box, console).play(*arguments)
    except (RuntimeError, OSError, subprocess.TimeoutExpired) as error:
        print(f"The demo failed: {plain(str(error))}", file=sys.stderr)
        return 1
    return 0


def _succeed(done: Run) -> str:
    if done.code:
        raise RuntimeError(f"loopctl exited with code {done.code}.\n{done.out}{done.err}")
    return done.out


def _edit(path: str, old: str, new: str) -> tuple[ScriptStep, ScriptStep]:
    change = tool("Edit", file_path=path, old_string=old, new_string=new)
    return tool("Read", file_path=path), change


def _rows(event: dict[str, Any], prompt: str) -> Iterator[Remark]:
    result = event.get("tool_use_result")
    if event.get("subtype") == "init":
        yield "you", Text(prompt)
    elif event.get("subtype") == "hook_response" and event["stdout"]:
        yield from _hook_rows(json.loads(event["stdout"]))
    elif event["type"] == "assistant":
        said = (block["text"] for block in event["message"]["content"] if block["type"] == "text")
        yield from (("agent", Text(text)) for text in said)
    elif isinstance(result, dict) and "structuredPatch" in result:
        lines = (line for hunk in result["structuredPatch"] for line in hunk["lines"])
        added = ((f"\n{line}", "cyan") for line in lines if line[0] == "+" and line[1:].strip())
        yield "edit", Text.assemble(Path(result["filePath"]).name, *added)


def _hook_rows(answer: dict[str, Any]) -> Iterator[Remark]:
    """What the person was told, and under it the heart of what the agent was."""
    blocked = answer.get("decision") == "block"
    if said := answer.get("systemMessage"):
        yield "loopctl", Text(said.replace("loopctl: ", ""), "red" if blocked else "yellow")
    if blocked:  # its failures and findings, without the advice that follows them
        listed = (line for line in answer["reason"].splitlines() if line.startswith(("- ", "  ")))
        yield "", Text("\n".join(listed), "dim")
    context = answer.get("hookSpecificOutput", {}).get("additionalContext", "")
    if brief := context.partition("Handoff brief")[2].partition("\n\n")[2]:
        yield "brief", Text(brief.replace("\n\n", "\n"), "dim")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
