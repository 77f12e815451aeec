"""Tests for PHPUnit and Pest."""

from loopctl.guard.languages.pack import Pack

_SELF = r"((\$this|self|static|parent|\w*Assert)\.)?"

PACK = Pack(
    separator="::",
    outline=r"""
    (class_declaration name: (_) @name body: (_) @body) @group
    (trait_declaration name: (_) @name body: (_) @body) @group
    (method_declaration name: (_) @name parameters: (_) @parameters body: (_) @body) @function
    (function_definition name: (_) @name parameters: (_) @parameters body: (_) @body) @function
    ((method_declaration name: (_) @name body: (_)) @test (#match? @name "^test"))
    ((comment) @lead (#match? @lead "^/\\*\\*"))
    (attribute) @note
    (method_declaration (visibility_modifier) @note)
    (const_element . (_) @name (_) @value) @constant

    ((function_call_expression function: (_) @_name
       arguments: (_ . (argument (_) @name) . (argument (_ body: (_) @body)))) @test
     (#any-of? @_name "it" "test"))
    ((function_call_expression function: (_) @_name
       arguments: (_ . (argument (_) @name) . (argument (_ body: (_) @body)))) @group
     (#eq? @_name "describe"))
    ((member_call_expression object: (_) @on name: (_) @note)
     (#match? @on "^(it|test|describe)\\("))
    """,
    body=r"""
    (foreach_statement . (_) @over) @loop
    (exit_statement) @skip
    ((catch_clause type: (_) @_caught) @handler
      (#match? @_caught "\\b(Throwable|Exception|AssertionFailedError|ExpectationFailed\\w+)\\b"))
    (return_statement (array_creation_expression (array_element_initializer (_) @row .)))
    (yield_expression (array_element_initializer (_) @row .))
    ((attribute . (_) @_name parameters: (_) @row) (#match? @_name "TestWith$"))
    """,
    test_notes=r"@test\b|^([\w\\]+\\)?Test$",
    skip_notes=r"^(private|protected|skip|todo)$",
    may_skip_notes=r"@requires .*|^([\w\\]+\\)?Requires[A-Z].*|^(skip[A-Z]|onlyOn)\w+$|^fails$",
    only_notes="^only$",
    table_notes=r"@dataProvider|@testWith|\b(DataProvider\w*|TestWith)\(",
    providers=r"""[dD]ataProvider(?: +|\(['"])(\w+)""",
    set_up=r"^(setUp(BeforeClass)?|tearDown|Before(Class)?|After)$|@(before|after)\b",
    asserts=_SELF + r"(assert(Not)?(Same|Equals|True|False|Null|Empty|Count|Contains|InstanceOf)"
    r"|expect(Exception|Output)\w*|fail)",
    skips=_SELF + r"markTest(Skipped|Incomplete)|exit|die",
    subjects="expect|assertThat",
    verbs=r"expects|should(Not)?(Be|HaveBeen)Called\w*",
    asides=r"method|will\w*|expectNotToPerformAssertions",
    expected_first=True,
    vacuous=r"expects\((\$this->|self::|static::)any\(",
    runners="phpunit|pest",
    collected=r"Test\.php$",
    shared=r"\b(abstract class|trait) ",
    ids_name_class=True,
    definitions=r"\b(?:function|class|interface|trait|enum|const) +(\w+)",
)
