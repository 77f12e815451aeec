"""The backends that `make test` can run: the real Claude Code client, and the real SDKs."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from unittest import mock

import pytest

from loopctl.core.evidence import Omission, Review
from loopctl.core.policy import Reviewer
from loopctl.review import backends, pipeline, prompts
from loopctl.review.backends import claude, sdks
from loopctl.review.backends.protocol import Completion, ModelCall, ScriptTool
from loopctl.review.inquiry import Inquiry, Outage
from loopctl.review.prover import Prover
from loopctl.system import files
from loopctl.system.processes import end_group
from loopctl.testing import HttpError, JsonReply, Silence, Stopped, findings, model, rulings, tool

SDKS = pytest.mark.parametrize("backend", ["api", "openai"])
AT_ONCE = {"retry-after-ms": "1"}


def spy_on_client(desk):
    """Puts a script before the real client. It notes the pid, directory and environment."""
    client, note = (desk.box.bin / "claude").resolve(), desk.box.home / "note"
    (desk.box.bin / "claude").unlink()
    script = f'#!/bin/sh\n(echo $$; pwd; env) > "{note}"\nexec "{client}" "$@"\n'
    (desk.box.bin / "claude").write_text(script)
    (desk.box.bin / "claude").chmod(0o755)
    return lambda: note.read_text().split("\n")


def assert_ended(pid):
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)


@SDKS
def test_an_anchored_finding_that_survives_the_refuter_is_reported(desk, backend):
    desk.discount()
    desk.model.reviewer.script(findings(desk.bug()))

    result = desk.review(backend=backend, model="claude-haiku-5-5")
    assert [(f.path, f.line) for f in result.findings] == [("cart.py", 3)] and not result.trouble
    assert [usage[:3] for usage in result.usage] == [("claude-haiku-5-5", 1000, 100)] * 2
    assert all(usage.cost_usd is None for usage in result.usage)


OUTAGES = {
    "401": (HttpError(401, "authentication_error"), "rejected (401)", "_API_KEY"),
    "404": (HttpError(404, "not_found_error"), "model was not found (404)", "Set `model`"),
    "429": (HttpError(429, "rate_limit_error", {"retry-after": "3600"}), "limit (429)", "later"),
    "529": (HttpError(529, "overloaded_error", AT_ONCE), "overloaded or failing (529)", "later"),
    "refusal": (Stopped("No.", "refusal"), "refused", "`model`"),
    "cut off": (Stopped('{"findings": [', "max_tokens"), "cut off", "`model`"),
    "prose": ("It looks fine to me.", "not the JSON", "Try again"),
    "wrong shape": (JsonReply({"findings": "none"}), "not the JSON", "Try again"),
}
# The client reports every status alike, and another test has its 429.
THROUGH_THE_CLIENT = ("401", "refusal", "cut off", "prose", "wrong shape")


@pytest.mark.parametrize(
    ("backend", "outage"),
    [*product(["api", "openai"], OUTAGES), *product(["claude"], THROUGH_THE_CLIENT)],
)
def test_an_outage_names_its_cause_and_remedy_and_is_not_cached(desk, backend, outage):
    reply, cause, remedy = OUTAGES[outage]
    desk.discount()
    desk.model.reviewer.script(reply)

    result = desk.review(backend=backend, model="retired")
    assert cause in result.trouble and remedy in result.trouble
    assert (result.findings, desk.cache) == ((), {})
    assert len(desk.model.reviewer.requests) <= 6


@SDKS
def test_without_credentials_the_remedy_is_to_sign_in(desk, backend):
    desk.discount()
    del os.environ["ANTHROPIC_API_KEY"], os.environ["OPENAI_API_KEY"], os.environ["OPENAI_BASE_URL"]
    os.environ["HTTPS_PROXY"] = desk.model.url  # so that even a fault here stays on loopback

    assert "not logged in" in desk.review(backend=backend).trouble
    lack = backends.lacks(Reviewer(backend), os.environ, desk.repo.root)
    assert lack.certain and "cannot sign in" in lack.text


def test_a_missing_client_is_not_replaced_by_a_key_in_the_environment(desk):
    desk.discount()
    (desk.box.bin / "claude").unlink()
    (desk.box.bin / "git").symlink_to(shutil.which("git"))
    os.environ["PATH"] = str(desk.box.bin)

    assert "not on PATH. Install Claude Code" in desk.review(backend="claude").trouble
    assert desk.model.reviewer.requests == []


@pytest.mark.parametrize("limit", ["timeout", "seconds"])
def test_silence_ends_at_the_earlier_deadline(desk, limit):
    desk.discount()
    desk.model.reviewer.script(Silence())

    assert "no answer before the deadline" in desk.review(**{limit: 0.1}).trouble


@pytest.mark.parametrize("backend", ["claude", "api", "openai"])
def test_a_call_that_timed_out_has_an_unknown_cost(desk, backend):
    if backend == "openai":
        pytest.importorskip("openai", reason="needs the `openai` extra")
    desk.model.other.script(Silence())
    desk.model.writer.script(Silence())

    def left():
        return 0 if desk.model.other.requests or desk.model.writer.requests else 60

    call = ModelCall(Reviewer(backend, model="slow"), "", "S", "P", {"type": "object"}, left)
    outcome = backends.BACKENDS[backend].ask(call)
    assert (outcome.problem, call.usage.cost_usd) == ("silence", None)


def test_a_client_that_waits_past_the_deadline_is_ended_and_its_reason_kept(desk):
    note, deadline = spy_on_client(desk), time.monotonic() + 60
    desk.model.writer.script(HttpError(429, "rate_limit_error", {"retry-after": "50"}))

    def left():
        """Time is up once the client has said that it will retry."""
        out = Path(note()[1]).with_name("out").read_text() if desk.model.writer.requests else ""
        return 0 if "api_retry" in out else deadline - time.monotonic()

    outcome = claude.CLAUDE.ask(ModelCall(Reviewer(), "", "S", "P", {"type": "object"}, left))
    assert outcome.problem == 429
    assert_ended(note()[0])


def test_a_relay_that_the_client_ends_leaves_nothing_for_it_to_wait_for(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with claude._serving(ScriptTool(None, "", 1, 60), tmp_path):
        command = ["/bin/sh", "-c", claude._RELAY, tmp_path]
        relay = subprocess.Popen(command, bufsize=0, start_new_session=True, **pipes)
        try:
            relay.stdin.write(b'{"id": 1, "method": "ping"}\n')
            assert b"result" in relay.stdout.readline()
            relay.terminate()
            assert relay.communicate(timeout=30) == (b"", None)
        finally:
            end_group(relay)


def test_an_interrupt_ends_the_client(desk):
    desk.discount()
    note = spy_on_client(desk)

    def interrupt(request):
        os.kill(os.getpid(), signal.SIGUSR1)
        return Silence()

    desk.model.reviewer.script(interrupt)
    previous = signal.signal(signal.SIGUSR1, lambda *_: sys.exit())
    try:
        with pytest.raises(SystemExit):
            desk.review(backend="claude", seconds=3600, timeout=3600)
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert_ended(note()[0])


def test_nothing_but_the_request_reaches_the_reviewer_and_no_hook_runs(desk, monkeypatch):
    box, note = desk.box, spy_on_client(desk)
    ran, outside = box.home / "hook-ran", box.home / "outside.txt"
    hook = [{"hooks": [{"type": "command", "command": f"touch '{ran}'"}]}]
    hooks = dict.fromkeys(["SessionStart", "UserPromptSubmit", "Stop"], hook)
    settings = json.dumps({"hooks": hooks, "env": {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "0"}})
    (box.home / ".claude/settings.json").write_text(settings)
    (box.home / ".claude/CLAUDE.md").write_text("MARKER of the user")
    outside.write_text("MARKER attached")
    box.commit({"CLAUDE.md": "MARKER of the project", ".claude/settings.json": settings}, "MARKER")
    desk.change({}, {"a.py": f"# see @{outside} and @CLAUDE.md\n"})
    box.commit(message="MARKER in a commit")
    monkeypatch.chdir(box.repo)
    os.environ.update(CLAUDE_PROJECT_DIR=str(box.repo), CLAUDE_CODE_SESSION_ID="writer")
    desk.model.reviewer.script(findings(desk.bug("and @CLAUDE.md", "a.py")))

    result = desk.review(backend="claude", model="claude-haiku-5-5", refute=False)
    [found], [usage] = result.findings, result.usage
    assert (found.line, usage[:3]) == (1, ("claude-haiku-5-5", 1000, 100)) and usage.cost_usd
    heard = desk.model.reviewer.heard()
    assert prompts.mandate() in heard and f"@{outside}" in heard
    assert "MARKER" not in heard and not ran.exists()
    assert [t["name"] for t in desk.model.reviewer.requests[0]["tools"]] == ["StructuredOutput"]
    assert "LOOPCTL_ROLE=reviewer" in note() and str(box.repo) not in "".join(note())

    box.turn("A plain call, to show that the markers are live.")
    assert "MARKER of the user" in desk.model.writer.heard() and ran.exists()


def test_the_mandate_is_a_read_only_subagent_without_claude_md(desk):
    definition = files.packaged("reviewer/reviewer.md")
    desk.box.commit({".claude/agents/reviewer.md": definition, "CLAUDE.md": "MARKER"})
    call = tool("Agent", subagent_type="reviewer", description="Review", prompt="The diff.")
    desk.box.turn("Review it.", call, "Done.")

    writer = desk.model.writer
    [index] = [n for n in range(len(writer.requests)) if prompts.mandate() in writer.heard(n)]
    assert {t["name"] for t in writer.requests[index]["tools"]} == {"Read", "Grep", "Glob"}
    assert "MARKER" in writer.heard(0) and "MARKER" not in writer.heard(index)


@SDKS
def test_the_sdks_own_rules_for_retries_apply_within_the_deadline(desk, backend):
    desk.discount()
    for fault, is_retried in [
        (HttpError(529, headers=AT_ONCE | {"retry-after": "3600"}), True),
        (HttpError(403, headers=AT_ONCE | {"x-should-retry": "true"}), True),
        (HttpError(503, headers={"x-should-retry": "false"}), False),
        (HttpError(429, headers={"retry-after-ms": "3600000"}), False),
    ]:
        desk.model.reviewer.script(fault, findings())
        trouble = desk.review(backend=backend, model=f"m{fault.status}").trouble
        assert trouble == "" if is_retried else f"({fault.status})" in trouble


def test_openai_reads_content_that_is_a_list_of_chunks(desk):
    desk.discount()
    texts = ({"type": "text", "text": text} for text in ('{"findings"', ": []}"))
    desk.model.reviewer.script(Stopped([{"type": "thinking", "thinking": []}, *texts], "end_turn"))

    assert desk.review(backend="openai", model="local").looked


@pytest.mark.parametrize(
    "reply", [Stopped('{"findings": []}', "schema_enforcement_failed"), HttpError(200), ""]
)
def test_status_200_without_a_finished_answer_is_no_pass(desk, reply):
    desk.discount()
    desk.model.reviewer.script(reply)

    assert desk.review().trouble and desk.cache == {}


def test_openai_takes_no_other_reply_for_a_completion(desk):
    desk.discount()
    desk.model.reviewer.script(HttpError(200))

    assert "was not a completion" in desk.review(backend="openai", model="local").trouble


def test_a_server_that_is_down_is_named_as_no_connection(desk, monkeypatch):
    desk.discount()
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # between the SDK's retries
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        os.environ["ANTHROPIC_BASE_URL"] = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        trouble = desk.review().trouble
    assert "no connection" in trouble and "refused" in trouble and "Check the network" in trouble


def test_a_server_that_counts_no_tokens_still_answers_at_an_unknown_cost(desk, monkeypatch):
    def without_usage(handler, status, body, headers=None, send=model._Handler._send):
        send(handler, status, json.dumps(json.loads(body) | {"usage": None}), headers)

    desk.discount()
    monkeypatch.setattr(model._Handler, "_send", without_usage)

    result = desk.review(backend="openai", model="local")
    assert result.looked and [(usage.model, usage.cost_usd) for usage in result.usage] == [
        ("local", None)
    ]


def test_past_the_deadline_no_call_is_made_or_counted(desk):
    desk.discount()

    result = desk.review(seconds=0)
    assert "before the deadline" in result.trouble and not result.usage and not desk.model.paths


@pytest.mark.parametrize(
    ("program", "said"),
    [("", "Exec format error"), ("#!/bin/sh\nexit 1\n", "claude ended without an answer")],
)
def test_a_client_that_is_broken_is_an_outage_and_its_login_unknown(desk, program, said):
    desk.discount()
    (desk.box.bin / "claude").unlink()
    (desk.box.bin / "claude").write_text(program)
    (desk.box.bin / "claude").chmod(0o755)

    assert said in desk.review(backend="claude").trouble
    assert backends.lacks(Reviewer(), os.environ, desk.repo.root) is None
    del os.environ["ANTHROPIC_API_KEY"]
    assert not backends.lacks(Reviewer(), os.environ, desk.repo.root).certain


def test_an_answer_is_void_if_the_client_could_not_start_our_tool(desk, monkeypatch):
    monkeypatch.setattr(claude, "_RELAY", "exit 1")
    desk.model.writer.script(JsonReply({}))
    desk.model.other.script(JsonReply({}))

    offered = ScriptTool(None, "", 1, 60)
    call = ModelCall(Reviewer(), "", "S", "P", {"type": "object"}, lambda: 60, offered)
    assert claude.CLAUDE.ask(call) == ("Claude Code could not start loopctl's tool", "failed")


@pytest.mark.parametrize(
    ("reviewer", "env", "library", "said", "certain"),
    [
        (Reviewer("api", "bedrock", "m"), {}, "absent", "libraries for bedrock", True),
        (Reviewer("api", "vertex"), {}, "json.absent", "libraries for vertex", True),
        (Reviewer("api", "bedrock"), {}, "json", "names no model", True),
        (Reviewer("api", "bedrock", "m"), {}, "json", "cannot be examined", False),
        (Reviewer("api", "foundry"), {}, "", "cannot be examined", False),
        (Reviewer("api"), {"ANTHROPIC_PROFILE": "absent"}, "", "cannot sign in", True),
        (Reviewer("openai"), {"OPENAI_BASE_URL": "http://127.0.0.1"}, "", "has no key", False),
        (Reviewer("openai"), {"OPENAI_API_KEY": "dummy"}, "", None, None),
    ],
)
def test_doctor_is_certain_only_of_what_needs_no_call(
    tmp_path, reviewer, env, library, said, certain
):
    with (
        mock.patch.dict(os.environ, env | {"HOME": str(tmp_path)}, clear=True),
        mock.patch.dict(sdks._LIBRARIES, {reviewer.provider: library}),
    ):
        lack = backends.BACKENDS[reviewer.backend].lacks(reviewer, env, "")
    assert (said in lack.text and lack.certain == certain) if said else lack is None


def test_a_client_that_stands_in_for_claude_proves_nothing(desk):
    desk.discount()
    with Prover(desk.inquiry(backend="codex"), (), os.environ) as prover:
        assert "the prover needs backend" in prover.prove("", print).trouble


def test_with_nothing_to_show_the_prover_is_not_called_and_names_what_it_left_out(desk):
    desk.change({}, {"uv.lock": "locked\n"})
    with Prover(desk.inquiry(), (), os.environ) as prover:
        assert prover.prove("", print) == Review(omitted=(Omission("uv.lock", "lock file"),))


@pytest.mark.parametrize(
    ("provider", "route"),
    [("bedrock", "/deployed/invoke"), ("vertex", "/deployed:rawPredict"), ("foundry", "/messages")],
)
def test_cloud_providers_are_reached_through_their_own_clients(desk, provider, route):
    """Each gets an explicit dummy token, and has its search for other credentials cut short."""
    desk.discount()
    del os.environ["ANTHROPIC_API_KEY"]
    os.environ |= {
        f"ANTHROPIC_{provider.upper()}_BASE_URL": desk.model.url,
        "AWS_REGION": "us-east-1",
        "AWS_BEARER_TOKEN_BEDROCK": "dummy",
        "AWS_EC2_METADATA_DISABLED": "true",
        "CLOUD_ML_REGION": "global",
        "ANTHROPIC_VERTEX_PROJECT_ID": "dummy",
        "ANTHROPIC_CUSTOM_HEADERS": "Authorization: Bearer dummy",
        "GOOGLE_APPLICATION_CREDENTIALS": str(desk.box.home / "absent.json"),
        "ANTHROPIC_FOUNDRY_API_KEY": "dummy",
    }

    assert desk.review(provider=provider, model="deployed").trouble == ""
    assert len(desk.model.reviewer.requests) == 1 and desk.model.paths[0].endswith(route)


def test_a_provider_that_is_not_set_up_says_what_is_missing(desk):
    desk.discount()

    assert "names no model" in desk.review(provider="bedrock").trouble
    assert "ANTHROPIC_FOUNDRY_API_KEY" in desk.review(provider="foundry").trouble


@SDKS
def test_a_server_that_refuses_the_schema_is_told_it_in_words(desk, backend):
    desk.discount()
    fenced = f"<think>```json\n{{}}\n```</think>Here:\n```json\n{json.dumps(findings().value)}\n```"
    desk.model.reviewer.script(HttpError(400), fenced)

    result = desk.review(backend=backend, model="local")
    assert result.trouble == "" and len(result.usage) == 1
    first, second = (
        {"output_config", "response_format"} & set(r) for r in desk.model.reviewer.requests
    )
    assert first and not second


def test_two_answers_in_one_reply_are_no_answer(desk):
    desk.discount()
    desk.model.reviewer.script(
        '```json\n{"findings": []}\n```\nor\n```json\n{"findings": [1]}\n```'
    )

    assert "not the JSON" in desk.review().trouble


def test_openai_sends_a_strict_schema_and_nothing_else_and_a_local_server_needs_no_key(desk):
    desk.discount()
    del os.environ["OPENAI_API_KEY"]

    assert desk.review(backend="openai", model="local").trouble == ""
    [sent] = desk.model.reviewer.requests
    assert set(sent) == {"model", "messages", "response_format"}
    assert [m["content"] for m in sent["messages"]] == [
        prompts.mandate(),
        desk.shown().partition("===\n")[2],
    ]
    finding = sent["response_format"]["json_schema"]["schema"]["$defs"]["Reported"]
    assert finding["required"] == list(finding["properties"])
    assert finding["additionalProperties"] is False and "default" not in json.dumps(finding)


def test_without_the_extra_the_remedy_is_to_install_it(desk, monkeypatch):
    desk.discount()
    monkeypatch.setitem(sys.modules, "openai", None)

    result = pipeline.review(Inquiry(desk.subject, Reviewer("openai")))
    assert "with its `openai` extra" in result.trouble
    assert backends.lacks(Reviewer("openai"), os.environ, desk.repo.root).certain


@pytest.mark.parametrize(
    ("policy", "running", "has_claude", "chosen"),
    [
        (Reviewer(model="opus"), "codex", False, Reviewer("codex")),
        (Reviewer(), "codex", True, Reviewer()),
        (Reviewer(backend_is_set=True), "codex", False, Reviewer(backend_is_set=True)),
        (Reviewer(model="opus"), "claude", False, Reviewer(model="opus")),
        (Reviewer(), "cursor", False, Reviewer()),
        (Reviewer(), None, False, Reviewer()),
    ],
)
def test_the_running_host_stands_in_only_for_a_missing_default(
    desk, policy, running, has_claude, chosen
):
    os.environ["PATH"] = str(desk.box.bin if has_claude else desk.box.home)

    assert backends.choose(policy, running) == chosen


def test_a_review_says_whether_a_model_looked_and_counts_an_answer_that_was_no_use(desk):
    desk.discount()
    desk.model.reviewer.script(findings(desk.bug()))
    desk.model.refuter.script("Prose.", rulings(False))

    failed, paid, kept = desk.review(), desk.review(), desk.review()
    assert [(r.looked, len(r.usage)) for r in (failed, paid, kept)] == [
        (False, 2),
        (True, 1),
        (True, 0),
    ]


@pytest.mark.parametrize(
    "outcome",
    [
        Completion("request (27655 tokens) exceeds the available context size", 400),
        Completion("prompt is too long: 210000 tokens > 200000 maximum", 400),
        Completion("Request exceeds the model's prompt budget after reserving output", "failed"),
    ],
)
def test_a_change_that_the_model_has_no_room_for_is_called_that(outcome):
    assert "no room for the change" in str(Outage(outcome, Reviewer()))
