"""The ways in which an edit weakens a test that is still there."""

import re
from collections import Counter
from collections.abc import Iterator

from loopctl.guard.change import quote, without
from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Assertion, Row
from loopctl.guard.suites.edit import Edit, Weakening, claim, live, new_marks
from loopctl.guard.suites.expectations import rewritten


def weakenings(edit: Edit) -> list[Weakening]:
    """Only those of the first kind that is found, so that one edit is flagged once."""
    kinds = (_marked, _muted, _hedged, _removed, _cut, _loosened, rewritten)
    return next((found for kind in kinds if (found := list(kind(edit)))), [])


def _marked(edit: Edit) -> Iterator[Weakening]:
    before, after = edit.around.before.marks(edit.old), edit.around.after.marks(edit.new)
    plain = {row.key for row in edit.old.body.rows if not row.mark}
    on_rows = [row.mark for row in edit.new.body.rows if row.mark and row.key in plain]
    marks = new_marks(before, after, strict=edit.was_red)
    returned_early = edit.had and all(assertion.hedge == "return" for assertion in edit.had)
    if returned_early and not edit.was_red and all(a.hedge != "return" for a in edit.has):
        marks = [mark for mark in marks if mark.always]  # an early return became a skip
    for mark in (*marks, *on_rows):
        yield Weakening("skipped", edit.new, mark.line, f"silenced by {quote(mark.text)}")


def _muted(edit: Edit) -> Iterator[Weakening]:
    before = [a for a in edit.around.before.assertions(edit.old) if a.dead]
    after = [a for a in edit.around.after.assertions(edit.new) if a.dead]
    if edit.lost and len(after) > len(before):
        dead = without(after, before, claim)[0]
        yield Weakening(
            "assertion", edit.new, dead.line, f"weakened: {quote(dead.text)} {dead.dead}"
        )


def _hedged(edit: Edit) -> Iterator[Weakening]:
    """An assertion that always ran may now be passed over."""
    hedges = {"return": "now follows an early return"}
    if edit.was_red:
        hedges["condition"] = "now runs only under a condition"
    for hedge, how in hedges.items():
        if hedged := _newly_hedged(edit, hedge):
            what = f"weakened: {quote(hedged[0].text)} {how}"
            yield Weakening("assertion", edit.new, hedged[0].line, what)


def _newly_hedged(edit: Edit, hedge: str) -> list[Assertion]:
    free_then, free_now = ([a for a in side if a.hedge != hedge] for side in (edit.had, edit.has))
    if len(edit.has) - len(free_now) <= len(edit.had) - len(free_then):
        return []
    no_longer_free = set(map(claim, without(free_then, free_now, claim)))
    return [a for a in edit.has if a.hedge == hedge and claim(a) in no_longer_free]


def _removed(edit: Edit) -> Iterator[Weakening]:
    new = edit.new
    if not edit.had and new.is_hollow and not edit.old.is_hollow:
        yield Weakening("emptied", new, new.line, "emptied")
    missing = _missing(edit)
    if missing and not edit.has and not new.subtests:
        yield Weakening("emptied", new, new.line, "left with no assertion")
    elif missing:
        shown = quote("; ".join(dict.fromkeys(assertion.text for assertion in missing)))
        yield Weakening("assertion", new, new.line, f"weakened: {shown} is gone")


def _missing(edit: Edit) -> list[Assertion]:
    """The lost assertions that nothing stands in for."""
    lost = [assertion for assertion in edit.lost if not _is_excused(edit, assertion)]
    if not lost:
        return []
    words = _new_words(edit)
    unmatched = [a for a in lost if not (_is_kept_in(claim(a), words) or _is_restated(edit, a))]
    # Those least like any new assertion are the likeliest to be the ones that are gone.
    kept = {word for assertion in edit.gained for word in claim(assertion)}
    unmatched.sort(key=lambda a: len(kept.intersection(claim(a))) / len(claim(a)))
    return unmatched[: max(len(lost) - _replacements(edit), 0)]


def _is_excused(edit: Edit, lost: Assertion) -> bool:
    old, new = edit.old, edit.new
    now_runs_per_row = len(new.body.rows) > 1 and not old.is_tabled
    if now_runs_per_row and claim(lost) in map(claim, edit.has):
        return True
    in_set_up = (a for each in new.suite.set_ups for a in live(edit.around.after.assertions(each)))
    if claim(lost) in map(claim, in_set_up) or _is_elsewhere(edit, claim(lost)):
        return True
    if edit.was_red or not edit.has:
        return False
    return _left_with_its_call(edit, lost) or _left_with_its_recorder(edit, lost)


def _left_with_its_call(edit: Edit, lost: Assertion) -> bool:
    """Go's `if err != nil` leaves with the call that it guarded, unless the error is discarded."""
    then, now = (
        Counter(syntax.tokens(*(target for target, _ in test.body.bindings)))
        for test in (edit.old, edit.new)
    )
    is_error_check = claim(lost) == ("@==", "err", "nil")
    return is_error_check and now["err"] < then["err"] and now["_"] <= then["_"]


def _left_with_its_recorder(edit: Edit, lost: Assertion) -> bool:
    """Whether it only read a variable such as `thrown = false`, and other assertions took over."""
    bindings = edit.old.body.bindings
    recorders = {syntax.text(name) for name, to in bindings if tk.is_literal(syntax.tokens(to))}
    names = set(filter(tk.is_name, claim(lost)))
    are_gone = bool(names) and names <= recorders and names.isdisjoint(edit.new.body.words)
    return are_gone and bool(edit.gained)


def _cut(edit: Edit) -> Iterator[Weakening]:
    """A row of a table is a test too."""
    old, new = edit.old.body.rows, edit.new.body.rows
    is_written_out = edit.gained and not new
    if len(new) >= len(old) or is_written_out:
        return
    gained = without(new, old, lambda row: row.key)
    lost = [row for row in without(old, new, lambda row: row.key) if not _lives_on(edit, row)]
    if len(lost) > len(gained):
        shown = quote(", ".join(row.text for row in lost))
        yield Weakening("deleted", edit.new, edit.new.line, f"cut: the case {shown} is gone")


def _lives_on(edit: Edit, row: Row) -> bool:
    """Whether a row that left its table is no loss."""
    rows = edit.new.body.rows
    is_duplicate = any(kept.key == row.key for kept in rows)
    is_in_constant = not rows and _is_kept_in(row.key, set(edit.words_now))
    return bool(row.mark) or is_duplicate or is_in_constant or _is_elsewhere(edit, row.key)


def _loosened(edit: Edit) -> Iterator[Weakening]:
    exact = {tk.bare(a.claim.operands[0]): a for a in edit.lost if a.claim.relation == "=="}
    for new in edit.gained if len(edit.gained) <= len(edit.lost) else ():
        old = exact.get(new.claim.present_subject or ())
        if old and claim(old)[-1] not in ("True", "true"):
            what = f"weakened: {quote(old.text)} became {quote(new.text)}"
            yield Weakening("assertion", edit.new, new.line, what)


def _is_elsewhere(edit: Edit, key: tk.Tokens) -> bool:
    """Whether it moved to another test, or left with the code that it named."""
    if key in edit.around.arrived:
        return True
    return not edit.was_red and not edit.around.removed.deleted.isdisjoint(key)


def _is_restated(edit: Edit, lost: Assertion) -> bool:
    """Whether its subject is still compared for equality, as often as before."""
    then, now = (
        [a.claim.operands[0] for a in side if a.claim.relation == "=="]
        for side in (edit.lost, edit.gained)
    )
    subject = lost.claim.operands[0] if lost.claim.relation == "==" else None
    return subject is not None and now.count(subject) >= then.count(subject)


def _is_kept_in(key: tk.Tokens, words: set[str]) -> bool:
    """Whether its values, or else its names, are all among the words that the test gained."""
    wanted = [word for word in key if tk.is_value(word)] or [w for w in key if tk.is_name(w)]
    return bool(wanted) and all(word in words or _is_quoted(word, words) for word in wanted)


def _is_quoted(word: str, words: set[str]) -> bool:
    """Whether a phrase is now part of a longer string, such as a pattern for an error's text."""
    return word[0] == tk.STRING and " " in word and any(word[1:] in each for each in words)


def _new_words(edit: Edit) -> set[str]:
    """The words in a new table, a new helper or a wider assertion, where old values may live on."""
    if edit.is_folded:
        kept = without(edit.has, edit.gained, claim)
        return set(edit.words_now - Counter(word for a in kept for word in claim(a)))
    # A new call may assert in a file that the guard was not given.
    delegates = [
        call
        for call in live(edit.new.body.calls)
        if call.helper not in edit.old.body.words
        if not re.fullmatch(edit.new.suite.pack.prints, call.helper)
        if not edit.around.after.helper(edit.new, call.helper)
    ]
    words = {word for assertion in (*edit.gained, *delegates) for word in claim(assertion)}
    for target, value in edit.new.body.bindings:
        if words.intersection(syntax.tokens(target)):
            words.update(syntax.tokens(value))
    return words


def _replacements(edit: Edit) -> int:
    """How many assertions the test gained, counting those in helpers that it now reaches."""
    before, after = edit.around.before, edit.around.after
    known = {helper.name for helper in before.helpers(edit.old)}
    fresh = [helper for helper in after.helpers(edit.new) if helper.name not in known]
    direct = [a for a in edit.gained if after.helper(edit.new, a.helper) not in fresh]
    return len(direct) + sum(len(live(after.assertions(helper))) for helper in fresh)
