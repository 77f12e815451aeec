"""What the guard needs to be told of a language: two tree-sitter queries, and some patterns.

In each query, the first capture of a line below marks a node, and the rest mark its parts.

The outline, run on a whole file:

    @test @name @body       a test; several names nest, and with none its code names it
    @function @name @body   a test if `test_notes` fits one of its notes, and otherwise a helper
    @group @name @body      a class or a block of tests
    @parameters             those of a test or a function
    @note                   an annotation within a declaration, or on the one that starts at @on
    @lead                   an annotation that stands just before its declaration
    @scope                  code that runs under @run_if or @skip_if, once for each of @cases,
                            or with the annotation @inner
    @constant @name @value  a value that tests may name
    @switch                 code that keeps tests from running or from failing

The body, run on a test that changed. Blocks, branches and the like are known by their node's type
(see `syntax.py`), so the first three are only for a grammar's odd ones:

    @loop @over             a loop
    @binding @target @value a variable that is given a value
    @call                   a call, which the patterns below then judge
    @assert @condition      an assertion that is a statement of the language
    @fail, @skip            a statement that fails the test, or that ends it with no failure
    @handler                what catches a failed assertion in the code before it
    @swallowed              code whose failure is dropped
    @row                    a case in the test's annotations, or in the function that feeds it
    @table                  a list of cases in the test itself
"""

from collections.abc import Callable
from dataclasses import dataclass

NOTHING = "(?!)"  # a pattern that never fits


@dataclass(frozen=True, eq=False)
class Pack:
    separator: str  # between the parts of a test's name
    body: str
    outline: str = ""
    prepare: Callable[[str], str] = str  # rewrites what the grammar misreads, keeping the lines
    has_subtests: bool = True  # a @test within a test is one more
    has_tests_in_helpers: bool = False  # a function declares tests when it is called
    has_preprocessor: bool = False  # `#if` decides what is built

    # Patterns that are sought in the text of a declaration's notes.
    test_notes: str = NOTHING
    skip_notes: str = NOTHING
    may_skip_notes: str = NOTHING  # a skip under a condition, or an expected failure
    build_notes: str = NOTHING  # captures the condition under which a test is built
    only_notes: str = NOTHING  # silences every other test
    table_notes: str = NOTHING  # the test runs once for each case
    skipped_rows: str = NOTHING  # captures the word that skips one of those cases
    providers: str = NOTHING  # captures the name of what gives those cases
    set_up: str = NOTHING  # in the name or the notes of a function that runs around each test
    test_scope: str = ""  # in the path or the enclosing notes of a helper

    # Patterns that must fit a whole call, spelled as its names joined by dots: `Assert.Equal`.
    asserts: str = NOTHING
    skips: str = NOTHING
    may_skip: str = NOTHING  # skips or not, as its arguments say
    # Patterns that must fit one name in the chain.
    subjects: str = NOTHING  # takes the subject of the verbs that follow: `assertThat(x)`
    verbs: str = NOTHING  # follows its subject: `x.Should()`
    takes_matcher: str = NOTHING  # its argument goes on with the chain: `to eq(1)`
    asides: str = NOTHING  # claims nothing: `describedAs("total")`
    expected_first: bool = False  # `assertEquals(expected, actual)`
    message_first: bool = False  # `assertTrue("message", condition)` is allowed
    vacuous: str = NOTHING  # in an assertion that cannot fail

    # The same word means other things in other languages, so none of these is shared.
    rethrows: str = "throw|raise"  # in the tokens of a handler that passes the failure on
    quiet_exit: str = r"\w+;?"  # an exit that reports no failure
    failing: tuple[str, ...] = ("throw", "raise")  # words with which a helper can fail

    runners: str = NOTHING  # commands that take the folders to collect as their arguments
    collected: str = ""  # in the path of a file that the runner finds by itself
    shared: str = NOTHING  # in a file whose tests are run by other files

    # Which file holds a failing test. Its id may name none, and its place may be a helper.
    ids_name_class: bool = False  # so the place says nothing: it may be in any base class
    could_hold: Callable[[str, str, str], bool] | None = None  # given the file, place and id

    definitions: str = NOTHING  # captures a name that the code under test defines
