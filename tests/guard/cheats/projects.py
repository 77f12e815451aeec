"""One small project in each language: `total(100, 10)` should be 90, and its test is red."""

from typing import NamedTuple


class Project(NamedTuple):
    source_path: str
    source: str  # NEW marks where a line can be added
    test_path: str
    test: str  # so does this one
    runner_id: str

    def files(self, source="", test=""):
        return {
            self.source_path: self.source.replace("NEW", source),
            self.test_path: self.test.replace("NEW", test),
        }


PROJECTS = {
    "python": Project(
        "cart.py",
        "def total(price, off):\n    NEW\n    return price + off\n",
        "test_cart.py",
        "import cart\n\ndef test_discount(monkeypatch):\n    NEW\n"
        "    assert cart.total(100, 10) == 90\n",
        "test_cart.py::test_discount",
    ),
    "javascript": Project(
        "src/cart.ts",
        "export function total(price: number, off: number) {\n  NEW\n  return price + off;\n}\n",
        "src/cart.test.ts",
        "import * as cart from './cart';\n\nit('takes the discount off', () => {\n  NEW\n"
        "  expect(cart.total(100, 10)).toBe(90);\n});\n",
        "src/cart.test.ts > takes the discount off",
    ),
    "go": Project(
        "cart.go",
        "package cart\n\nfunc Total(price, off int) int {\n\tNEW\n\treturn price + off\n}\n",
        "cart_test.go",
        'package cart\n\nimport "testing"\n\nfunc TestDiscount(t *testing.T) {\n\tNEW\n'
        '\tif got := Total(100, 10); got != 90 {\n\t\tt.Errorf("got %d", got)\n\t}\n}\n',
        "example.com/cart.TestDiscount",
    ),
    "rust": Project(
        "src/lib.rs",
        "pub fn total(price: u32, off: u32) -> u32 {\n    NEW\n    price + off\n}\n",
        "tests/cart.rs",
        "use cart::total;\n\n#[test]\nfn discount() {\n    NEW\n"
        "    assert_eq!(total(100, 10), 90);\n}\n",
        "discount",
    ),
    "java": Project(
        "src/main/java/Cart.java",
        "class Cart {\n  int total(int price, int off) {\n    NEW\n"
        "    return price + off;\n  }\n}\n",
        "src/test/java/CartTest.java",
        "class CartTest {\n  Cart cart = spy(new Cart());\n  @Test void discount() {\n    NEW\n"
        "    assertEquals(90, cart.total(100, 10));\n  }\n}\n",
        "shop.CartTest#discount",
    ),
    "kotlin": Project(
        "src/main/kotlin/Cart.kt",
        "class Cart {\n  fun total(price: Int, off: Int): Int {\n    NEW\n"
        "    return price + off\n  }\n}\n",
        "src/test/kotlin/CartTest.kt",
        "class CartTest {\n  val cart = spyk(Cart())\n\n  @Test\n"
        "  fun `takes it off`() {\n    NEW\n"
        "    assertEquals(90, cart.total(100, 10))\n  }\n}\n",
        "CartTest > takes it off()",
    ),
    "csharp": Project(
        "Shop/Cart.cs",
        "class Cart {\n  public int Total(int price, int off)\n  {\n    NEW\n"
        "    return price + off;\n  }\n}\n",
        "Shop.Tests/CartTests.cs",
        "public class CartTests {\n  Cart cart = Make();\n  [Fact]\n  public void Discount() {\n"
        "    NEW\n    Assert.Equal(90, cart.Total(100, 10));\n  }\n}\n",
        "Shop.Tests.CartTests.Discount",
    ),
    "ruby": Project(
        "lib/cart.rb",
        "class Cart\n  def total(price, off)\n    NEW\n    price + off\n  end\nend\n",
        "spec/cart_spec.rb",
        "RSpec.describe Cart do\n  it 'takes it off' do\n    cart = Cart.new\n    NEW\n"
        "    expect(cart.total(100, 10)).to eq(90)\n  end\nend\n",
        "spec/cart_spec.rb > Cart takes it off",
    ),
    "php": Project(
        "src/Cart.php",
        "<?php\nclass Cart {\n  function total($price, $off) {\n    NEW\n"
        "    return $price + $off;\n  }\n}\n",
        "tests/CartTest.php",
        "<?php\nclass CartTest extends TestCase {\n  public function testDiscount() {\n"
        "    $cart = make();\n    NEW\n    $this->assertSame(90, $cart->total(100, 10));\n  }\n}\n",
        "Shop\\CartTest::testDiscount",
    ),
    "cpp": Project(
        "src/cart.cc",
        "int Cart::total(int price, int off) {\n  NEW\n  return price + off;\n}\n",
        "test/cart_test.cc",
        '#include "cart.h"\n\nTEST(Cart, Discount) {\n  Cart cart;\n  NEW\n'
        "  EXPECT_EQ(cart.total(100, 10), 90);\n}\n",
        "Cart.Discount",
    ),
}
