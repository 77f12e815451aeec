"""Changes to what a test expects. They are a flag only if the test was red."""

from collections.abc import Iterable, Iterator

from loopctl.guard.change import quote
from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Assertion
from loopctl.guard.suites.edit import Edit, Weakening, claim, live

_LOOSENING = {"not", "!", "or", "||", "approx", "+", "-", "*", "/", "abs", "round", "if", "?"}
_ORDERINGS = {"<", ">", "<=", ">=", "in", "not in"}


def rewritten(edit: Edit) -> Iterator[Weakening]:
    if not edit.was_red:
        return
    if changed := _changed_assertion(edit):
        old, new = changed
        what = f"failing, and then {quote(old.text)} became {quote(new.text)}"
        yield Weakening("expectation", edit.new, new.line, what)
    elif dropped := [word for word in _inputs(edit) if is_dropped(edit, word)]:
        added = [word for word in edit.words_now - edit.words_then if tk.is_value(word)]
        fate = f"became {_listed(added)}" if added else "was dropped"
        what = f"failing, and then {_listed(dropped)} {fate}"
        yield Weakening("expectation", edit.new, edit.new.line, what)
    elif swapped := _changed_feed(edit):
        what = f"failing, and then {quote(swapped[0])} became {quote(swapped[1])}"
        yield Weakening("expectation", edit.new, edit.new.line, what)


def _changed_assertion(edit: Edit) -> tuple[Assertion, Assertion] | None:
    if not edit.lost or not edit.gained:
        return None
    after = edit.around.after
    in_helpers = [a for helper in after.helpers(edit.new) for a in live(helper.body.assertions)]
    relations = {assertion.claim.relation for assertion in (*edit.gained, *in_helpers)}
    is_unseen = any(a.helper and not after.helper(edit.new, a.helper) for a in edit.gained)
    by_shape = {shape(claim(assertion)): assertion for assertion in edit.gained}
    for old in edit.lost:
        if claim(old) in edit.around.arrived and not edit.is_folded:
            continue
        if new := by_shape.get(shape(claim(old))):
            return old, new
        is_reworded = not (old.claim.relation in relations or old.helper or is_unseen)
        if is_reworded or any(is_dropped(edit, word) for word in claim(old)[1:]):
            return old, edit.gained[0]
    slack = _LOOSENING.intersection(edit.words_now - edit.words_then)
    return next(((edit.lost[0], a) for a in edit.gained if slack.intersection(claim(a))), None)


def _changed_feed(edit: Edit) -> tuple[str, str] | None:
    """A row or a variable whose values were swapped about, or worked out in another way."""
    old, new = edit.old.body, edit.new.body
    if len(old.rows) == len(new.rows):
        kept = {row.key for row in new.rows}
        for was, now in zip(old.rows, new.rows, strict=True):
            if was.key not in kept and shape(was.key) == shape(now.key):
                return was.text, now.text
    values = {syntax.text(target): value for target, value in new.bindings}
    for target, value in old.bindings:
        name = syntax.text(target)
        if name.startswith(("want", "expect")) and name in values:
            lost = set(syntax.tokens(value)) - set(syntax.tokens(values[name]))
            if any(is_dropped(edit, word) for word in lost):
                return syntax.text(value), syntax.text(values[name])
    return None


def _inputs(edit: Edit) -> list[str]:
    """The values that fed the assertions, from tables, variables, constants and helpers."""
    old, before = edit.old, edit.around.before
    named = {word for assertion in edit.had for word in claim(assertion)}
    words = [word for row in old.body.rows for word in row.key]
    for target, value in old.body.bindings:
        if named.intersection(syntax.tokens(target)):
            words += syntax.tokens(value)
    for name in old.body.words:
        words += before.constant(old, name)
    reached = (a for helper in before.helpers(old) for a in helper.body.assertions)
    moved = edit.around.arrived
    words += (w for a in (*edit.lost, *reached) if claim(a) not in moved for w in claim(a))
    words += (word for cases in old.body.looped_over for word in syntax.tokens(cases))
    if old.is_tabled and not old.body.rows:
        words += syntax.tokens(*old.header)
    return [word for word in dict.fromkeys(words) if tk.is_value(word)]


def is_dropped(edit: Edit, word: str) -> bool:
    now = edit.words_now[word]
    if tk.is_name(word) and not now:  # a rename is no new expectation
        bound = syntax.tokens(*(target for target, _ in edit.old.body.bindings), *edit.old.header)
        is_local = word in bound or word in edit.old.suite.helpers or word == "self"
        return not is_local and word not in edit.around.removed.vanished
    matters = tk.is_name(word) or tk.is_value(word) or word in _ORDERINGS
    return matters and now < (1 if edit.is_folded else edit.words_then[word])


def shape(key: tk.Tokens) -> tk.Tokens:
    return tuple("" if tk.is_value(token) else token for token in key)


def _listed(values: Iterable[str]) -> str:
    return quote(spelled(values))


def spelled(values: Iterable[str]) -> str:
    return ", ".join(f'{value}"' if value[0] == tk.STRING else value for value in values)
