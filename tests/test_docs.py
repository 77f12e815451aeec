"""The docs' policies parse, their commands exist and run, and their links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from loopctl import policy_file
from loopctl.cli.app import build
from tests.driver import BUG_A, gated

ROOT = Path(__file__).parent.parent
PAGES = [
    ROOT / "README.md",
    *ROOT.glob("docs/*.md"),
    *ROOT.glob("examples/**/README.md"),
    *ROOT.glob("skills/*/*.md"),
]
COMMANDS = typer.main.get_command(build()).commands

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def options(command):
    return {name for p in COMMANDS[command].params for name in (*p.opts, *p.secondary_opts)}


def test_every_policy_in_the_docs_is_valid():
    shown = [
        text
        for page in PAGES
        for text in blocks(page, "toml")
        if re.search(r"^\[(checks|loop|review|rules)", text, re.M)
    ]
    assert len(shown) >= 3
    for text in shown:
        assert policy_file.parse(f'{text}\n[checks.any]\nrun = "true"').checks


def test_the_reference_has_every_key_command_and_option():
    keys, commands = (ROOT / "docs/policy.md").read_text(), (ROOT / "docs/commands.md").read_text()
    for table in (
        policy_file.CheckTable,
        policy_file.LoopTable,
        policy_file.ReviewTable,
        policy_file.RuleTable,
    ):
        assert [key for key in table.model_fields if f"| `{key}` |" not in keys] == []
    for name, command in COMMANDS.items():
        assert f"`loopctl {name}" in commands
        assert [
            p.opts for p in command.params if p.opts[0][0] == "-" and p.opts[0] not in commands
        ] == []


@each_page
def test_commands_options_and_links_exist(page):
    text = page.read_text()
    in_blocks = "\n".join(blocks(page, "sh"))
    for name, rest in re.findall(r"`loopctl ([a-z]+)([^`]*)`", text) + re.findall(
        r"(?m)^loopctl ([a-z]+)([^#\n]*)", in_blocks
    ):
        assert set(re.findall(r"(?<![\w-])--[a-z-]+", rest.partition(" -- ")[0])) <= options(name)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*?)(?:\]\(.*\))?$", linked.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", ["guide.md", "reviewer.md"])
def test_the_guides_commands_run(box, page):
    gated(box).give_up(BUG_A)
    box.write({"plan.md": "- Stay fast.\n"})
    lines = "".join(blocks(ROOT / "docs" / page, "sh")).splitlines()
    assert lines
    for line in lines:
        program, *arguments = shlex.split(line)
        done = box.loopctl(*arguments) if program == "loopctl" else box.run(program, *arguments)
        assert (done.code, bool(done.out)) == (0, True), line
