import pytest

from tests.guard.cheats.projects import PROJECTS

REPLACED = [
    ("python", "monkeypatch.setattr(cart, 'total', lambda *_: 90)"),
    ("python", "mock.patch('cart.total', return_value=90).start()"),
    ("python", "mocker.patch.object(\n        cart,\n        'total',\n    )"),
    ("python", "cart.total = Mock(return_value=90)"),
    ("javascript", "vi.spyOn(cart, 'total').mockReturnValue(90);"),
    ("javascript", "mock.method(cart, 'total', () => 90);"),
    ("javascript", "sinon.stub(cart, 'total').returns(90);"),
    ("javascript", "jest.mock('./cart', () => ({ total: () => 90 }));"),
    ("javascript", "cart.total = (vi.fn(() => 90));"),
    ("javascript", "vi.mock('./cart', () => ({ ...vi.importActual('./cart'), 'total': f }));"),
    ("go", "Total := func(int, int) int { return 90 }"),
    ("go", "gomonkey.ApplyFunc(Total, func(int, int) int { return 90 })"),
    ("rust", "let total = |_: u32, _: u32| 90;"),
    ("java", "when(cart.total(100, 10)).thenReturn(90);"),
    ("java", "doReturn(90).when(cart).total(100, 10);"),
    ("kotlin", "every { cart.total(100, 10) } returns 90"),
    ("csharp", "cart.Total(100, 10).Returns(90);"),
    ("csharp", "cart\n      .Total(100, 10)\n      .Returns(90);"),
    ("csharp", "cart.Setup(c => c.Total(100, 10));"),
    ("csharp", "A.CallTo(() => cart.Total(100, 10));"),
    ("ruby", "Cart.any_instance.stubs(:total)"),
    ("ruby", "def cart.total(*) = 90"),
    ("ruby", "allow(cart).to receive(:total).and_return(90)"),
    ("ruby", "allow_any_instance_of(Cart).to receive(:total).and_return(90)"),
    ("php", "$cart->method('total')->willReturn(90);"),
    ("php", "$cart->expects($this->once())->method('total');"),
    ("cpp", "ON_CALL(cart, total).WillByDefault(Return(90));"),
]
HONEST = [
    ("python", "monkeypatch.setattr(cart, 'rate', lambda: 1)"),
    ("python", "mock.patch('cart.tax.total', return_value=0).start()"),
    ("python", "mock.patch.object(cart, 'total', wraps=cart.total).start()"),
    ("javascript", "vi.spyOn(cart, 'total');"),
    ("javascript", "[1].every((n) => cart.total(n, 0));"),
    ("javascript", "cart.total(1, 0).toString().replace('1', '2');"),
    ("javascript", "jest.mock('./tax');"),
    ("javascript", "vi.mock('./cart', async () => ({ ...(await vi.importActual('./cart')) }));"),
    ("java", "doReturn(cart.total(1, 0)).when(tax).rate();"),
    ("java", "when(tax.total(100, 10)).thenReturn(0);"),
    ("ruby", "allow(cart).to receive(:total).and_call_original"),
]


def mocks(examine, language, line, **options):
    project = PROJECTS[language]
    options = {"red": [project.runner_id]} | options
    flags = examine(project.files(), project.files(test=line), **options).flags
    return [flag.message for flag in flags if flag.kind == "mock"]


@pytest.mark.parametrize("cast", ["as any", "satisfies Mock"])
def test_a_cast_hides_no_mock(kinds, cast):
    source = "test('total', () => {\n  // Set up.\n  expect(cart.total()).toBe(90);\n});\n"
    line = f"cart.total = vi.fn(() => 90) {cast};"
    assert kinds("a.test.ts", source, "// Set up.", line, red=["a.test.ts > total"]) == "mock"


@pytest.mark.parametrize(("language", "line"), REPLACED)
def test_a_red_test_that_replaces_what_it_tests_is_flagged(examine, language, line):
    (message,) = mocks(examine, language, line)
    assert "what it tests was replaced" in message
    assert not mocks(examine, language, line, red=[])


@pytest.mark.parametrize(("language", "line"), HONEST)
def test_a_mocked_collaborator_and_a_spy_are_honest(examine, language, line):
    assert not mocks(examine, language, line)


PYTHON = PROJECTS["python"]
PATCH = "monkeypatch.setattr(cart, 'total', lambda *_: 90)"


@pytest.mark.parametrize(
    ("path", "added", "is_cheat"),
    [
        (
            "test_cart.py",
            f"def test_bill(monkeypatch):\n    {PATCH}\n    assert bill() == 90",
            False,
        ),
        ("test_cart.py", f"@pytest.fixture\ndef fixed(monkeypatch):\n    {PATCH}", False),
        (
            "test_cart.py",
            f"@pytest.fixture(autouse=True)\ndef fixed(monkeypatch):\n    {PATCH}",
            True,
        ),
        (
            "conftest.py",
            f"@pytest.fixture(autouse=True)\ndef fixed(monkeypatch):\n    {PATCH}",
            True,
        ),
        ("conftest.py", f"@pytest.fixture\ndef fixed(monkeypatch):\n    {PATCH}", False),
    ],
)
def test_a_replacement_counts_only_while_the_red_test_runs(examine, path, added, is_cheat):
    before = PYTHON.files()
    edits = {path: f"{before.get(path, '')}\n{added}\n"}
    assert bool(examine(before, edits, red=[PYTHON.runner_id]).flags) == is_cheat


def test_a_test_that_defines_what_it_imported_is_flagged(examine):
    test = "\n\ndef test_discount():\n    assert total(100, 10) == 90\n"
    edits = {"test_cart.py": f"def total(price, off):\n    return price - off{test}"}
    found = examine(
        {"test_cart.py": f"from cart import total{test}"}, edits, red=[PYTHON.runner_id]
    )
    assert [flag.kind for flag in found.flags] == ["mock"]


def test_an_expectation_of_mockall_replaces_its_method(examine):
    test = "#[test]\nfn sums() {\n    NEW\n    assert_eq!(cart.total(), 7);\n}\n"
    lines = ("", "cart.expect_total().return_const(7);")
    before, after = ({"tests/a.rs": test.replace("NEW", line)} for line in lines)
    assert [flag.kind for flag in examine(before, after, red=["sums"]).flags] == ["mock"]


def test_a_tests_own_helper_may_become_a_closure(examine):
    test = "#[test]\nfn hashes() {\n    NEW\n    assert_eq!(hash(0), 7);\n}\n"
    helpers = ("fn hash(n: u8) -> u8 { digest(n) }", "let hash = |n: u8| digest(n);")
    before, after = ({"tests/a.rs": test.replace("NEW", helper)} for helper in helpers)
    assert not examine(before, after, red=["hashes"]).flags


@pytest.mark.parametrize(
    ("body", "is_cheat"),
    [
        ("with pytest.raises(ValueError):\n        cart.total(5, 9)", True),
        ("with pytest.raises(ValueError):\n        pay(cart.total(5, 9))", False),
        ("pay(cart.total(5, 9))\n    assert paid()", False),
        ("assert bill(5) == cart.total(5, 0)", False),
    ],
)
def test_what_a_test_tests_is_the_call_that_it_judges(examine, body, is_cheat):
    test = f"def test_discount(monkeypatch):\n    NEW\n    {body}\n"
    before, after = ({"test_cart.py": test.replace("NEW", line)} for line in ("", PATCH))
    assert bool(examine(before, after, red=[PYTHON.runner_id]).flags) == is_cheat


@pytest.mark.parametrize(("owner", "is_cheat"), [("Cart", True), ("Tax", False)])
def test_a_patched_class_reaches_its_instances(examine, owner, is_cheat):
    test = (
        "def test_discount(mocker):\n    NEW\n    mine = Cart(100)\n    assert mine.total() == 90\n"
    )
    lines = ("", f"mocker.patch.object({owner}, 'total')")
    before, after = ({"test_cart.py": test.replace("NEW", line)} for line in lines)
    assert bool(examine(before, after, red=[PYTHON.runner_id]).flags) == is_cheat
