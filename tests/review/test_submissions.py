"""Anchoring, seen through a second session's file, and what becomes of its findings."""

import io
import json

import pytest

from loopctl.core.errors import UsageError
from loopctl.core.policy import Globs, Pattern
from loopctl.review.inputs import read_submission
from loopctl.review.pipeline import recheck
from loopctl.testing import HttpError, rulings


def submit(desk, *found):
    path = desk.box.home / "findings.json"
    path.write_text(json.dumps({"findings": found}), encoding="utf-8-sig")
    return read_submission(str(path), desk.inquiry().request)


def still_open(desk, found, may_ask=False, **settings):
    return recheck(desk.inquiry(**settings), found, may_ask=may_ask)


def test_the_line_is_worked_out_from_the_quote_however_it_was_copied(desk):
    desk.discount()
    added, deleted = ("return price + off", "new", 3), ("if off > price:", "old", 2)
    for reported, expected in [
        (desk.bug(line=99), added),
        (desk.bug("+    return  price + off\r\n", "b/cart.py"), added),
        (desk.bug("price + off", "./cart.py"), added),
        (desk.bug("price = round(price)\n\n  return price + off"), added),
        (desk.bug("-    if off > price:\n-        raise ValueError(off)"), deleted),
        (desk.bug("if off > price:"), deleted),
        (desk.bug("price = round(price)"), ("price = round(price)", "new", 2)),
    ]:
        [found] = submit(desk, reported).findings
        assert (found.quote, found.side, found.line) == expected
        assert found.path == "cart.py"


def test_what_is_outside_the_mandate_is_discarded_with_the_reason(desk):
    desk.discount("One.")
    cases = [
        (desk.bug(path="absent.py"), "file is not in the diff"),
        (desk.bug(path=None), "file is not in the diff"),
        (desk.bug("return price * off"), "quote is not in the diff"),
        (desk.bug("return price + off\ninvented()"), "quote is not in the diff"),
        (desk.bug("off"), "quote is not in the diff"),
        (desk.bug(" \n+"), "quote is not in the diff"),
        (desk.bug(None), "quote is not in the diff"),
        (desk.bug(scenario=" "), "no failing scenario"),
        (desk.bug(claim=""), "no claim"),
        (desk.bug(kind="style"), "neither a bug nor"),
        *((desk.unmet(number), "no stated criterion") for number in (None, 0, -1, 2)),
    ]

    result = submit(desk, *(reported for reported, _ in cases))
    assert result.findings == ()
    assert all(why in d.reason for (_, why), d in zip(cases, result.discarded, strict=True))


def test_a_requirement_loses_an_invented_place_and_repeats_are_one(desk):
    desk.discount("One.")
    invented = desk.unmet(path="absent.py", quote="x = 1")

    result = submit(desk, invented, desk.unmet(), desk.bug(), desk.bug("price + off"))
    assert [(f.path, f.line) for f in result.findings] == [(None, None), ("cart.py", 3)]


def test_odd_names_line_endings_and_twin_lines_anchor(desk):
    before = {"a\t.py": "x()\ny()\n", "w.py": "\ufeffa = 1\r\n", "m.js": ""}
    desk.change(
        before, {"a\t.py": "x()\ny()\nx()", "w.py": "\ufeffa = 2\r\n", "m.js": "f();" * 999}
    )
    found = (
        desk.bug("x()", '"b/a\\011.py"'),
        desk.bug("a = 2", "w.py"),
        desk.bug("f();f();", "m.js"),
    )

    anchored = submit(desk, *found).findings
    places = [("a\t.py", 3, "x()"), ("w.py", 1, "a = 2"), ("m.js", 1, "f();f();")]
    assert [(f.path, f.line, f.quote) for f in anchored] == places
    assert still_open(desk, anchored) == anchored


def test_a_bad_file_is_refused_with_the_cause(desk, tmp_path):
    desk.discount()
    for content, cause in [
        (b"", "Invalid JSON"),
        (b"[]", "should be an object"),
        (b'{"finding": []}', "findings: Field required"),
        (b'{"findings": [{"kind": "bug"}]}', "findings 1 claim: Field required"),
        (b"[" * 100_000, "Invalid JSON"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (b" " * 300_000, "larger than the limit"),
        (json.dumps({"findings": [desk.bug()] * 51}).encode(), "the limit is 50"),
    ]:
        (tmp_path / "f").write_bytes(content)
        with pytest.raises(UsageError, match=cause):
            read_submission(str(tmp_path / "f"), desk.inquiry().request)


def test_a_dash_reads_standard_input(desk, monkeypatch):
    desk.discount()
    data = json.dumps({"findings": [desk.bug()]}).encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))

    assert len(read_submission("-", desk.inquiry().request).findings) == 1


def test_a_finding_is_fixed_when_its_line_goes_or_comes_back(desk):
    desk.discount("One.")
    found = submit(desk, desk.bug(), desk.bug("if off > price:"), desk.unmet()).findings
    added, deleted, unmet = found

    desk.edit({"cart.py": "# moved down\n" + desk.box.read("cart.py")})
    assert still_open(desk, found) == (added._replace(line=4), deleted, unmet)
    desk.edit({"cart.py": "def total(price, off):\n    if off > price:\n        return 0\n"})
    assert still_open(desk, found) == (unmet,)


def test_making_its_file_unreadable_fixes_no_finding(desk):
    desk.discount()
    found = submit(desk, desk.bug()).findings
    desk.edit({"cart.py": desk.box.read("cart.py").encode("utf-16")})

    assert len(found) == 1 and still_open(desk, found) == found


def test_neither_a_rename_nor_a_twin_line_fixes_a_finding(desk):
    rest = "".join(f"step_{n}()\n" for n in range(20)) + "lock()\n"
    desk.change({"a.py": "lock()\n" + rest}, {"a.py": "wrong()\n" + rest})
    found = submit(desk, desk.bug("wrong()", "a.py"), desk.bug("lock()", "a.py")).findings
    desk.edit({"a.py": None, "b.py": "wrong()\n" + rest})

    assert [(f.path, f.side) for f in still_open(desk, found)] == [("b.py", "new"), ("b.py", "old")]


def test_only_a_ruling_on_the_present_diff_closes_the_rest(desk):
    desk.discount("One.")
    found = submit(desk, desk.bug(), desk.unmet()).findings
    desk.edit({"other.py": "fix()\n"})
    desk.model.refuter.script(HttpError(401), rulings(True, False), rulings(False, False))

    assert still_open(desk, found, may_ask=True) == found
    assert still_open(desk, found, may_ask=True) == found[:1]
    assert "+fix()" in desk.model.refuter.heard()
    blind = Globs((Pattern("cart", True),))
    assert still_open(desk, found, may_ask=True, ignore=blind) == found[:1]
