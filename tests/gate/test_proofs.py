"""The prover in the loop: a proof is a check until it passes, or a person accepts it."""

import json
import os
import time
from contextlib import suppress
from xml.etree import ElementTree

import psutil
import pytest

from loopctl.report.formats import Format
from loopctl.testing import HttpError, Silence, bash, findings, proofs, tool
from tests.driver import POLICY, gated
from tests.tools import SANDBOX, needs

pytestmark = needs(SANDBOX)

REVIEWED = POLICY + '[review]\nbackend = "api"\n'
PROVING = REVIEWED + "prove = true\n"
SCRIPT = "test -f app.src || exit 9\n! grep halved app.src | sed 's/^/WRONG: /' | grep ."
PROOF = {"path": "app.src", "quote": "halved", "claim": "It halves.", "scenario": "S"}
PROOF |= {"script": SCRIPT}
HALVED = {"app.src": "halved\n"}


def calls(box):
    return len(box.model.paths)


@pytest.fixture
def session(box):
    """Blocked by a proof."""
    session = gated(box, PROVING)
    box.model.prover.script(proofs(PROOF), proofs())
    session.first = session.turn(HALVED, say="WRITER says so.")
    return session


def test_a_proof_blocks_without_a_model_or_a_round_until_it_passes(session, box):
    reason, paid = session.first.reason, calls(box)
    assert "WRONG: halved" in reason and "    test -f app.src" in reason and "as a test" in reason
    assert "WRITER" not in box.model.prover.heard()
    for n in (1, 2, 3):
        assert f"WRONG: halved {n}" in session.stop({"app.src": f"halved {n}\n"}).reason
    assert (calls(box), session.status.failed_fixes) == (paid, 3)
    assert "test -f app.src" in session.clear().context
    assert session.turn({"README.md": "Elsewhere.\n"}).blocked and calls(box) == paid
    assert box.loopctl("check").code == 1
    told = session.stop({"app.src": "whole\n"}).told
    assert told == "loopctl: tests passed; review clear; 1 proof now passes."
    assert session.turn({"app.src": "more\n"}).told.endswith("the prover found nothing.")


def test_a_disputed_proof_goes_to_the_person_and_stays_accepted(session, box):
    reply = session.stop(say="Halving is meant.")
    assert not reply.blocked and "Halving is meant." in reply.told and "WRONG" in reply.told
    assert "The verdict is passed" in session.prompt("loopctl accept").reason
    box.model.prover.script(proofs(PROOF | {"kind": "requirement", "criterion": 1}))
    session.prompt('loopctl goal "Add more."')
    assert not session.stop({"app.src": "halved\nmore\n"}).blocked


def test_a_proof_that_can_no_longer_run_stays_until_the_prover_has_answered(session, box):
    box.model.prover.script(HttpError(401), proofs())
    assert "The prover's credentials" in session.stop({"app.src": None, "b.src": "halved\n"}).told
    told = session.turn({"README.md": "More.\n"}).told
    assert "test -f app.src" in box.model.prover.heard()
    assert told.endswith("the prover found nothing.") and session.verdict == "passed"


def test_show_lists_as_passing_only_the_proof_that_ran_and_passed(box):
    session = gated(box, PROVING)
    other = {"path": "b.src", "claim": "So does b.", "script": SCRIPT.replace("app.src", "b.src")}
    box.model.prover.script(proofs(PROOF, PROOF | other), proofs())
    assert session.turn(HALVED | {"b.src": "halved\n"}).blocked
    assert "1 proof now passes" in session.stop({"app.src": "whole\n", "b.src": None}).told

    receipt = box.loopctl("show", "--format", "markdown").out
    listed = receipt.split("Proofs that now pass")[1].strip("*: \n").split("\n\n")[0]
    assert listed == "- `It halves.`"


def test_the_prover_waits_for_a_clear_review_and_accepting_a_finding_does_not_skip_it(box):
    session = gated(box, PROVING)
    box.model.reviewer.script(findings(PROOF))
    assert session.turn(HALVED).blocked and not session.stop().blocked
    assert "check --review" in session.prompt("loopctl accept").reason
    assert box.model.prover.requests == []
    assert box.loopctl("check", "--review").code == 0 and box.model.prover.requests


def test_without_a_sandbox_nothing_is_run_or_paid_for(box):
    session = gated(box, PROVING)
    (box.bin / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1\n")
    (box.bin / "bwrap").chmod(0o755)
    assert "without a sandbox" in session.turn(HALVED).told
    assert (session.verdict, box.model.prover.requests) == ("unverified", [])


def test_prove_on_demand_keeps_its_text_as_data_and_reaches_the_writer(box):
    session = gated(box, REVIEWED)
    session.turn(HALVED)
    assert box.model.prover.requests == []
    assert "+halved" in box.loopctl("prove", "--dry-run").out
    odd = r"printf '\033[2J``` <b>]]>\n::error::x\n'" + f"\n{SCRIPT}"
    box.model.prover.script(tool("run", script="true", on="after"), proofs(PROOF | {"script": odd}))
    outputs = [f"--output={name}={box.home / name}" for name in Format]

    run = box.loopctl("prove", "--base", "HEAD", *outputs)
    assert run.code == 1 and "1 step of the prover" in run.out and "step 1 of 30" in run.err
    assert session.verdict == "passed"
    for name in Format:
        text = (box.home / name).read_text()
        assert "WRONG: halved" in text and "\x1b" not in text and "\n::error::x" not in text
    ElementTree.parse(box.home / "junit")
    [found] = json.loads((box.home / "json").read_text())["findings"]
    assert found["proof"]["script"] == odd and found["proof"]["before"].endswith("[exit code 0]")

    assert box.loopctl("prove").code == 1 and session.verdict == "failed"
    assert "WRONG: halved" in session.prompt().context
    assert session.stop({"app.src": "halved again\n"}).blocked
    assert "1 proof now passes" in session.stop({"app.src": "whole\n"}).told


def test_under_check_base_no_script_sees_a_token(box):
    box.commit({"loopctl.toml": PROVING, "app.src": "ok\n"})
    box.git("switch", "-qc", "feature")
    box.commit(HALVED)
    box.git("config", "http.extraheader", "AUTHORIZATION: MARKER")
    look = "env; cat .git/config /proc/*/environ; echo LOOKED $((1 + 1))"
    box.model.prover.script(tool("run", script=look, on="after"), proofs(PROOF))
    tokens = {"GITHUB_TOKEN": "MARKER", "ANTHROPIC_API_KEY": "MARKER"}

    run = box.loopctl("check", "--base", "main", "--review", "--format", "json", env=tokens)
    assert run.json["findings"][0]["proof"]
    assert "LOOKED 2" in box.model.prover.heard() and "MARKER" not in box.model.prover.heard()


def test_killing_loopctl_ends_the_client_and_its_script(box):
    box.commit({"loopctl.toml": POLICY + "[review]\n", "app.src": "ok\n"})
    box.write(HALVED)
    box.model.prover.script(tool("run", script="sleep 600", on="after"), Silence())
    started = psutil.Process(box.start("loopctl", "prove").pid)
    for _ in range(1200):
        family = started.children(recursive=True)
        if "sleep" in [p.info["name"] for p in psutil.process_iter(["name"]) if p in family]:
            break
        time.sleep(0.05)
    os.kill(started.pid, 9)

    def is_running(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    for _ in range(600):
        if not (alive := list(filter(is_running, family))):
            break
        time.sleep(0.05)
    assert len(family) > 4 and alive == []


def test_an_unattended_run_is_held_by_a_proof(box):
    box.commit({"loopctl.toml": PROVING, "app.src": "ok\n"})
    box.model.prover.script(proofs(PROOF), proofs())
    steps = (bash(f"echo {text} > app.src") for text in ("halved", "whole"))
    box.model.writer.script(next(steps), "Done.", next(steps), "Fixed.")

    run = box.loopctl("run", "Change it.", "--format", "json", "--", "--allowedTools", "Bash")
    assert (run.code, run.json["review"]["proofs_passed"]) == (0, 1)
    assert "WRONG: halved" in box.model.writer.heard()
