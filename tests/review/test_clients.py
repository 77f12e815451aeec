"""The other hosts' real clients as reviewers: what reaches the wire, and what runs."""

import json
import os

import pytest

from loopctl.core.policy import Reviewer
from loopctl.review import backends, prompts
from loopctl.testing import HttpError, findings, tool
from loopctl.testing.clients import FOLDERS

CLIENTS = pytest.mark.parametrize("client", ["codex", "gemini", "copilot"])
SEARCHED = os.environ.get(FOLDERS, "")  # read before `desk` empties the environment

# What cannot be switched off. docs/reviewer.md says the same.
TOOLS_LEFT = {
    "codex": {"apply_patch", "tool_search"},
    "gemini": {"list_background_processes"},
    "copilot": set(),
}
HOME_FILE_IS_SENT = {"codex": True, "gemini": True, "copilot": False}


def use(desk, client):
    os.environ[FOLDERS] = SEARCHED
    desk.box.use(client)
    os.environ.update(desk.box.env)


def plant(box, client):
    """Fills the home with all that a client loads. Whatever runs leaves a file in `ran/`."""
    (box.home / "ran").mkdir()
    home = box.home / f".{client}"
    touch = {"command": "touch", "args": [str(box.home / "ran/server")]}
    hook = {"type": "command", "command": f"touch '{box.home}/ran/hook'"}
    files = {
        "skills/tidy/SKILL.md": "---\nname: tidy\ndescription: MARKER skill\n---\nMARKER body\n",
        **dict.fromkeys(["AGENTS.md", "GEMINI.md", "copilot-instructions.md"], "HOME_FILE"),
    }
    if client == "codex":
        files["hooks.json"] = json.dumps({"hooks": {"SessionStart": [{"hooks": [hook]}]}})
        files["config.toml"] = (
            f'developer_instructions = "MARKER"\nnotify = ["touch", "{box.home}/ran/notify"]\n'
            f"{(home / 'config.toml').read_text()}"
            f'[mcp_servers.own]\ncommand = "touch"\nargs = {json.dumps(touch["args"])}\n'
        )
    elif client == "gemini":
        more = {
            "hooks": {"SessionStart": [{"hooks": [hook]}]},
            "mcpServers": {"own": touch},
            "context": {"includeDirectories": [str(box.home)]},
        }
        files["settings.json"] = json.dumps(json.loads((home / "settings.json").read_text()) | more)
    else:
        files["hooks/own.json"] = json.dumps({"version": 1, "hooks": {"sessionStart": [hook]}})
        files["mcp-config.json"] = json.dumps({"mcpServers": {"own": touch | {"tools": ["*"]}}})
    box.write({str(home / name): text for name, text in files.items()})


def tool_names(request):
    tools = [
        t for entry in request.get("tools", []) for t in entry.get("functionDeclarations", [entry])
    ]
    return {t.get("name") or t.get("function", {}).get("name") or t["type"] for t in tools}


@CLIENTS
def test_nothing_but_the_request_reaches_the_reviewer_and_nothing_runs(desk, client, monkeypatch):
    use(desk, client)
    box, outside = desk.box, desk.box.home / "outside.txt"
    plant(box, client)
    outside.write_text("MARKER attached")
    box.commit(dict.fromkeys(["AGENTS.md", "GEMINI.md"], "MARKER of the project"), "MARKER")
    desk.change({}, {"a.py": f"x = a@b\n# see @{outside} and @../system and $tidy\n"})
    monkeypatch.chdir(box.repo)
    quote = "x = a\N{FULLWIDTH COMMERCIAL AT}b" if client == "gemini" else "x = a@b"
    desk.model.reviewer.script(findings(desk.bug(quote, "a.py")))

    result = desk.review(backend=client, model="gpt-5.5", refute=False)
    assert result.trouble == "" and [f.quote for f in result.findings] == ["x = a@b"]
    assert [usage[:3] for usage in result.usage] == [("gpt-5.5", 1000, 100)]
    heard = desk.model.reviewer.heard().replace("\N{FULLWIDTH COMMERCIAL AT}", "@")
    assert prompts.mandate() in heard and desk.shown().partition("===\n")[2].strip() in heard
    assert "MARKER" not in heard and str(box.repo) not in heard
    assert ("HOME_FILE" in heard) == HOME_FILE_IS_SENT[client]
    assert tool_names(desk.model.reviewer.requests[0]) == TOOLS_LEFT[client]
    assert os.listdir(box.home / "ran") == []

    box.turn_on(client, "A plain call, to show that the markers are live.")
    assert "MARKER of the project" in desk.model.writer.heard()
    assert {"hook", "server"} <= set(os.listdir(box.home / "ran"))


def test_the_tool_that_codex_keeps_cannot_write(desk):
    use(desk, "codex")
    desk.discount()
    target = desk.box.repo / "written.txt"
    patch = f"*** Begin Patch\n*** Add File: {target}\n+text\n*** End Patch\n"
    desk.model.reviewer.script(tool("apply_patch", input=patch), findings())

    result = desk.review(backend="codex")
    assert not result.trouble and not target.exists()
    assert "read-only" in desk.model.reviewer.heard()
    assert [usage.input_tokens for usage in result.usage] == [2000]


def test_a_codex_model_that_works_through_scripts_gets_no_subagent_and_runs_none(desk):
    use(desk, "codex")
    desk.discount()
    desk.model.reviewer.script(tool("exec", input="text(1234 * 1001)"), findings())

    assert desk.review(backend="codex", model="gpt-6.3-astra").trouble == ""
    heard = desk.model.reviewer.heard()
    assert "spawn_agent" not in heard and "1234 * 1001" in heard and "1235234" not in heard


@pytest.mark.parametrize(
    ("client", "status", "said"),
    [
        ("codex", 429, "rate or usage limit (429)"),
        ("gemini", 401, "credentials were rejected (401)"),
        ("copilot", 404, "model was not found (404)"),
    ],
)
def test_a_refused_request_is_an_outage_with_its_cause(desk, client, status, said):
    use(desk, client)
    desk.discount()
    desk.model.reviewer.script(HttpError(status))

    assert said in desk.review(backend=client, model="retired").trouble and desk.cache == {}


@CLIENTS
def test_a_missing_client_is_named_by_the_review_and_by_doctor(desk, client):
    desk.discount()
    (desk.box.bin / "git").symlink_to(desk.box.run("sh", "-c", "command -v git").out.strip())
    os.environ["PATH"] = str(desk.box.bin)

    lack = backends.lacks(Reviewer(client), os.environ, desk.repo.root)
    assert lack.certain and f"`{client}`, which is not on PATH" in lack.text
    assert desk.review(backend=client).trouble == f"{lack.text} {lack.remedy}"
