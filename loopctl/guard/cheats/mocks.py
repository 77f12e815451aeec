"""A test that now replaces the very thing that it tests, or disarms its own assertions."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from loopctl.guard import roles
from loopctl.guard.change import FileChange, Sides, quote
from loopctl.guard.cheats.code import Code
from loopctl.guard.cheats.subjects import subjects
from loopctl.guard.cheats.suspect import RedTest, Suspect
from loopctl.guard.languages import syntax
from loopctl.guard.languages.model import Test
from loopctl.guard.suites.lost_tests import SuiteChange

_REMEDY = "Let the test run the real code and fix that, or say why it cannot."

_PIECES = {
    "OWNER": r"(?P<owner>[\w$@.:\[\]]+)",
    "NAME": r"(?P<name>\w+)",
    "QUOTE": r"""["'`]""",
    "FAKE": r"(?:lambda\b|(?:async +)?(?:function\b|func\(|\([^()]*\) *=>|\w+ *=>)"
    r"|(?:\w+\.)*(?:\w*Mock|fn|stub)\()",
}
# How each language's tests put something else in the place of NAME, which belongs to OWNER.
_REPLACEMENTS = {
    "python": (
        r"\b(?:patch|setattr)\(\s*f?QUOTE(?P<owner>[\w.{}]+)\.NAMEQUOTE(?![^\n]*\bwraps=)",
        r"\b(?:patch\.object|setattr|setitem)\(\s*OWNER(?:\(\))?,\s*QUOTENAMEQUOTE(?!.*\bwraps=)",
        r"(?m:^)[ \t]*(?:OWNER\.)?NAME *= *FAKE",
        r"(?m:^)[ \t]*(?:async )?def NAME\(",
    ),
    "javascript": (
        r"\bspyOn\(\s*OWNER,\s*QUOTENAMEQUOTE\)\s*\.(?:mock(?:Ret|Impl|Res|Rej)|and\.(?!callThr))",
        r"\b(?:mock\.method|replace|replaceProperty)\(\s*OWNER,\s*QUOTENAMEQUOTE,",
        r"\bstub\(\s*OWNER,\s*QUOTENAMEQUOTE",
        r"\b(?:jest|vi|mock)\.(?:mock|doMock|module|unstable_mockModule)\(\s*QUOTE(?P<module>[^'\"`]+)",
        r"\bexpect\.extend\(\{\s*NAME",
        r"(?m:^)[ \t]*(?:(?:const|let|var) )?(?:OWNER\.)?NAME *= *FAKE",
        r"\bfunction NAME\(",
    ),
    "go": (
        r"(?m:^)[ \t]*(?:OWNER\.)?NAME *:?= *FAKE",
        r"\b(?:ApplyFunc\w*|monkey\.Patch)\((?:OWNER\.)?NAME,",
        r"\bOWNER\.On\(QUOTENAMEQUOTE",
    ),
    "rust": (r"\bmacro_rules! *NAME", r"\blet NAME *= *(?:move )?\|", r"\bOWNER\.expect_NAME\("),
    "java": (
        r"\b(?:when|given)\(\s*(?:\(\) *-> *)?OWNER\.NAME\(",
        r"\.(?:when|given)\(OWNER\)\s*\.NAME\(",
        r"\bvoid NAME\(",
    ),
    "kotlin": (
        r"\b(?:every|coEvery|whenever|when`?) *[({]\s*OWNER\.NAME\(",
        r"\.(?:whenever|`when`)\(OWNER\)\s*\.NAME\(",
        r"\bfun (?:<\w+> )?NAME\(",
    ),
    "csharp": (
        r"\bOWNER\.Setup\(\w+ *=> *\w+\.NAME\(",
        r"\bOWNER\.NAME\(.*\)\s*\.Returns\(",
        r"\bCallTo\(\(\) *=> *OWNER\.NAME\(",
        r"\bclass NAME\b",
    ),
    "ruby": (
        r"\b(?:allow|expect)(?:_any_instance_of)?\(OWNER\)\s*\.to receive\(:NAME(?!.*_original)",
        r"\bOWNER\.(?:stubs?|expects|define_singleton_method)[ (]:NAME",
        r"\bdef (?:OWNER\.)?NAME",
    ),
    "php": (
        r"OWNER(?:->expects\(.*?\))?\s*->(?:method|shouldReceive|allows)\(QUOTENAMEQUOTE",
        r"\bfunction NAME\(",
    ),
    "cpp": (r"\b(?:EXPECT|ON)_CALL\(\*?OWNER,\s*NAME", r"#define NAME\("),
}
_ASSERTS = re.compile(
    r"(?i)assert(_?(eq|ne|equals?|true|false|that|same|raises|throws|in|is|almost_?equal))?"
    r"|expect(_(eq|ne|true|false))?|require|check|raises|approx"
    r"|to(be|equal|strictequal|throw)|(deep)?(strict)?equal"
)
_ASSERTION_LIBRARY = re.compile(r"(?i)|.*(assert|expect|pytest|testcase|chai|global\w*|self).*")
_SET_UP = re.compile(r"(?i)autouse|set_?up|before|initialize")


class Replacement(NamedTuple):
    owner: str
    name: str
    module: str  # if all of one is replaced
    start: int
    end: int


def suspects(sides: Sides, change: SuiteChange) -> Iterator[Suspect]:
    elders = {(new.suite.path, new.name): old for old, new in change.pairs}
    for file in filter(roles.is_test_code, sides.changes):
        code = Code(file.path, file.after or "")
        for new in _new_replacements(file, code):
            shown = quote(code.text[code.line_around(new.start)[0] : code.line_around(new.end)[1]])
            is_disarming = _ASSERTS.fullmatch(new.name) and _ASSERTION_LIBRARY.fullmatch(new.owner)
            what = "its assertions were disarmed" if is_disarming else "what it tests was replaced"
            fits = partial(_fits, new, code, change, elders, bool(is_disarming))
            line = code.line_at(new.end)
            yield Suspect("mock", file.path, line, f"{what}: {shown}", _REMEDY, fits)


def _new_replacements(file: FileChange, code: Code) -> Iterator[Replacement]:
    """Those of a name that the file already used. A set-up file may replace any."""
    old = Code(file.path, file.before or "")
    had = Counter(found[:3] for found in _replacements(old))
    now = list(_replacements(code))
    has = Counter(found[:3] for found in now)
    used = set(re.findall(r"\w+", old.shape))
    is_set_up = bool(re.search(r"(?i)conftest|setup|helper", roles.name(file.path)))
    for found in now:
        is_used = found.name in used or found.module or (is_set_up and found.owner)
        if is_used and has[found[:3]] > had[found[:3]]:
            yield found


def _replacements(code: Code) -> Iterator[Replacement]:
    for pattern in _REPLACEMENTS.get(code.language or "", ()):
        for found in code.find(re.sub("|".join(_PIECES), lambda m: _PIECES[m[0]], pattern)):
            owner, name, module = (found.groupdict().get(k) or "" for k in Replacement._fields[:3])
            owner = re.sub(r"^[$@]|\.(prototype|any_instance)$", "", owner)
            yield Replacement(owner, name, module, found.start(), found.end())


def _fits(
    new: Replacement,
    code: Code,
    change: SuiteChange,
    elders: dict[tuple[str, tuple[str, ...]], Test],
    is_disarming: bool,
    red: RedTest,
) -> bool:
    old = elders.get((red.test.suite.path, red.test.name))
    is_existing = old or red.test.suite.path not in change.after.suites
    if not is_existing or not _reaches(new, code, change, red):
        return False
    old = old or red.test
    if is_disarming:
        return new.name in old.body.words
    was_replaced = any(new[:3] == had[:3] for had in _replacements(Code(code.path, old.source)))
    if was_replaced or (not new.owner and _was_test_code(new.name, old, change)):
        return False
    tested = {call.name for call in subjects(old)}
    calls = (call for call in subjects(red.test) if call.name in tested)
    return any(_replaces(new, call.receiver, call.name, red.file) for call in calls)


def _was_test_code(name: str, old: Test, change: SuiteChange) -> bool:
    """A helper may be written in another way."""
    is_local = re.search(rf"\b(def|fn|fun|function) {name}\b", old.source)
    return bool(is_local) or any(name in suite.helpers for suite in change.before.suites.values())


def _reaches(new: Replacement, code: Code, change: SuiteChange, red: RedTest) -> bool:
    """Whether the replacement is in force during this test, and not only during its neighbours."""
    suite = change.after.suites[code.path]
    offset = len(code.text[: new.end].encode(errors="replace")) - 1
    for helper in suite.helpers.values():
        body = helper.code
        if body and body.start_byte <= offset < body.end_byte and helper.name[-1] != new.name:
            is_used = helper.name[-1] in re.findall(r"\w+", red.text)
            if not is_used and not _SET_UP.search(
                f"{helper.name[-1]} {syntax.tokens(*helper.header)}"
            ):
                return False
    if red.test.suite.path != code.path:
        return not suite.tests
    node = suite.root.descendant_for_byte_range(offset, offset)
    while node:
        span = range(node.start_byte, node.end_byte)
        if inside := [
            test.name for test in suite.tests if test.code and test.code.start_byte in span
        ]:
            own = red.test.code
            return red.test.name in inside or bool(own and own.start_byte <= offset < own.end_byte)
        node = node.parent
    return False


def _replaces(new: Replacement, receiver: str, name: str, file: str) -> bool:
    """Whether a call of this name, on this receiver, now runs the replacement."""
    if new.module:
        return _imports(file, receiver or name, new.module) and not _is_kept(name, new, file)
    owner = re.split(r"[.:]+", new.owner)[-1]
    if name != new.name:
        return False
    if not receiver:
        is_here = not owner or re.search(r"__name__|global|test_|^self$|^subject$", new.owner)
        return bool(is_here) or _imports(file, name, owner)
    made_from = rf"\b{re.escape(receiver)}\b[^=\n]*=\s*(?:new |await |\w+\.)*{re.escape(owner)}\b"
    is_instance = owner[:1].isupper() and (
        re.search(made_from, file) or owner.lower().endswith(receiver.lower())
    )
    return receiver.lstrip("$@") == owner or bool(is_instance)


def _imports(file: str, name: str, module: str) -> bool:
    statements = re.findall(r"(?m)^\s*(?:from|import|const)\b[^\n({]*(?:[({][^)}]*[)}])?.*", file)
    wanted = (rf"(?<!\w){re.escape(word)}(?!\w)" for word in (name, module))
    first, second = map(re.compile, wanted)
    return any(first.search(each) and second.search(each) for each in statements)


def _is_kept(name: str, new: Replacement, file: str) -> bool:
    """A module's replacement may keep the real one, but for the names that it lists."""
    factory = file[new.end : Code("mock.js", file).end_of(new.end, "(?!)")]
    keeps = re.search(r"Actual|importOriginal|spy: *true", factory)
    return bool(keeps) and not re.search(rf"\b{re.escape(name)}\b", factory)
