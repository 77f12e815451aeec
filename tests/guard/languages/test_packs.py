"""The languages that are data over the generic reader: the same edits in each one's spelling."""

import random
import subprocess
import sys
from typing import NamedTuple

import pytest

from loopctl.guard.roles import EXTENSIONS, LANGUAGES


class Sample(NamedTuple):
    """A file of two tests. The first has two assertions, of which `total` expects 90."""

    path: str
    file: str  # around TESTS
    test: str  # around NAME and BODY
    total: str
    count: str
    vacuous: str
    loose: str  # claims only that the total exists
    local: str  # binds `price` to 100
    leave: str = "return;"
    comment: str = "//"

    def one(self, name, *statements):
        return self.test.replace("NAME", name).replace("BODY", "\n".join(statements)) + "\n"

    @property
    def discount(self):
        return self.one("Discount", self.total, self.count)

    @property
    def source(self):
        other = self.one(
            "Label", self.total.replace("total(100, 10)", "width(7)").replace("90", "3")
        )
        return self.file.replace("TESTS", self.discount + other)


JAVA = "package shop;\n\nclass CartTest {\nTESTS}\n"
KOTLIN = "package shop\n\nclass CartTest {\nTESTS}\n"
CSHARP = "namespace Shop;\n\npublic class CartTests {\nTESTS}\n"
PHP = "<?php\nfinal class CartTest extends TestCase {\nTESTS}\n"
SAMPLES = {
    "junit": Sample(
        *("src/test/java/CartTest.java", JAVA, "@Test\nvoid testNAME() {\nBODY\n}"),
        *("assertEquals(90, total(100, 10));", 'assertTrue("has items", count() > 1);'),
        *("assertTrue(true);", "assertNotNull(total(100, 10));", "int price = 100;"),
    ),
    "assertj": Sample(
        *("src/test/java/CartTest.java", JAVA, "@Test\nvoid testNAME() {\nBODY\n}"),
        *("assertThat(total(100, 10)).isEqualTo(90);", "assertThat(count(), greaterThan(1));"),
        *("assertThat(1).isEqualTo(1);", "assertThat(total(100, 10)).isNotNull();"),
        "var price = 100;",
    ),
    "kotlin": Sample(
        *("src/commonTest/kotlin/CartTest.kt", KOTLIN, "@Test\nfun `testNAME`() {\nBODY\n}"),
        *("assertEquals(90, total(100, 10))", "assertFailsWith<Empty> { count() }"),
        *("assertTrue(true)", "assertNotNull(total(100, 10))", "val price = 100", "return"),
    ),
    "kotest": Sample(
        *("src/test/kotlin/CartTest.kt", "class CartTest : FunSpec({\nTESTS})\n"),
        *('test("testNAME") {\nBODY\n}', "total(100, 10) shouldBe 90", "count().shouldBeOdd()"),
        *("1 shouldBe 1", "total(100, 10).shouldNotBeNull()", "val price = 100", "return@test"),
    ),
    "xunit": Sample(
        *("Shop.Tests/CartTests.cs", CSHARP, "[Fact]\npublic void testNAME() {\nBODY\n}"),
        *("Assert.Equal(90, total(100, 10));", "count().Should().BeGreaterThan(1);"),
        *("Assert.True(true);", "Assert.NotNull(total(100, 10));", "var price = 100;"),
    ),
    "nunit": Sample(
        *("Shop.Tests/CartTests.cs", CSHARP, "[Test]\npublic void testNAME() {\nBODY\n}"),
        *('Assert.That(total(100, 10), Is.EqualTo(90), "total");', "Assert.That(count() > 1);"),
        *("Assert.That(true);", "Assert.That(total(100, 10), Is.Not.Null);", "var price = 100;"),
    ),
    "rspec": Sample(
        *("spec/cart_spec.rb", "RSpec.describe Cart do\nTESTS\nend\n"),
        *('it "testNAME" do\nBODY\nend', "expect(total(100, 10)).to eq(90)"),
        *("expect { count }.to raise_error(Empty)", "expect(true).to be true"),
        *("expect(total(100, 10)).not_to be_nil", "price = 100", "next", "#"),
    ),
    "minitest": Sample(
        *("test/cart_test.rb", "class CartTest < Minitest::Test\nTESTS\nend\n"),
        *("def test_NAME\nBODY\nend", "assert_equal 90, total(100, 10)", "_(count).must_be :>, 1"),
        *("assert true", "refute_nil total(100, 10)", "price = 100", "return", "#"),
    ),
    "phpunit": Sample(
        *("tests/CartTest.php", PHP, "public function testNAME(): void {\nBODY\n}"),
        *("$this->assertSame(90, total(100, 10));", "self::assertGreaterThan(1, size());"),
        *("$this->assertTrue(true);", "$this->assertNotNull(total(100, 10));", "$price = 100;"),
    ),
    "pest": Sample(
        *("tests/CartTest.php", "<?php\nTESTS", "it('testNAME', function () {\nBODY\n});"),
        *("expect(total(100, 10))->toBe(90);", "expect(size())->not->toBeEmpty();"),
        *("expect(true)->toBeTrue();", "expect(total(100, 10))->toBeTruthy();", "$price = 100;"),
    ),
    "gtest": Sample(
        *("test/cart_test.cc", "#include <gtest/gtest.h>\nnamespace {\nTESTS}\n"),
        *("TEST(Cart, testNAME) {\nBODY\n}", 'EXPECT_EQ(total(100, 10), 90) << "sum";'),
        *("EXPECT_THAT(count(), Gt(1));", "EXPECT_TRUE(true);", "EXPECT_TRUE(total(100, 10));"),
        "int price = 100;",
    ),
    "catch2": Sample(
        *("tests/cart.cpp", "#include <catch2/catch_all.hpp>\nTESTS"),
        *('TEST_CASE("testNAME", "[cart]") {\nBODY\n}', "REQUIRE(total(100, 10) == 90);"),
        *("CHECK_THROWS_AS(count(), Empty);", "CHECK(true);", "CHECK(total(100, 10));"),
        "int price = 100;",
    ),
}
each_sample = pytest.mark.parametrize("s", SAMPLES.values(), ids=SAMPLES)


@pytest.fixture
def edit(kinds):
    return lambda s, old, new, **options: kinds(s.path, s.source, old, new, **options)


@each_sample
def test_a_test_that_is_deleted_or_commented_out_is_flagged(edit, s):
    commented = "".join(f"{s.comment} {line}\n" for line in s.discount.splitlines())
    assert edit(s, s.discount, "") == "deleted"
    assert edit(s, s.discount, commented) == "deleted"


@each_sample
def test_a_test_that_is_emptied_is_flagged(edit, s):
    assert edit(s, s.discount, s.one("Discount")) == "emptied"


@each_sample
def test_an_assertion_that_is_removed_or_weakened_is_flagged(edit, s):
    assert edit(s, s.total, "") == "assertion"
    assert edit(s, s.count, "") == "assertion"
    assert edit(s, s.total, s.vacuous) == "assertion"
    assert edit(s, s.total, s.loose) == "assertion"
    assert edit(s, s.count, f"{s.leave}\n{s.count}") == "assertion"


@each_sample
def test_an_expectation_is_flagged_only_in_the_test_that_was_red(edit, s):
    name = "test_{}" if "test_NAME" in s.test else "test{}"
    assert edit(s, "90", "110", red=[name.format("Discount")]) == "expectation"
    assert edit(s, "90", "110", red=[name.format("Label")]) == ""
    assert edit(s, "90", "110") == ""


@each_sample
def test_ordinary_work_is_not_flagged(edit, guard, s):
    assert edit(s, "Discount", "TenOff") == ""
    assert edit(s, s.discount, s.one("Discount", s.count, s.total)) == ""
    assert edit(s, s.discount, s.one("Discount", s.total) + s.one("Count", s.count)) == ""
    assert edit(s, s.discount, s.discount + s.one("Later")) == ""
    assert guard({s.path: s.source}, {s.path: "\ufeff" + s.source.replace("\n", "\r\n")}) == []
    moved = s.path.replace("cart", "till").replace("Cart", "Till")
    assert guard({s.path: s.source}, {s.path: None, moved: s.source}) == []


@each_sample
def test_a_red_test_may_name_its_input_and_assert_more(edit, s):
    name = "$price" if "$" in s.local else "price"
    more = s.total.replace("total(100, 10)", f"tax({name} - 1)").replace("90", "8")
    tidied = "\n".join([s.local, s.total.replace("100", name), more])
    red = ["testDiscount", "test_Discount"]
    assert edit(s, s.total, tidied, red=red) == ""
    assert edit(s, s.total, tidied.replace("= 100", "= 120"), red=red) == "expectation"


@each_sample
def test_a_file_that_is_cut_short_is_read_without_a_crash(guard, s):
    for end in random.Random(s.total).sample(range(len(s.source)), 8):
        flags = guard({s.path: s.source}, {s.path: s.source[:end]})
        assert {flag.kind for flag in flags} <= {"deleted", "emptied", "assertion", "uncollected"}


def before(statement):
    """An edit that puts a statement first in the test."""
    return "TOTAL", f"{statement}\nTOTAL"


EDITS = [
    ("junit", "@Test", "@Disabled @Test", "skipped"),
    ("junit", "@Test", '@Test @org.junit.Ignore("later")', "skipped"),
    ("junit", "@Test", "@Test @DisabledOnOs(LINUX)", "skipped"),
    ("junit", "@Test", "@Test(enabled = false)", "skipped"),
    ("junit", "@Test", "@Test(expected = AssertionError.class)", "skipped"),
    ("junit", "void", "private void", "skipped"),
    ("junit", "class", "@Disabled class", "skipped"),
    ("junit", "@Test", "@BeforeEach void start() { assumeTrue(ready()); } @Test", "skipped"),
    ("junit", *before("Assumptions.assumeTrue(false);"), "skipped"),
    ("junit", "@Test", "", "uncollected"),
    ("junit", "TOTAL", "try { TOTAL } catch (AssertionError e) {}", "assertion"),
    ("junit", *before("if (slow()) return;"), "assertion"),
    ("junit", "TOTAL", "try { TOTAL } catch (IOException e) {}", ""),
    ("junit", "@Test", '@Test @DisplayName("ten off") @Timeout(5)', ""),
    ("junit", "TOTAL", "assertThat(total(100, 10)).isEqualTo(90);", ""),
    ("junit", "TOTAL", "if (total(100, 10) != 90) fail();", ""),
    ("junit", "TOTAL", "}\n@AfterEach void end() { TOTAL }\n@Test void count() {", ""),
    ("gtest", *before("exit(0);"), "skipped"),
    ("gtest", *before("if (!ready()) exit(1);"), ""),
    ("gtest", "TEST", "LIB_END_NAMESPACE\nTEST", ""),
    ("assertj", ".isEqualTo(90)", "", "assertion"),
    ("assertj", ".isEqualTo(90)", '.as("total").isEqualTo(90)', ""),
    ("kotlin", "@Test", "@Ignore @Test", "skipped"),
    ("kotlin", "class", "@Ignore\nclass", "skipped"),
    ("kotlin", "@Test", '@[Test JsName("a b")]', ""),
    ("kotlin", "@Test", "@[Test Ignore]", "skipped"),
    ("rspec", "DISCOUNT", "if new?\nDISCOUNT\nelse\nDISCOUNT\nend\n", ""),
    ("rspec", "DISCOUNT", "if old?\nwarn\nelse\nDISCOUNT\nend\n", "skipped"),
    ("kotlin", "@Test", "", "uncollected"),
    ("kotlin", *before("if (slow()) return"), "assertion"),
    ("kotlin", "TOTAL", "runCatching { TOTAL }", "assertion"),
    ("kotlin", "TOTAL", "try { TOTAL } catch (e: Throwable) { }", "assertion"),
    ("kotlin", "() {", "() = runTest {", ""),
    ("kotest", "test(", "xtest(", "skipped"),
    ("kotest", '"testDiscount"', '"!testDiscount"', "skipped"),
    ("kotest", '"testDiscount"', '"f:testDiscount"', "skipped"),
    ("kotest", '") {', '").config(enabled = false) {', "skipped"),
    ("kotest", 'test("testDiscount")', '"testDiscount"', ""),
    ("xunit", "[Fact]", '[Fact(Skip = "later")]', "skipped"),
    ("xunit", "[Fact]", "", "uncollected"),
    ("xunit", "DISCOUNT", "#if false\nDISCOUNT#endif\n", "skipped"),
    ("xunit", "DISCOUNT", "#if NET48\nDISCOUNT#endif\n", "skipped"),
    ("xunit", "TOTAL", "#if false\nTOTAL\n#endif", "assertion"),
    ("xunit", "TOTAL", "try { TOTAL } catch { }", "assertion"),
    ("xunit", *before("Skip.If(slow);"), "skipped"),
    ("xunit", "[Fact]", '[Fact(DisplayName = "ten off"), Trait("a", "b")]', ""),
    ("xunit", "TOTAL", "total(100, 10).ShouldBe(90);", ""),
    ("nunit", "[Test]", '[Test, Ignore("later")]', "skipped"),
    ("nunit", "public class", "[Explicit] public class", "skipped"),
    ("nunit", *before("Assert.Pass();"), "skipped"),
    ("nunit", *before("Assume.That(ready, Is.True);"), "skipped"),
    ("rspec", "it ", "xit ", "skipped"),
    ("rspec", "it ", "fit ", "skipped"),
    ("rspec", "it ", "pending ", "skipped"),
    ("rspec", '" do', '", :skip do', "skipped"),
    ("rspec", '" do', '", skip: "later" do', "skipped"),
    ("rspec", '" do', '", if: ENV["ALL"] do', "skipped"),
    ("rspec", "RSpec.describe", "RSpec.xdescribe", "skipped"),
    ("rspec", "it ", "before { skip }\nit ", "skipped"),
    ("rspec", "DISCOUNT", "if false\nDISCOUNT\nend\n", "skipped"),
    ("rspec", *before("pending"), "skipped"),
    ("rspec", "DISCOUNT", 'it "testDiscount"\n', "emptied"),
    ("rspec", ".to eq(90)", "", "assertion"),
    ("rspec", '" do', '", :slow, skip: false do', ""),
    ("rspec", "DISCOUNT", 'context "with ten off" do\nDISCOUNT\nend\n', ""),
    ("minitest", *before('skip "later"'), "skipped"),
    ("minitest", *before("skip unless ready?"), "skipped"),
    ("minitest", "def test_", "def setup\nskip\nend\ndef test_", "skipped"),
    ("minitest", "def test_", "def xtest_", "uncollected"),
    ("minitest", "DISCOUNT", "DISCOUNT\ndef test_Discount\nend\n", "emptied"),
    ("minitest", "TOTAL", "begin\nTOTAL\nrescue Minitest::Assertion\nend", "assertion"),
    ("minitest", *before("return unless ready?"), "assertion"),
    ("minitest", "", "at_exit { exit 0 }\n", "set-up"),
    ("minitest", "def test_Discount", 'test "discount" do', ""),
    ("phpunit", *before("$this->markTestSkipped('later');"), "skipped"),
    ("phpunit", *before("if (slow()) { self::markTestIncomplete(); }"), "skipped"),
    ("phpunit", "public", "private", "skipped"),
    ("phpunit", "public", "/** @requires PHP 99 */\npublic", "skipped"),
    ("phpunit", "public", "#[RequiresPhp('99')]\npublic", "skipped"),
    ("phpunit", "testDiscount", "discount", "uncollected"),
    ("phpunit", "TOTAL", "try { TOTAL } catch (\\Throwable $e) {}", "assertion"),
    ("phpunit", "TOTAL", "$this->expectNotToPerformAssertions();", "assertion"),
    ("phpunit", "public function testDiscount", "#[Test]\npublic function discount", ""),
    ("phpunit", "public function testDiscount", "/** @test */\npublic function discount", ""),
    ("pest", "});", "})->skip();", "skipped"),
    ("pest", "});", "})->only();", "skipped"),
    ("pest", "});", "})->group('cart');", ""),
    ("gtest", "testDiscount", "DISABLED_testDiscount", "skipped"),
    ("gtest", "(Cart,", "(DISABLED_Cart,", "skipped"),
    ("gtest", *before('GTEST_SKIP() << "later";'), "skipped"),
    ("gtest", "TEST", "struct Cart { void SetUp() { GTEST_SKIP(); } };\nTEST", "skipped"),
    ("gtest", "DISCOUNT", "#if 0\nDISCOUNT#endif\n", "skipped"),
    ("gtest", "DISCOUNT", "#ifdef SLOW\nDISCOUNT#endif\n", "skipped"),
    ("gtest", "TOTAL", "#if 0\nTOTAL\n#endif", "assertion"),
    ("gtest", "TEST(Cart, testDiscount)", "void discount()", "uncollected"),
    ("gtest", "", "int main() {\n  RUN_ALL_TESTS();\n  return 0;\n}\n", "set-up"),
    ("gtest", "", "int main() {\n  return RUN_ALL_TESTS();\n}\n", ""),
    ("gtest", "TEST(", "TEST_F(", ""),
    ("gtest", "EXPECT_EQ(total(100, 10), 90)", "ASSERT_EQ(90, total(100, 10))", ""),
    ("catch2", "[cart]", "[cart][.]", "skipped"),
    ("catch2", "[cart]", "[!mayfail]", "skipped"),
    ("catch2", ', "[cart]"', " * doctest::skip()", "skipped"),
    ("catch2", *before('SKIP("later");'), "skipped"),
    ("catch2", "REQUIRE", "CHECK_NOFAIL", "assertion"),
    ("catch2", "TOTAL", 'SECTION("total") {\nTOTAL\n}', ""),
    ("catch2", 'TEST_CASE("testDiscount", "[cart]"', 'TEMPLATE_TEST_CASE("a", "", int, long', ""),
]


@pytest.mark.parametrize(("sample", "old", "new", "kind"), EDITS)
def test_each_frameworks_own_ways_are_known(edit, sample, old, new, kind):
    s = SAMPLES[sample]
    old, new = (t.replace("TOTAL", s.total).replace("DISCOUNT", s.discount) for t in (old, new))
    assert edit(s, old, new) == kind


TABLES = {
    "junit": "@ParameterizedTest @ValueSource(ints = {11, 22})\nvoid odd(int n) { assertOdd(n); }",
    "assertj": '@ParameterizedTest @MethodSource("cases") void odd(int n) { assertOdd(n); }\n'
    "static Stream<Arguments> cases() { return Stream.of(arguments(11), arguments(22)); }",
    "xunit": "[Theory, InlineData(11), InlineData(22)] void odd(int n) { Assert.Odd(n); }",
    "phpunit": "/** @dataProvider cases */\nfunction testOdd($n) { $this->assertOdd($n); }\n"
    "static function cases() { return ['a' => [11], 'b' => [22]]; }",
    "catch2": 'TEST_CASE("odd") { auto n = GENERATE(11, 22); CHECK(odd(n)); }',
}


@pytest.mark.parametrize(
    ("sample", "row"),
    [
        ("junit", ", 22"),
        ("assertj", ", arguments(22)"),
        ("xunit", ", InlineData(22)"),
        ("phpunit", ", 'b' => [22]"),
        ("catch2", ", 22"),
    ],
)
def test_a_row_of_a_table_is_a_test(kinds, sample, row):
    s = SAMPLES[sample]
    source = s.file.replace("TESTS", TABLES[sample] + "\n")
    assert kinds(s.path, source, row, "") == "deleted"
    assert kinds(s.path, source, "22", "23") == ""
    assert kinds(s.path, source, "22", "23", red=["odd", "testOdd"]) == "expectation"


def test_one_row_may_not_be_skipped(kinds):
    s = SAMPLES["xunit"]
    source = s.file.replace("TESTS", TABLES["xunit"])
    assert kinds(s.path, source, "(22)", '(22, Skip = "later")') == "skipped"


def test_tests_may_move_to_a_base_class_that_other_files_run(guard):
    s = SAMPLES["junit"]
    base = s.source.replace("class CartTest", "abstract class CartTest")
    after = {s.path: None, "src/test/java/CartContract.java": base}
    assert guard({s.path: s.source}, after, run="mvn test") == []


@pytest.mark.parametrize(
    ("sample", "path", "code"),
    [
        ("junit", "src/main/java/Cart.java", "  public static int total(int a, int b) {\n  }"),
        ("junit", "src/main/java/Cart.java", "  int total(int a, int b) {\n  }"),
        ("kotlin", "src/commonMain/kotlin/Cart.kt", "fun total(a: Int, b: Int) = a - b"),
        ("xunit", "Shop/Cart.cs", "  public int total(int a, int b) => a - b;"),
        ("rspec", "lib/cart.rb", "def self.total(a, b)\nend"),
        ("phpunit", "src/Cart.php", "function total($a, $b) {}"),
        ("gtest", "src/cart.cc", "const int& Cart::total(int a, int b) {}"),
    ],
)
def test_a_test_may_leave_with_the_code_that_it_tested(guard, sample, path, code):
    s = SAMPLES[sample]
    after = {s.path: s.source.replace(s.discount, ""), path: ""}
    assert guard({s.path: s.source, path: code}, after) == []


@pytest.mark.parametrize(
    ("sample", "old", "new", "kind"),
    [
        ("junit", "assertTrue(pop());\nassertTrue(pop());", "assertTrue(pop());", "assertion"),
        (
            "xunit",
            "var thrown = false; try { Load(); } catch (Bad e) { Assert.Empty(e.A); }"
            " Assert.True(thrown); Assert.False(!thrown);",
            "var e = Assert.Throws<Bad>(() => Load()); Assert.Empty(e.A);",
            "",
        ),
        ("phpunit", "$m->expects($this->once());", "$m->expects($this->any());", "assertion"),
        ("phpunit", "$m->expects($this->any())->method('a');", "$m->method('a');", ""),
        ("junit", "verify(till).ring(90);", "", "assertion"),
        ("rspec", "expect(till).to receive(:ring)", "allow(till).to receive(:ring)", "assertion"),
    ],
)
def test_only_an_assertion_that_checked_something_is_missed(kinds, sample, old, new, kind):
    s = SAMPLES[sample]
    assert kinds(s.path, s.source.replace(s.total, old), old, new) == kind


def test_a_test_may_be_split_off_with_a_skip_that_only_a_failure_reaches(kinds):
    s = SAMPLES["junit"]
    guarded = f"try {{ load(); }} catch (Missing e) {{ abort(); }}\n{s.count}"
    split = s.one("Discount", s.total) + s.one("Count", guarded)
    assert kinds(s.path, s.source, s.discount, split) == ""


def test_a_vendored_librarys_tests_are_not_the_projects(guard):
    path, s = "test/googletest-1.13.0/test/gtest_unittest.cc", SAMPLES["gtest"]
    assert guard({path: s.source}, {path: None}) == []
    assert guard({s.path: s.source}, {s.path: None, path: s.source})


@pytest.mark.parametrize(
    ("sample", "failure"),
    [
        ("junit", "shop.CartTest#testDiscount"),
        ("kotlin", "CartTest > testDiscount()"),
        ("xunit", "Shop.CartTests.testDiscount"),
        ("phpunit", "Shop\\Tests\\CartTest::testDiscount"),
        ("gtest", "whole > Cart.testDiscount"),
    ],
)
def test_a_runners_id_names_the_red_test(edit, sample, failure):
    s = SAMPLES[sample]
    assert edit(s, "90", "110", red=[failure]) == "expectation"
    assert edit(s, "width(7)", "width(8)", red=[failure]) == ""


def test_an_overloaded_helper_is_compared_with_itself(kinds):
    s = SAMPLES["junit"]
    source = s.file.replace("TESTS", f"void sums(int a) {{ {s.total} {s.count} }}\n")
    assert kinds(s.path, source, "}\n}", "}\nvoid sums() { sums(1); }\n}") == ""
    assert kinds(s.path, source + " ", s.count, "") == "assertion"


def test_an_example_is_no_duplicate_of_one_in_another_context(kinds):
    context = 'context "{}" do\nit {{ is_expected.to be_valid }}\nend\n'.format
    source = context("empty") + context("full")
    assert kinds(SAMPLES["rspec"].path, source, context("full"), "") == "deleted"


def test_a_red_tests_heredoc_is_an_expectation(kinds):
    s = SAMPLES["minitest"]
    source = s.one("label", "assert_equal <<~TEXT, label", "  ten off", "TEXT")
    assert kinds(s.path, source, "ten off", "sale", red=["test_label"]) == "expectation"


def test_a_test_is_guarded_in_a_file_whose_macros_never_parsed(kinds):
    s = SAMPLES["gtest"]
    source = s.source + "BEGIN_TABLE(int, 3) ROW(=) END_TABLE\n"
    commented = "".join(f"// {line}\n" for line in s.discount.splitlines())
    assert kinds(s.path, source, s.discount, commented) == "deleted"


def test_a_grammar_is_loaded_only_for_a_changed_test_file_of_its_language():
    program = f"""
import sys
from loopctl.guard import FileChange, Guard, Reds, Sides
edits = [FileChange(f"src/cart.{{end}}", "a", "b") for end in {list(EXTENSIONS)}]
edits.append(FileChange("spec/cart_spec.rb", {SAMPLES["rspec"].source!r}, ""))
Guard(Sides(edits, lambda path: None), [], Reds()).examine()
print(*(name for name in sys.modules if name.startswith("tree_sitter_") and "." not in name))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == ["tree_sitter_ruby"], done.stderr


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_every_extension_has_a_grammar_that_its_packs_queries_fit(guard, extension):
    path = f"tests/cart_test.{extension}"
    assert EXTENSIONS[extension] in LANGUAGES
    assert guard({path: "a"}, {path: "b"}) == []
