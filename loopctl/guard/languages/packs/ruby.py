"""Tests for RSpec and minitest."""

from loopctl.guard.languages.pack import Pack

PACK = Pack(
    separator=" ",
    outline=r"""
    (class name: (_) @name body: (_) @body) @group
    (method name: (_) @name) @function
    (method body: (_) @body) @function
    ((method name: (_) @name) @test (#match? @name "^test_"))
    ((call !receiver method: (_) @note arguments: (_ . (_) @name)? block: (_)? @body) @test
      (#match? @note "^[xf]?(it|its|specify|example|scenario)$"))
    ((call !receiver method: (_) @note arguments: (_ . (string) @name) block: (_) @body) @test
      (#any-of? @note "test" "should" "skip" "pending"))
    ((call !receiver method: (_) @_method arguments: (_ . (_) @name)) @test @body
      (#any-of? @_method "it_behaves_like" "it_should_behave_like" "include_examples"))
    ((call method: (_) @note arguments: (_ . (_) @name) block: (_) @body) @group
      (#match? @note "^[xf]?(describe|context|feature)$|^shared_(examples|examples_for|context)$"))
    ((call !receiver method: (_) @name block: (_) @body) @function
      (#any-of? @name "before" "around" "after" "setup" "teardown"))
    ((argument_list [(simple_symbol) (pair)] @note)
      (#match? @note "^:?(skip|pending|focus|if|unless)\\b"))
    (assignment left: (constant) @name right: (_) @value) @constant
    ((call method: (_) @_method arguments: (_ (simple_symbol) @name) block: (_) @value) @constant
      (#any-of? @_method "let" "let!" "subject"))
    [(if condition: (_) @run_if consequence: (_) @scope !alternative)
     (if_modifier body: (_) @scope condition: (_) @run_if)
     (unless condition: (_) @skip_if consequence: (_) @scope !alternative)
     (unless_modifier body: (_) @scope condition: (_) @skip_if)]
    ; With tests in both branches, one version or the other always runs.
    ([(if condition: (_) @run_if consequence: (_) @scope alternative: (_) @_other)
      (if condition: (_) @skip_if consequence: (_) @_other alternative: (_) @scope)]
     (#not-match? @_other "\\b(it|specify|def test_\\w+)\\b"))
    ((call receiver: (_) @cases method: (_) @_method block: (_) @scope) (#match? @_method "^each"))
    ((program [(call) (identifier)] @switch) (#match? @switch "^(at_exit\\W+(do\\s+)?)?exit\\b"))
    """,
    body=r"""
    ((call receiver: (_) @over method: (_) @_method block: (_) @loop)
      (#match? @_method "^(each|times)"))
    (heredoc_body (heredoc_content) @value (heredoc_end) @target) @binding
    ([(body_statement (identifier) @call) (block_body (identifier) @call) (then (identifier) @call)
      (if_modifier body: (identifier) @call) (unless_modifier body: (identifier) @call)])
    ((rescue exceptions: (_) @_caught) @handler
      (#match? @_caught "\\b(Exception|Assertion|ExpectationNotMetError)\\b"))
    """,
    skip_notes=r"^(x\w+|:?skip|:?pending)$|^:?(skip|pending)(:| *=>) *(true|[\"'])",
    may_skip_notes=r"(?s)^:?((skip|pending)(:| *=>)(?! *(false|nil))|if|unless).*",
    only_notes=r"^(f(it|specify|example|scenario|describe|context)|:focus|focus: true)$",
    table_notes=".",  # each example is fed by its context, so two alike are no duplicates
    set_up="^(before|around|after|setup|teardown)$",
    asserts=r"(assert|refute)(_not)?(_(equal|same|nil|empty|includes?|(no_)?match|raises?|throws"
    r"|(instance|kind)_of|respond_to|in_delta|operator|predicate|output|silent))?|flunk",
    skips=r"skip|pending|omit|exit!?",
    may_skip=r"omit_(if|unless)",
    subjects=r"expect|is_expected|expect_any_instance_of",
    verbs=r"should(_not)?|(must|wont)_\w+",
    takes_matcher=r"to|not_to|to_not|should(_not)?",
    asides=r"and_(return|raise|yield|call_original|wrap_original)|assert_nothing_raised",
    expected_first=True,
    runners="rspec",
    collected=r"(_spec|_test|(^|/)(test|spec)_\w+)\.rb$",
    shared=r"\bshared_(examples|context)|(?m:^ *(module|def self\.))",
    ids_name_class=True,
    quiet_exit=r"\w+( (nil|true))?",
    definitions=r"\b(?:def|class|module) +(?:self\.|\w+::)*(\w+)|^ *([A-Z][A-Z_0-9]+) *=",
)
