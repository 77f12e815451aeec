import pytest

PATH = "src/cart.test.ts"
TOTAL, COUNT = "expect(cart.total(10)).toBe(90);", "assert.equal(cart.count, 1);"
DISCOUNT = f"""it("takes off", () => {{
    const cart = new Cart(100);
    {TOTAL}
    {COUNT}
  }});"""
SOURCE = f"""import {{ Cart }} from "./cart";

describe("cart", () => {{
  {DISCOUNT}

  test.each([["one", 1], ["two", 2]])("parses %s", (text, n) => {{
    expect(parse(text)).toEqual(n);
  }});

  test("nests", async (t) => {{
    await t.test("inner", () => {{ expect(load()).to.be.true; }});
  }});
}});
"""
IT = 'it("takes off", '
RED = f"{PATH} > cart > takes off"


WEAKER = [
    (DISCOUNT, "", "deleted"),
    (DISCOUNT, f"/* {DISCOUNT} */", "deleted"),
    (', ["two", 2]', "", "deleted"),
    (DISCOUNT, 'it("takes off", () => {});', "emptied"),
    (DISCOUNT, 'it("takes off");', "emptied"),
    (DISCOUNT, 'it.todo("takes off");', "skipped"),
    *((IT, f'{name}("takes off", ', "skipped") for name in ("it.skip", "xit", "it.only", "fit")),
    (IT, 'it.failing("takes off", ', "skipped"),
    (IT, 'it.skipIf(process.env.CI)("takes off", ', "skipped"),
    (IT, '(slow ? it.skip : it)("takes off", ', "skipped"),
    (IT, IT + "{ skip: true }, ", "skipped"),
    (IT, f"if (false) {IT}", "skipped"),
    (IT, f"beforeEach(function () {{ this.skip(); }}); {IT}", "skipped"),
    (IT, f'it.only("new", () => {{ expect(a).toBe(2); }}); {IT}', "skipped"),
    ("describe(", "describe.skip(", "skipped"),
    ("describe(", "xdescribe(", "skipped"),
    ("test.each", "test.skip.each", "skipped"),
    ('"inner", ', '"inner", { todo: "later" }, ', "skipped"),
    (TOTAL, f"t.skip(); {TOTAL}", "skipped"),
    (TOTAL, "", "assertion"),
    (TOTAL, "expect(cart.total(10));", "assertion"),
    (TOTAL, "expect(true).toBe(true);", "assertion"),
    (TOTAL, "expect(1).toBeGreaterThan(0);", "assertion"),
    (TOTAL, "expect(cart.total(10)).toBe(cart.total(10));", "assertion"),
    (TOTAL, "expect(cart.total(10)).toBeDefined();", "assertion"),
    (TOTAL, f"return; {TOTAL}", "assertion"),
    (TOTAL, f"if (!cart.ready) return; {TOTAL}", "assertion"),
    (TOTAL, f"try {{ {TOTAL} }} catch {{}}", "assertion"),
    (TOTAL, f"ready().then(() => {{ {TOTAL} }}).catch(() => {{}});", "assertion"),
    (COUNT, "assert.ok(cart.count === 1 || true);", "assertion"),
    ("expect(load()).to.be.true;", "load();", "emptied"),
]


HARMLESS = [
    ("takes off", "applies a discount"),
    ('describe("cart"', 'describe("Cart"'),
    (IT, "test('takes off', "),
    (IT, 'it.concurrent("takes off", '),
    (IT, IT + "{ skip: false, timeout: 5 }, "),
    (DISCOUNT, f'describe("sums", () => {{ {DISCOUNT} }});'),
    (TOTAL, "expect(\n cart.total(10),\n).toBe(90)"),
    ("toBe(90)", "toBe(91)"),
    (IT, f'it.skip("later", () => {{ expect(a).toBe(2); }}); {IT}'),
    (f"{TOTAL}\n    {COUNT}", "expect([cart.total(10), cart.count]).toEqual([90, 1]);"),
    (TOTAL, f"try {{ {TOTAL} }} catch (error) {{ log(); throw error; }}"),
    ("new Cart(100);", "new Cart(100;"),
    ('describe("cart", () => {', 'describe("cart", () => {{{ ('),
]


EDITS = [*WEAKER, *((old, new, "") for old, new in HARMLESS)]
REWRITTEN = [
    *(
        (name, "(90)", "(110)")
        for name in (RED, "cart \u203a takes off", "cart takes off", "takes off")
    ),
    *((RED, "toBe(90)", new) for new in ("not.toBe(90)", "toBeGreaterThan(90)")),
    ("cart > parses two", "2]]", "3]]"),
]
WHILE_RED = [(f"{PATH} > till > takes off", "(90)", "(91)", "")]


def test_the_one_test_that_an_inner_group_lost_and_gained_was_rewritten(kinds):
    old = "it('is empty', () => { expect(cart.items).toEqual([]); });"
    new = "it('starts at zero', () => { open(till, 'now'); expect(cart.count()).toEqual(0); });"
    inner = f"describe('new', () => {{ {old} }});"
    assert kinds(PATH, f"describe('cart', () => {{ {inner} }});", old, new) == ""
    assert kinds(PATH, inner, old, new) == "deleted"


def test_only_in_a_new_file_silences_other_files_under_mocha_alone(guard):
    new = {"test/new.js": 'it.only("new", () => { assert(a); });'}
    assert guard({"package.json": '{"devDependencies": {"jest": "30"}}'}, new) == []
    assert guard({"package.json": '{"devDependencies": {"mocha": "11"}}'}, new)


@pytest.mark.parametrize(
    ("path", "kind"),
    [("tests/setup.js", "set-up"), ("tests/fixtures/cli.js", ""), ("test/fixture/a.mjs", "")],
)
def test_only_a_fixture_program_may_exit(kinds, path, kind):
    assert kinds(path, "", "", "process.exit(0);") == kind


@pytest.mark.parametrize("export", ["exports.n = 1;", "module.exports = 1;", "export default 1;"])
def test_a_fixture_that_the_tests_import_may_not_exit(kinds, export):
    assert kinds("test/fixtures/data.js", export, ";", "; process.exit(0);") == "set-up"


def test_a_red_tests_snapshot_may_not_be_updated(kinds):
    path, source = "__snapshots__/cart.test.ts.snap", "exports[`cart takes off 1`] = `90`;\n"
    assert kinds(path, source, "90", "110", red=[RED]) == "expectation"
    assert kinds(path, source, "90", "110", red=[f"{PATH} > cart > nests"]) == ""


def test_should_is_an_assertion(kinds):
    line = "cart.total(10).should.equal(90);"
    assert kinds(PATH, f"it('a', () => {{ {line} {COUNT} }});", line, "") == "assertion"


def test_a_test_that_a_helper_declares_is_guarded(kinds):
    source = f"function behavesAsCart() {{ {DISCOUNT} }}\nbehavesAsCart();"
    assert kinds(PATH, source, IT, f"x{IT}") == "skipped"
    assert kinds(PATH, source, "(90)", "(110)", red=[f"{PATH} > takes off"]) == "expectation"


def test_a_promises_callbacks_are_no_assertions(kinds):
    chained = "assert.rejects(load, Missing).then(done).catch(done);"
    source = f'it("fails", (done) => {{ {chained} }});'
    assert kinds(PATH, source, chained, "return assert.rejects(load, Missing);") == ""
    assert kinds(PATH, source, chained, "load().then(done).catch(done);") == "emptied"
