"""The prover on each backend, with the real sandbox."""

import json
import os
import time

import pytest

from loopctl.core.errors import LoopctlError
from loopctl.core.evidence import Finding, Proof
from loopctl.core.policy import Check
from loopctl.review import prover
from loopctl.review.backends.protocol import ScriptTool
from loopctl.testing import HttpError, Silence, proofs, rulings, tool
from tests.system.test_secrets import GITHUB
from tests.tools import SANDBOX, needs

pytestmark = needs(SANDBOX)
BACKENDS = pytest.mark.parametrize("backend", ["claude", "api", "openai"])
CHECKS = (Check("tests", "make test", env=(("MODE", "quick"),)),)


def expecting(value, file="total"):
    return f'[ "$(cat {file})" = {value} ] || {{ echo "WRONG: got $(cat {file})"; exit 1; }}'


def run(script, on="after"):
    return tool("run", script=script, on=on)


@pytest.fixture
def desk(desk):
    desk.change({"total": "90\n", "caller": "uses the total\n"}, {"total": "110\n"}, "Take 10 off.")

    def prove(*steps, **settings):
        desk.model.prover.script(*steps)
        inquiry, desk.steps = desk.inquiry(**{"model": "claude-haiku-5-5"} | settings), []
        with prover.Prover(inquiry, CHECKS, os.environ) as proving:
            found = proving.prove(proving.message({"total": (1,)}), desk.steps.append)
        return found._replace(usage=inquiry.usage)

    desk.prove = prove
    desk.proof = lambda script=None, **rest: (
        desk.bug("110", "total", script=script or expecting(90)) | rest
    )
    return desk


@BACKENDS
def test_it_runs_scripts_on_both_sides_and_its_proof_is_run_again(desk, backend):
    steps = run("echo was $(cat total) $MODE", "before"), run("echo is $(cat total); exit 3")
    result = desk.prove(*steps, proofs(desk.proof()), backend=backend)

    [found] = result.findings
    assert (found.line, found.proof.before) == (1, "[exit code 0]")
    assert found.proof.after == "WRONG: got 110\n[exit code 1]"
    heard = desk.model.prover.heard()
    assert "was 90 quick" in heard and "is 110\n[exit code 3]" in heard
    assert all(text in heard for text in ("Take 10 off.", "+110", "tests: make test", "total: 1"))
    assert "WRONG: got 110" in desk.model.refuter.heard()
    assert (result.proving, result.usage[0][1:3]) == ((2, ""), (3000, 300))
    assert desk.steps == ["step 1 of 30", "step 2 of 30", "its proofs"]
    first, last = desk.model.prover.requests[0], desk.model.prover.requests[-1]
    offered = {each.get("function", each)["name"] for each in first["tools"]}
    assert offered - {"StructuredOutput"} in ({"run"}, {"mcp__loopctl__run"})
    assert "cache_control" in json.dumps(last["messages"]) or (
        first["prompt_cache_key"] == last["prompt_cache_key"]
    )


def test_only_a_script_that_is_wrong_twice_and_is_no_older_bug_is_a_proof(desk):
    cases = {
        expecting(110): "Its script passed.",
        "echo WRONG: so": "did not end with",
        "echo not WRONG: so; exit 1": "did not end with",
        "echo WRONG: so; exit 2": "did not end with",
        expecting(0): "It is older",
        expecting(90) + " ": "past the limit",
    }
    result = desk.prove(proofs(*map(desk.proof, cases)))
    assert result.findings == () and desk.model.refuter.requests == []
    assert all(why in d.reason for why, d in zip(cases.values(), result.discarded, strict=True))


def test_a_script_that_is_wrong_only_once_is_no_proof(desk, monkeypatch):
    real, scripts = prover.Prover._run, iter([expecting(90), expecting(110)])
    monkeypatch.setattr(
        prover.Prover, "_run", lambda s, _, *a, **k: real(s, next(scripts), *a, **k)
    )

    [discarded] = desk.prove(proofs(desk.proof())).discarded
    assert discarded.reason == "Its script passed the second time."


def test_a_proof_may_be_of_unmet_work_of_new_code_or_of_a_file_outside_the_diff(desk):
    desk.edit({"new": "1\n"})
    found = (
        desk.proof(expecting(0), kind="requirement", criterion=1, path=None, quote=None),
        desk.proof(f"cat new || exit 9; {expecting(2, 'new')}", path="new", quote="invented"),
        desk.proof(path="./caller", quote="uses the  total"),
        desk.proof(path="../elsewhere"),
        desk.proof(claim="Refuted."),
    )
    desk.model.refuter.script(rulings(True, True, True, True, False))

    result = desk.prove(proofs(*found))
    places = [(None, None), ("new", None), ("caller", 1), (None, None)]
    assert [(f.path, f.line) for f in result.findings] == places
    assert [d.reason for d in result.discarded] == ["Refuted: scripted"]


@pytest.mark.parametrize("backend", ["api", "openai"])
def test_at_a_bound_it_is_asked_for_its_answer_which_is_not_kept(desk, backend):
    steps = run("echo one"), run("echo $((1 + 1))nd"), proofs()
    result = desk.prove(*steps, backend=backend, prove_steps=1)

    heard = desk.model.prover.heard()
    assert "That was your last run" in heard and "no runs left" in heard and "2nd" not in heard
    assert (result.proving, result.trouble, desk.cache) == ((1, "prove_steps"), "", {})


def test_a_script_that_loops_is_stopped_in_time_for_an_answer(desk, monkeypatch):
    def run_out(request):
        monkeypatch.setattr(tools[0], "_until", time.monotonic() + 0.2)
        return run("while :; do :; done")

    tools = []
    monkeypatch.setattr(
        prover, "ScriptTool", lambda *given: tools.append(ScriptTool(*given)) or tools[0]
    )

    result = desk.prove(run_out, proofs())
    assert "limit on time" in desk.model.prover.heard()
    assert result.proving == (1, "prove_timeout")


@BACKENDS
def test_a_model_that_never_answers_is_no_pass(desk, backend):
    busy = desk.prove(run("true"), backend=backend, prove_steps=1)
    assert "The prover kept running scripts and gave no answer" in busy.trouble
    assert busy.proving is None and len(desk.model.prover.requests) <= 6 and busy.usage


def test_an_answer_after_the_sandbox_broke_is_void_and_is_not_kept(desk):
    def lose_the_base(request):
        base = desk.subject.base
        os.unlink(f"{desk.repo.objects}/{base[:2]}/{base[2:]}")
        return run("true", "before")

    result = desk.prove(lose_the_base, proofs())
    assert "The prover's sandbox broke" in result.trouble
    assert (result.proving, desk.cache) == (None, {})


def test_a_proof_that_the_deadline_stops_neither_passes_nor_goes_stale(desk):
    found = Finding("bug", "It hangs.", proof=Proof("sleep 60"))
    proving = prover.Prover(desk.inquiry(seconds=0.2), CHECKS, os.environ)
    with proving, pytest.raises(LoopctlError, match="ran out of time while it ran a proof"):
        proving.rerun([found])


def test_silence_names_the_provers_own_timeout(desk):
    silent = desk.prove(Silence(), prove_timeout=0.1)
    assert "no answer before the deadline. Try again, or raise `prove_timeout`" in silent.trouble


def test_an_outage_of_the_refuter_is_no_finding_and_the_search_stays_paid(desk):
    desk.model.refuter.script(HttpError(401), rulings(True))
    down = desk.prove(run("true"), proofs(desk.proof()))
    assert "401" in down.trouble and (down.findings, down.proving) == ((), None)
    assert len(desk.prove(Silence()).findings) == 1

    desk.edit({".env": "unseen\n"})
    desk.prove(proofs())
    desk.edit({".env": "other files\n"})
    assert desk.prove(proofs()).usage


def test_scripts_see_no_secret_file_and_their_output_is_masked_and_bounded(desk):
    settings = json.dumps({"permissions": {"deny": ["Read(./private/**)"]}})
    hidden = {".env": "MARKER", "private/list": "MARKER", ".claude/settings.json": settings}
    desk.change(hidden | {"total": "90", "key": GITHUB}, {"total": "110"})
    os.environ["SHOP_TOKEN"] = "MARKER"
    flood = f"cat key; echo; seq 9000; {expecting(90)} && seq 9000"
    noisy = (
        f"cat key; echo; seq 9000; echo WRONG: $(cat total); seq 9000; {expecting(90)} >/dev/null"
    )
    steps = run("cat .env private/list; env"), run(flood), tool("run", script=1)

    result = desk.prove(*steps, proofs(desk.proof(noisy, kind="requirement", criterion=0)))
    heard = desk.model.prover.heard()
    assert "MARKER" not in heard and GITHUB not in heard and "[masked]\n1\n" in heard
    assert "Nothing was run. Give" in heard and len(heard) < 25_000
    assert "no stated criterion" in result.discarded[0].reason
    [found] = desk.prove(proofs(desk.proof(f"# {GITHUB}\n{noisy}")), model="other").findings
    assert found.proof.after.startswith("WRONG: 110\n[masked]") and GITHUB not in str(found)


def test_claude_code_gives_the_prover_none_of_the_persons_set_up_but_signs_in(desk):
    home, ran = desk.box.home / ".claude", desk.box.home / "hook-ran"
    hook = [{"hooks": [{"type": "command", "command": f"touch '{ran}'"}]}]
    settings = {
        "hooks": dict.fromkeys(["SessionStart", "PreToolUse", "Stop"], hook),
        "apiKeyHelper": f"echo {os.environ.pop('ANTHROPIC_API_KEY')}",
        "env": {"ANTHROPIC_BASE_URL": desk.model.url},
        "model": "claude-haiku-5-5",
    }
    (home / "settings.json").write_text(json.dumps(settings))
    (home / "CLAUDE.md").write_text("MARKER")
    (home / "rules").mkdir()
    (home / "rules/one.md").write_text("MARKER")

    result = desk.prove(
        tool("Bash", command=f"touch '{ran}'"), proofs(), backend="claude", model=None
    )
    assert (result.trouble, result.usage[0].model) == ("", "claude-haiku-5-5")
    assert "MARKER" not in desk.model.prover.heard() and not ran.exists()


@pytest.mark.parametrize("others", [{}, {"total": "110\n"}])
def test_source_that_it_was_not_shown_leaves_the_proving_incomplete(desk, others):
    desk.change({"total": "90\n"}, {"wide.py": "x = 1\n".encode("utf-16")} | others)
    assert "did not read wide.py" in desk.prove(proofs()).trouble
