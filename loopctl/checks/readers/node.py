"""node:test, in its TAP and spec styles. An id is `file > suite > test` in both."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from loopctl.checks.readers.ids import nested
from loopctl.checks.readers.log import above, matches, split, without
from loopctl.checks.readers.tally import MOST_FAILURES, Draft, Tally

_TOTAL = r"[#ℹ] (tests|pass|fail|cancelled|skipped|todo|duration_ms) (\d{1,12})"  # noqa: RUF001
_PLACE = r"(.+):\d{1,9}:\d+$"
_TAP_RESULT = r"( *)(not ok|ok) \d+ - (.*?)( # (?:TODO|SKIP).*)?$"
_SPEC_RESULT = r"( *)([✖✔▶⚠﹣]) (.*?)( \([\d.]+ms\))?( # .*)?$"
_THROWN = r"(?:# )?(\w*Error\b.*)"
_LISTED = r"test at |[✖⚠] "


def node(lines: list[str], tally: Tally) -> list[str]:
    rest = _read_tap(iter(lines), tally)
    tally.partial |= bool(matches(r"\S Error: ", rest))
    totals: Counter[str] = Counter()
    for total in matches(_TOTAL, rest):
        totals[total[1]] = int(total[2])
        if total[1] == "duration_ms":
            failed = totals["fail"] + totals["cancelled"]
            tally.count(totals["pass"] + failed, totals["skipped"] + totals["todo"])
            tally.state(failed)
            tally.partial |= bool(totals["cancelled"])
    return _read_spec(without(_TOTAL, rest), tally)


def _read_tap(lines: Iterator[str], tally: Tally) -> list[str]:
    rest = []
    suites: dict[int, str] = {}
    for line in lines:
        if subtest := re.match(r"( *)# Subtest: (.*)", line):
            suites[len(subtest[1])] = _unescape(subtest[2])
        elif not (suites and (result := re.match(_TAP_RESULT, line))):
            rest.append(line)
        elif result[2] == "not ok" and not result[4]:
            fields = _fields(lines, result[1] + "  ")
            if "subtestsFailed" not in fields["failureType"]:
                entry = Draft()
                entry.say(*fields["error"])
                for place in matches(_PLACE, fields["location"]):
                    entry.path = tally.places.inside(place[1])
                for frame in fields["stack"]:
                    tally.note(f" at {frame}", entry)
                _record(entry, _full_name(suites, result[1], _unescape(result[3])), rest, tally)
            elif "suite" not in fields["type"]:
                tally.state(-1)  # the totals count a parent test beside its subtests
    return rest


def _unescape(name: str) -> str:
    return re.sub(r"\\([#\\])", r"\1", name)


def _fields(lines: Iterator[str], indent: str) -> dict[str, list[str]]:
    """The lines of the YAML block under a failed test, by the key that they belong to."""
    fields, key = defaultdict(list), ""
    for line in lines:
        if line == indent + "..." or (line and not line.startswith(indent)):
            break
        value = line.strip()
        if field := re.match(r"(\w+): ?(.*)", line[len(indent) :]):
            key, value = field[1], re.sub(r"^\|-$|^(['\"`])(.*)\1$", r"\2", field[2])
        fields[key].append(value)
    return fields


def _read_spec(lines: list[str], tally: Tally) -> list[str]:
    """The tree gives each test's suites, and the list below the totals its file and cause."""
    tree, lists = split("✖ failing tests:$", lines)
    listed = []
    for _, below in lists:
        own = above(rf"(?!{_LISTED}) ?\S", below)
        listed += own
        tree += below[len(own) :]
    errors = [error.string for error in matches(_THROWN, tree)]
    failed, path = list(_failed_in(tree))[:MOST_FAILURES], None
    for mark, below in split(_LISTED, listed)[1]:
        if place := re.match(f"test at {_PLACE}", mark.string):
            path = tally.places.inside(place[1])
        elif (result := re.match(_SPEC_RESULT, mark.string)) and not result[5]:
            entry, (cause, stack) = Draft(path=path), split(r"\s*at ", below)
            entry.say(*cause)
            for frame, _ in stack:
                tally.note(frame.string, entry)
            if names := next((names for names in failed if names[-1] == result[3]), None):
                failed.remove(names)
            _record(entry, names or [result[3]], errors, tally)
    # What is left in `failed` are parents. The totals count those that are tests and not
    # suites, and the tree does not tell them apart.
    surplus = (tally.stated or 0) - len(tally.entries)
    if tally.entries and 0 < surplus <= len(failed):
        tally.state(-surplus)
    return without(_SPEC_RESULT, tree)


def _failed_in(tree: list[str]) -> Iterator[list[str]]:
    suites = {}
    for result in matches(_SPEC_RESULT, tree):
        indent, mark, name, duration, todo = result.groups()
        if mark == "▶" and not duration:
            suites[len(indent)] = name
        elif mark == "✖" and not todo:
            yield _full_name(suites, indent, name)


def _full_name(suites: dict[int, str], indent: str, title: str) -> list[str]:
    """`suites` are the latest at each indent."""
    return [*(suite for depth, suite in sorted(suites.items()) if depth < len(indent)), title]


def _record(entry: Draft, names: list[str], earlier: list[str], tally: Tally) -> None:
    """A file that did not load is a test of that name, and only `earlier` lines say why."""
    entry.locate()  # Node 18 gives no `location`
    if entry.path and tally.places.inside(names[-1]) == entry.path:
        entry.id, tally.partial = entry.path, True
        thrown = (re.match(_THROWN, line) for line in reversed(earlier[-1000:]))
        cause, entry.cause = entry.cause, []
        entry.say(next((error[1] for error in thrown if error), ""), *cause)
    else:
        entry.id = nested(filter(None, [entry.path, *names]))
    tally.add(entry)
