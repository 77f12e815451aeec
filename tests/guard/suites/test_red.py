import pytest

from loopctl.core.evidence import Failure
from loopctl.guard.suites.red import RedIds, is_test, own_file, own_name

IDS = [
    ("test/cart.js > Cart > adds #2", "test/cart.js", ("Cart", "adds")),
    ("[firefox] \u203a e2e/a.spec.ts \u203a Cart \u203a adds", "e2e/a.spec.ts", ("Cart", "adds")),
    ("spec/a_spec.rb > Shop::Cart#total adds", "spec/a_spec.rb", ("Shop::Cart", "#total", "adds")),
    ("CartTest#test_adds", "test/cart_test.rb", ("CartTest", "test_adds")),
    ("CartTest#test_adds_it_up", "test/cart_test.rb", ("CartTest", "adds it up")),
    ("Cart#test_0001_adds it up", "test/cart_test.rb", ("Cart", "adds it up")),
    ("Shop\\CartTest::testAdds with data set #0", "tests/CartTest.php", ("CartTest", "testAdds")),
    ("shop.CartTest$Sums#adds(int)[1]", "CartTest.java", ("CartTest", "Sums", "adds")),
    ("CartTest > adds(int) > [1] 5", "CartTest.java", ("CartTest", "adds")),
    ("Small/Cart.Adds/0", "cart_test.cc", ("Cart", "Adds")),
    ("Shop.CartTests.Adds(price: 1.5)", "CartTests.cs", ("CartTests", "Adds")),
    ("example.com/cart.TestAdds/it_up", "cart_test.go", ("TestAdds", "it up")),
]


@pytest.mark.parametrize(("runner_id", "path", "name"), IDS)
def test_a_runners_id_names_its_test_and_no_other(runner_id, path, name):
    failure = Failure("tests", runner_id, "")
    assert is_test(failure)
    assert RedIds([failure]).names(path, name)
    assert not RedIds([failure]).names(path, (*name[:-1], "subtracts"))
    assert not RedIds([failure]).names(path, ("Till", *name[1:]))
    assert own_file(runner_id) == path or own_name(runner_id) in " ".join(name)


def test_a_failure_may_be_placed_in_a_base_class_of_another_language():
    failure = Failure("tests", "CartTest > adds()", "", "src/test/java/BaseTest.java")
    assert RedIds([failure]).names("src/test/kotlin/CartTest.kt", ("CartTest", "adds"))


@pytest.mark.parametrize(
    ("runner_id", "place", "path", "is_named"),
    [
        ("shop/cart.TestAdds", "cart/helper_test.go", "cart/cart_test.go", True),
        ("shop/cart.TestAdds", "cart/cart_test.go", "till/cart_test.go", False),
        ("shop/cart.TestAdds", "money/money.go", "cart/cart_test.go", True),
        ("cart::TestAdds", "src/money.rs", "src/cart.rs", True),
        ("cart::TestAdds", "src/money.rs", "src/till.rs", False),
        ("TestAdds", "test_cart.py", "cart_test.go", False),
        ("TestAdds", "cart.py", "test_cart.py", True),
        ("Cart#TestAdds", "CartTest.java", "cart_test.go", False),
    ],
)
def test_a_failures_place_tells_a_test_from_its_namesake(runner_id, place, path, is_named):
    assert RedIds([Failure("tests", runner_id, "", place)]).names(path, ("TestAdds",)) == is_named
