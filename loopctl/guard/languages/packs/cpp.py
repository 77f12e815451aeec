"""Tests in C and C++, for GoogleTest, Catch2 and doctest."""

import re

from loopctl.guard.languages.pack import Pack

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_TITLED_BLOCK = re.compile(
    r"\b((?:TEMPLATE_\w*)?TEST_CASE\w*|SCENARIO\w*|(?:DYNAMIC_)?SECTION|SUBCASE"
    rf"|(?:AND_)?(?:GIVEN|WHEN|THEN)) *\(((?:{_STRING}|[^\"{{}};])*)\)(?=(?:\s|//.*)*+\{{)"
)


def _expanded(source: str) -> str:
    """Without the macros that the grammar stumbles over, such as a lone `LIB_END_NAMESPACE`."""
    source = re.sub(r"(?m)^[A-Z]+_[A-Z_]+$", "", source)
    return _TITLED_BLOCK.sub(_as_statement, source)


def _as_statement(macro: re.Match[str]) -> str:
    """`TEST_CASE("title") {` is no C++ until it is expanded, but the same in a `switch` is."""
    given = re.findall(rf"{_STRING}|doctest::\w+\([^()\n]*\)", macro[2]) or [macro[1]]
    line_ends = "\n" * macro[0].count("\n")
    return f"switch (TITLED_BLOCK({', '.join(given)}){line_ends})"


PACK = Pack(
    prepare=_expanded,
    separator=".",
    outline=r"""
    ((function_definition
       declarator: (_ declarator: (_) @_macro parameters: (_ . (_) @name . (_) @name .))
       body: (_) @body) @test
     (#match? @_macro "^(\\w+_)?TEST(_[FP])?$"))
    ((parameter_declaration) @note (#match? @note "^DISABLED_"))
    ((switch_statement
       condition: (_ (call_expression function: (_) @_macro arguments: (_ . (_) @name)))
       body: (_) @body) @test
     (#eq? @_macro "TITLED_BLOCK"))
    ((argument_list (_) . (_) @note) (#match? @note "^(\"\\[|doctest::)"))
    [(class_specifier name: (_) @name body: (_) @body)
     (struct_specifier name: (_) @name body: (_) @body)] @group
    (function_definition type: (_)
      declarator: (function_declarator declarator: (_) @name parameters: (_) @parameters)
      body: (_) @body) @function
    (init_declarator declarator: (identifier) @name value: (_) @value) @constant
    ((function_definition declarator: (_) @_name body: (_) @_code) @switch
      (#match? @_name "^main\\(")
      (#match? @_code "(?m)^[ \\t]*(\\(void\\) *)?RUN_ALL_TESTS|FLAG(\\(|_SET\\(|S_gtest_)filter"))
    """,
    body=r"""
    ((static_assert_declaration condition: (_) @condition) @assert)
    (call_expression function: (_) @_name arguments: (_) @table (#eq? @_name "GENERATE"))
    """,
    skip_notes=r"^DISABLED_|\[(\.|!hide)|doctest::skip\((true)?\)",
    may_skip_notes=r"\[!(mayfail|shouldfail)\]|doctest::(skip|may_fail|should_fail).*",
    set_up="SetUp(TestSuite|TestCase)?|TearDown",
    asserts=r"(EXPECT|ASSERT)_(TRUE|FALSE|(STR|STRCASE|FLOAT_|DOUBLE_)?(EQ|NE)|[LG][TE]|NEAR"
    r"|(ANY_|NO_)?THROW|DEATH|CALL)|(STATIC_)?(REQUIRE|CHECK)(_(FALSE|EQ|NE|NOTHROW|THROWS\w*))?"
    r"|FAIL|ADD_FAILURE|assert",
    skips=r"GTEST_SKIP|SKIP|(std\.)?(_|quick_)?exit",
    subjects=r"(EXPECT|ASSERT|REQUIRE|CHECK)_THAT",
    asides="CHECK_NOFAIL",
    has_preprocessor=True,
    ids_name_class=True,
    definitions=r"\b(?:class|struct|enum|using|# *define) +(\w+)"
    r"|^[ \t]*(?!return|else|throw|new)[\w:<>]+(?:[ *&]+[\w:<>]+)*?[ *&]+(?:\w+::)*(\w+)\(",
)
