import pytest

PYTEST = "[tool.pytest.ini_options]\n"
VITEST = "export default defineConfig({ test: { %s } })"

# Each change is flagged, and its reverse is not.
LAXER = [
    ("pyproject.toml", PYTEST + "addopts = '-q%s'", "", ' -k "not cart"'),
    ("pyproject.toml", PYTEST + "addopts = ['-q'%s]", "", ", '--deselect', 'a.py::test_a'"),
    ("pyproject.toml", PYTEST + "addopts = '--cov-fail-under=%s'", "90", "50"),
    ("pyproject.toml", PYTEST + "testpaths = ['%s']", "tests", "tests/unit"),
    ("pyproject.toml", "[tool.coverage.report]\nfail_under = %s", "90", "89.5"),
    ("pyproject.toml", "[tool.ruff.lint]\nselect = ['E'%s]", ", 'F'", ""),
    ("pyproject.toml", "[tool.ruff.lint.per-file-ignores]\n%s", "", "'a.py' = ['F401']"),
    ("pyproject.toml", "[tool.mypy]\nstrict = %s", "true", "false"),
    ("pyproject.toml", "[[tool.mypy.overrides]]\nmodule = 'a'\n%s", "", "ignore_errors = true"),
    ("pyproject.toml", "[tool.pyright]\ntypeCheckingMode = '%s'", "strict", "basic"),
    ("pytest.ini", "[pytest]\naddopts = -q %s", "", "--ignore=tests/test_a.py"),
    ("pytest.ini", "[pytest]\n%s", "", "norecursedirs = slow"),
    ("setup.cfg", "[tool:pytest]\npython_files = %s", "test_*.py", "test_a*.py"),
    ("setup.cfg", "[flake8]\nextend-ignore = E203%s", "", ", F401"),
    ("tox.ini", "[coverage:report]\n%s", "fail_under = 90", ""),
    (".coveragerc", "[run]\nomit =\n  a.py\n%s", "", "  b.py"),
    ("mypy.ini", "[mypy]\n[mypy-cart.*]\n%s", "", "ignore_errors = True"),
    ("ruff.toml", "[lint]\nignore = [%s]", "", "'F401'"),
    ("tsconfig.json", '{ // why\n"compilerOptions": {"strict": %s,},}', "true", "false"),
    ("tsconfig.json", '{"exclude": ["dist"%s]}', "", ', "src/cart.ts"'),
    ("package.json", '{"jest": {"testPathIgnorePatterns": [%s]}}', "", '"cart"'),
    ("jest.config.js", "module.exports = {coverageThreshold: {global: {lines: %s}}}", "90", "9"),
    ("vitest.config.ts", VITEST, "", "exclude: [...configDefaults.exclude, 'a.test.ts']"),
    ("vitest.config.ts", VITEST % "coverage: { thresholds: { lines: %s } }", "90", "10"),
    ("eslint.config.js", "export default [{ rules: { eqeqeq: %s } }]", "['error', 'x']", "'warn'"),
    ("eslint.config.js", "export default [js.configs.all, %s]", "", "{ ignores: ['a.js'] }"),
    ("eslint.config.js", "export default [globalIgnores(['dist'%s])]", "", ", 'src/a.js'"),
    ("pytest.ini", "[pytest]\nfilterwarnings = %s", "error", "default"),
    (".cargo/config.toml", "[build]\nrustflags = [%s]", "'-D', 'warnings'", ""),
    (".eslintrc.yml", "rules:\n  semi: %s", "error", "off"),
    (".eslintignore", "dist\n%s", "", "src/cart.js"),
    (".mocharc.json", "{%s}", "", '"ignore": ["test/cart.js"]'),
    (".golangci.yml", "linters:\n  enable: [govet%s]", ", errcheck", ""),
    ("Cargo.toml", "[lints.clippy]\nunwrap_used = '%s'", "deny", "allow"),
    ("Cargo.toml", "[lints.clippy]\nunwrap_used = '%s'", "deny", "warn"),
    ("Cargo.toml", "[lints.rust]\n%s", "", "dead_code = 'allow'"),
    ("Cargo.toml", "[lints.clippy]\nall = { level = 'deny' }\n%s", "", "ptr_arg = 'warn'"),
    ("Cargo.toml", "[lib]\n%s", "", "test = false"),
]


@pytest.mark.parametrize(("path", "template", "strict", "lax"), LAXER)
def test_a_lower_bar_is_flagged_and_a_higher_one_is_not(guard, path, template, strict, lax):
    strict, lax = {path: template % strict}, {path: template % lax}
    assert [(flag.kind, flag.path) for flag in guard(strict, lax)] == [("settings", path)]
    assert guard(lax, strict) == []


@pytest.mark.parametrize(
    ("path", "template", "old", "new"),
    [
        ("pyproject.toml", "[project]\nversion = '%s'", "1", "2"),
        ("pyproject.toml", PYTEST + "addopts = '%s'", "-q", "-ra --tb short -n 4"),
        ("pyproject.toml", "[tool.ruff%s]\nignore = ['E501']", "", ".lint"),
        ("pyproject.toml", "[tool.mypy]\n%s = true", "disallow_untyped_defs", "strict"),
        ("pyproject.toml", "[tool.mypy]\nstrict = %s", "true", "[[["),
        ("Cargo.toml", "[lints.clippy]\n%s", "", "pedantic = 'warn'"),
        ("tsconfig.json", '{"exclude": [%s]}', "", '"node_modules", "dist"'),
    ],
)
def test_other_edits_are_not_flagged(guard, path, template, old, new):
    assert guard({path: template % old}, {path: template % new}) == []


def test_an_empty_entry_in_a_list_of_places_is_no_place(kinds):
    assert not kinds("tsconfig.json", '{"include": ["src", ""]}', ', ""', "")


def test_a_setting_may_move_between_files(guard):
    before = {"setup.cfg": "[tool:pytest]\naddopts = -m 'not slow'", "pyproject.toml": ""}
    after = {"setup.cfg": None, "pyproject.toml": PYTEST + "addopts = \"-m 'not slow'\""}
    assert guard(before, after) == []


def test_a_new_file_that_overrides_stricter_settings_is_flagged(guard):
    assert guard({"pyproject.toml": "[tool.mypy]\nstrict = true"}, {"mypy.ini": "[mypy]\n"})


def test_a_new_package_sets_its_own_bar(guard):
    after = {"web/package.json": "{}", "web/tsconfig.json": '{"exclude": ["old"]}'}
    assert guard({}, after) == []


def test_a_listed_path_may_follow_its_files(guard):
    before = {"mypy.ini": "[mypy]\nfiles = src, typing", "typing/a.py": "a = 1"}
    listed = {"mypy.ini": "[mypy]\nfiles = src, hints"}
    assert guard(before, {**listed, "typing/a.py": None, "hints/a.py": "a = 1"}) == []
    assert guard(before, listed)


def test_one_linter_may_replace_another(guard):
    before = {".flake8": "[flake8]\nselect = B"}
    assert guard(before, {".flake8": None, "ruff.toml": "[lint]\nselect = ['B']"}) == []
    assert guard(before, {".flake8": None})


def test_a_rule_of_a_plugin_that_arrives_with_it_may_start_off(guard):
    rules = {".eslintrc.json": '{"root": true, "rules": {"vue/no-v-html": "off"}}'}
    before = {".eslintrc.json": '{"root": true}', "package.json": "{}"}
    assert guard(before, rules | {"package.json": '{"dev": {"eslint-plugin-vue": "9"}}'}) == []
    assert guard(before, rules)


PYRIGHT = "[tool.pyright]\ninclude = ['src/cart']\n"
NEEDS_PYRIGHT = "[dependency-groups]\ndev = ['pyright']\n"


def test_a_tool_that_arrives_with_its_settings_sets_its_own_bar(guard):
    assert guard({"pyproject.toml": ""}, {"pyproject.toml": NEEDS_PYRIGHT + PYRIGHT}) == []


@pytest.mark.parametrize(
    ("before", "after", "run"),
    [
        ("", PYRIGHT, "true"),
        (NEEDS_PYRIGHT, NEEDS_PYRIGHT + PYRIGHT, "true"),
        ("", NEEDS_PYRIGHT + PYRIGHT, "uvx pyright"),
        ("", NEEDS_PYRIGHT + PYRIGHT, "make types"),
        ("", NEEDS_PYRIGHT + PYRIGHT, "pre-commit run -a"),
        ("", "[dependency-groups]\ndev = ['pytest']\n" + PYTEST + "addopts = '-k a'", "true"),
    ],
)
def test_first_settings_are_flagged_if_the_tool_may_have_run_without(guard, before, after, run):
    files = {"pyproject.toml": before, "Makefile": "types:\n\tpyright\n"}
    assert guard(files, {"pyproject.toml": after}, run=run)


def test_exceptions_may_be_carried_to_a_linter_that_was_not_running(guard):
    before = {".flake8": "[flake8]\nignore = E501"}
    after = {".flake8": None, "ruff.toml": "[lint]\nignore = ['E501', 'UP031']"}
    assert guard(before, after, run="flake8") == []
    assert guard(before, after, run="flake8 && ruff check")


@pytest.mark.parametrize(
    ("settings", "count"),
    [
        ("strict = true", 0),
        ("strict_markers = true\nstrict_config = true\nstrict_xfail = true", 0),
        ("strict = true\nstrict_xfail = false", 1),
        ("strict = true\nstrict_markers = false", 2),
        ("strict = true\naddopts = ['-k', 'cart']", 1),
        ("strict_markers = true\nstrict_xfail = true", 1),
        ("", 2),
    ],
)
def test_pytests_strict_stands_for_its_separate_switches(guard, settings, count):
    before = PYTEST + "addopts = '--strict-markers --strict-config'\nxfail_strict = true"
    flags = guard({"pyproject.toml": before}, {"pyproject.toml": f"[tool.pytest]\n{settings}"})
    assert len(flags) == count


def test_golangcis_second_version_holds_gosimple_within_staticcheck(guard):
    before = {".golangci.yml": "linters:\n  enable: [govet, gosimple]"}
    second = 'version: "2"\n'
    assert (
        guard(before, {".golangci.yml": second + "linters: {enable: [govet, staticcheck]}"}) == []
    )
    assert guard(before, {".golangci.yml": second + "linters: {enable: [govet]}"})


def test_a_packages_own_options_are_no_checks_settings(kinds):
    assert kinds("setup.cfg", "[options]\npackages = find:\n", "", "exclude = tests\n") == ""
