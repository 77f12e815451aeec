"""Parses shell text into a tree.

This is not tree-sitter-bash, for two reasons. An idle stop reads the turn's commands, and may
import no library. And that grammar (0.25) joins lines after a long pipeline, and reads
`a && b 2>&1 | c` as `(a && b) | c`: both change whose failure counts.
"""

import re
from typing import NamedTuple

from loopctl.shell import MAX_LENGTH

_BLANK = re.compile(r"(?:[ \t\r]+|\\\r?\n|#.*)*")
_TOKEN = re.compile(r"&&|\|\||;;&?|;&|\|&|&(?!>)|[;|()\n]|[^ \t\r\n;&|()]*")
_REDIRECT = re.compile(r"\d*(<<<|<<-?|[<>]&|&>>?|>[>|]|<>|[<>](?!\())")
_UNQUOTED = re.compile(r"""[^ \t\r\n;&|()<>'"\\$`]+|\\.|'[^']*'""", re.DOTALL)
_ORDINARY = re.compile(r"""[^"'()}\]\\$`]+""")
_EXPANSION = re.compile(r"""\$\(\(?|\$\{|\$[\w@*#?$!-]|`(?:\\.|[^`\\])*`""", re.DOTALL)
_ENDS_CASE = (";;", ";&", ";;&")
_OPENERS = ("(", "{", "if", "case", "for", "while", "until", "function")
_CLOSERS = ("then", "elif", "else", "fi", "do", "done", "esac", "}", ")", *_ENDS_CASE)
# The keywords that open a block, and those that can end it.
_ENDED_BY = {
    **dict.fromkeys(("if", "elif"), ("then",)),
    **dict.fromkeys(("for", "while", "until"), ("do",)),
    "then": ("elif", "else", "fi"),
    "else": ("fi",),
    "do": ("done",),
    "(": (")",),
    "{": ("}",),
}


class Node:
    """A command. A simple one has words, and a compound one has blocks."""

    def __init__(self) -> None:
        self.words: list[str] = []  # without their quotes
        self.offsets: list[int] = []  # where each word starts in `source`
        self.source = ""
        self.expanded: list[int] = []  # the words that hold a variable or a substitution
        self.written: list[str] = []  # the files that it redirects into
        self.input = ""  # a here-document
        self.substitutions: list[Block] = []
        self.blocks: list[tuple[str, Block]] = []  # each with the keyword that opens it


class Pipeline(NamedTuple):
    stages: list[Node]
    negated: bool
    then: str  # "&&", "||", "&" or ";"


Block = list[Pipeline]


def parse(text: str) -> tuple[Block, bool]:
    """As much as can be made out, and whether that is all of it."""
    if len(text) > MAX_LENGTH:
        return [], False
    parser = _Parser(text)
    try:
        return parser.block(), parser.sound
    except RecursionError:
        return [], False


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.at, self.sound = text, 0, True
        self.expansions = 0
        self.documents: list[tuple[Node, str, bool]] = []  # each starts on the next line

    # Commands

    def block(self, *closers: str) -> Block:
        pipelines = []
        while (token := self.peek_past_lines()) and token not in closers:
            if token in (*_CLOSERS, ";", "&", "&&", "||", "|", "|&"):
                self.sound = False
                self.take(token)
            else:
                pipelines.append(self.pipeline())
        if pipelines and pipelines[-1].then in ("&&", "||"):
            self.sound = False
            pipelines[-1] = pipelines[-1]._replace(then=";")
        return pipelines

    def pipeline(self) -> Pipeline:
        negated = bool(self.take("!"))
        stages = [self.command()]
        while self.take("|", "|&"):
            self.peek_past_lines()
            stages.append(self.command())
        return Pipeline(stages, negated, self.take("&&", "||", "&", ";") or ";")

    def command(self) -> Node:
        node = Node()
        opener = "" if self.text.startswith("((", self.skip_blanks()) else self.take(*_OPENERS)
        if opener == "case":
            self.cases(node)
        elif opener == "function":
            self.word(node)
            self.function(node)
        elif opener:
            self.compound(node, opener)
        else:
            self.simple(node)
        while self.redirect(node):
            pass
        return node

    def compound(self, node: Node, keyword: str) -> None:
        while keyword == "for" and self.peek() != "do" and self.word(node) is not None:
            self.take(";")
        while closers := _ENDED_BY.get(keyword):
            node.blocks.append((keyword, self.block(*closers)))
            keyword = self.expect(*closers)

    def cases(self, node: Node) -> None:
        self.word(node)
        self.peek_past_lines()
        self.expect("in")
        while self.peek_past_lines() not in ("esac", ""):
            while self.take("(", "|") or self.word(node) is not None:
                pass
            if not self.expect(")"):
                return
            node.blocks.append(("case", self.block("esac", *_ENDS_CASE)))
            self.take(*_ENDS_CASE)
        self.expect("esac")

    def function(self, node: Node) -> None:
        if self.take("("):
            self.expect(")")
        self.peek_past_lines()
        node.blocks.append(("function", [Pipeline([self.command()], False, ";")]))

    def simple(self, node: Node) -> None:
        start = self.at
        while True:
            offset, expansions = self.skip_blanks() - start, self.expansions
            if not self.redirect(node):
                if (word := self.word(node)) is None:
                    break
                node.expanded += [len(node.words)] if self.expansions > expansions else []
                node.words.append(word)
                node.offsets.append(offset)
            node.source = self.text[start : self.at]
        if len(node.words) == 1 and self.peek() == "(":
            self.function(node)
        elif not node.source or self.peek() == "(":
            self.sound = False

    def redirect(self, node: Node) -> bool:
        if not (found := _REDIRECT.match(self.text, self.skip_blanks())):
            return False
        operator, self.at = found[1], found.end()
        target = self.word(node)
        if target is None:
            self.sound = False
        elif operator == "<<<":
            node.input = target
        elif operator.startswith("<<"):
            is_quoted = self.text[found.end() : self.at].strip() != target
            self.documents.append((node, target, is_quoted))
        elif ">" in operator and target not in ("/dev/null", "/dev/stdout", "/dev/stderr"):
            is_descriptor = operator == ">&" and (target.isdigit() or target == "-")
            node.written += [] if is_descriptor else [target]
        return True

    def here_documents(self) -> None:
        documents, self.documents = self.documents, []
        for node, delimiter, is_quoted in documents:
            end = re.compile(rf"(?m)^\t*{re.escape(delimiter)}\r?$|\Z").search(self.text, self.at)
            assert end
            node.input, self.at = self.text[self.at : end.start()], end.end()
            if not is_quoted:
                inner = _Parser(node.input)
                inner.until("", node)
                self.sound &= inner.sound

    # Words

    def word(self, node: Node) -> str | None:
        start, value = self.skip_blanks(), ""
        if self.text.startswith(("[[ ", "(("), start):  # operators mean something else in these
            self.at += 1
            self.until("]]" if self.text[start] == "[" else ")", node)
            return self.text[start : start + 2]
        while (piece := self.piece(node, value)) is not None:
            value += piece
        return value if self.at > start else None

    def piece(self, node: Node, before: str) -> str | None:
        start = self.at
        if found := _UNQUOTED.match(self.text, start):
            self.at, piece = found.end(), found[0]
            return {"'": piece[1:-1], "\\": piece[1:].strip("\n")}.get(piece[0], piece)
        if self.eat('"'):
            return self.until('"', node)
        if self.eat("$'"):
            self.expansions += 1  # its escapes are not worked out
            return self.until("'", node)
        if self.eat("<(") or self.eat(">("):
            self.expansions += 1
            self.substitution(node)
        elif before.endswith(tuple("=?*+@!")) and self.eat("("):  # an array, or a pattern
            self.until(")", node)
        elif self.eat("'") or self.eat("\\"):
            self.sound = False
        elif not self.expansion(node) and not self.eat("$"):
            return None
        return self.text[start : self.at]

    def until(self, closer: str, node: Node) -> str:
        """Text in which only expansions and backslashes are special. "" closes at the end."""
        pieces: list[str] = []
        while self.at < len(self.text):
            start = self.at
            if closer and self.eat(closer):
                return "".join(pieces)
            if closer == ")" and self.eat("("):
                self.until(")", node)
            elif ordinary := _ORDINARY.match(self.text, start):
                self.at = ordinary.end()
            elif not self.expansion(node):
                self.at += 2 if self.text[start] == "\\" else 1
            piece = self.text[start : self.at]
            is_escape = piece[0] == "\\" and piece[1:] in '$`"\\\n'
            pieces.append(piece[1:].strip("\n") if is_escape else piece)
        self.sound &= not closer
        return "".join(pieces)

    def expansion(self, node: Node) -> bool:
        if not (found := _EXPANSION.match(self.text, self.at)):
            is_unclosed = self.eat("`")
            self.sound &= not is_unclosed
            return is_unclosed
        self.at = found.end()
        self.expansions += 1
        if found[0] == "$(":
            self.substitution(node)
        elif found[0] == "$((":
            self.at -= 1
            self.until(")", node)
        elif found[0] == "${":
            self.until("}", node)
        elif found[0].startswith("`"):
            block, sound = parse(re.sub(r"\\([`$\\])", r"\1", found[0][1:-1]))
            self.sound &= sound
            node.substitutions.append(block)
        return True

    def substitution(self, node: Node) -> None:
        node.substitutions.append(self.block(")"))
        self.expect(")")

    # Tokens

    def skip_blanks(self) -> int:
        if blanks := _BLANK.match(self.text, self.at):
            self.at = blanks.end()
        return self.at

    def peek(self) -> str:
        found = _TOKEN.match(self.text, self.skip_blanks())
        token = (found[0] if found else "") or self.text[self.at : self.at + 2]  # `&>`
        return re.split("[<>]", token)[0] or token

    def peek_past_lines(self) -> str:
        while self.take("\n"):
            self.here_documents()
        return self.peek()

    def take(self, *tokens: str) -> str:
        token = self.peek()
        return token if token in tokens and self.eat(token) else ""

    def eat(self, text: str) -> bool:
        is_next = self.text.startswith(text, self.at)
        self.at += len(text) if is_next else 0
        return is_next

    def expect(self, *tokens: str) -> str:
        token = self.take(*tokens)
        self.sound &= bool(token)
        return token
