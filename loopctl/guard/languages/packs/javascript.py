"""Tests in JavaScript and TypeScript, for Jest, Vitest, Mocha, node:test and their like."""

import re

from tree_sitter import Node

from loopctl.guard import roles
from loopctl.guard.languages import calls, syntax
from loopctl.guard.languages.calls import Claim, Link
from loopctl.guard.languages.model import ONLY, Suite
from loopctl.guard.languages.pack import Pack
from loopctl.guard.languages.reader import Reader

_TAP_VERB = re.compile(
    r"ok|notOk|true|false|truthy|falsy|is|not|error|ifError|(not)?[sS]ame|strictSame|match|like|has"
    r"|(not)?([dD]eep)?([sS]trict)?[eE]quals?|throws\w*|rejects|resolves|doesNotThrow|fail|snapshot"
)
_FUNCTION = "(_ body: (_) @body)"
_SKIPS = "skip|todo|failing|fails?|fixme|ignore|expectFailure"
# Each may stand behind a choice, as in `(slow ? it.skip : it)`, or have a name for one.
_TEST = r"([xf]?(it|test|specify)|(it|test)(If|Skip|Unless|On|Or)\\w*|(maybe|conditional)Test)"
_GROUP = r"(test\\.)?([xf]?(describe|context|suite)|describe[A-Z]\\w*)"


def _declarations(role: str, word: str) -> str:
    """Patterns for a call with a title, a function or both."""
    callee = rf"^(\\(.*\\? *)?((t|tap|Deno)\\.)?{word}([.\\[ ]|$)(?!before|after|ext|use|step|desc)"
    no_function = rf'(#not-match? @{role} "=>|\\bfunction\\b")'
    return "".join(
        f"((call_expression function: (_) @note arguments: (arguments . {given})) @{role}"
        f' (#match? @note "{callee}") {condition})'
        for given, condition in (
            (f"(_) @name {_FUNCTION}", ""),
            (_FUNCTION, ""),
            ("[(string) (template_string)] @name (_)? @body .", no_function),
        )
    )


PACK = Pack(
    separator=" > ",
    outline=rf"""
    {_declarations("test", _TEST)}
    {_declarations("group", _GROUP)}
    ((arguments (object [(pair) (shorthand_property_identifier)] @note))
      (#match? @note "^.?(only|{_SKIPS})\\b(?!.?: *false)"))
    (function_declaration name: (_) @name body: (_) @body) @function
    (variable_declarator name: (identifier) @name value: {_FUNCTION}) @function
    (variable_declarator name: (identifier) @name value: (_) @value) @constant
    ((call_expression function: (_) @name arguments: (arguments {_FUNCTION})) @function
      (#match? @name "^(test\\.)?(before(Each|All)?|setup)$"))
    ((if_statement condition: (_) @run_if) @scope (#not-match? @run_if "import.meta.vitest"))
    (for_in_statement right: (_) @cases) @scope
    ((call_expression function: (member_expression object: (_) @cases property: (_) @_name)) @scope
      (#eq? @_name "forEach"))
    ((call_expression function: (call_expression function: (_) @_name arguments: (_) @cases)) @scope
      (#match? @_name "\\.(each|for)$"))
    ((_ (expression_statement) @inner) @scope (#match? @inner "^test\\.(skip|fixme)\\([^'\"`]"))
    ((program (expression_statement) @switch) (#match? @switch "^process\\.exit\\(0?\\)"))
    """,
    body=r"""
    ((member_expression property: (_) @_last) @call
      (#any-of? @_last "true" "false" "null" "undefined" "ok" "empty" "exist" "NaN"))
    (catch_clause) @handler
    (call_expression
      function: (member_expression property: (_) @_method (#eq? @_method "catch"))
      arguments: (arguments [(arrow_function) (function_expression)]) @handler)
    (arguments . (array (_) @row))
    """,
    has_tests_in_helpers=True,
    skip_notes=rf"^x|^[\w.]+\.({_SKIPS})\b(?!\([^)])|^\W?({_SKIPS})\W?: *(true|[\"'`])",
    may_skip_notes=rf"(?s)^\(.*|^\W?({_SKIPS})\b.*|\.(\w+If|if|skip|fixme)\(.*"
    r"|^(\w+(If|Skip|Unless)|maybe|conditional)\w*",
    only_notes=r"^f(it|describe)|^[\w.]*\bonly\b",
    set_up=r"(test\.)?before(Each|All)?|setup",
    skips=r"(this|t|ctx|context|test)\.(skip|todo|fixme)|skip|pending|process\.exit",
    subjects="expect",
    collected=r"[._-](test|spec)\.[cm]?[jt]sx?$|__tests__/",
    runners="jest|vitest|mocha|node --test",
    rethrows=r"throw|(done|reject|fail|next|cb) \( \w+",
    quiet_exit=r"\w+( done\(\))?;?",
    failing=("throw", "expect", "t"),
    definitions=r"\b(?:class|function\*?|enum|interface|type|export (?:const|let|var)) +([\w$]+)"
    r"|^(?:exports|\w+(?:\.prototype)?)\.(\w+) *=(?!=)"
    r"|^ +(?:static |async |get )*(\w+)\([^()\n]*\)(?:: [^\n{]+)? \{$",
)


class JavascriptReader(Reader):
    def claims(self, call: Node) -> list[Claim]:
        links = calls.chain(call)
        if call.type == "member_expression":
            is_chai = any(link.name in ("to", "should") for link in links)
            return [Claim("chai", (syntax.tokens(call),))] if is_chai else []
        if links[-1].name in ("then", "catch", "finally"):  # the assertion is the call before it
            return []
        if links[0].name in ("expect", "expectTypeOf"):
            return _expected(links)
        return _asserted(call, links)

    def read(self) -> Suite:
        suite = super().read()
        # A fixture that exports nothing is a program with a process of its own, which it may end.
        if roles.is_fixture(suite.path) and not re.search(r"\bexports?\b", suite.text):
            suite.switches = [m for m in suite.switches if not m.text.startswith("process.exit")]
        # Mocha's `only` silences every other file; other runners' silences just its own.
        for index, mark in enumerate(suite.switches):
            if mark.condition == ONLY and "mocha" not in (self.read_file("package.json") or ""):
                suite.switches[index] = mark._replace(file=suite.path)
        return suite


def _expected(links: list[Link]) -> list[Claim]:
    """From `expect(x).not.toBe(1)`, but not from `expect.any(…)` or `expect.assertions(2)`."""
    subject = next((link for link in links[:-1] if link.given), None)
    if not subject:
        return []
    verb = "".join(link.name for link in links[1:] if link.name not in ("soft", "resolves"))
    given = subject.arguments[:1] or [syntax.tokens(links[-1].receiver)]
    return [Claim.called(verb, [*given, *links[-1].arguments])]


def _asserted(call: Node, links: list[Link]) -> list[Claim]:
    """From `assert`, tap, should.js and supertest."""
    names, last = [link.name for link in links], links[-1]
    if "assert" in names[:2] or (names[:-1] == ["t"] and _TAP_VERB.fullmatch(last.name)):
        return [Claim.called(last.name, last.arguments)]
    if "should" in names[:-1]:
        return [Claim("should", (syntax.tokens(call),))]
    given = last.arguments if last.name == "expect" else []
    given = [each for each in given if each != ("done",) and "function" not in each]
    return [Claim("expect", tuple(given))] if given else []
