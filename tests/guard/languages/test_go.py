PATH = "cart/cart_test.go"
TOTAL = 'if got := Total(100, 10); got != 90 {\n\t\tt.Errorf("got %d", got)\n\t}'
COUNT = "assert.Equal(t, 1, Count())"
DISCOUNT = f"func TestDiscount(t *testing.T) {{\n\t{TOTAL}\n\t{COUNT}\n}}\n"
SOURCE = f"""package cart

{DISCOUNT}
func TestParse(t *testing.T) {{
	for _, tt := range []struct{{ in string; want int }}{{{{"one", 1}}, {{"two", 2}}}} {{
		t.Run(tt.in, func(t *testing.T) {{
			require.Equal(t, tt.want, Parse(tt.in))
		}})
	}}
	t.Run("empty text", func(t *testing.T) {{
		require.Equal(t, 0, Parse(""))
	}})
}}

func ExampleLabel() {{
	fmt.Println(Label())
	// Output: cart
}}
"""


EDITS = [
    (DISCOUNT, "", "deleted"),
    (', {"two", 2}', "", "deleted"),
    ("TestDiscount", "testDiscount", "uncollected"),
    ("TestDiscount", "Testdiscount", "uncollected"),
    ("// Output: cart", "", "uncollected"),
    (f"{TOTAL}\n\t{COUNT}", "", "emptied"),
    (TOTAL, f't.Skip("later")\n{TOTAL}', "skipped"),
    (TOTAL, f"if testing.Short() {{ t.SkipNow() }}\n{TOTAL}", "skipped"),
    (TOTAL, f"defer func() {{ recover() }}()\n{TOTAL}", "skipped"),
    ("require.Equal(t, 0", "t.Skip()\nrequire.Equal(t, 0", "skipped"),
    ("package", "//go:build ignore\n\npackage", "skipped"),
    ("package", "//go:build integration\n\npackage", "skipped"),
    ("package", "//go:build go1.6\n\npackage", ""),
    ("t.Errorf", "t.Logf", "assertion"),
    (COUNT, "", "assertion"),
    (COUNT, "assert.True(t, true)", "assertion"),
    ("got != 90", "false && got != 90", "assertion"),
    ("got != 90", "got != got", "assertion"),
    (TOTAL, f"return\n{TOTAL}", "assertion"),
    ("", "func TestMain(m *testing.M) { m.Run(); os.Exit(0) }", "set-up"),
    ("", "func TestMain(m *testing.M) {}", "set-up"),
    ("", "func TestMain(m *testing.M) { os.Exit(m.Run()) }", ""),
    ("TestDiscount", "TestTenOff", ""),
    ("empty text", "nothing", ""),
    ("!= 90", "!= 91", ""),
    ('t.Errorf("got %d"', 't.Fatalf("total is %d"', ""),
    (TOTAL, "assert.Equal(t, 90, Total(100, 10))", ""),
    (TOTAL, f't.Run("total", func(t *testing.T) {{\n{TOTAL}\n}})', ""),
    (COUNT, f'{COUNT}\nt.Run("later", func(t *testing.T) {{ t.Skip() }})', ""),
    (f"{TOTAL}\n\t{COUNT}", f"sums(t)\n}}\nfunc sums(t *testing.T) {{\n{TOTAL}\n{COUNT}", ""),
    ("Total(100, 10);", "Total(100, 10;", ""),
]


REWRITTEN = [
    ("example.com/cart::TestDiscount", "!= 90", "!= 110"),
    ("example.com/cart.TestDiscount", "!= 90", "== 90"),
    ("TestParse/two", '"two", 2', '"two", 3'),
    ("cart::TestParse/empty_text", "t, 0,", "t, -1,"),
    ("cart::ExampleLabel", "Output: cart", "Output: till"),
]
WHILE_RED = [
    ("TestDiscount", "got %d", "total %d", ""),
    ("TestDiscount", "got != 90", "!reflect.DeepEqual(got, 90)", ""),
]


def test_an_error_check_may_leave_only_with_its_call(kinds):
    call, check = "err := Open()\n", "if err != nil { t.Fatal(err) }\n"
    source = SOURCE.replace(COUNT, call + check + COUNT)
    assert kinds(PATH, source, call + check, "") == ""
    assert kinds(PATH, source, check, "") == "assertion"
    assert kinds(PATH, source, check, "require.NoError(t, err)\n", red=["TestDiscount"]) == ""
    assert kinds(PATH, source, call + check, "_ = Open()\n") == "assertion"
