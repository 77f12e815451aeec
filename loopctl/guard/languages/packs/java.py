"""Tests for JUnit and TestNG, with AssertJ, Truth, Hamcrest and Mockito."""

from loopctl.guard.languages.pack import Pack
from loopctl.guard.languages.reader import Reader

PACK = Pack(
    separator=".",
    outline=r"""
    (class_declaration name: (_) @name body: (_) @body) @group
    (interface_declaration name: (_) @name body: (_) @body) @group
    (method_declaration name: (_) @name parameters: (_) @parameters body: (_) @body) @function
    (class_declaration (superclass) @_base (#match? @_base "\\bTestCase$") body: (_
      (method_declaration (modifiers "public") name: (_) @name (#match? @name "^test")) @test))
    [(annotation) (marker_annotation)] @note
    (method_declaration (modifiers "private" @note))
    (field_declaration declarator: (_ name: (_) @name value: (_) @value) @constant)
    """,
    body=r"""
    (assert_statement . (_) @condition) @assert
    ((throw_statement) @fail (#match? @fail "new Assertion(Failed)?Error"))
    ((throw_statement) @skip (#match? @skip "new (Skip|TestAborted|AssumptionViolated)Exception"))
    ((catch_clause (catch_formal_parameter) @_caught) @handler
      (#match? @_caught "\\b(Throwable|Error|Assertion(Failed)?Error)\\b"))
    (element_value_array_initializer (_) @row)
    ((method_invocation name: (_) @_name) @row (#eq? @_name "arguments"))
    ((method_invocation object: (_) @_name) @row (#eq? @_name "Arguments"))
    """,
    test_notes=r"^@([\w.]+\.)?((Parameterized|Repeated)?Test(Factory|Template)?|Theory)\b",
    skip_notes=r"^@([\w.]+\.)?(Disabled|Ignore)\b|\benabled *= *false|^private$",
    may_skip_notes=r"(?s)^@([\w.]+\.)?(Dis|En)abled[A-Z].*|\bexpected(Exceptions)? *=",
    table_notes=r"^@([\w.]+\.)?(ParameterizedTest|\w+Source)\b|\bdataProvider\b",
    providers=r'(?:MethodSource\(|dataProvider *= *)"(\w+)"',
    set_up=r"setUp|tearDown|^@([\w.]+\.)?(Before|After)",
    asserts=r"(\w+\.)*(assert(Not|Array|Iterable)?(True|False|Equals|Null|Same|InstanceOf)"
    r"|assert(Throws\w*|DoesNotThrow|ThatThrownBy)|verify(No|Zero)\w*Interactions)"
    r"|((\w+\.)*Assert\w*\.)?fail",
    skips=r"(Assumptions\.)?abort|System\.exit",
    may_skip=r"(\w+\.)*assum(e(True|False|That|NotNull|NoException)|ingThat)(\.\w+)*",
    subjects=r"assertThat\w*|that|verify",
    asides=r"as|describedAs|withFailMessage|extracting|inOrder|using\w+|assertAll",
    expected_first=True,
    message_first=True,
    collected=r"(^|/)src/test/(.*/)?(Test\w*|\w*(Tests?|TestCase))\.java$",
    shared=r"\b(abstract class|interface)\b",
    ids_name_class=True,
    definitions=r"\b(?:class|interface|enum|record) +(\w+)"
    r"|^[ \t]*(?:(?:public|protected|private|static) )+[^=(\n]*?(\w+)(?=\(| *[=;])"
    r"|^[ \t]+(?!return|new|else)[\w<>\[\].]+ (\w+)(?=\([^;\n]*\{$)",
)


class JavaReader(Reader):
    def loses(self, old: str) -> bool:
        """Maven finds tests by their class's name. Gradle takes any class in the folder."""
        return super().loses(old) and ("mvn" in self.commands or "src/main/" in self.path)
