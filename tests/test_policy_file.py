import pytest

from loopctl.core.errors import UsageError
from loopctl.core.policy import Policy
from loopctl.gate.project import policy_text
from loopctl.ledger import codec
from loopctl.policy_file import globs, parse

CHECK = '[checks.tests]\nrun = "true"\n'
FULL = """
[checks.tests]
run = "pytest -q"
paths = ["**/*.py"]
timeout = 30
known_failures = ["a::b"]
cwd = "./api/"
env = { A = "1" }
fix = "ruff format"
junit = "out.xml"
reruns = 1
focus = "pytest {ids}"
[loop]
max_blocks = 3
[review]
criteria = ["Café stays."]
ignore = ["*.snap"]
[rules.migrations]
when = ["models.py"]
require = ["Bash(*makemigrations*)"]
"""


def test_a_policy_survives_being_kept_in_the_ledger():
    policy = parse(FULL)
    assert codec.decode(Policy, codec.encode(policy)) == policy
    assert (policy.checks[0].cwd, policy.checks[0].env, policy.loop.max_blocks) == (
        "api",
        (("A", "1"),),
        3,
    )


@pytest.mark.parametrize(
    "saved",
    [
        FULL.encode("utf-8-sig"),
        FULL.replace("\n", "\r\n").encode(),
        FULL.replace(" = ", "\t=  ").replace("\n", "  \n  ").encode(),
        FULL.strip().encode(),
    ],
)
def test_a_policy_reads_the_same_however_it_was_saved(saved):
    assert parse(policy_text(saved)) == parse(FULL)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named(encoding):
    with pytest.raises(UsageError, match="not UTF-8"):
        parse(policy_text(FULL.encode(encoding)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CHECK + "timout = 3",
            'check "tests" has an unknown key "timout". Did you mean "timeout"?',
        ),
        ('[checks.tests]\nrn = "x"', 'unknown key "rn". Did you mean "run"?'),
        (
            '[check.tests]\nrun = "x"',
            'the top level has an unknown key "check". Did you mean "checks"?',
        ),
        (
            CHECK + "[loop]\nmaxblocks = 1",
            '[loop] has an unknown key "maxblocks". Did you mean "max_blocks"?',
        ),
        ("[checks.tests]", 'check "tests" needs the key "run".'),
        ('[checks]\nrun = "x"', "write [checks.NAME] above its keys"),
        ('[[checks]]\nrun = "x"', '"checks" in the top level should be a table.'),
        ('[checks.tests]\nrun = " "', "must not be blank"),
        (CHECK + 'paths = "*.py"', '"paths" in check "tests" should be a list'),
        (CHECK + "paths = []", "should not be empty"),
        (CHECK + "paths = ['src\\app']", "can match nothing"),
        (CHECK + "paths = ['#notes']", "can match nothing"),
        (CHECK + "paths = ['!']", "not a usable pattern"),
        (CHECK + "paths = ['{1..9999}']", "not a usable pattern"),
        (CHECK + "timeout = 0", "should be greater than 0"),
        ('requires = "0.2"\n' + CHECK, '"requires" should be written like ">=0.2"'),
        (CHECK + '[setup]\nrun = "a"\ninput = ["a"]', '[setup] has an unknown key "input". Did'),
        ('setup = {run = "a", inputs = ["a"]}\nchecks.setup.run = "a"', 'be named "setup"'),
        ('[review]\nbackend = "codex"\nprove = true', "the prover needs backend"),
        ('[review]\nbackend = "openai"', "needs a model"),
        ('[review]\nbackend = "codex"\nprovider = "vertex"', 'goes only with backend = "api"'),
        ('[rules.a]\nforbid = ["Read(~/.ssh/**)"]', "a path starts at the root"),
        ('[rules.a]\nforbid = ["Edit(*.{js,ts})"]', "takes only *, ** and ?"),
        (CHECK + 'cwd = "../x"', "inside the repository"),
        (CHECK + '[review]\nbackend = "gpt"', "should be 'claude', 'api', 'openai'"),
        (CHECK + '[rules.a]\nrequire = ["make test"]', "not a tool call"),
        (CHECK + "[rules.a]", 'needs "require" or "forbid"'),
        (CHECK + "run = 1", "not valid TOML"),
        ("# nothing", "checks nothing"),
        pytest.param("#" * 1_000_001, "larger than the limit", id="huge"),
    ],
)
def test_an_error_names_the_place_and_the_cause(text, message):
    with pytest.raises(UsageError) as error:
        parse(text)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("patterns", "inside", "outside"),
    [
        (["**/*.py"], ["a.py", "x/.y/a.py", "new\nline/a.py"], ["a.pyc"]),
        (["*.{ts,js}"], ["a.ts", "x/a.js"], ["a.py"]),
        (["./src"], ["src/a/b"], ["lib/src/a"]),
        (["**", "!/README.md"], ["a", "x/README.md"], ["README.md"]),
        (["!docs/"], ["a.py"], ["docs/a.md"]),
    ],
)
def test_paths_are_gitignore_patterns_with_braces(patterns, inside, outside):
    assert globs(patterns).select(inside + outside) == set(inside)
