import pytest

from loopctl.core.errors import UsageError
from loopctl.review.inputs import read_criteria


@pytest.mark.parametrize(
    "text",
    [
        "- One thing.\n- Two `things`.\n",
        "\ufeff*   One  thing. \r\n\r\n+\tTwo `things`.",
        "# Plan\n\nWe need:\n\n1. One\n   thing.\n\n## More\n\n2) Two\n`things`.\n",
        "---\ntags:\n- a\n---\n- [ ] One thing.\n- [x] Two `things`.\n- [ ]\n<!--\n- No.\n-->",
        "      - One thing.\n      - Two `things`.\n\n```\n- code\n```\n",
        "# Plan\n\nOne\nthing.\n\n\nTwo `things`.\n",
    ],
)
def test_a_list_or_a_plan_gives_the_same_criteria_however_it_was_saved(tmp_path, text):
    (tmp_path / "plan.md").write_bytes(text.encode())

    assert read_criteria(str(tmp_path / "plan.md")) == ("One thing.", "Two `things`.")


def test_a_nested_list_stays_with_its_item(tmp_path):
    (tmp_path / "plan.md").write_text("- Export as:\n  - [ ] CSV\n  - JSON\n- Keep the API.\n")

    assert read_criteria(str(tmp_path / "plan.md")) == ("Export as: CSV; JSON", "Keep the API.")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"# Only a heading\n", "no criteria"),
        ("- One".encode("utf-16"), "not UTF-8"),
        (b"- x\n" * 101, "the limit is 100"),
        (b"x" * 300_000, "larger than the limit"),
    ],
    ids=["missing", "empty", "utf-16", "many", "large"],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, cause):
    if content:
        (tmp_path / "plan.md").write_bytes(content)

    with pytest.raises(UsageError, match=cause):
        read_criteria(str(tmp_path / "plan.md"))
