"""The ways in which an edit weakens a test that is still there."""

import re
from collections import Counter
from collections.abc import Iterator

from loopctl.guard.change import quote
from loopctl.guard.languages import syntax
from loopctl.guard.languages import tokens as tk
from loopctl.guard.languages.model import Assertion
from loopctl.guard.suites.edit import Edit, Weakening, claim, live, new_marks, without
from loopctl.guard.suites.expectations import rewritten


def weakenings(edit: Edit) -> list[Weakening]:
    """Those of the most telling kind, so that one edit is flagged once."""
    kinds = (_marked, _muted, _hedged, _removed, _cut, _loosened, rewritten)
    return next((found for kind in kinds if (found := list(kind(edit)))), [])


def _marked(edit: Edit) -> Iterator[Weakening]:
    before, after = edit.around.before.marks(edit.old), edit.around.after.marks(edit.new)
    plain = {row.key for row in edit.old.body.rows if not row.mark}
    on_rows = [row.mark for row in edit.new.body.rows if row.mark and row.key in plain]
    marks = new_marks(before, after, strict=edit.was_red)
    returned_early = edit.had and all(assertion.hedge == "return" for assertion in edit.had)
    if returned_early and not edit.was_red and all(a.hedge != "return" for a in edit.has):
        marks = [mark for mark in marks if mark.always]  # the same skip, now said openly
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
    hedges = {"return": "now follows an early return"}
    if edit.was_red:
        hedges["condition"] = "now runs only under a condition"
    for hedge, how in hedges.items():
        had, has = ([a for a in side if a.hedge != hedge] for side in (edit.had, edit.has))
        was_free = set(map(claim, without(had, has, claim)))
        hedged = [a for a in edit.has if a.hedge == hedge and claim(a) in was_free]
        if hedged and len(edit.has) - len(has) > len(edit.had) - len(had):
            what = f"weakened: {quote(hedged[0].text)} {how}"
            yield Weakening("assertion", edit.new, hedged[0].line, what)


def _removed(edit: Edit) -> Iterator[Weakening]:
    new = edit.new
    if not edit.had and new.is_hollow and not edit.old.is_hollow:
        yield Weakening("emptied", new, new.line, "emptied")
    lost = [a for a in edit.lost if not (_is_elsewhere(edit, claim(a)) or _is_plumbing(edit, a))]
    if new.is_tabled and not edit.old.is_tabled:  # one assertion now runs for each row
        repeated = set(map(claim, edit.has)) if len(new.body.rows) > 1 else set()
        lost = [assertion for assertion in lost if claim(assertion) not in repeated]
    if not lost:
        return
    homes = _new_homes(edit)
    orphans = [a for a in lost if not (_is_housed(claim(a), homes) or _is_restated(edit, a))]
    missing = min(len(orphans), len(lost) - _replacements(edit))
    if missing > 0 and not edit.has and not new.subtests:
        yield Weakening("emptied", new, new.line, "left with no assertion")
    elif missing > 0:
        kept = {word for assertion in edit.gained for word in claim(assertion)}
        orphans.sort(key=lambda a: len(kept.intersection(claim(a))) / len(claim(a)))
        shown = quote("; ".join(dict.fromkeys(orphan.text for orphan in orphans[:missing])))
        yield Weakening("assertion", new, new.line, f"weakened: {shown} is gone")


def _cut(edit: Edit) -> Iterator[Weakening]:
    """A row of a table is a test too."""
    old, new = edit.old.body.rows, edit.new.body.rows
    if len(new) >= len(old) or (edit.gained and not new):
        return
    lost, gained = without(old, new, lambda r: r.key), without(new, old, lambda r: r.key)
    kept = {row.key for row in new}
    lost = [r for r in lost if not (r.mark or r.key in kept or _is_elsewhere(edit, r.key))]
    if not new:  # the table may have moved to a constant
        lost = [row for row in lost if not _is_housed(row.key, set(edit.words_now))]
    if len(lost) > len(gained):
        shown = quote(", ".join(row.text for row in lost))
        yield Weakening("deleted", edit.new, edit.new.line, f"cut: the case {shown} is gone")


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


def _is_plumbing(edit: Edit, lost: Assertion) -> bool:
    may_go = bool(edit.has) and not edit.was_red
    return may_go and edit.new.suite.reader.is_plumbing(lost, edit.old, edit.new)


def _is_restated(edit: Edit, lost: Assertion) -> bool:
    """Whether its subject is still compared for equality, as often as before."""
    then, now = (
        [a.claim.operands[0] for a in side if a.claim.relation == "=="]
        for side in (edit.lost, edit.gained)
    )
    subject = lost.claim.operands[0] if lost.claim.relation == "==" else None
    return subject is not None and now.count(subject) >= then.count(subject)


def _is_housed(key: tk.Tokens, homes: set[str]) -> bool:
    wanted = [word for word in key if tk.is_value(word)] or [w for w in key if tk.is_name(w)]
    return bool(wanted) and all(word in homes or _is_quoted(word, homes) for word in wanted)


def _is_quoted(word: str, homes: set[str]) -> bool:
    """Whether a phrase is now part of a longer string, such as a pattern for an error's text."""
    return word[0] == tk.STRING and " " in word and any(word[1:] in home for home in homes)


def _new_homes(edit: Edit) -> set[str]:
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
    homes = {word for assertion in (*edit.gained, *delegates) for word in claim(assertion)}
    for target, value in edit.new.body.bindings:
        if homes.intersection(syntax.tokens(target)):
            homes.update(syntax.tokens(value))
    return homes


def _replacements(edit: Edit) -> int:
    """How many assertions the test gained, counting those in helpers that it now reaches."""
    before, after = edit.around.before, edit.around.after
    known = {helper.name for helper in before.helpers(edit.old)}
    fresh = [helper for helper in after.helpers(edit.new) if helper.name not in known]
    direct = [a for a in edit.gained if after.helper(edit.new, a.helper) not in fresh]
    return len(direct) + sum(len(live(after.assertions(helper))) for helper in fresh)
