"""Tests for `go test`, with testify."""

import posixpath
import re

from tree_sitter import Node

from loopctl.guard.languages import calls, syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.calls import Claim
from loopctl.guard.languages.model import Assertion, Body, Test
from loopctl.guard.languages.pack import Pack
from loopctl.guard.languages.reader import Reader

_HANDLE = r"(t|tt|tb|f|b|t\d|\w+\.[Tt])"
_LIBRARY = re.compile(
    r"(assert|require|is|must|(s|suite)\.(Require|Assert))\.(?!New$)\w+"
    r"|(s|suite)\.(Equal\w*|Not\w+|True|False|Nil|NoError|Error\w*|Contains|Len|Empty)"
)


def _could_hold(path: str, place: str, runner_id: str) -> bool:
    """A place in a test file may be a helper's, but one of the test's own package."""
    return not place.endswith("_test.go") or posixpath.dirname(place) == posixpath.dirname(path)


PACK = Pack(
    separator="/",
    outline=r"""
    (_ name: (_) @name parameters: (_) body: (block) @body) @function
    ((_ name: (_) @name parameters: (_) body: (block)) @test
      (#match? @name "^(Test(?!Main$)|Fuzz)(?![a-z])"))
    ((function_declaration name: (_) @name body: (_) @body) @test
      (#match? @name "^Example") (#match? @body "(?i)// *(unordered )?output:"))
    ((call_expression
      function: (selector_expression field: (_) @_method (#eq? @_method "Run"))
      arguments: (argument_list
        [(interpreted_string_literal) (raw_string_literal)] @name . (func_literal body: (_) @body)))
      @test)
    ((source_file (comment) @inner) @scope (#match? @inner "^//go:build "))
    [(var_spec name: (_) @name) (const_spec name: (_) @name)] @constant
    ((function_declaration name: (_) @_name body: (_) @_code) @switch (#eq? @_name "TestMain")
      (#match? @_code "(?s)^(?!.*(\\.Run\\(\\)|\\(m\\b|, m\\)))|Exit\\(0\\)"))
    """,
    body=r"""
    ((call_expression function: (_) @_name) @fail
      (#match? @_name "^(t|tt|tb|f|b|t\\d|\\w+\\.[Tt](\\(\\))?)\\.(Errorf?|Fatalf?|Fail|FailNow)$"))
    ((defer_statement) @skip (#match? @skip "recover\\(\\)"))
    (composite_literal type: (_) @_type body: (_) @table
      (#match? @_type "^(\\[\\]|map\\[\\w+\\])\\*?(struct\\b|\\w*([tT]est|[cC]ase)\\w*$)"))
    """,
    skip_notes=r"^//go:build ignore",
    build_notes=r"^//go:build (?!go1[.\d]*$)(.+)",  # every toolchain in use meets a least version
    skips=_HANDLE + r"\.Skip(f|Now)?|os\.Exit|runtime\.Goexit",
    expected_first=True,
    runners="go test",
    could_hold=_could_hold,
    failing=("panic", "t"),
    definitions=r"\b(?:func(?: \([^)\n]*\))?|type) +(\w+)",
)


class GoReader(Reader):
    def is_collected(self) -> bool:
        is_hidden = any(part == "testdata" or part[0] in "._" for part in self.path.split("/"))
        return self.path.endswith("_test.go") and not is_hidden

    def claims(self, call: Node) -> list[Claim]:
        """From testify and its like, which take the test's handle first."""
        links = calls.chain(call)
        if not _LIBRARY.fullmatch(calls.spelled(links)):
            return []
        verb, given = links[-1].name.removesuffix("f"), links[-1].arguments
        if given and re.fullmatch(_HANDLE, "".join(tk.bare(given[0]))):
            given = given[1:]
        if verb == "NoError" and given:
            return [Claim("==", (given[0], ("nil",)))]
        return [calls.plain(verb, given, self.pack)]

    def body(self, test: Test) -> Body:
        """An example asserts what its last comment says that it prints."""
        body = super().body(test)
        output = re.search(r"(?is)// *(unordered )?output:.*", syntax.text(test.code)[:-1])
        if output and test.name[0].startswith("Example"):
            value = tk.STRING + " ".join(output[0].replace("//", "").split())
            body.tokens += (value,)
            body.assertions.append(Assertion(Claim("prints", ((value,),)), output[0], test.line))
        return body
