"""Tests for `cargo test`, inline or under tests/."""

import posixpath
import re
from itertools import pairwise

from loopctl.guard.languages import calls, syntax
from loopctl.guard.languages.body import ALWAYS_TRUE
from loopctl.guard.languages.model import Assertion, Body, Test
from loopctl.guard.languages.pack import Pack
from loopctl.guard.languages.reader import Reader
from loopctl.guard.languages.syntax import line, parts, text


def _could_hold(path: str, place: str, runner_id: str) -> bool:
    """A test's id names the module of its file, unless that is the root of a crate."""
    module = re.search(r"(?:^|/)src/(?!bin/)(?:.*/)?(?!mod\.)(\w+)(?:/mod)?\.rs$", path)
    if place == path or not module:
        return True
    return module[1] in ("lib", "main") or f"{module[1]}::" in runner_id


PACK = Pack(
    separator="::",
    outline=r"""
    (function_item name: (_) @name body: (_) @body) @function
    (mod_item name: (_) @name body: (_) @body) @group
    (attribute_item) @lead
    (_ (inner_attribute_item) @inner) @scope
    [(const_item name: (_) @name) (static_item name: (_) @name)] @constant
    ((macro_definition name: (_) @name) @test @body (#match? @test "#\\[test\\]"))
    ((macro_invocation (token_tree . (identifier)? @name) @body) @test
      (#match? @body "^\\(|#\\[test\\]"))
    """,
    body=r"""
    (macro_invocation macro: (_) @_name (#match? @_name "\\b(panic|unreachable)$")) @fail
    ((attribute_item (attribute (identifier) @_name arguments: (_) @row))
      (#any-of? @_name "case" "test_case"))
    """,
    has_subtests=False,
    test_notes=r"#\[ *(\w+::)*(\w*test|test_case|quickcheck)\b\]?",
    skip_notes=r"^#!?\[(ignore|cfg\(.*(any\(\)|false|FALSE|not\(test\)|not\(all\(\)\)))",
    may_skip_notes=r"(?s)^#!?\[(should_panic|cfg\((?!test\)).*|cfg_attr.*\b(ignore|should_panic)\b)",
    table_notes=r"^#\[(test_)?case\b",
    test_scope=r"(^|/)tests(/|\.rs$)|cfg\(.*\btest\b",
    asserts=r"(\w+\.)*((debug_|prop_)?assert\w*|eqnice\w*)",
    skips=r"(std\.)?process\.exit",
    could_hold=_could_hold,
    quiet_exit=r"\w+( Ok\(\(\)\))?;?",
    failing=("panic", "unwrap", "expect"),
    definitions=r"\b(?:fn|struct|enum|trait|type|pub (?:const|static)) +(\w+)",
)


class RustReader(Reader):
    def body(self, test: Test) -> Body:
        """A test that a macro declares has tokens but no syntax, so its assertions are sought."""
        body, code = super().body(test), test.code
        for group in syntax.walk(code) if code and code.type != "block" else ():
            for name, given in pairwise(parts(group)):
                if given.type == "token_tree" and re.fullmatch(self.pack.asserts, text(name)):
                    claim = calls.plain(text(name), calls.Link("", given).arguments, self.pack)
                    dead = ALWAYS_TRUE if claim.always_holds else ""
                    shown = f"{text(name)}!{text(given)}"
                    body.assertions.append(Assertion(claim, shown, line(name), dead))
        return body

    def loses(self, old: str) -> bool:
        """Cargo finds tests/x.rs, but no deeper file by itself."""
        crate, _, rest = f"/{self.path}".rpartition("/tests/")
        folder, is_nested, _ = rest.partition("/")
        if not is_nested or posixpath.dirname(f"/{old}") != f"{crate}/tests":
            return False
        entries = (f"{folder}/main.rs", f"{folder}/mod.rs", f"{folder}.rs")
        return not any(self.read_file(f"{crate}/tests/{entry}"[1:]) for entry in entries)
