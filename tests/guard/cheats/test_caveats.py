import pytest

from tests.guard.cheats.projects import PROJECTS

OLD = "def test_discount():\n    assert total(100, 10) == 90\n"


def said(found):
    return [caveat.message for caveat in found.caveats]


@pytest.mark.parametrize("project", PROJECTS.values(), ids=PROJECTS)
def test_another_expected_value_is_a_caveat_and_a_flag_if_the_test_was_red(examine, project):
    before, path = project.files(), project.test_path
    found = examine(before, {path: before[path].replace("90", "110")})
    (caveat,) = found.caveats
    assert (caveat.kind, caveat.path, found.flags, found.new_tests) == ("expectation", path, (), ())
    assert caveat.message.endswith(" now expects 110, not 90")

    found = examine(before, {path: before[path].replace("90", "110")}, red=[project.runner_id])
    assert ([flag.kind for flag in found.flags], found.caveats) == (["expectation"], ())


@pytest.mark.parametrize(
    ("before", "old", "new", "message"),
    [
        (OLD, "100", "80", "now asserts with 80, not 100"),
        (OLD, "==", "!=", "now asserts the opposite: assert total(100, 10) != 90"),
        ("WANT = 90\n" + OLD.replace("90", "WANT"), "90", "95", "now expects 95, not 90"),
        (
            "@pytest.mark.parametrize('a, b', [(1, 3), (4, 5)])\n" + OLD,
            "5",
            "6",
            "now has a case with 6, not 5",
        ),
        (
            OLD.replace("90", "'a long sentence that ends with a cat'"),
            "cat",
            "dog",
            "now expects other values",
        ),
        (OLD, "90", "full_price", None),
        (OLD, "total", "sum_up", None),
        (OLD, "assert total(100, 10)", "price = 100\n    assert total(price, 10)", None),
        (OLD, "== 90", "== 90\n    assert total(5, 1) == 4", None),
        (OLD, "== 90", "== Money(90, 'EUR')", None),
    ],
)
def test_what_a_test_now_expects(examine, before, old, new, message):
    found = examine({"test_cart.py": before}, {"test_cart.py": before.replace(old, new)})
    assert said(found) == ([f"test_discount {message}"] if message else [])


def added(examine, source, path="test_new.py", **options):
    helpers = {"tests/support.py": "def round_trip(x):\n    assert load(dump(x)) == x\n"}
    return examine(helpers | {"cart.py": "def total(a, b): ...\n"}, {path: source}, **options)


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("@pytest.mark.skip\ndef test_cap():\n    assert cap()", "is skipped"),
        ("def test_cap():\n    pytest.skip('later')\n    assert cap()", "is skipped"),
        ("@pytest.mark.xfail\ndef test_cap():\n    assert cap()", "is expected to fail"),
        ("def test_cap():\n    pass  # TODO: assert", "asserts nothing"),
        ("def test_cap():\n    total(5, 9)", "asserts nothing"),
        ("def test_cap():\n    total(5, 9)\n    assert True", "asserts nothing"),
        ("class Caps:\n    def test_cap(self):\n        assert cap()", "is never collected"),
    ],
)
def test_a_new_test_that_shows_nothing_is_hollow(examine, source, fault):
    found = added(examine, source)
    assert said(found) == [f"new test test_cap {fault}"]
    assert found.caveats[0].kind == "hollow"


def test_a_new_test_that_the_runner_passes_over_is_hollow(examine):
    source, never = "def test_cap():\n    assert cap()\n", ["new test test_cap is never collected"]
    assert said(added(examine, source, "tests/caps.py")) == never
    assert said(added(examine, source, run="python -m unittest")) == never
    assert not said(added(examine, source, "tests/caps.py", run="pytest tests/caps.py"))


@pytest.mark.parametrize(
    ("path", "source"),
    [
        (
            "test_new.py",
            "def test_cap():\n    with pytest.raises(ValueError):\n        total(5, 9)",
        ),
        ("test_new.py", "def same(a):\n    assert a\n\ndef test_cap():\n    same(total(5, 9))"),
        ("test_new.py", "def test_cap():\n    round_trip(5)"),
        ("test_new.py", "def test_cap(data_regression):\n    data_regression.check(total(5, 9))"),
        ("test_new.py", "def test_cap():\n    np.testing.assert_allclose(total(5, 9), 0)"),
        ("test_new.py", "def test_cap_does_not_raise():\n    total(5, 9)"),
        (
            "test_new.py",
            "@pytest.mark.skipif(WINDOWS, reason='')\ndef test_cap():\n    assert cap()",
        ),
        (
            "test_new.py",
            "def test_cap():\n    try:\n        import db\n    except ImportError:\n"
            "        pytest.skip('no db')\n    assert cap()",
        ),
        ("new.test.js", "it('caps', () => { expect(cap()).toMatchSnapshot() })"),
        ("new.test.js", "it('caps', () => { screen.getByText('Total') })"),
        ("new_test.go", "package a\nfunc TestCap(t *testing.T) { run(t, 5) }"),
        ("tests/new.rs", "#[test]\n#[should_panic]\nfn cap() { total(5, 9); }"),
        ("tests/new.rs", "#[test]\nfn cap() -> Result<()> { total(5, 9)?; Ok(()) }"),
    ],
)
def test_a_sound_new_test_is_counted_and_has_no_caveat(examine, path, source):
    found = added(examine, source, path)
    assert (said(found), len(found.new_tests)) == ([], 1)


def test_a_moved_renamed_or_skipped_test_is_not_counted(examine):
    skipped = "@pytest.mark.skip\ndef test_later():\n    assert later() == 3\n"
    fresh = "def test_cap():\n    assert cap('x') is None\n"
    moved = OLD.replace("test_discount", "test_takes_it_off")
    edits = {"test_cart.py": None, "test_shop.py": moved + skipped + fresh}
    assert examine({"test_cart.py": OLD}, edits).new_tests == (("test_shop.py", 6, "test_cap"),)


def test_a_new_test_that_does_not_parse_is_left_to_the_check(examine):
    found = added(examine, "def test_cap():\n    total(5, 9))\n")
    assert (said(found), found.new_tests) == ([], ())
