"""Reads a call as a chain of names, and what it asserts: the same in any library's spelling."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.pack import Pack
from loopctl.guard.languages.syntax import field, parts, text
from loopctl.guard.languages.tokens import Tokens

# Grammars name these nodes much alike: those that a chain is made of, and those that a call is
# given, which are its arguments, and its block or its types.
_LINK = re.compile(
    r"(\w*call|invocation|member\w*|field|selector|subscript|navigation|infix)_expression|call"
    r"|(method|macro)_invocation|(qualified|scoped)_identifier|field_access|attribute"
    r"|scope_resolution|generic_name|template_function"
)
_ARGUMENTS = re.compile(r"argument_list|(value_)?arguments|token_tree")
_EXTRAS = re.compile(r"(do_)?block|annotated_lambda|(type|template)_argument\w+|optional_chain")
_LONGEST = 24  # links; each call in a chain is read back towards its start, so this bounds the work
# Verbs are compared in lower case, with only their letters.
_START = r"((debug)?assert|expect|require|check|(to|should|must)(be|have)?|is|are)?"
_EQUALITY = re.compile(
    _START + r"(deep|strict|deepstrict|str|array|content|dict|list|set|tuple|multiline)?"
    r"(eq|eql|equal|equals|equalvalues|be|is|same|exactly)(to|as)?"
)
_RELATIONS = {
    "true": re.compile(_START + r"(|ok|true|truthy|that)"),
    "false": re.compile(_START + r"(false|falsy|falsey|notok|not)|refute"),
    "present": re.compile(
        _START + r"(defined|(is)?not(be)?(none|nil|null|undefined|empty)(value)?)"
        r"|(refute|wontbe|(notto|tonot)be)nil"
    ),
    "raises": re.compile(_START + r"(raises(regex)?|throws?|failswith|exception|raiseerror)"),
    "fail": re.compile(r"fail|flunk|addfailure"),
}
# A verb that starts so is a library's own. Any other may be a helper that runs the code under test.
_LIBRARY_VERBS = ("to", "notto", "assert", "Assert", "ASSERT", "EXPECT", "is")


class Claim(NamedTuple):
    relation: str  # "==", "!=", one of the relations above, or the library's own word
    operands: tuple[Tokens, ...] = ()

    @classmethod
    def that(cls, condition: Tokens, holds: bool = True) -> "Claim":
        condition = tk.unwrap(condition)
        sides, found = tk.split(condition, tk.COMPARISONS | tk.OR | tk.AND)
        if len(found) == 1 and found[0] in tk.EQUAL | tk.UNEQUAL and condition[0] != "not":
            return cls("==" if (found[0] in tk.EQUAL) == holds else "!=", tuple(sides))
        if not holds and condition[:5] == ("!", "reflect", ".", "DeepEqual", "("):  # Go's `!=`
            return cls.called("equal", tk.items(condition[4:]))
        return cls("true" if holds else "false", (condition,))

    @classmethod
    def called(cls, verb: str, arguments: list[Tokens]) -> "Claim":
        """From a call such as `assertEqual(a, b, message)`. The message is left out."""
        word = re.sub(r"[^a-z]", "", verb.lower())
        if len(arguments) >= 2 and _EQUALITY.fullmatch(word):
            return cls("==", tuple(arguments[:2]))
        relation = next((name for name, words in _RELATIONS.items() if words.fullmatch(word)), verb)
        if relation == "fail":
            return cls("fail")
        if relation in ("true", "false") and arguments:
            return cls.that(arguments[0], holds=relation == "true")
        return cls(relation, tuple(arguments[:1] if relation == "present" else arguments))

    @property
    def key(self) -> Tokens:
        operands = tk.bare(token for operand in self.operands for token in operand)
        return (f"@{self.relation}", *operands)  # marked so as to be neither a name nor a value

    @property
    def always_holds(self) -> bool:
        if not self.operands:
            return False
        if self.relation in ("true", "false"):
            value = tk.truth(self.operands[0])
            if value is not None:
                return value == (self.relation == "true")
        if self.relation == "==" and tk.compare(self.operands[0], "==", self.operands[1]):
            return True
        is_known = self.relation in ("true", "false", "present", "==", "!=")
        is_library = is_known or self.relation.startswith(_LIBRARY_VERBS)
        return is_library and tk.is_literal(self.key[1:])

    @property
    def compared(self) -> Tokens | None:
        """The subject, if it is claimed to equal something."""
        return self.operands[0] if self.relation == "==" else None

    @property
    def present_subject(self) -> Tokens | None:
        """The subject, if all that is claimed is that it exists."""
        first, *rest = map(tk.bare, self.operands or [()])
        is_not_null = self.relation == "!=" and len(rest[0]) == 1 and rest[0][0] in tk.NULL
        is_anything = bool(rest) and rest[0][-1:] == ("anything",)
        return first if self.relation in ("true", "present") or is_not_null or is_anything else None


class Link(NamedTuple):
    """One step of a chain such as `expect(x).not.toBe(1)`."""

    name: str
    given: Node | None = None  # the list of its arguments
    extras: tuple[Node, ...] = ()  # a block, type arguments, or the operand of an infix call
    receiver: Node | None = None

    @property
    def arguments(self) -> list[Tokens]:
        if self.given and self.given.type == "token_tree":  # tokens, with no syntax between them
            return tk.items(syntax.tokens(self.given))
        given = (syntax.tokens(node) for node in (*parts(self.given), *self.extras))
        return [argument for argument in given if argument]


def chain(node: Node | None) -> list[Link]:
    """In every grammar, a link has a callee alone, or else a receiver and a name."""
    links: list[Link] = []
    link = Link("")
    while node and _LINK.fullmatch(node.type) and len(links) < _LONGEST:
        given, extras, rest = _sorted_parts(node)
        link = Link("", given or link.given, (*extras, *rest[2:], *link.extras))
        if len(rest) > 1:
            name = text(rest[1]).partition("<")[0].strip("'\"")
            types = [part for part in parts(rest[1]) if _EXTRAS.fullmatch(part.type)]
            links.append(Link(name, link.given, (*link.extras, *types), rest[0]))
            link = Link("")
        node = rest[0] if rest else None
    is_name = node and node.descendant_count <= 3 and re.fullmatch(r"[$\w`]+[?!]?", text(node))
    return [link._replace(name=text(node) if is_name else ""), *reversed(links)]


def spelled(links: list[Link]) -> str:
    return ".".join(link.name for link in links)


def claims(links: list[Link], pack: Pack) -> list[Claim]:
    """What a call asserts."""
    for index, link in enumerate(links):
        if re.fullmatch(pack.verbs, link.name):
            subject = syntax.tokens(link.receiver) or ("subject",)
            return list(_fluent(subject, links[index:], pack))
        if re.fullmatch(pack.subjects, link.name) and (found := _about(links[index:], pack)):
            return found
    if re.fullmatch(pack.asserts, spelled(links)):
        return [plain(links[-1].name, links[-1].arguments, pack)]
    return []


def plain(verb: str, arguments: list[Tokens], pack: Pack) -> Claim:
    """From a call such as `assertEquals(90, total)`, with the subject first in either order."""
    if pack.message_first and _starts_with_message(verb, arguments):
        arguments = arguments[1:]
    claim = Claim.called(verb, arguments)
    if claim.relation != "==" or len(arguments) < 2:
        return claim
    first, second = map(tk.is_literal, claim.operands)
    is_reversed = not second and (first or pack.expected_first)
    return claim._replace(operands=claim.operands[::-1]) if is_reversed else claim


def _sorted_parts(node: Node) -> tuple[Node | None, list[Node], list[Node]]:
    """A link's argument list, its extras, and the rest."""
    inner = parts(node)
    lists = (part for part in inner if _ARGUMENTS.fullmatch(part.type))
    given = field(node, "arguments") or next(lists, None)
    extras = [part for part in inner if _EXTRAS.fullmatch(part.type)]
    rest = [part for part in inner if part != given and part not in extras]
    return given, [part for part in extras if part.named_child_count], rest


def _about(links: list[Link], pack: Pack) -> list[Claim]:
    """From `assertThat(x).isEqualTo(1)` or `assertThat(x, equalTo(1))`."""
    head, *rest = links
    if rest:
        subject = head.arguments[0] if head.arguments else (head.name,)
        return list(_fluent(subject, rest, pack))
    given = [parts(a)[-1] if a.type.endswith("argument") else a for a in parts(head.given)]
    while given and syntax.is_string(given[-1]):  # a message
        given.pop()
    if len(given) < 2:
        return []
    return list(_fluent(syntax.tokens(given[-2]), chain(given[-1]), pack))


def _fluent(subject: Tokens, links: list[Link], pack: Pack) -> Iterator[Claim]:
    """One claim for each link that is given something, and one for the last."""
    if re.fullmatch(pack.takes_matcher, links[-1].name) and parts(links[-1].given):
        matcher = parts(links[-1].given)[0]
        inner = chain(matcher)
        inner = inner if inner[0].name else [Link("fit", extras=(matcher,))]
        links = [*links[:-1], Link(links[-1].name), *inner]
    links = [link for link in links if not re.fullmatch(pack.asides, link.name)]
    verb = ""
    for link in links:
        verb += link.name
        if link.arguments or link is links[-1]:
            yield Claim.called(verb, [subject, *link.arguments])
            verb = ""


def _starts_with_message(verb: str, arguments: list[Tokens]) -> bool:
    needed = 2 if re.search("Equals|Same", verb) else 1
    if len(arguments) <= needed:
        return False
    return tk.is_string(arguments[0][0]) and not tk.is_string(arguments[-1][0])
