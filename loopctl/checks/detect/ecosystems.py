"""Each ecosystem's manifests and usual commands, for where a project names none of its own."""

import re
import shlex
from collections.abc import Callable
from posixpath import basename
from typing import NamedTuple

from loopctl.checks.detect import python
from loopctl.checks.detect.layout import Package

Sign = Callable[[Package], bool]


class Usual(NamedTuple):
    run: str | Callable[[Package], str]
    sign: Sign = lambda _: False  # without one, it is taken only where the project names the tool


class Ecosystem(NamedTuple):
    name: str
    language: str  # as in the table of tools
    manifests: str
    usual: tuple[Usual, ...]  # of those for one job, the first with its sign is taken
    launch: Callable[[Package, str], str] = lambda _, command: command
    workspace: str | None = None  # in a manifest, means that its commands cover the packages below
    has_own_members: bool = False  # which may have checks of their own even so


def always(_: Package) -> bool:
    return True


def has(globs: str) -> Sign:
    return lambda package: bool(package.find(globs))


def says(globs: str, pattern: str) -> Sign:
    return lambda package: bool(re.search(pattern, package.text(globs)))


def either(*signs: Sign) -> Sign:
    return lambda package: any(sign(package) for sign in signs)


def uses(tool: str, own_files: str = "") -> Sign:
    return either(has(own_files), lambda package: python.uses(package, tool))


def node_manager(package: Package) -> str:
    manifests = f"{package.text('package.json')}{package.files.text('package.json')}"
    if named := re.search(r'"packageManager"\s*:\s*"(npm|pnpm|yarn|bun)@', manifests):
        return named[1]
    locks = "pnpm-lock.yaml pnpm-workspace.yaml yarn.lock package-lock.json bun.lock bun.lockb"
    manager = re.split("[-.]", basename(package.nearest(locks) or "package"))[0]
    return "npm" if manager == "package" else manager


def _launch_node(package: Package, command: str) -> str:
    if command.split()[0] in ("node", "bun", "deno"):
        return command
    launchers = {"pnpm": "pnpm exec", "yarn": "yarn", "bun": "bun run"}
    return f"{launchers.get(node_manager(package), 'npx --no-install')} {command}"


def _launch_ruby(package: Package, command: str) -> str:
    return f"bundle exec {command}" if package.nearest("Gemfile") else command


def _launch_php(_: Package, command: str) -> str:
    return command if command.startswith("php ") else f"vendor/bin/{command}"


def _is_tested_module(package: Package) -> bool:
    """A module in a subfolder may only pin tools, or hold pictures."""
    return package.folder == "." or bool(package.find("**/*_test.go"))


def _maven(package: Package) -> str:
    """Its linters run in the `verify` phase, or among the default goals."""
    pom = package.text("pom.xml")
    default = " ".join(re.findall("<defaultGoal>([^<]*)", pom)[:1]).split()
    goals = [goal for goal in default if re.fullmatch(r"test|verify|[\w-]+:check", goal)]
    if not {"test", "verify"}.intersection(goals):
        goals = ["verify" if re.search("checkstyle|spotless|maven-pmd|spotbugs", pom) else "test"]
    return " ".join(["./mvnw" if package.find("mvnw") else "mvn", "-B", *goals])


def _gradle(package: Package) -> str:
    return f"{'./gradlew' if package.find('gradlew') else 'gradle'} check"


def _cargo(verb: str, options: str = "") -> Callable[[Package], str]:
    is_workspace = says("Cargo.toml", r"\[workspace")
    return lambda package: f"cargo {verb}{' --workspace' * is_workspace(package)}{options}"


def _ctest(package: Package) -> str:
    """It builds in a folder of its own, which hides itself from git, and leaves theirs alone."""
    switches = re.findall(
        r"(?i)option *\(\s*((?:\w+_)?(?:UNIT_?)?TEST(?:S|ING)?)\s", package.text("CMakeLists.txt")
    )
    main = sorted(switches, key=lambda name: ("BUILD" not in name, len(name)))[:1]
    wanted = "".join(f" -D{name}=ON" for name in main if not _OTHER_TESTS.search(name))
    return (
        "mkdir -p build/loopctl && echo '*' > build/loopctl/.gitignore"
        f" && cmake -S . -B build/loopctl{wanted} && cmake --build build/loopctl -j 4"
        " && ctest --test-dir build/loopctl --output-on-failure"
    )


def _dotnet(verb: str) -> Callable[[Package], str]:
    def command(package: Package) -> str:
        """With several files to choose from, dotnet wants one named."""
        choices = [basename(path) for path in package.find("*.sln *.slnx *.*proj")]
        return f"dotnet {verb} {shlex.quote(choices[0])}" if choices[1:] else f"dotnet {verb}"

    return command


_OTHER_TESTS = re.compile(r"(?i)(?:^|_)(?:no|skip|disable|cuda|fuzz\w*|perf\w*|install|system)_")
_MINITEST = (
    "ruby -Ilib -Itest -rminitest/autorun"
    """ -e 'Dir["./test/**/{*_test,test_*}.rb"].each { |file| require file }'"""
)
_RUFF = "ruff.toml .ruff.toml"
_GRADLE = "build.gradle build.gradle.kts"

ECOSYSTEMS = (
    Ecosystem(
        "python",
        "python",
        "pyproject.toml setup.py setup.cfg tox.ini pytest.ini requirements.txt Pipfile manage.py",
        (
            Usual(
                "ruff format --check .", says(f"pyproject.toml {_RUFF}", r"\[(.*ruff\.)?format]")
            ),
            Usual("black --check .", says("pyproject.toml", r"\[tool\.black]")),
            Usual("isort --check ."),
            Usual(python.ruff_check, uses("ruff", _RUFF)),
            Usual(python.flake8, either(has(".flake8"), says("setup.cfg tox.ini", r"\[flake8]"))),
            Usual("pylint --recursive=y ."),
            Usual(python.mypy, uses("mypy", "mypy.ini .mypy.ini")),
            Usual("pyright", uses("pyright", "pyrightconfig.json")),
            Usual(python.pytest, python.has_pytest),
            Usual("python manage.py test --noinput", has("manage.py")),
            Usual(python.unittest, python.has_unittest),
        ),
        python.launch,
        workspace="",
        has_own_members=True,
    ),
    Ecosystem(
        "node",
        "javascript",
        "package.json",
        (
            Usual("prettier --check ."),
            Usual("biome check .", has("biome.json biome.jsonc")),
            Usual("eslint .", has("eslint.config.*")),
            Usual("vitest run", has("vitest.config.*")),
            Usual("jest", has("jest.config.*")),
            Usual("bun test", lambda p: node_manager(p) == "bun" and has("**/*.test.*")(p)),
        ),
        _launch_node,
        workspace='"workspaces"|packages:',
        has_own_members=True,
    ),
    Ecosystem(
        "go",
        "go",
        "go.mod",
        (
            # The first run fails if gofmt cannot; the second, if it lists a file.
            Usual("gofmt -l . >/dev/null && ! gofmt -l . | grep -v ^vendor/"),
            Usual("golangci-lint run", has(".golangci.*")),
            Usual("go vet ./...", _is_tested_module),
            Usual("staticcheck ./..."),
            Usual("go test ./...", _is_tested_module),
        ),
    ),
    Ecosystem(
        "cargo",
        "rust",
        "Cargo.toml",
        (
            Usual("cargo fmt --all --check", has("rustfmt.toml .rustfmt.toml")),
            Usual(
                _cargo("clippy"), either(has("*clippy.toml"), says("Cargo.toml", "lints.clippy"))
            ),
            # Without --no-fail-fast, one failing test binary hides the later ones.
            Usual(_cargo("test", " --no-fail-fast"), always),
        ),
        workspace=r"\[workspace",
    ),
    Ecosystem(
        "maven",
        "java",
        "pom.xml",
        (Usual(_maven, always),),
        workspace="<modules>",
    ),
    Ecosystem(
        "gradle",
        "java",
        f"{_GRADLE} settings.gradle settings.gradle.kts",
        (Usual(_gradle, either(has("gradlew settings.gradle*"), has("**/src/*est/*/**/*"))),),
        workspace="",
    ),
    Ecosystem(
        "cmake",
        "c",
        "CMakeLists.txt",
        (Usual(_ctest, says("CMakeLists.txt */CMakeLists.txt", r"(?i)enable_testing|\( *CTest")),),
        workspace="",
    ),
    Ecosystem(
        "ruby",
        "ruby",
        "Gemfile *.gemspec Rakefile",
        (
            Usual("standardrb", has(".standard.yml")),
            Usual("rubocop", has(".rubocop.yml")),
            Usual("rspec", either(has(".rspec"), says("spec/*_helper.rb Gemfile", "(?i)rspec"))),
            Usual("rails test", has("bin/rails")),
            Usual("rake test", says("Rakefile", r"TestTask|task :?test\b")),
            Usual(_MINITEST, has("test/**/*_test.rb test/**/test_*.rb")),
        ),
        _launch_ruby,
    ),
    Ecosystem(
        "php",
        "php",
        "composer.json phpunit.xml phpunit.xml.dist",
        (
            Usual("php-cs-fixer fix --dry-run --diff", has(".php-cs-fixer*.php")),
            Usual("pint --test", has("pint.json")),
            Usual("phpcs", has("phpcs.xml* .phpcs.xml*")),
            Usual("phpstan analyse --no-progress", has("phpstan.neon* phpstan.dist.neon")),
            Usual("psalm --no-progress", has("psalm.xml*")),
            Usual("pest", says("composer.json", '"pestphp/pest"')),
            Usual("phpunit", has("phpunit.xml* phpunit.dist.xml")),
            Usual("phpunit tests", says("composer.json", '"phpunit/phpunit"')),
        ),
        _launch_php,
    ),
    Ecosystem(
        "dotnet",
        "csharp",
        "*.sln *.slnx *.csproj *.fsproj",
        (
            Usual(_dotnet("format --verify-no-changes")),
            Usual(_dotnet("test"), says("*.sln *.slnx *.csproj *.fsproj", "Test|Spec|[xN][uU]nit")),
        ),
        workspace="",
    ),
)
