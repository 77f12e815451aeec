"""What loopctl knows of each program that a check may run: one row for each tool and job."""
# ruff: noqa: RUF001

import re
from collections.abc import Sequence
from functools import partial
from typing import Literal

from loopctl.system.tuples import NamedTuple

Purpose = Literal[
    "test",
    "lint",
    "types",
    "format",
    "build",
    "install",
    "shell",  # a built-in, or housekeeping such as `mkdir`
    "text",  # compares or searches files, which may be a check in itself
    "tasks",  # runs other programs, which may be any
    "container",
]


class Output(NamedTuple):
    """A report that a runner writes with nothing more installed than the project has."""

    key: str  # the policy's
    path: str
    arguments: str = ""
    needs: str = ""  # sought in the package's settings, and in the command
    unless: str = "(?!)"  # likewise: asking for it would change the result, or where it goes


class Ids(NamedTuple):
    """How the ids of a runner's failed tests fill in a `focus` template."""

    test: str  # that of a single test, unlike that of a build error or a file that did not load
    word: str = ""  # of {ids}; it takes `file`, `line` and the groups of `test`
    regex: str = "^ ?({})$"  # {pattern}, around the `name` groups as alternatives
    listed: str = ""  # or {pattern} as a list: each name, and the character that parts them


class Tool(NamedTuple):
    name: str  # also that of the reader for its output, if it has one
    job: Purpose
    # If not its name: programs, then a pattern for how their arguments start. `;` parts several.
    commands: str = ""
    language: str = ""  # of the code that it works on; "" for any
    caches: bool = False  # it may replay an earlier result

    # Patterns that are sought in the arguments, with a space on each side of each.
    fail_fast: str = ""  # with these its report may leave out a failure
    also: tuple[tuple[str, Purpose], ...] = ()  # with these it does another job too
    edits: tuple[tuple[str, str], ...] = ()  # what suits only CI, and what takes its place

    # Patterns of one whole argument.
    checks: str = ""  # without one of these, it rewrites files or cannot fail
    writes: str = ""
    watches: str = ""
    idle: str = ""  # it then only lists or prints
    goals: str = ""  # the harmless ones, for a tool whose other goals may do anything

    narrows: str = ""  # its options that leave something out; "=" ends those that take a value
    to_check: str = ""  # the options to add
    to_write: str = ""
    focus: str = ""  # the arguments that select some tests
    ids: Ids | None = None
    outputs: tuple[Output, ...] = ()
    # The setting that keeps a runner out of .claude/worktrees/. It is needed where `strays`
    # matches its arguments, a line break and the text of its settings.
    worktrees: str = ""
    strays: str = ""

    @property
    def is_static(self) -> bool:
        """It runs none of the project's code."""
        return self.job in ("lint", "types", "format", "shell", "text", "install")

    @property
    def takes_paths(self) -> bool:
        """Its words that are no options say what to check, and are not goals or settings."""
        return bool(self.narrows) and self.language in ("", "python", "javascript", "go", "rust")


_LATER = "(?:.* )?"
_CARGO = r"cargo (?:[+-]\S+ )*"
_BAIL = r" (?:-b|--bail\S*) "
_NO_COVERAGE = ((" --coverage(?= )", ""),)
_CACHE = "node_modules/.cache/loopctl"
_LCOV = Output("coverage", f"{_CACHE}/lcov.info", unless="coverageThreshold|--(?:no-)?coverage")
_SHELL = (
    "echo|printf|true|false|:|cd|pushd|popd|pwd|set|shopt|export|unset|local|readonly|declare|"
    "exit|return|trap|shift|wait|source|.|[|[[|((|test|command|which|type|rm|rimraf|mkdir|cp|mv|"
    "ln|chmod|touch|cat|ls|sleep|tee|tail|head|sort|uniq|wc|tr|cut|dirname|basename|date"
)

# Each makes a row for one language.
_python = partial(Tool, language="python")
_js = partial(Tool, language="javascript")
_go = partial(Tool, language="go")
_rust = partial(Tool, language="rust")
_ruby = partial(Tool, language="ruby")
_php = partial(Tool, language="php")
_c = partial(Tool, language="c")
_dotnet = partial(Tool, language="csharp")
_jvm = partial(
    Tool,
    language="java",
    goals=r"(?i)clean|validate|package|(?:\S*:)?(?:verify|build|assemble|classes|compile\w*|report"
    r"|(?!connected)[\w-]*(?:tests?|check)|(?:jacoco|kover|lint|detekt|javadoc|checkstyle|spot)\w*)",
    idle="-m|--(?:test-)?dry-run",
    edits=(
        (r" (?:clean|-X|--scan|--no-daemon|-U|--refresh-dependencies|--rerun-tasks)(?= )", ""),
        (r" (?:install|package)(?= )", " verify"),  # `install` would write outside the project
    ),
)

# The first row that fits is the one.
TOOLS = (
    _python(
        "pytest",
        "test",
        "pytest|py.test",
        fail_fast=r" (?:-[qvsl]*x[qvsl]*|--exitfirst|--maxfail\S*|--sw|--stepwise) ",
        edits=((r" --(?:junit-?xml|cov(?:-[rcba]\w+)?|basetemp)(?:[= ][^- ]\S*)?(?= )", ""),),
        idle="--co|--collect-only|--fixtures|--markers|--setup-plan",
        focus="{ids}",
        ids=Ids(r"(?P<id>[^:]+::(?P<name>.+))", "{id}"),
        worktrees='add ".*" to `norecursedirs` in pytest\'s settings',
        strays=r"(?:-\S+ |\. )*\n(?!.*testpaths).*norecursedirs(?!.*(?:\.\*|\.claude))",
        narrows="-k= -m= --deselect= --ignore= --ignore-glob= --lf --last-failed --co --no-cov "
        "--collect-only --setup-only --setup-plan --fixtures --snapshot-update "
        "--override-ini= -o= -c=",
    ),
    _python(
        "unittest",
        "test",
        "unittest; manage.py|manage|django-admin|django test",
        fail_fast=r" (?:-[vqbc]*f[vqbc]*|--failf\w*) ",
        edits=((r"^ test(?!.* --no-?input )", " test --noinput"),),
        focus="{ids}",
        ids=Ids(r"(?P<name>\w+(?:\.\w+)+)(?: [\[(].*)?", "{name}"),
        narrows="-k= -p=",
    ),
    _python("ruff", "format", "ruff format", checks="--check|--diff", to_check="--check"),
    _python(
        "ruff",
        "lint",
        edits=((r" --output-format[= ]\S+", ""),),
        writes="--(?:fix-only|unsafe-fixes|show-fixes|exit-non-zero-on-fix|add-noqa)",
        watches="-w",
        idle="rule|config|linter|clean|--show-(?:files|settings)",
        narrows="--ignore= --extend-ignore= --exclude= --extend-exclude= --per-file-ignores= "
        "--select= --exit-zero -e --fix-only --add-noqa --isolated",
    ),
    _python(
        "flake8",
        "lint",
        narrows="--ignore= --extend-ignore= --exclude= --extend-exclude= --select= --exit-zero",
    ),
    _python("pylint", "lint", narrows="--disable= -d= --ignore= --exit-zero -E --errors-only"),
    _python("black", "format", checks="--check", to_check="--check"),
    _python("isort", "format", checks="--check|--check-only|-c", to_check="--check"),
    _python(
        "mypy",
        "types",
        writes="--install-types|--non-interactive",
        narrows="--exclude= --ignore-missing-imports --disable-error-code= --follow-imports= "
        "--allow-untyped-defs --no-strict-optional",
    ),
    _python("pyright", "types", "pyright|basedpyright", fail_fast=" --warnings"),
    _python("ty", "types"),
    _python("pyrefly", "types"),
    _python("setuptools", "build", "setup.py build(?:_ext)?; maturin develop; cythonize"),
    _python("pip", "install", "pip|pip3|venv|virtualenv"),
    _python("uv", "install", "uv sync|venv|pip|lock|python"),
    _python("poetry", "install", "poetry|pdm|pipenv install|sync"),
    _js(
        "jest",
        "test",
        "jest; react-scripts test",
        fail_fast=_BAIL,
        edits=_NO_COVERAGE,
        writes="-u",
        idle="--listTests|--showConfig|--clearCache",
        focus="--testNamePattern={pattern} --runTestsByPath {files}",
        ids=Ids(r"(?P<id>.+? › (?P<name>.+))", "{id}"),
        outputs=(
            _LCOV._replace(
                arguments=f"--coverage --coverageReporters=lcovonly --coverageDirectory={_CACHE}"
            ),
        ),
        worktrees='add `modulePathIgnorePatterns: ["<rootDir>/.claude/"]` to Jest\'s settings',
        strays=r"(?!test )(?!.*(?:\.claude|\broots\b|rootDir\b[^>]|testMatch\W+rootDir>/\w))",
        narrows="-t= --testNamePattern= --testPathPattern= --testPathPatterns= --passWithNoTests "
        "--testPathIgnorePatterns= -u --updateSnapshot -o --onlyChanged --listTests "
        "--shard=",
    ),
    _js(
        "vitest",
        "test",
        fail_fast=" --bail",
        also=((r" --typecheck(?:\.enabled)? ", "types"),),
        edits=_NO_COVERAGE,
        writes="-u",
        watches="-w|watch|dev",
        idle="list",
        focus="--testNamePattern={pattern} {files}",
        ids=Ids(r"(?P<id>[^:]+? > (?P<name>.+))", "{id}"),
        outputs=(
            _LCOV._replace(
                arguments="--coverage.enabled --coverage.reporter=lcovonly "
                f"--coverage.reportsDirectory={_CACHE}",
                needs="@vitest/coverage-",
                unless="thresholds|--coverage",
            ),
        ),
        worktrees='add `exclude: [...configDefaults.exclude, ".claude/**"]` under `test` in '
        "Vitest's settings",
        strays=r"(?!.*(?:\.claude|--dir\b|\b(?:dir|root|projects):|include: *\[\W+\w+/\S*test))",
        narrows="-t= --testNamePattern= --exclude= --passWithNoTests -u --update --changed "
        "--shard= --project=",
    ),
    _js(
        "node:test",
        "test",
        r"node|tsx (?:-\S+ (?:[^-]\S* )?)*--test",
        worktrees="name the tests, as in `node --test test/*.test.js`, or use Node 22 or later",
        strays=r"(?:-\S+ |\. )*\n",
        narrows="--test-name-pattern= --test-skip-pattern= --test-only --test-update-snapshots",
    ),
    _js(
        "mocha",
        "test",
        "mocha|_mocha",
        fail_fast=_BAIL,
        watches="-w",
        idle="--dry-run",
        focus="--grep {pattern}",
        ids=Ids(r'(?!.*" hook\b)(?:[^:]+?\.[cm]?[jt]sx? > )?(?P<name>.+)'),
        worktrees="give mocha `--ignore '.claude/**'`",
        strays=r"(?!.*\.claude)(?=.*recursive)(?:\S+ )*\./? ",
        narrows="-g= --grep= -f= --fgrep= -i --invert --ignore= --exclude= --dry-run",
    ),
    _js(
        "bun:test",
        "test",
        "bun test",
        fail_fast=" --bail",
        outputs=(
            _LCOV._replace(
                arguments=f"--coverage --coverage-reporter=lcov --coverage-dir={_CACHE}"
            ),
            # bun does not make this file's folder, and a project may have no node_modules.
            Output(
                "junit", "junit.xml", "--reporter=junit --reporter-outfile=junit.xml", "", "--repo"
            ),
        ),
    ),
    _js("deno:test", "test", "deno test", fail_fast=" --fail-fast"),
    _js("ava", "test", fail_fast=" --fail-fast", writes="-u", watches="-w"),
    _js("tap", "test", "tap|tape|borp|uvu|jasmine", fail_fast=_BAIL),
    _js(
        "eslint",
        "lint",
        "eslint; next lint",
        idle="-v|--print-config|--env-info",
        narrows="--quiet --ignore-pattern= --rule= --no-eslintrc --no-config-lookup",
    ),
    _js("biome", "format", "biome format", to_write="--write"),
    _js("biome", "lint", also=(("^ (?:check|ci) ", "format"),)),
    _js("oxlint", "lint"),
    _js("standard", "lint", "standard|xo"),
    _js("stylelint", "lint"),
    _js(
        "tsc",
        "types",
        "tsc|vue-tsc|tsgo",
        fail_fast=" (?:-b|--build) ",  # the projects that depend on a failing one are left out
        edits=((r"^(?!.* (?:--noEmit|-b|--build) )", " --noEmit"),),
        watches="-w",
        idle="-v|--showConfig|--listFilesOnly|--clean",
        narrows="--noCheck",
    ),
    _js("tsd", "types", "tsd|svelte-check"),
    _js(
        "prettier",
        "format",
        checks="--check|-[cl]|--list-different",
        writes="-w",
        to_check="--check",
        to_write="--write",
    ),
    _js("dprint", "format", checks="check", writes="fmt", to_check="check", to_write="fmt"),
    _js("oxfmt", "format", checks="--check|--list-different", to_check="--check"),
    _js(
        "bundle",
        "build",
        "tsup|tsdown|unbuild|obuild|bunchee|pkgroll|rollup|rolldown|esbuild|webpack|"
        "babel|swc|microbundle; vite|next|nest|nuxt|astro|parcel|ncc|bun build",
        watches="-w|watch|serve",
    ),
    _js("npm", "install", "npm|pnpm|yarn|bun ci|install|i"),
    _go(
        "go",
        "test",
        "go test",
        fail_fast=r"-(?:test\.)?failfast",
        edits=((r" --?(?:json|(?:coverprofile|covermode|coverpkg)[= ]\S+)(?= )", ""),),
        idle="-c|-list.*",
        focus="-run {pattern} {packages}",
        ids=Ids(r"(?P<id>(?P<package>[^\s:]+)::(?P<name>\w+))(?:/.*)?", "{id}"),
        outputs=(
            Output(
                "coverage", "coverage.out", "-coverprofile=coverage.out -coverpkg=./...", "", "-cov"
            ),
        ),
        narrows="-run= -skip= -short -list= -vet= -update",
    ),
    _go("gotestsum", "test", fail_fast="-failfast|--max-fails"),
    _go("go vet", "lint", "go vet"),
    _go("go build", "build", "go build"),
    _go("go mod", "install", "go mod|get|install"),
    _go("gofmt", "format", "go fmt; gofmt|gofumpt|goimports", writes="-[ls]*w[ls]*|fmt"),
    _go("golangci-lint", "format", "golangci-lint fmt", checks="--diff|-d", to_check="--diff"),
    _go(
        "golangci-lint",
        "lint",
        idle="linters|config|cache",
        narrows="--disable= -D= --issues-exit-code= --new --new-from-rev=",
    ),
    _go("golint", "lint", "golint|revive"),
    _go("staticcheck", "lint"),
    _rust(
        "cargo",
        "test",
        f"{_CARGO}test",
        edits=((r"^ test(?!.* --no-fail-fast )", " test --no-fail-fast"),),
        idle="--no-run|--list",
        focus="--exact {ids}",
        ids=Ids(r"(?P<name>[\w:#]+)(?: \(-.+\))?(?: #\d+)?", "{name}"),
        narrows="--skip= --exclude= --no-run --lib --doc --bins --test= -p= --ignored --list",
    ),
    _rust("nextest", "test", f"{_CARGO}nextest", idle="list|archive|--no-run"),
    _rust("clippy", "lint", f"{_CARGO}clippy", narrows="--exclude= -p= -A= --allow= --cap-lints="),
    _rust("rustfmt", "format", f"{_CARGO}fmt", checks="--check", to_check="--check"),
    _rust("cargo build", "build", f"{_CARGO}(?:build|check)"),
    _ruby(
        "rspec",
        "test",
        "rspec; rake spec",
        fail_fast=" (?:--fail-fast|--next-failure|-n )",
        idle="--dry-run",
        focus="{ids}",
        ids=Ids(r"[^:]+? > (?P<name>.+)", "{file}:{line}", regex="{}"),
        narrows="-e= --example= -E= --example-matches= -t= --tag= -P= --pattern= "
        "--exclude-pattern= --only-failures -n --next-failure --dry-run "
        "--failure-exit-code=",
    ),
    _ruby(
        "minitest",
        "test",
        r"rails|rake test(?::\S+)?; ruby .*(?:(?:_test|\btest_\w+)\.rb|minitest\S*)",
        fail_fast=" (?:-f |--fail-f)",
        focus="--name {pattern}",
        ids=Ids(r"(?P<name>.+?#test_.*)", regex="/^({})$/"),
    ),
    _ruby(
        "rubocop",
        "lint",
        "rubocop|standardrb",
        fail_fast=" (?:-F|--fail-fast) ",
        edits=((r" (?:-f|--format)[= ]\S+", ""),),
        writes="-[aAx]|--auto-?correct.*|--auto-gen-config|--regenerate-todo|--fix.*",
    ),
    _ruby("bundler", "install", "bundle|gem install|$"),
    _php(
        "phpunit",
        "test",
        "phpunit|simple-phpunit|paratest",
        fail_fast=" --stop-on-",
        edits=((r" --coverage-(?:text|(?:clover|html|xml|cobertura)[= ]\S+)", ""),),
        idle="--list-.*",
        focus="--filter {pattern}",
        ids=Ids(r"(?P<name>[\w\\]+::\w+).*", regex=r"/^({})\b/"),
        narrows="--filter= --exclude-filter= --group= --exclude-group= --testsuite= "
        "--exclude-testsuite= --list-tests",
    ),
    _php(
        "pest",
        "test",
        "pest; artisan test",
        fail_fast=" --(?:stop-on-|bail)",
        outputs=(
            Output("junit", "vendor/.loopctl-junit.xml", "--log-junit vendor/.loopctl-junit.xml"),
        ),
    ),
    _php(
        "phpstan",
        "types",
        "phpstan|phpstan.phar",
        edits=((r" --error-format[= ]\S+", ""),),
        writes="-b|--generate-baseline.*",
    ),
    _php(
        "psalm",
        "types",
        "psalm|psalm.phar",
        edits=((r" --(?:shepherd|output-f\w+=\S+)", ""),),
        writes="--alter|--(?:set|update)-baseline.*",
    ),
    _php("phpcs", "lint", edits=((r" --report[= ]\S+", ""),)),
    _php("php-cs-fixer", "format", checks="--dry-run|check", to_check="--dry-run", to_write="fix"),
    _php("pint", "format", checks="--test|--bail", to_check="--test"),
    _php("composer", "install", "composer install|update|require"),
    _jvm("maven", "build", rf"mvn|mvnw {_LATER}-D(?:skipTests|maven\.test\.skip)(?:=true)?"),
    _jvm(
        "surefire",
        "test",
        f"mvn|mvnw {_LATER}(?:test|verify|package|install|integration-test)",
        fail_fast="skipAfterFailureCount| (?:verify|package|install) ",  # later phases never start
        focus="-Dtest={pattern} -Dsurefire.failIfNoSpecifiedTests=false",
        ids=Ids(r"(?P<name>[\w.]+)[\w$]*#.+", listed="{}*,"),
        outputs=(
            Output(
                "coverage",
                "target/site/jacoco/jacoco.xml",
                "jacoco:report",
                needs="(?s)jacoco-maven-plugin.*prepare-agent",
                unless="<modules>|(?s:<profile>(?:(?!</profile>).)*jacoco-maven-plugin)",
            ),
        ),
        narrows="-Dtest= -Dit.test= -Dgroups= -DexcludedGroups= -DskipITs "
        "-Dmaven.test.failure.ignore -pl= --projects= -fn --fail-never",
    ),
    _jvm(
        "spotless",
        "format",
        r"mvn|mvnw|gradle|gradlew (?:(?:-\S+|\S*spotless\S+)(?: |$))+$",
        checks=r".*spotless:?\w*[cC]heck",
    ),
    _jvm(
        "gradle",
        "test",
        r"gradle|gradlew (?:.*[ :])?(?:\w*[tT]ests?|check|build)",
        caches=True,
        fail_fast=r" --fail-fast|^(?!.* --continue ).* (?!test )[\w:]+ ",  # a failed task ends it
        focus="{ids}",
        ids=Ids(r"(?P<name>[\w.]+) > .+", "--tests={name}*"),
        # Its own output names the failing tests, but not why they failed.
        outputs=(Output("junit", "**/build/test-results/**/*.xml"),),
        narrows="--tests= -x= --exclude-task= -m --dry-run --test-dry-run",
    ),
    _jvm(
        "checkstyle",
        "lint",
        "mvn|mvnw|gradle|gradlew .*(?i:checkstyle|pmd|spotbugs|detekt|lint).*",
    ),
    Tool("gradle", "tasks", "gradle|gradlew", "java", caches=True),
    _c(
        "ctest",
        "test",
        f"ctest; cmake {_LATER}(?:--target|-t) test",
        fail_fast=" --stop-on-failure",
        idle="-N|--show-only",
        focus="-R {pattern}",
        ids=Ids(r"(?P<name>.+?)(?: > .+)?", regex="^({})$"),
        narrows="-R= --tests-regex= -E= --exclude-regex= -L= --label-regex= -LE= --label-exclude= "
        "-I= --tests-information= -N --show-only --rerun-failed",
    ),
    _c("gtest", "test", ids=Ids(r"(?P<name>\S+\.\S+)", listed="{}:")),
    _c("cmake", "build", writes="-[EPt]|--install|--target"),
    _c("cc", "build", "cc|gcc|g++|c++|clang|clang++"),
    _c("meson", "test", "meson test", fail_fast=" --maxfail"),
    _c("clang-tidy", "lint"),
    _c("cppcheck", "lint"),
    _c(
        "clang-format",
        "format",
        checks="--dry-run|-n",
        writes="-i",
        to_check="--dry-run -Werror",
        to_write="-i",
    ),
    _dotnet(
        "dotnet",
        "test",
        "dotnet test",
        fail_fast="(?i)StopOnFail",
        # With --no-build it would test the last build, and not these files.
        edits=(
            (
                r" --no-(?:build|restore)(?= )| '?(?:--logger|-l|--results-d\w+|--collect)[ :=]\S+",
                "",
            ),
        ),
        idle="-t|--list-tests",
        focus="--filter {pattern}",
        ids=Ids(
            r"(?:.+? > )?(?P<name>[\w.+]+)(?: ?\(.*)?(?: #\d+)?", listed="FullyQualifiedName~{}|"
        ),
        narrows="--filter= -t --list-tests",
    ),
    _dotnet(
        "dotnet format",
        "format",
        "dotnet format|csharpier",
        checks="--verify-no-changes|--check|check",
        to_check="--verify-no-changes",
    ),
    _dotnet("dotnet build", "build", "dotnet build"),
    _dotnet("dotnet restore", "install", "dotnet (?:tool )?restore"),
    Tool(
        "playwright",
        "test",
        "playwright test",
        fail_fast=" (?:-x |--max-failures)",
        writes="-u",
        idle="--list",
        focus="{ids}",
        ids=Ids(r".+ › (?P<name>.+)", "{file}:{line}"),
        narrows="-g= --grep= --grep-invert= --list -u --update-snapshots --pass-with-no-tests",
    ),
    Tool("shellcheck", "lint"),
    Tool("codespell", "lint", "codespell|typos", writes="-w|--write-changes"),
    *(Tool(name, "tasks", caches=True) for name in ("turbo", "nx", "lerna", "wireit")),
    Tool("bazel", "tasks", "bazel|bazelisk", caches=True),
    Tool("npm-run-all", "tasks", "npm-run-all|npm-run-all2|run-s|run-p|concurrently"),
    Tool("make", "tasks", "make|gmake"),
    Tool("pre-commit", "tasks", "pre-commit|pre_commit|prek"),
    *(Tool(name, "tasks") for name in ("npm", "pnpm", "yarn", "bun", "composer", "rake")),
    *(Tool(name, "tasks") for name in ("just", "task", "tox", "nox")),
    Tool("docker", "container", "docker|docker-compose|podman|podman-compose|nerdctl"),
    Tool("text", "text", "grep|egrep|fgrep|rg|diff|cmp|jq|sed"),
    Tool("git", "text", "git diff|grep|status|ls-files|rev-parse"),
    Tool("shell", "shell", _SHELL),
)


def identify(program: str, arguments: Sequence[str]) -> Tool | None:
    program, given = re.sub(r"-\d+$", "", program), " ".join(arguments)  # clang-format-18
    for tool in TOOLS:
        for command in (tool.commands or tool.name).split("; "):
            programs, _, start = command.partition(" ")
            if program in programs.split("|") and re.match(start and f"(?:{start})(?: |$)", given):
                return tool
    return None


def named(name: str) -> Tool | None:
    return next((tool for tool in TOOLS if tool.name == name), None)
