"""Each ecosystem's manifests and usual commands, for where a project names none of its own."""

import re
import shlex
from posixpath import basename

from loopctl.checks.detect import python
from loopctl.checks.detect.layout import Ecosystem, Package, Usual

_PYTHON = "pyproject.toml setup.py setup.cfg tox.ini pytest.ini requirements.txt Pipfile manage.py"
_GRADLE = "build.gradle build.gradle.kts settings.gradle settings.gradle.kts"
_DOTNET = "*.sln *.slnx *.csproj *.fsproj"
_OTHER_TESTS = re.compile(r"(?i)(?:^|_)(?:no|skip|disable|cuda|fuzz\w*|perf\w*|install|system)_")
_MINITEST = (
    "ruby -Ilib -Itest -rminitest/autorun"
    """ -e 'Dir["./test/**/{*_test,test_*}.rb"].each { |file| require file }'"""
)


def node_manager(package: Package) -> str:
    manifests = f"{package.text('package.json')}{package.files.text('package.json')}"
    if named := re.search(r'"packageManager"\s*:\s*"(npm|pnpm|yarn|bun)@', manifests):
        return named[1]
    locks = "pnpm-lock.yaml pnpm-workspace.yaml yarn.lock package-lock.json bun.lock bun.lockb"
    manager = re.split("[-.]", basename(package.nearest(locks) or "package"))[0]
    return "npm" if manager == "package" else manager


def _node(package: Package) -> Usual:
    yield "prettier --check .", False
    yield "biome check .", package.find("biome.json biome.jsonc")
    yield "eslint .", package.find("eslint.config.*")
    yield "vitest run", package.find("vitest.config.*")
    yield "jest", package.find("jest.config.*")
    yield "bun test", node_manager(package) == "bun" and package.find("**/*.test.*")


def _launch_node(package: Package, command: str) -> str:
    if command.split()[0] in ("node", "bun", "deno"):
        return command
    launchers = {"pnpm": "pnpm exec", "yarn": "yarn", "bun": "bun run"}
    return f"{launchers.get(node_manager(package), 'npx --no-install')} {command}"


def _go(package: Package) -> Usual:
    # A module in a subfolder may only pin tools, or hold pictures.
    is_tested = package.folder == "." or package.find("**/*_test.go")
    # The first run fails if gofmt cannot; the second, if it lists a file.
    yield "gofmt -l . >/dev/null && ! gofmt -l . | grep -v ^vendor/", False
    yield "golangci-lint run", package.find(".golangci.*")
    yield "go vet ./...", is_tested
    yield "staticcheck ./...", False
    yield "go test ./...", is_tested


def _cargo(package: Package) -> Usual:
    whole = " --workspace" if package.says("Cargo.toml", r"\[workspace") else ""
    has_lints = package.find("*clippy.toml") or package.says("Cargo.toml", "lints.clippy")
    yield "cargo fmt --all --check", package.find("rustfmt.toml .rustfmt.toml")
    yield f"cargo clippy{whole}", has_lints
    # Without --no-fail-fast, one failing test binary hides the later ones.
    yield f"cargo test{whole} --no-fail-fast", True


def _maven(package: Package) -> Usual:
    """Its linters run in the `verify` phase, or among the default goals."""
    pom = package.text("pom.xml")
    default = " ".join(re.findall("<defaultGoal>([^<]*)", pom)[:1]).split()
    goals = [goal for goal in default if re.fullmatch(r"test|verify|[\w-]+:check", goal)]
    if not {"test", "verify"}.intersection(goals):
        goals = ["verify" if re.search("checkstyle|spotless|maven-pmd|spotbugs", pom) else "test"]
    yield " ".join(["./mvnw" if package.find("mvnw") else "mvn", "-B", *goals]), True


def _gradle(package: Package) -> Usual:
    program = "./gradlew" if package.find("gradlew") else "gradle"
    yield f"{program} check", package.find("gradlew settings.gradle* **/src/*est/*/**/*")


def _cmake(package: Package) -> Usual:
    """It builds in a folder of its own, which hides itself from git, and leaves theirs alone."""
    switch = r"(?i)option *\(\s*((?:\w+_)?(?:UNIT_?)?TEST(?:S|ING)?)\s"
    switches = re.findall(switch, package.text("CMakeLists.txt"))
    main = sorted(switches, key=lambda name: ("BUILD" not in name, len(name)))[:1]
    wanted = "".join(f" -D{name}=ON" for name in main if not _OTHER_TESTS.search(name))
    command = (
        "mkdir -p build/loopctl && echo '*' > build/loopctl/.gitignore"
        f" && cmake -S . -B build/loopctl{wanted} && cmake --build build/loopctl -j 4"
        " && ctest --test-dir build/loopctl --output-on-failure"
    )
    yield command, package.says("CMakeLists.txt */CMakeLists.txt", r"(?i)enable_testing|\( *CTest")


def _ruby(package: Package) -> Usual:
    yield "standardrb", package.find(".standard.yml")
    yield "rubocop", package.find(".rubocop.yml")
    yield "rspec", package.find(".rspec") or package.says("spec/*_helper.rb Gemfile", "(?i)rspec")
    yield "rails test", package.find("bin/rails")
    yield "rake test", package.says("Rakefile", r"TestTask|task :?test\b")
    yield _MINITEST, package.find("test/**/*_test.rb test/**/test_*.rb")


def _launch_ruby(package: Package, command: str) -> str:
    return f"bundle exec {command}" if package.nearest("Gemfile") else command


def _php(package: Package) -> Usual:
    yield "php-cs-fixer fix --dry-run --diff", package.find(".php-cs-fixer*.php")
    yield "pint --test", package.find("pint.json")
    yield "phpcs", package.find("phpcs.xml* .phpcs.xml*")
    yield "phpstan analyse --no-progress", package.find("phpstan.neon* phpstan.dist.neon")
    yield "psalm --no-progress", package.find("psalm.xml*")
    yield "pest", package.says("composer.json", '"pestphp/pest"')
    yield "phpunit", package.find("phpunit.xml* phpunit.dist.xml")
    yield "phpunit tests", package.says("composer.json", '"phpunit/phpunit"')


def _launch_php(_: Package, command: str) -> str:
    return command if command.startswith("php ") else f"vendor/bin/{command}"


def _dotnet(package: Package) -> Usual:
    """With several files to choose from, dotnet wants one named."""
    choices = [basename(path) for path in package.find("*.sln *.slnx *.*proj")]
    named = f" {shlex.quote(choices[0])}" if choices[1:] else ""
    yield f"dotnet format --verify-no-changes{named}", False
    yield f"dotnet test{named}", package.says(_DOTNET, "Test|Spec|[xN][uU]nit")


ECOSYSTEMS = (
    Ecosystem("python", "python", _PYTHON, python.usual, python.launch, workspace=""),
    Ecosystem("node", "javascript", "package.json", _node, _launch_node, '"workspaces"|packages:'),
    Ecosystem("go", "go", "go.mod", _go),
    Ecosystem("cargo", "rust", "Cargo.toml", _cargo, workspace=r"\[workspace"),
    Ecosystem("maven", "java", "pom.xml", _maven, workspace="<modules>"),
    Ecosystem("gradle", "java", _GRADLE, _gradle, workspace=""),
    Ecosystem("cmake", "c", "CMakeLists.txt", _cmake, workspace=""),
    Ecosystem("ruby", "ruby", "Gemfile *.gemspec Rakefile", _ruby, _launch_ruby),
    Ecosystem("php", "php", "composer.json phpunit.xml phpunit.xml.dist", _php, _launch_php),
    Ecosystem("dotnet", "csharp", _DOTNET, _dotnet, workspace=""),
)
