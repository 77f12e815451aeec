"""Files that people and second sessions hand in: criteria, and findings."""

import re
import sys
from contextlib import nullcontext

from loopctl.core.errors import UsageError
from loopctl.core.evidence import Review
from loopctl.core.policy import Reviewer
from loopctl.review import anchoring
from loopctl.review.request import Request
from loopctl.workspace import trees
from loopctl.workspace.repo import Repo

MAX_BYTES = 200_000
MAX_CRITERIA = 100
MAX_FINDINGS = 50


def read_criteria(path: str) -> tuple[str, ...]:
    return _criteria(*_read(path))


def policy_criteria(reviewer: Reviewer, repo: Repo, base: str, tree: str) -> tuple[str, ...]:
    """Its files are read from the base, so that a change cannot rewrite its own rules."""
    criteria = reviewer.criteria
    for path in reviewer.criteria_files:
        if (data := trees.read_path(repo, base, path)) is not None:
            criteria += _criteria(path, _decoded(path, data))
        elif trees.read_path(repo, tree, path) is None:
            remedy = "Add it to git, or correct `criteria_files` under [review]."
            raise UsageError(f"The criteria file {path} is missing from the repository. {remedy}")
    return criteria


def _criteria(name: str, text: str) -> tuple[str, ...]:
    """The items of a Markdown file's lists or, if it has none, its paragraphs."""
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    def words(node: SyntaxTreeNode) -> str:
        if node.type in ("inline", "fence", "code_block"):
            return " ".join(node.content.split())
        # A nested list belongs to the item above it, which it seldom makes sense without.
        glue = "; " if node.type.endswith("_list") else " "
        text = glue.join(filter(None, map(words, node.children)))
        return re.sub(r"^\[[ xX]\]( |$)", "", text) if node.type == "list_item" else text

    text = re.sub(r"(?s)<!--.*?-->|\A---\r?\n.*?\n---\r?\n", "", text)
    if indented := re.search(r"(?m)^([ \t]*)([-*+]|\d+[.)])\s", text):
        text = re.sub(f"(?m)^{indented[1]}", "", text)  # Markdown would take the list for code
    parser = MarkdownIt().disable(["code", "html_block", "reference"])
    blocks = SyntaxTreeNode(parser.parse(text)).children
    items = [item for block in blocks if block.type.endswith("_list") for item in block.children]
    criteria = tuple(filter(None, map(words, items or [b for b in blocks if b.type != "heading"])))
    if not criteria:
        raise UsageError(f"{name} holds no criteria. Write a list item or paragraph for each.")
    if len(criteria) > MAX_CRITERIA:
        raise UsageError(f"{name} holds {len(criteria)} criteria; the limit is {MAX_CRITERIA}.")
    return criteria


def read_submission(path: str, request: Request) -> Review:
    """A second session's findings, anchored as the gate's own are."""
    from loopctl.review.answers import Findings

    name, text = _read(path)
    try:
        reported = Findings.read(text).findings
    except ValueError as error:
        shape = '{"findings": [{"kind", "path", "quote", "criterion", "claim", "scenario"}]}'
        raise UsageError(f"{name}: {error}. Expected {shape}.") from None
    if len(reported) > MAX_FINDINGS:
        raise UsageError(f"{name} holds {len(reported)} findings; the limit is {MAX_FINDINGS}.")
    entries = (anchoring.anchor(item, request.sections, request.criteria) for item in reported)
    return anchoring.sorted_out(entries)._replace(omitted=request.omitted)


def _read(path: str) -> tuple[str, str]:
    """Its name in messages, and its text."""
    name = "Standard input" if path == "-" else path
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            return name, _decoded(name, file.read(MAX_BYTES + 1))
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}.") from None


def _decoded(name: str, data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise UsageError(f"{name} is larger than the limit of {MAX_BYTES // 1000} kB.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
