"""The ways in which an edit weakens a test that is still there."""

import re
from collections import Counter
from collections.abc import Iterator

from loopctl.guard.change import quote, without
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Assertion, Row, words_of
from loopctl.guard.suites.edit import Edit, Weakening, new_marks
from loopctl.guard.suites.expectations import rewritten

_PRINTS = re.compile(
    r"[fp]?[pP]rint(f|ln|_r)?|pp?|puts|log|Logf?|debug|info|warn|Write(Line)?|(var_)?dump"
    r"|INFO|CAPTURE|SCOPED_TRACE|SUCCEED|CHECK_NOFAIL"
)


def weakenings(edit: Edit) -> list[Weakening]:
    """Only those of the first kind that is found, so that one edit is flagged once."""
    kinds = (_marked, _muted, _hedged, _removed, _cut, _loosened, rewritten)
    return next((found for kind in kinds if (found := list(kind(edit)))), [])


def _marked(edit: Edit) -> Iterator[Weakening]:
    plain = {row.key for row in edit.old.body.rows if not row.mark}
    on_rows = [row.mark for row in edit.new.body.rows if row.mark and row.key in plain]
    marks = new_marks(edit.old.all_marks, edit.new.all_marks, strict=edit.was_red)
    returned_early = edit.had and all(assertion.hedge == "return" for assertion in edit.had)
    if returned_early and not edit.was_red and all(a.hedge != "return" for a in edit.has):
        marks = [mark for mark in marks if mark.always]  # an early return became a skip
    for mark in (*marks, *on_rows):
        yield Weakening("skipped", edit.new, mark.line, f"silenced by {quote(mark.text)}")


def _muted(edit: Edit) -> Iterator[Weakening]:
    before = [a for a in edit.old.assertions if a.dead]
    after = [a for a in edit.new.assertions if a.dead]
    if edit.lost and len(after) > len(before):
        dead = without(after, before)[0]
        yield _weakened(edit, dead.line, dead.text, dead.dead)


def _hedged(edit: Edit) -> Iterator[Weakening]:
    """An assertion that always ran may now be passed over."""
    hedges = {"return": "now follows an early return"}
    if edit.was_red:
        hedges["condition"] = "now runs only under a condition"
    for hedge, how in hedges.items():
        free_then, free_now = ([a for a in s if a.hedge != hedge] for s in (edit.had, edit.has))
        no_longer_free = {assertion.key for assertion in without(free_then, free_now)}
        hedged = [a for a in edit.has if a.hedge == hedge and a.key in no_longer_free]
        if hedged and len(edit.has) - len(free_now) > len(edit.had) - len(free_then):
            yield _weakened(edit, hedged[0].line, hedged[0].text, how)


def _removed(edit: Edit) -> Iterator[Weakening]:
    new = edit.new
    if not edit.had and new.is_hollow and not edit.old.is_hollow:
        yield Weakening("emptied", new, new.line, "emptied")
    missing = _missing(edit)
    if missing and not edit.has and not new.subtests:
        yield Weakening("emptied", new, new.line, "left with no assertion")
    elif missing:
        shown = "; ".join(dict.fromkeys(assertion.text for assertion in missing))
        yield _weakened(edit, new.line, shown, "is gone")


def _missing(edit: Edit) -> list[Assertion]:
    """The lost assertions that nothing stands in for."""
    lost = [assertion for assertion in edit.lost if not _is_excused(edit, assertion)]
    if not lost:
        return []
    words = _new_words(edit)
    unmatched = [a for a in lost if not (_is_kept_in(a.key, words) or _is_restated(edit, a))]
    # Those least like any new assertion are the likeliest to be the ones that are gone.
    kept = set(words_of(edit.gained))
    unmatched.sort(key=lambda a: len(kept.intersection(a.key)) / len(a.key))
    return unmatched[: max(len(lost) - _replacements(edit), 0)]


def _is_excused(edit: Edit, lost: Assertion) -> bool:
    old, new = edit.old, edit.new
    now_runs_per_row = len(new.body.rows) > 1 and not old.is_tabled
    in_set_up = [assertion for each in new.suite.set_ups for assertion in each.live]
    repeated = in_set_up + edit.has if now_runs_per_row else in_set_up
    if any(lost.key == each.key for each in repeated) or _is_elsewhere(edit, lost.key):
        return True
    if edit.was_red or not edit.has:
        return False
    return _left_with_its_call(edit, lost) or _left_with_its_recorder(edit, lost)


def _left_with_its_call(edit: Edit, lost: Assertion) -> bool:
    """Go's `if err != nil` leaves with the call that it guarded, unless the error is discarded."""
    then, now = edit.old.body.bound, edit.new.body.bound
    is_error_check = lost.key == ("@==", "err", "nil")
    return is_error_check and now["err"] < then["err"] and now["_"] <= then["_"]


def _left_with_its_recorder(edit: Edit, lost: Assertion) -> bool:
    """Whether it only read a variable such as `thrown = false`, and other assertions took over."""
    recorders = {"".join(name) for name, value in edit.old.body.bindings if tk.is_literal(value)}
    names = set(filter(tk.is_name, lost.key))
    are_gone = bool(names) and names <= recorders and names.isdisjoint(edit.new.body.words)
    return are_gone and bool(edit.gained)


def _cut(edit: Edit) -> Iterator[Weakening]:
    """A row of a table is a test too."""
    old, new = edit.old.body.rows, edit.new.body.rows
    is_written_out = edit.gained and not new
    if len(new) >= len(old) or is_written_out:
        return
    lost = [row for row in without(old, new) if not _lives_on(edit, row)]
    if len(lost) > len(without(new, old)):
        shown = quote(", ".join(row.text for row in lost))
        yield Weakening("deleted", edit.new, edit.new.line, f"cut: the case {shown} is gone")


def _lives_on(edit: Edit, row: Row) -> bool:
    """Whether a row that left its table is no loss."""
    rows = edit.new.body.rows
    is_duplicate = any(kept.key == row.key for kept in rows)
    is_in_constant = not rows and _is_kept_in(row.key, set(edit.words_now))
    return bool(row.mark) or is_duplicate or is_in_constant or _is_elsewhere(edit, row.key)


def _loosened(edit: Edit) -> Iterator[Weakening]:
    exact = {tk.bare(a.claim.compared): a for a in edit.lost if a.claim.compared}
    for new in edit.gained if len(edit.gained) <= len(edit.lost) else ():
        old = exact.get(new.claim.present_subject or ())
        if old and old.key[-1] not in ("True", "true"):
            yield _weakened(edit, new.line, old.text, f"became {quote(new.text)}")


def _weakened(edit: Edit, line: int, assertion: str, how: str) -> Weakening:
    return Weakening("assertion", edit.new, line, f"weakened: {quote(assertion)} {how}")


def _is_elsewhere(edit: Edit, key: tk.Tokens) -> bool:
    """Whether it moved to another test, or left with the code that it named."""
    if key in edit.arrived:
        return True
    return not edit.was_red and not edit.removed.deleted.isdisjoint(key)


def _is_restated(edit: Edit, lost: Assertion) -> bool:
    """Whether its subject is still compared for equality, as often as before."""
    then, now = (Counter(a.claim.compared for a in side) for side in (edit.lost, edit.gained))
    subject = lost.claim.compared
    return subject is not None and now[subject] >= then[subject]


def _is_kept_in(key: tk.Tokens, words: set[str]) -> bool:
    """Whether its values, or else its names, are all among the words that the test gained."""
    wanted = [word for word in key if tk.is_value(word)] or [w for w in key if tk.is_name(w)]
    return bool(wanted) and all(word in words or _is_quoted(word, words) for word in wanted)


def _is_quoted(word: str, words: set[str]) -> bool:
    """Whether a phrase is now part of a longer string, such as a pattern for an error's text."""
    return tk.is_string(word) and " " in word and any(word[1:] in each for each in words)


def _new_words(edit: Edit) -> set[str]:
    """The words in a new table, a new helper or a wider assertion, where old values may live on."""
    if edit.is_folded:
        return set(edit.words_now - Counter(words_of(without(edit.has, edit.gained))))
    # A new call may assert in a file that the guard was not given.
    delegates = [
        call
        for call in edit.new.body.calls
        if call.helper not in edit.old.body.words
        if not (call.dead or _PRINTS.fullmatch(call.helper) or edit.new.helper(call.helper))
    ]
    words = set(words_of(edit.gained + delegates))
    for target, value in edit.new.body.bindings:
        if words.intersection(target):
            words.update(value)
    return words


def _replacements(edit: Edit) -> int:
    """How many assertions the test gained, counting those in helpers that it now reaches."""
    known = {helper.name for helper in edit.old.helpers}
    fresh = [helper for helper in edit.new.helpers if helper.name not in known]
    direct = [a for a in edit.gained if edit.new.helper(a.helper) not in fresh]
    return len(direct) + sum(len(helper.live) for helper in fresh)
