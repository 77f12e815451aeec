"""Both backends, on the real client and the real SDK."""

import json
import os
import shutil
import signal
import sys
import time

import pytest

from loopctl import review
from loopctl.review.backends import claude
from loopctl.system import resources
from loopctl.testing import Answer, HttpError, Silence, Stopped, findings, tool

BACKENDS = pytest.mark.parametrize("backend", ["claude", "api"])
AT_ONCE = {"retry-after": "0"}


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


@BACKENDS
def test_an_anchored_finding_that_survives_the_refuter_is_reported(desk, backend):
    desk.discount()
    desk.model.reviewer.script(findings(desk.bug()))

    result = desk.review(backend=backend, model="claude-haiku-5-5")
    assert [(f.path, f.line) for f in result.findings] == [("cart.py", 3)] and not result.trouble
    assert [usage[:3] for usage in result.usage] == [("claude-haiku-5-5", 1000, 100)] * 2
    assert all((usage.cost_usd is not None) == (backend == "claude") for usage in result.usage)


@BACKENDS
@pytest.mark.parametrize(
    ("reply", "cause", "remedy"),
    [
        (HttpError(401, "authentication_error"), "rejected (401)", "ANTHROPIC_API_KEY"),
        (HttpError(404, "not_found_error"), "model retired was not found", "Set `model`"),
        (HttpError(429, "rate_limit_error", {"retry-after": "3600"}), "limit (429)", "later"),
        (HttpError(529, "overloaded_error", AT_ONCE), "overloaded (529)", "later"),
        (Stopped("No.", "refusal"), "refused", "`model`"),
        (Stopped('{"findings": [', "max_tokens"), "cut off", "`model`"),
        ("It looks fine to me.", "not the JSON", "Try again"),
        (Answer({"findings": "none"}), "not the JSON", "Try again"),
    ],
    ids=["401", "404", "429", "529", "refusal", "cut off", "prose", "wrong shape"],
)
def test_an_outage_names_its_cause_and_remedy_and_is_not_cached(
    desk, backend, reply, cause, remedy
):
    desk.discount()
    desk.model.reviewer.script(reply)

    result = desk.review(backend=backend, model="retired")
    assert cause in result.trouble and remedy in result.trouble
    assert (result.findings, desk.cache) == ((), {})
    assert len(desk.model.reviewer.requests) <= 6


@BACKENDS
def test_without_credentials_the_remedy_is_to_sign_in(desk, backend):
    desk.discount()
    del os.environ["ANTHROPIC_API_KEY"]

    assert "not logged in" in desk.review(backend=backend).trouble


def test_a_missing_client_is_not_replaced_by_a_key_in_the_environment(desk):
    desk.discount()
    (desk.box.bin / "claude").unlink()
    (desk.box.bin / "git").symlink_to(shutil.which("git"))
    os.environ["PATH"] = str(desk.box.bin)

    assert "not on PATH. Install Claude Code" in desk.review(backend="claude").trouble
    assert desk.model.reviewer.requests == []


@BACKENDS
@pytest.mark.parametrize("limit", ["timeout", "seconds"])
def test_silence_ends_at_the_earlier_deadline(desk, backend, limit):
    desk.discount()
    desk.model.reviewer.script(Silence())

    assert "no answer before the deadline" in desk.review(backend=backend, **{limit: 0.4}).trouble


def test_a_client_that_waits_past_the_deadline_is_ended_and_its_reason_kept(desk):
    note, deadline = spy_on_client(desk), [time.monotonic() + 60]

    def limited(request):
        deadline[0] = time.monotonic() + 1.5
        return HttpError(429, "rate_limit_error", {"retry-after": "50"})

    desk.model.writer.script(limited)
    outcome = claude.ask("S", "P", {"type": "object"}, None, lambda: deadline[0] - time.monotonic())
    assert (outcome.problem, outcome.status) == ("http", 429)
    assert_ended(note()[0])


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

    assert desk.review(backend="claude").trouble == ""
    heard = desk.model.reviewer.heard()
    assert review.mandate() in heard and f"@{outside}" in heard
    assert "MARKER" not in heard and not ran.exists()
    assert [t["name"] for t in desk.model.reviewer.requests[0]["tools"]] == ["StructuredOutput"]
    assert "LOOPCTL_ROLE=reviewer" in note() and str(box.repo) not in "".join(note())

    box.turn("A plain call, to show that the markers are live.")
    assert "MARKER of the user" in desk.model.writer.heard() and ran.exists()


def test_the_mandate_is_a_read_only_subagent_without_claude_md(desk):
    definition = resources.read("reviewer/reviewer.md")
    desk.box.commit({".claude/agents/reviewer.md": definition, "CLAUDE.md": "MARKER"})
    call = tool("Agent", subagent_type="reviewer", description="Review", prompt="The diff.")
    desk.box.turn("Review it.", call, "Done.")

    writer = desk.model.writer
    [index] = [n for n in range(len(writer.requests)) if review.mandate() in writer.heard(n)]
    assert {t["name"] for t in writer.requests[index]["tools"]} == {"Read", "Grep", "Glob"}
    assert "MARKER" in writer.heard(0) and "MARKER" not in writer.heard(index)


def test_the_sdk_retries_a_passing_fault(desk):
    desk.discount()
    desk.model.reviewer.script(HttpError(529, headers=AT_ONCE), findings())

    assert desk.review().trouble == "" and len(desk.model.reviewer.requests) == 2


@pytest.mark.parametrize(
    "reply", [Stopped('{"findings": []}', "schema_enforcement_failed"), HttpError(200), ""]
)
def test_status_200_without_a_finished_answer_is_no_pass(desk, reply):
    desk.discount()
    desk.model.reviewer.script(reply)

    assert desk.review().trouble and desk.cache == {}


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
