"""Tests for xUnit, NUnit and MSTest, with FluentAssertions, Shouldly and Moq."""

from loopctl.guard.languages.pack import Pack

PACK = Pack(
    separator=".",
    outline=r"""
    (class_declaration name: (_) @name body: (_) @body) @group
    (method_declaration name: (_) @name parameters: (_) @parameters body: (_) @body) @function
    (constructor_declaration name: (_) @name body: (_) @body) @function
    (attribute) @note
    (field_declaration (_ (variable_declarator name: (_) @name (_) @value) @constant))
    (property_declaration name: (_) @name) @constant
    """,
    body=r"""
    ((catch_clause) @handler
      (#match? @handler "^catch\\s*(\\{|\\((System\\.|Xunit|Assert\\w+)?Exception\\b)"))
    ((attribute name: (_) @_name) @row (#match? @_name "\\b(InlineData|TestCase|DataRow)$"))
    (yield_statement (_) @row)
    """,
    test_notes=r"^([\w.]+\.)?(\w*(Fact|Theory)|Test|TestCase(Source)?|(Data)?TestMethod)(\(|$)",
    skip_notes=r"^([\w.]+\.)?(Ignore|Explicit)\b"
    r"|(?s:^(\w*(Fact|Theory)|TestFixture)\((?!.*Skip(When|Unless)).*\b(Skip|Ignore|Explicit) *=)",
    may_skip_notes=r"(?s)^(Platform|ExpectedException|OSCondition)\b.*|\bSkip(When|Unless) *=.*",
    skipped_rows=r"\b(Skip|Ignore|IgnoreMessage|Explicit) *=",
    table_notes=r"^([\w.]+\.)?(\w*Theory|TestCase(Source)?|\w+Data|DataRow)\b",
    providers=r'\b(?:MemberData|TestCaseSource|DynamicData)\((?:nameof\(|")(\w+)',
    set_up=r"^((OneTime)?SetUp|TearDown|Dispose|(Test|Class)(Initialize|Cleanup))$",
    asserts=r"(\w+\.)*(Classic|Collection|String|File)?Assert\.(?!Multiple)\w+",
    skips=r"Assert\.(Ignore|Inconclusive|Pass|Skip)|Environment\.Exit",
    may_skip=r"Assume\.\w+|Skip\.If(Not)?|Assert\.Skip(When|Unless)",
    subjects="That",
    verbs=r"Should(Not)?((Be|Equal|Have|Contain|Throw|Match|Start|End)\w*)?"
    r"|Received|DidNotReceive",
    asides="And|Which|Subject",
    expected_first=True,
    has_preprocessor=True,
    ids_name_class=True,
    definitions=r"\b(?:class|interface|enum|struct|record) +(\w+)"
    r"|^[ \t]*(?:(?:public|protected|private|internal|static) )+[^=({\n]*?(\w+)(?=[(<]| *[={;])",
)
