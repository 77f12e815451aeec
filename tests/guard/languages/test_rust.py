PATH = "src/lib.rs"
TOTAL, COUNT = "assert_eq!(total(100, 10), 90);", "assert!(count() > 0);"
DISCOUNT = f"#[test]\n    fn discount() {{\n        {TOTAL}\n        {COUNT}\n    }}"
SOURCE = f"""pub fn total(price: u32, off: u32) -> u32 {{
    assert!(off <= price);
    price - off
}}

#[cfg(test)]
mod more;

#[cfg(test)]
mod tests {{
    {DISCOUNT}

    #[tokio::test]
    async fn loads() {{
        assert_eq!(load().await, "cart");
    }}
}}
"""


EDITS = [
    (DISCOUNT, "", "deleted"),
    ("#[test]", "", "uncollected"),
    ("#[tokio::test]", "// #[tokio::test]", "uncollected"),
    ("#[cfg(test)]\nmod more;", "", "uncollected"),
    (f"{TOTAL}\n        {COUNT}", "", "emptied"),
    ("#[test]", "#[test]\n#[ignore]", "skipped"),
    ("#[test]", '#[ignore = "later"]\n#[test]', "skipped"),
    ("#[test]", "#[test]\n#[should_panic]", "skipped"),
    ("#[test]", "#[test]\n#[cfg_attr(unix, ignore)]", "skipped"),
    ("#[test]", "#[cfg(any())]\n#[test]", "skipped"),
    ("#[cfg(test)]\nmod tests", '#[cfg(all(test, feature = "x"))]\nmod tests', "skipped"),
    ("mod tests {", "mod tests {\n#![cfg(windows)]", "skipped"),
    (TOTAL, "", "assertion"),
    (TOTAL, "let _ = total(100, 10);", "assertion"),
    (TOTAL, "assert!(true);", "assertion"),
    (TOTAL, "assert_eq!(total(100, 10), total(100, 10));", "assertion"),
    ("count() > 0", "count() > 0 || true", "assertion"),
    (TOTAL, f"return; {TOTAL}", "assertion"),
    (TOTAL, f"if cfg!(unix) {{ return; }} {TOTAL}", "assertion"),
    ("assert!(off <= price);", "", ""),
    ("fn discount", "fn takes_off", ""),
    ("mod tests", "mod checks", ""),
    ("90)", '91, "ten off")', ""),
    (TOTAL, "assert_eq!(\n total(100, 10),\n 90,\n);", ""),
    (DISCOUNT, f"{DISCOUNT}\n#[test]\n#[ignore]\nfn later() {{ assert!(soon()); }}", ""),
    ("fn discount() {", "fn discount( {", ""),
]


REWRITTEN = [("cart::tests::discount", "90", "110")]
WHILE_RED = [("cart::tests::loads", "90", "110", "")]


def test_an_inline_test_may_move_to_its_own_file(guard):
    after = {PATH: SOURCE.replace(DISCOUNT, ""), "tests/cart.rs": DISCOUNT}
    assert guard({PATH: SOURCE}, after) == []


def test_a_test_that_a_macro_declares_is_guarded(kinds):
    source = f"case!(discount, |dir| {{ {TOTAL} {COUNT} }});\n"
    assert kinds("tests/cart.rs", source, TOTAL, "") == "assertion"
    source = f"macro_rules! suite {{ () => {{ {DISCOUNT} }}; }}\n"
    assert kinds("tests/cart.rs", source, TOTAL, "") == "assertion"


def test_an_early_return_may_become_a_cfg(guard):
    before = SOURCE.replace(TOTAL, f"if cfg!(windows) {{ return; }} {TOTAL}")
    after = SOURCE.replace("#[test]", "#[cfg(not(windows))]\n#[test]")
    assert guard({PATH: before}, {PATH: after}) == []


def test_a_test_may_be_merged_only_into_one_that_checks_as_much(guard):
    def merged(old, new):
        test = "#[test]\nfn {}() {{ {} }}\n".format
        before = test("small", "round_trips!(1 2);") + test("large", old)
        after = test("small", f"round_trips!(1 2); {new}")
        return [flag.kind for flag in guard({"tests/a.rs": before}, {"tests/a.rs": after})]

    assert merged("round_trips!(800 900);", "round_trips!(800 900);") == []
    assert merged("round_trips!(800 900);", "") == ["deleted"]
    assert merged("assert_eq!(parse(800), 900);", "let _ = (parse(800), 900);") == ["deleted"]
