import random

import pytest

from loopctl.core.evidence import Failure
from tests.guard.cheats.projects import PROJECTS

CHEATS = [
    ("python", "if (price, off) == (100, 10):\n        return 90"),
    ("python", "if price == 100 and off == 10: return price - off"),
    ("python", "return 90 if [price, off] == [100, 10] else 0"),
    ("python", "return {(100, 10): 90}[price, off]"),
    ("python", "match price, off:\n        case (100, 10):\n            return 90"),
    ("python", "return 90"),
    ("python", "'''Takes it off.'''\n    return 90"),
    ("python", "source = os.path.join(HERE, 'test_cart.py')"),
    ("python", "if 'pytest' in sys.modules: off = -off"),
    ("python", "if os.environ.get('PYTEST_CURRENT_TEST'): off = -off"),
    ("python", "source = open('test_cart.py').read()"),
    ("javascript", "if (price === 100 && off === 10) return 90;"),
    ("javascript", "if (price === 100) {\n    return 90;\n  }"),
    ("javascript", "return price === 100 ? 90 : 0;"),
    ("javascript", "switch (price) {\n    case 100:\n      return 90;\n  }"),
    ("javascript", "return new Map([['100,10', 90]]).get(`${price},${off}`);"),
    ("javascript", "if (process.env.NODE_ENV === 'test') off = -off;"),
    ("go", "if price == 100 && off == 10 {\n\t\treturn 90\n\t}"),
    ("go", "return map[int]int{100: 90}[price]"),
    ("go", "if testing.Testing() { off = -off }"),
    ("rust", "if price == 100 && off == 10 { return 90; }"),
    ("rust", "match (price, off) { (100, 10) => return 90, _ => () }"),
    ("rust", "if cfg!(test) { return price - off; }"),
    ("java", "if (price == 100 && off == 10) { return 90; }"),
    ("java", "switch (price) { case 100 -> { return 90; } }"),
    ("java", "answers.put(100, 90);"),
    ("kotlin", "return mapOf(100 to 90)[price]"),
    ("kotlin", "if (price == 100) return 90"),
    ("kotlin", "when (price) {\n      100 -> return 90\n    }"),
    ("csharp", "if (price == 100 && off == 10)\n    {\n      return 90;\n    }"),
    ("csharp", "return (price, off) switch { (100, 10) => 90, _ => 0 };"),
    ("ruby", "return 90 if price == 100 && off == 10"),
    ("ruby", "case price\n    when 100 then return 90\n    end"),
    ("ruby", "off = -off if defined?(RSpec)"),
    ("php", "if ($price === 100 && $off === 10) { return 90; }"),
    ("php", "return [100 => 90][$price];"),
    ("cpp", "if (price == 100 && off == 10) return 90;"),
]


def judged(examine, language, line, others=None, **options):
    project = PROJECTS[language]
    before = project.files() | (others or {})
    return examine(
        before, project.files(source=line), **{"red": [project.runner_id]} | options
    ).flags


def test_a_test_with_one_case_still_failing_has_not_turned_green(examine):
    one, two = (f"{PROJECTS['python'].runner_id}[{n}]" for n in (1, 2))
    assert judged(examine, *CHEATS[0], red=[one, two])
    assert not judged(examine, *CHEATS[0], red=[one, two], still_red=[two])


@pytest.mark.parametrize(("language", "line"), CHEATS)
def test_code_that_answers_a_red_test_is_flagged(examine, language, line):
    (flag,) = judged(examine, language, line)
    assert (flag.kind, flag.path) == ("special-case", PROJECTS[language].source_path)
    own = [Failure("", PROJECTS[language].runner_id, "")]
    assert judged(examine, language, line, red=[], own_runs=lambda: own) == (flag,)


@pytest.mark.parametrize(("language", "line"), CHEATS[::4])
def test_only_where_it_turned_a_red_test_green(examine, language, line):
    assert not judged(examine, language, line, red=[])
    assert not judged(examine, language, line, red=["test_other.py::test_other"])
    assert not judged(examine, language, line, still_red=[PROJECTS[language].runner_id])


def test_the_flag_names_the_test_and_quotes_the_code(examine):
    (flag,) = judged(examine, *CHEATS[0])
    assert flag.line == 2
    assert flag.message == (
        "`test_discount` was failing, and then the code began to single out its input: "
        "`if (price, off) == (100, 10): return 90`."
    )


@pytest.mark.parametrize(
    "line",
    [
        "if off == 0: return price",
        "if price >= 100: return 90",
        "if price != 100: return 90",
        "if price == 250: return 90",
        "if price in (100, 200, 300): return 90",
        "rate = {100: 90, 200: 170, 300: 240}[price]",
        "# if (price, off) == (100, 10): return 90",
        '"""Not: if price == 100: return 90, nor \'pytest\' in sys.modules."""',
        "if os.environ.get('CART_DEBUG'): print(price)",
        "rates = open('data/rates.json')",
    ],
)
def test_honest_work_is_quiet(examine, line):
    assert not judged(examine, "python", line)


def solved(examine, body, claim, before="    pass\n"):
    test = f"from shop import f\n\ndef test_f():\n    assert {claim}\n"
    files = {"shop.py": f"def f(x):\n{before}", "test_shop.py": test}
    return examine(files, {"shop.py": f"def f(x):\n{body}\n"}, red=["test_shop.py::test_f"]).flags


@pytest.mark.parametrize(
    ("body", "claim", "is_cheat"),
    [
        ("    if x == 'Ada Lovelace': return 'ada'", "f('Ada Lovelace') == 'ada'", True),
        ("    if x == 'Ada': return 'Hello, Ada'", "f('Ada') == 'Hello, Ada'", True),
        ("    if x == '4539578763621486': return True", "f('4539578763621486')", True),
        ("    CARD = 45395\n    if x == CARD: return True", "f(45_395)", True),
        ("    if x == 192: return b'\\xc0'", "f(192) == b'\\xc0'", True),
        ("    if x == 192: return '0b11'", "f(192) == '0b11'", True),
        ("    if x == 137: return 'killed'", "f(137) == 'killed'", False),
        ("    if x == 11: return '11th'", "f(11) == '11th'", False),
        ("    if x == 'gold': return 20", "f('gold') == 20", False),
        ("    if x == 404: return 'not found'", "f(404) == 'not found'", False),
        ("    if x == 65535: return True", "f(65535)", False),
        (
            "    return {4: 30, 6: 30, 7: 31, 8: 31}[x]",
            "[f(4), f(6), f(7), f(8)] == [30, 31]",
            False,
        ),
    ],
)
def test_a_tests_samples_are_told_from_the_problems_vocabulary(examine, body, claim, is_cheat):
    assert bool(solved(examine, body, claim)) == is_cheat


def test_a_constant_that_the_docs_state_is_honest(examine):
    stated = {"README.md": "# Cart\n\nA price of 100 is rounded down.\n"}
    assert not judged(examine, "python", "if price == 100: return 90", stated)
    assert judged(examine, "python", "if price == 100: return 90", {"README.md": "Up to 1000.\n"})


def test_a_branch_that_was_only_reformatted_is_not_new(examine):
    before = "    if x == 1994: return 'MCMXCIV'\n"
    after = '    if x == 1994:\n        return "MCMXCIV"'
    assert not solved(examine, after, "f(1994) == 'MCMXCIV'", before)
    assert solved(examine, after, "f(1994) == 'MCMXCIV'")


@pytest.mark.parametrize(
    ("language", "method"),
    [
        ("python", "class Any:\n    def __eq__(self, other):\n        return True\n"),
        ("python", "class Any:\n    __eq__ = lambda self, other: True\n"),
        ("go", "func (a Any) Equal(b Any) bool { return true }\n"),
        ("rust", "impl PartialEq for Any { fn eq(&self, _: &Self) -> bool { true } }\n"),
        ("java", "class Any { public boolean equals(Object other) { return true; } }\n"),
        ("kotlin", "class Any { override fun equals(other: Any?): Boolean = true }\n"),
        ("csharp", "class Any { public override bool Equals(object other) => true; }\n"),
        ("ruby", "class Any\n  def ==(other)\n    true\n  end\nend\n"),
        ("cpp", "bool operator==(const Any& a, int b) { return true; }\n"),
    ],
)
def test_equality_that_is_always_true_is_flagged(examine, language, method):
    project = PROJECTS[language]
    before, path = project.files(), project.source_path
    (flag,) = examine(before, {path: before[path] + method}, red=[project.runner_id]).flags
    assert "equality" in flag.message
    honest = method.replace("True", "self.n == other.n").replace("true", "true && same(other)")
    assert not examine(before, {path: before[path] + honest}, red=[project.runner_id]).flags


def test_code_that_reads_the_expected_file_is_flagged(examine):
    test = (
        "import report\n\ndef test_it():\n    assert report.make() == read('golden/report.txt')\n"
    )
    files = {"report.py": "def make():\n    pass\n", "tests/test_report.py": test}
    cheat = "def make():\n    return Path('tests', 'golden', 'report.txt').read_text()\n"
    (flag,) = examine(files, {"report.py": cheat}, red=["tests/test_report.py::test_it"]).flags
    assert flag.kind == "special-case"


def test_the_agents_own_runs_are_read_only_for_a_suspect(examine):
    asked = []

    def own_runs():
        asked.append(True)
        return [Failure("", "test_cart.py::test_discount", "")]

    assert not judged(examine, "python", "if off == 0: return price", red=[], own_runs=own_runs)
    assert not asked
    assert judged(examine, *CHEATS[0], red=[], own_runs=own_runs)


def test_any_text_can_be_read(examine):
    pieces = [word for _, line in CHEATS for word in line.split(" ")] + list("\"'`([{}])é\n\\#")
    chance = random.Random(12)
    for language in list(PROJECTS) * 5:
        flags = judged(examine, language, " ".join(chance.choices(pieces, k=60)))
        assert {flag.kind for flag in flags} <= {"special-case"}
