"""What loopctl knows of each program that a check may run."""

import re
from collections.abc import Sequence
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


class Tool(NamedTuple):
    """`when` and `fail_fast` are sought in the arguments, with a space on each side of each."""

    name: str  # also that of the reader for its output, if it has one
    job: Purpose
    language: str = ""  # of the code that it works on; "" for any
    programs: str = ""  # if not its name
    when: str = ""
    fail_fast: str = ""  # options with which its report may leave out a failure
    caches: bool = False  # it may replay an earlier result

    @property
    def is_static(self) -> bool:
        """It runs none of the project's code."""
        return self.job in ("lint", "types", "format", "shell", "text", "install")


_CARGO = r"^ (?:[+-]\S+ )*"
_BAIL = r" (?:-b|--bail\S*) "
_MAVEN, _GRADLE = "mvn mvnw", "gradle gradlew"
_GRADLE_STOPS = r" --fail-fast|^(?!.* --continue ).* (?!test )[\w:]+ "  # it ends at a failed task
_JVM_LINTERS = r"(?i)checkstyle|pmd|spotbugs|detekt|ktlint|lint"
_SHELL = (
    "echo printf true false : cd pushd popd pwd set shopt export unset local readonly declare "
    "exit return trap shift wait source . [ [[ (( test command which type rm rimraf mkdir cp mv "
    "ln chmod touch cat ls sleep tee tail head sort uniq wc tr cut dirname basename date"
)

# The first row that fits is the one.
TOOLS = (
    # Python
    Tool(
        "pytest",
        "test",
        "python",
        "pytest py.test",
        fail_fast=r" (?:-[qvsl]*x[qvsl]*|--exitfirst|--maxfail\S*|--sw|--stepwise) ",
    ),
    Tool("unittest", "test", "python", fail_fast=r" (?:-[vqbc]*f[vqbc]*|--failf\w*) "),
    Tool(
        "unittest", "test", "python", "manage.py manage django-admin django", "^ test ", " --failf"
    ),
    Tool("ruff", "format", "python", when="^ format "),
    Tool("ruff", "lint", "python"),
    Tool("flake8", "lint", "python"),
    Tool("pylint", "lint", "python"),
    Tool("black", "format", "python"),
    Tool("isort", "format", "python"),
    Tool("mypy", "types", "python"),
    Tool("pyright", "types", "python", "pyright basedpyright", fail_fast=" --warnings"),
    Tool("ty", "types", "python"),
    Tool("pyrefly", "types", "python"),
    Tool("pip", "install", "python", "pip pip3 venv virtualenv"),
    Tool("uv", "install", "python", when="^ (?:sync|venv|pip|lock|python) "),
    Tool("poetry", "install", "python", "poetry pdm pipenv", "^ (?:install|sync) "),
    # JavaScript and TypeScript
    Tool("jest", "test", "javascript", fail_fast=_BAIL),
    Tool("jest", "test", "javascript", "react-scripts", "^ test ", _BAIL),
    Tool("vitest", "test", "javascript", fail_fast=" --bail"),
    Tool("node:test", "test", "javascript", "node tsx", " --test "),
    Tool("mocha", "test", "javascript", "mocha _mocha", fail_fast=_BAIL),
    Tool("playwright", "test", when="^ test ", fail_fast=" (?:-x |--max-failures)"),
    Tool("bun:test", "test", "javascript", "bun", "^ test ", " --bail"),
    Tool("deno:test", "test", "javascript", "deno", "^ test ", " --fail-fast"),
    Tool("ava", "test", "javascript", fail_fast=" --fail-fast"),
    Tool("tap", "test", "javascript", "tap tape borp uvu jasmine", fail_fast=_BAIL),
    Tool("eslint", "lint", "javascript"),
    Tool("eslint", "lint", "javascript", "next", "^ lint "),
    Tool("biome", "format", "javascript", when="^ format "),
    Tool("biome", "lint", "javascript"),
    Tool("oxlint", "lint", "javascript"),
    Tool("standard", "lint", "javascript", "standard xo"),
    Tool("stylelint", "lint", "javascript"),
    # With --build, the projects that depend on a failing one are left out.
    Tool("tsc", "types", "javascript", "tsc vue-tsc tsgo", fail_fast=" (?:-b|--build) "),
    Tool("tsd", "types", "javascript", "tsd svelte-check"),
    Tool("prettier", "format", "javascript"),
    Tool("dprint", "format", "javascript"),
    Tool("oxfmt", "format", "javascript"),
    Tool("npm", "install", "javascript", "npm pnpm yarn bun", "^ (?:ci|install|i) "),
    # Go
    Tool("go", "test", "go", when="^ test ", fail_fast=r"-(?:test\.)?failfast"),
    Tool("gotestsum", "test", "go", fail_fast="-failfast|--max-fails"),
    Tool("go vet", "lint", "go", "go", "^ vet "),
    Tool("go build", "build", "go", "go", "^ build "),
    Tool("go mod", "install", "go", "go", "^ (?:mod|get|install) "),
    Tool("gofmt", "format", "go", "go", "^ fmt "),
    Tool("gofmt", "format", "go", "gofmt gofumpt goimports"),
    Tool("golangci-lint", "format", "go", when="^ fmt "),
    Tool("golangci-lint", "lint", "go"),
    Tool("golint", "lint", "go", "golint revive"),
    Tool("staticcheck", "lint", "go"),
    # Rust
    Tool("cargo", "test", "rust", when=_CARGO + "test "),
    Tool("nextest", "test", "rust", "cargo", _CARGO + "nextest "),
    Tool("clippy", "lint", "rust", "cargo", _CARGO + "clippy "),
    Tool("rustfmt", "format", "rust", "cargo", _CARGO + "fmt "),
    Tool("cargo build", "build", "rust", "cargo", _CARGO + "(?:build|check) "),
    # Ruby
    Tool("rspec", "test", "ruby", fail_fast=" (?:--fail-fast|--next-failure|-n )"),
    Tool("minitest", "test", "ruby", "rails", r"^ test[ :]", " (?:-f|--fail-fast) "),
    Tool("minitest", "test", "ruby", "rake", r"^ test[ :]", "--fail-fast"),
    Tool("minitest", "test", "ruby", "ruby", r"(?:_test|[ /]test_\w+)\.rb |minitest", " --fail-f"),
    Tool("rspec", "test", "ruby", "rake", "^ spec ", "--fail-fast"),
    Tool("rubocop", "lint", "ruby", "rubocop standardrb", fail_fast=" (?:-F|--fail-fast) "),
    Tool("bundler", "install", "ruby", "bundle gem", "^ (?:install |$)"),
    # PHP
    Tool("phpunit", "test", "php", "phpunit simple-phpunit paratest", fail_fast=" --stop-on-"),
    Tool("pest", "test", "php", fail_fast=" --(?:stop-on-|bail)"),
    Tool("pest", "test", "php", "artisan", "^ test ", " --(?:stop-on-|bail)"),
    Tool("phpstan", "types", "php", "phpstan phpstan.phar"),
    Tool("psalm", "types", "php", "psalm psalm.phar"),
    Tool("phpcs", "lint", "php"),
    Tool("php-cs-fixer", "format", "php"),
    Tool("pint", "format", "php"),
    Tool("composer", "install", "php", when="^ (?:install|update|require) "),
    # Java and Kotlin
    Tool("maven", "build", "java", _MAVEN, r" -D(?:skipTests|maven\.test\.skip)(?:=true)? "),
    Tool(
        "surefire",
        "test",
        "java",
        _MAVEN,
        " (?:test|verify|package|install|integration-test) ",
        "skipAfterFailureCount| (?:verify|package|install) ",  # later phases never start
    ),
    Tool("spotless", "format", "java", f"{_MAVEN} {_GRADLE}", r"^(?: -\S+| \S*spotless\S+)+ $"),
    Tool(
        "gradle", "test", "java", _GRADLE, r"[ :](?:\w*[tT]ests?|check|build) ", _GRADLE_STOPS, True
    ),
    Tool("checkstyle", "lint", "java", f"{_MAVEN} {_GRADLE}", _JVM_LINTERS),
    # C and C++
    Tool("ctest", "test", "c", fail_fast=" --stop-on-failure"),
    Tool("ctest", "test", "c", "cmake", " (?:--target|-t) test "),
    Tool("cmake", "build", "c"),
    Tool("meson", "test", "c", when="^ test ", fail_fast=" --maxfail"),
    Tool("clang-tidy", "lint", "c"),
    Tool("cppcheck", "lint", "c"),
    Tool("clang-format", "format", "c"),
    # .NET
    Tool("dotnet", "test", "csharp", when="^ test ", fail_fast="(?i)StopOnFail"),
    Tool("dotnet format", "format", "csharp", "dotnet", "^ (?:format|csharpier) "),
    Tool("dotnet build", "build", "csharp", "dotnet", "^ build "),
    Tool("dotnet restore", "install", "csharp", "dotnet", "^ (?:tool )?restore "),
    # Any language
    Tool("shellcheck", "lint"),
    Tool("codespell", "lint", programs="codespell typos"),
    Tool("turbo", "tasks", caches=True),
    Tool("nx", "tasks", caches=True),
    Tool("lerna", "tasks", caches=True),
    Tool("wireit", "tasks", caches=True),
    Tool("bazel", "tasks", programs="bazel bazelisk", caches=True),
    Tool("gradle", "tasks", "java", _GRADLE, caches=True),
    Tool("npm-run-all", "tasks", programs="npm-run-all npm-run-all2 run-s run-p concurrently"),
    Tool("make", "tasks", programs="make gmake"),
    Tool("pre-commit", "tasks", programs="pre-commit pre_commit prek"),
    *(Tool(name, "tasks") for name in ("npm", "pnpm", "yarn", "bun", "composer", "rake")),
    *(Tool(name, "tasks") for name in ("just", "task", "tox", "nox")),
    Tool("docker", "container", programs="docker docker-compose podman podman-compose nerdctl"),
    Tool("text", "text", programs="grep egrep fgrep rg diff cmp jq sed"),
    Tool("git", "text", when="^ (?:diff|grep|status|ls-files|rev-parse) "),
    Tool("shell", "shell", programs=_SHELL),
)


def identify(program: str, arguments: Sequence[str]) -> Tool | None:
    program, given = (
        re.sub(r"-\d+$", "", program),
        " ".join(["", *arguments, ""]),
    )  # clang-format-18
    for tool in TOOLS:
        if program in (tool.programs or tool.name).split() and re.search(tool.when, given):
            return tool
    return None
