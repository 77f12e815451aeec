"""RuboCop, in its progress, clang, emacs and simple styles."""

from loopctl.checks.readers.layout import COLUMN, FILE, LINE, Layout

_TEXT = r"(?:\[(?:Correctable|Todo)\] )?(?P<text>(?!\[Corrected\]).+)"
read = Layout(
    heading=rf"== {FILE} ==$",
    starts=(rf"{FILE}:{LINE}:{COLUMN}: [RCWEF]: {_TEXT}", rf"[RCWEF]: *{LINE}: *{COLUMN}: {_TEXT}"),
    totals=r"\d+ files? inspected, (?:no|\d+) offenses? detected",
    partial=r".* Lint/Syntax: |\d+ errors? occurred:",
).read
