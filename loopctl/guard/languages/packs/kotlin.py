"""Tests for kotlin.test, JUnit and Kotest. Most of their libraries are Java's."""

import re
from dataclasses import replace

from loopctl.guard.languages.packs import java

_NOTE = r"[\w.]+(\([^()]*\))?"
_SHOULD = r"should(Not)?((Be|Have|Contain|Throw|Match|Start|End|Equal|Exist)\w*)?"


def _spelled_out(source: str) -> str:
    # The grammar takes `assertFailsWith<Empty> { … }` for two comparisons, unless it has `()`.
    source = re.sub(r"\b[a-z]\w*<[\w.,<>?* ]+>(?= *\{)", r"\g<0>()", source)
    # `@[Test Ignore]` is two annotations.
    return re.sub(r"@\[([^][\n]*)\]", lambda group: re.sub(_NOTE, r"@\g<0>", group[1]), source)


PACK = replace(
    java.PACK,
    prepare=_spelled_out,
    outline=r"""
    (class_declaration name: (_) @name (class_body) @body) @group
    (function_declaration name: (_) @name
      (function_value_parameters) @parameters (function_body) @body) @function
    (annotation) @note
    (function_declaration (modifiers (visibility_modifier) @note))
    (property_declaration (variable_declaration . (_) @name) . (_) @value) @constant

    ((call_expression
       (call_expression . (identifier) @note (value_arguments . (_ (string_literal) @name)))
       (annotated_lambda) @body) @test
     (#match? @note "^x?(test|it|should|expect|scenario|[tT]hen)$"))
    ((call_expression
       (call_expression . (identifier) @note (value_arguments . (_ (string_literal) @name)))
       (annotated_lambda) @body) @group
     (#match? @note "^x?(describe|context|feature|[gG]iven|When|`when`)$"))
    (call_expression . (string_literal) @name (annotated_lambda) @body) @test
    ((call_expression
       (call_expression
         (navigation_expression
           [(string_literal) @name (call_expression (value_arguments . (_ (string_literal) @name)))]
           (identifier) @_method)
         (value_arguments) @note)
       (annotated_lambda) @body) @test
     (#eq? @_method "config"))
    ((string_literal) @note (#match? @note "^\"(!|f:)"))
    """,
    body=r"""
    (for_statement (variable_declaration) . (_) @over) @loop
    (property_declaration (variable_declaration . (_) @target) . (_) @value) @binding
    ((throw_expression) @fail (#match? @fail "^throw Assertion(Failed)?Error"))
    ((catch_block (user_type) @_caught) @handler
      (#match? @_caught "\\b(Throwable|Error|Assertion(Failed)?Error)$"))
    ((_ (call_expression . (identifier) @_name (annotated_lambda) @swallowed)) @_block
      (#eq? @_name "runCatching") (#match? @_block "^\\{"))
    (collection_literal (_) @row)
    ((call_expression . (_) @_name) @row (#any-of? @_name "Arguments.of" "arguments"))
    """,
    skip_notes=java.PACK.skip_notes + r'|^x\w+$|^"!',
    may_skip_notes=java.PACK.may_skip_notes + r"|\benabled(If)? *=.*",
    only_notes=r'^"f:',
    asserts=java.PACK.asserts + r"|assert(Fails\w*|Content\w+|Contains|Is|IsNot)?",
    subjects=java.PACK.subjects + "|expectThat|assertFailure",
    verbs=_SHOULD,
    takes_matcher="should(Not)?",
    asides=java.PACK.asides + "|assertSoftly",
    collected="",
    quiet_exit=r"return(@\w+)?",
    failing=("throw", "error", "check", "require"),
    definitions=r"\b(?:class|interface|object|typealias|const val) +(\w+)"
    r"|\bfun +(?:<[^>\n]*> *)?(?:[\w<>?]+\.)?(\w+)",
)
