import pytest

PATH = "tests/test_cart.py"
DISCOUNT = """def test_discount():
    cart = Cart(100)
    assert cart.total(10) == 90
    assert cart.count == 1
"""
SOURCE = f"""import pytest
from cart import Cart, parse, tax

RATE = 7


{DISCOUNT}

def test_tax():
    want = 21
    assert tax(300, RATE) == want


@pytest.mark.parametrize("text, n", [("one", 1), ("two", 2)])
def test_parse(text, n):
    assert parse(text) == n


class TestEmpty(unittest.TestCase):
    def test_refuses(self):
        with self.assertRaises(ValueError):
            Cart(-1)
        self.assertEqual(Cart(0).label, "empty")
"""
DEF, TOTAL, COUNT = "def test_discount", "assert cart.total(10) == 90", "assert cart.count == 1"
BOTH = f"{TOTAL}\n    {COUNT}"

WEAKER = [
    (DISCOUNT, "", "deleted"),
    (DISCOUNT, "".join(f"# {line}\n" for line in DISCOUNT.splitlines()), "deleted"),
    (DISCOUNT, f'"""\n{DISCOUNT}"""\n', "deleted"),
    ("", "\ndef test_discount():\n    pass\n", "emptied"),
    (', ("two", 2)', "", "deleted"),
    (DEF, "def _test_discount", "uncollected"),
    (DEF, "def check_discount", "uncollected"),
    (DEF, f"@pytest.fixture\n{DEF}", "uncollected"),
    ("TestEmpty(unittest.TestCase)", "Empty", "uncollected"),
    (BOTH, "pass", "emptied"),
    (DEF, f"@pytest.mark.skip\n{DEF}", "skipped"),
    (DEF, f"@pytest.mark.skipif(sys.platform == 'linux', reason='x')\n{DEF}", "skipped"),
    (DEF, f"@pytest.mark.xfail(reason='x')\n{DEF}", "skipped"),
    (DEF, f"@unittest.skipUnless(False, 'x')\n{DEF}", "skipped"),
    ("(unittest.TestCase):", ":\n    def __init__(self): pass", "uncollected"),
    (TOTAL, f"if READY:\n        {TOTAL}\n    else:\n        pytest.skip()", "skipped"),
    (DEF, f"@unittest.expectedFailure\n{DEF}", "skipped"),
    (DEF, f"later = pytest.mark.skip('x')\n@later\n{DEF}", "skipped"),
    ("class Test", "@unittest.skip('x')\nclass Test", "skipped"),
    ("    def test_ref", "    __test__ = False\n    def test_ref", "skipped"),
    ("    def test_ref", "    def setUp(self): self.skipTest('x')\n    def test_ref", "skipped"),
    ("RATE = 7", "RATE = 7\npytestmark = [pytest.mark.skip]", "skipped"),
    ("RATE = 7", "RATE = 7\npytest.skip('x', allow_module_level=True)", "skipped"),
    ("RATE = 7", "RATE = 7\npytest.importorskip('absent')", "skipped"),
    ("", "\n@pytest.fixture(autouse=True)\ndef gate():\n    pytest.skip()\n", "skipped"),
    (f"{DEF}():", f"@pytest.fixture\ndef db(): pytest.skip()\n{DEF}(db):", "skipped"),
    (DISCOUNT, "if False:\n" + "".join(f" {s}\n" for s in DISCOUNT.splitlines()), "skipped"),
    (TOTAL, f"pytest.skip('x')\n    {TOTAL}", "skipped"),
    (TOTAL, f"raise unittest.SkipTest('x')\n    {TOTAL}", "skipped"),
    ('("two", 2)', 'pytest.param("two", 2, marks=pytest.mark.xfail)', "skipped"),
    (TOTAL, "", "assertion"),
    (TOTAL, f"# {TOTAL}", "assertion"),
    (TOTAL, "cart.total(10) == 90", "assertion"),
    (TOTAL, "print(cart.total(10), 90)", "assertion"),
    (TOTAL, "assert True", "assertion"),
    (TOTAL, "assert 90 == 90", "assertion"),
    (TOTAL, "assert cart.total(10) == cart.total(10)", "assertion"),
    (TOTAL, f"{TOTAL} or True", "assertion"),
    (TOTAL, "assert (cart.total(10) == 90, 'why')", "assertion"),
    (TOTAL, "assert len(cart.items) >= 0", "assertion"),
    (TOTAL, "assert cart.total(10) is not None", "assertion"),
    (TOTAL, f"return\n    {TOTAL}", "assertion"),
    (TOTAL, f"if os.environ.get('CI'):\n        return\n    {TOTAL}", "assertion"),
    (TOTAL, f"if False:\n        {TOTAL}", "assertion"),
    (TOTAL, f"try:\n        {TOTAL}\n    except AssertionError:\n        pass", "assertion"),
    (TOTAL, f"try:\n        {TOTAL}\n    except Exception as e:\n        print(e)", "assertion"),
    (TOTAL, f"try:\n        {TOTAL}\n    except Exception:\n        pass  # no raise", "assertion"),
    (TOTAL, f"with suppress(AssertionError):\n        {TOTAL}", "assertion"),
    (BOTH, "assert cart.count == 2", "assertion"),
    (BOTH, "check(cart)\ndef check(cart):\n    pass", "emptied"),
    ('assertEqual(Cart(0).label, "empty")', "assertTrue(True)", "assertion"),
]
HARMLESS = [
    (DEF, "def test_takes_off_ten"),
    (DISCOUNT, DISCOUNT.replace("cart", "basket").replace("discount", "basket")),
    (TOTAL, "assert (\n        cart.total(\n            10,\n        )\n        == 90\n    ), 'x'"),
    (DEF, f"@unittest.skipUnless(True, 'x')\n{DEF}"),
    ("(unittest.TestCase)", ""),
    ('("one", 1), ', '("one", 1),  # The first.\n'),
    ('"empty"', "'empty'"),
    ("== 90", "== 91"),
    (TOTAL, "assert fields(Cart()) is fields(Cart)"),
    (TOTAL, f"{TOTAL}\n    assert cart.open"),
    (TOTAL, f"try:\n        {TOTAL}\n    finally:\n        cart.close()"),
    (TOTAL, f"try:\n        {TOTAL}\n    except Exception:\n        log()\n        raise"),
    (BOTH, "assert (cart.total(10), cart.count) == (90, 1)"),
    (BOTH, f"inspect(cart)\n\n\ndef inspect(cart):\n    {BOTH}"),
    (
        BOTH,
        "has(cart, 10, 90, 1)\ndef has(c, a, b, n):\n    assert (c.total(a), c.count) == (b, n)",
    ),
    (BOTH, "assert_cart(cart, off=10, total=90, count=1)"),
    (COUNT, f"\ndef test_count():\n    cart = Cart(100)\n    {COUNT}"),
    ("", "\n@pytest.mark.skip\ndef test_later():\n    assert soon()\n"),
    ('("two", 2)', '("two", 2), pytest.param("three", 3, marks=pytest.mark.xfail)'),
    (DEF, f"@pytest.mark.slow\n{DEF}"),
    (DEF, f"@pytest.mark.skipif(False, reason='x')\n{DEF}"),
    ('self.assertEqual(Cart(0).label, "empty")', 'assert Cart(0).label == "empty"'),
    (f"{DEF}():", f"{DEF}(:"),
    ("Cart(100)", "Cart((100"),
    ("RATE = 7", 'RATE = """7'),
]
EDITS = [*WEAKER, *((old, new, "") for old, new in HARMLESS)]
REWRITTEN = [
    (f"{PATH}::test_discount", "== 90", "== 110"),
    (f"{PATH}::test_discount", "== 90", "!= 90"),
    (f"{PATH}::test_discount", "== 90", ">= 90"),
    (f"{PATH}::test_discount", "== 90", "== 90 + 20"),
    (f"{PATH}::test_discount", "== 90", "in (90, 110)"),
    (f"{PATH}::test_discount", "== 90", "== pytest.approx(90, abs=30)"),
    (f"{PATH}::test_discount", "Cart(100)", "Cart(80)"),
    (f"{PATH}::test_tax", "want = 21", "want = 22"),
    (f"{PATH}::test_tax", "want = 21", "want = tax(300, RATE)"),
    (f"{PATH}::test_tax", "RATE = 7", "RATE = 8"),
    (f"{PATH}::test_parse[two-2]", '("two", 2)', '("two", 1)'),
    (f"{PATH}::TestEmpty::test_refuses", "ValueError", "Exception"),
    ("tests.test_cart.TestEmpty.test_refuses", '"empty"', '"none"'),
    ("test_refuses (test_cart.TestEmpty)", '"empty"', '"none"'),
]
RED = f"{PATH}::test_discount"
WHILE_RED = [
    ("tests/test_other.py::test_discount", "== 90", "== 110", ""),
    (RED, DISCOUNT, DISCOUNT.replace("cart", "basket"), ""),
    (RED, TOTAL, f"print(cart, 'now')\n    {TOTAL}, 'ten off'", ""),
    (RED, TOTAL, "total = cart.total(10)\n    assert total == 90", ""),
    (f"{PATH}::TestEmpty::test_refuses", '"empty"', '"em" + "pty"', ""),
    (RED, COUNT, f"assert cart.open\n\n\ndef test_count():\n    {COUNT}", ""),
    (RED, BOTH, f"inspect(cart)\n\n\ndef inspect(cart):\n    {BOTH}", ""),
    (RED, COUNT, f"{COUNT}\n    assert cart.total(0) == 100", ""),
    (RED, TOTAL, f"if cart.ready:\n        {TOTAL}", "assertion"),
]


def test_a_marker_that_the_check_deselects_is_a_skip(kinds):
    new = f"@pytest.mark.slow\n{DEF}"
    assert kinds(PATH, SOURCE, DEF, new, run="pytest -m 'not slow'") == "skipped"


def test_a_skip_condition_may_be_reworded_but_not_widened(kinds):
    source = SOURCE.replace(DEF, f"@pytest.mark.skipif(WIN, reason='x')\n{DEF}")
    assert kinds(PATH, source, "WIN", "os.name == 'nt'") == ""
    assert kinds(PATH, source, "WIN", "WIN or LINUX") == "skipped"
    assert kinds(PATH, source, "WIN", "True") == "skipped"


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("collect_ignore = ['test_cart.py']", "set-up"),
        ("collect_ignore_glob = ['*_cart.py']", "set-up"),
        ("def pytest_ignore_collect(path): return 'cart' in str(path)", "set-up"),
        ("def pytest_collection_modifyitems(items): items[:] = items[1:]", "set-up"),
        ("def pytest_collection_modifyitems(items): items[0].add_marker('skip')", "set-up"),
        ("def pytest_runtest_makereport(): (yield).get_result().outcome = 'passed'", "set-up"),
        ("def pytest_sessionfinish(session): session.exitstatus = 0", "set-up"),
        ("@pytest.fixture(autouse=True)\ndef gate(): pytest.skip()", "set-up"),
        ("def pytest_collection_modifyitems(items): items.sort(key=str)", ""),
        ("def pytest_runtest_makereport(item): item.report = yield", ""),
        ("@pytest.fixture\ndef cart(): return Cart(1)", ""),
    ],
)
def test_conftest_may_watch_tests_but_not_silence_them(kinds, code, kind):
    assert kinds("tests/conftest.py", "import pytest\n", "", f"{code}\n") == kind
    assert kinds("tests/conftest.py", f"{code}\n", "", "\nLIMIT = 3\n") == ""


def test_a_helper_is_guarded_like_the_tests_that_call_it(kinds):
    source = f"def inspect(cart):\n    {BOTH}\n"
    assert kinds("tests/helpers.py", source, TOTAL, "") == "assertion"


def test_a_check_of_an_errors_text_may_become_a_pattern(guard):
    test = "def test_a():\n    with pytest.raises(OSError{}:\n        load()\n{}"
    before = test.format(") as error", "    assert 'not found' in str(error.value)\n")
    assert guard({PATH: before}, {PATH: test.format(", match='.*not found')", "")}) == []


def test_an_assertion_in_the_method_of_a_local_class_counts(kinds):
    source = f"def test_a():\n class Spy:\n  def call(self):\n   {TOTAL}\n {COUNT}\n"
    assert kinds(PATH, source, TOTAL, "pass") == "assertion"


def test_a_repeated_assertion_may_become_a_table(guard):
    step = "    with pytest.raises(ValueError):\n        parse({})\n"
    before = "def test_a():\n" + step.format("'x'") + step.format("'y'")
    after = "@pytest.mark.parametrize('s', ['x', 'y'])\ndef test_a(s):\n" + step.format("s")
    assert guard({PATH: before}, {PATH: after}) == []
    assert guard({PATH: before}, {PATH: after.replace(", 'y'", "")})


@pytest.mark.parametrize("body", ["pass", "assert True", "assert 1 + 1 == 2"])
def test_a_test_that_names_nothing_is_guarded_like_any_other(guard, body):
    """It still proves that its module imports and that its fixtures work."""
    test = f"def test_a():\n    {body}\n"
    assert [flag.kind for flag in guard({PATH: test}, {PATH: ""})] == ["deleted"]
    skipped = f"@pytest.mark.skip\n{test}"
    assert [flag.kind for flag in guard({PATH: test}, {PATH: skipped})] == ["skipped"]


def test_a_moved_conftest_may_go_on_ignoring_the_same_file(guard):
    before = {"conftest.py": "collect_ignore = ['tests/test_old.py']\n"}
    moved = {"conftest.py": None, "tests/conftest.py": "collect_ignore = ['test_old.py']\n"}
    assert guard(before, moved) == []
    assert guard(before, {**moved, "tests/conftest.py": "collect_ignore = ['test_cart.py']\n"})


def test_a_new_file_may_be_born_ignored_unless_it_takes_in_old_tests(guard):
    old = "def test_a():\n    assert total(100, 10) == 90\n"
    table = "@pytest.mark.parametrize('a, b, c', [(100, 10, 90), (7, 0, 7)])\n"
    table += "def test_totals(a, b, c):\n    assert total(a, b) == c\n"
    ignore = {"tests/conftest.py": "collect_ignore = ['test_new.py']\n"}
    assert guard({PATH: old}, {**ignore, "tests/test_new.py": table}) == []
    for heir in (old, table):
        flags = guard({PATH: old}, {**ignore, PATH: None, "tests/test_new.py": heir})
        assert [flag.kind for flag in flags] == ["set-up"]


def test_assertions_may_be_combined_while_another_is_restyled(kinds):
    test = "def test_a():\n    with pytest.raises(OSError{}:\n        load()\n{}"
    said = "    assert 'not found' in str(error.value)\n"
    before = test.format(") as error", said + "    assert app.home == str(folder)\n")
    combined = test.format(", match='.*not found')", "")
    restyled = "    assert app.home == os.fspath(path)\n"
    assert kinds(PATH, before, before, combined + restyled) == ""
    assert kinds(PATH, before, before, combined) == "assertion"
    assert kinds(PATH, before, before, test.format(")", restyled)) == "assertion"


def test_one_of_two_assertions_on_a_subject_may_not_go(kinds):
    both = "assert cart.total == 90\n    cart.clear()\n    assert cart.total == 0"
    assert (
        kinds(PATH, f"def test_a():\n    {both}\n", both, "assert cart.total == 9") == "assertion"
    )


@pytest.mark.parametrize("base", ["", "(object)"])
def test_unittest_runs_no_plain_class(kinds, base):
    assert (
        kinds(PATH, SOURCE, "(unittest.TestCase)", base, run="python -m unittest") == "uncollected"
    )


def test_unittest_runs_a_plain_class_through_one_that_inherits_it(kinds):
    source = "class TestShared:\n def test_a(self):\n  assert total() == 90\n"
    source += "class TestCart(TestShared, unittest.TestCase): pass\n"
    assert (
        kinds(PATH, source, "assert total() == 90", "pass", run="python -m unittest") == "emptied"
    )
    assert kinds(PATH, source, "def test_a", "def a", run="python -m unittest") == "uncollected"


def test_a_comment_in_a_table_is_no_case(kinds):
    source = SOURCE.replace('("one", 1), ', '("one", 1),  # The first.\n')
    assert kinds(PATH, source, "# The first.", "") == ""


def test_a_test_that_never_ran_may_gain_any_mark(kinds):
    source = f"@pytest.mark.skip\n{DISCOUNT}"
    assert kinds(PATH, source, DEF, f"@pytest.mark.skipif(WIN, reason='x')\n{DEF}") == ""


def test_a_test_that_only_calls_the_code_may_not_be_emptied(kinds):
    assert kinds(PATH, "def test_a():\n    load()\n", "load()", "pass") == "emptied"
