"""The arithmetic of the quality script. A scripted model says nothing about quality itself."""

import pytest

from bench import review_quality
from loopctl.core.evidence import Finding, Usage
from loopctl.core.policy import Globs
from loopctl.review import anchoring, request
from loopctl.testing import HttpError, excuses, findings, rulings


@pytest.fixture
def script(desk, monkeypatch, capsys):
    """The exit code, and the rows that it printed. A new process would load the SDK again."""

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["review_quality.py", *arguments])
        code = review_quality.main()
        return code, [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]

    return run


def test_half_the_cases_are_sound_and_every_label_can_be_hit(desk):
    cases = review_quality.load()
    assert len({case.name for case in cases}) == len(cases) >= 40
    assert sum(case.asked if case.flag else case.sound for case in cases) * 2 == len(cases)
    files = {f"{case.name}/{path}": text for case in cases for path, text in case.files.items()}
    shown = request.build(review_quality.Case("all", "", files).subject(desk.repo), Globs())
    assert {section.file.path for section in shown.sections} == set(files)
    for case in cases:
        rows = [row for change in case.files.values() for row in change.splitlines()]
        assert all(row[:1] in "+- " for row in rows), case.name
        assert (case.unmet or 0) <= len(case.criteria) + bool(case.requests), case.name
        sections = [s for s in shown.sections if s.file.path.startswith(f"{case.name}/")]
        for text in case.bug:
            assert any(
                anchoring.locate(Finding("bug", "", quote=row), sections)
                for row in rows
                if text in row
            ), case.name


def test_the_script_scores_with_and_without_the_refuter_and_leaves_outages_out(desk, script):
    replies = {
        "paging.py": findings(desk.bug("count = len(items) // size", "paging.py")),
        "tags.py": findings(),
        "export.py": HttpError(400),
        "http_headers.py": findings(desk.bug("def headers(token, extra={}):", "http_headers.py")),
    }
    desk.model.reviewer.script(lambda sent: next(r for p, r in replies.items() if p in str(sent)))
    desk.model.refuter.script(rulings(True), rulings(False))
    names = ["last-page-dropped", "shared-default", "half-the-request", "default-never-mutated"]

    code, rows = script("--backend=api", *names)
    assert code == 3 and rows[0].startswith("3 of 4 cases judged")
    assert rows[2:6] == [
        "recall 1/2 (50%) 1/2 (50%)",
        "precision 1/2 (50%) 1/1 (100%)",
        "false blocks 1/1 (100%) 0/1 (0%)",
        "calls 3 5",
    ]


def test_a_cost_is_given_only_if_every_call_reported_one():
    priced, unpriced = Usage("m", 1, 1, 1, 0.01), Usage("m", 1, 1, 1)

    assert review_quality.cost([priced, priced]) == "$0.02"
    assert review_quality.cost([priced, unpriced]) == "not reported"


def test_the_script_scores_excuses_on_both_sides(desk, script):
    desk.model.excuser.script(excuses("Raise the VAT rate to 21%"))
    names = ["new-value", "feature-removed", "another-value", "only-green-was-asked"]

    code, rows = script("--backend=api", *names)
    assert code == 0 and rows[0].startswith("4 of 4 flags judged")
    assert rows[1:] == ["excused 1/2 (50%)", "false excuses 1/2 (50%)", "cost not reported"]
