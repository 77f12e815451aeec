"""The languages that the guard reads.

A language is a row here, which is all that an edit to ordinary source needs, and a module of the
same name in `languages/packs/`, which is imported once a changed file may hold its tests.
"""

from loopctl.system.tuples import NamedTuple


class LanguageFiles(NamedTuple):
    """How a language's files are known without a parser."""

    grammars: dict[str, str]  # for some extensions: `tree_sitter_NAME`, and perhaps its function
    test_paths: str  # a pattern for the paths that may hold tests, their helpers or their set-up
    test_signs: tuple[str, ...] = ()  # text that shows the same of any other file
    example_signs: tuple[str, ...] = ()  # text that starts an example which runs as a test


# tests/, and also Cart.Tests/ and commonTest/.
IN_TESTS = r"(^|/)([Tt]ests?|__tests__|specs?|e2e|testing|testdata|[^/]*[a-z.]Tests?)/"
# cart_test.go, cart.spec.ts, and also CartTest.java.
NAMED_AS_TEST = (
    r"((^|[/._-])(?i:tests?|spec|conftest|setuptests|cy)|[a-z0-9](Tests?|TestCase))([._-][^/]*)?$"
)
_USUAL = f"{IN_TESTS}|{NAMED_AS_TEST}"

LANGUAGES = {
    "python": LanguageFiles(
        {"py": "python"},
        rf"{_USUAL}|(^|/)test[^/]*$",
        # A project may collect other names, through python_files and python_functions.
        ("\ndef test", " def test_", "import pytest", "import unittest"),
        (">>> ",),
    ),
    "javascript": LanguageFiles(
        {
            "js jsx mjs cjs": "javascript",
            "ts mts cts": "typescript.language_typescript",
            "tsx": "typescript.language_tsx",
        },
        rf"{_USUAL}|(^|/)(jest|vitest)\.setup[^/]*$",
        ("import.meta.vitest",),
    ),
    "go": LanguageFiles({"go": "go"}, r"_test\.go$", ("*testing.T",)),
    "rust": LanguageFiles(
        {"rs": "rust"}, IN_TESTS, ("test]", "(test", "#[test", "::test("), ("/// ```", "//! ```")
    ),
    "java": LanguageFiles({"java": "java"}, _USUAL, ("import org.junit", "import org.testng")),
    "kotlin": LanguageFiles(
        {"kt": "kotlin"}, _USUAL, ("import org.junit", "import kotlin.test", "import io.kotest")
    ),
    "csharp": LanguageFiles(
        {"cs": "c_sharp"}, _USUAL, ("[Fact", "[Theory", "[Test]", "[TestCase(", "[TestMethod")
    ),
    "ruby": LanguageFiles({"rb": "ruby"}, _USUAL, ("RSpec.describe", "Minitest::Test")),
    "php": LanguageFiles({"php": "php.language_php"}, _USUAL, ("PHPUnit\\Framework",)),
    "cpp": LanguageFiles(
        {"c cc cpp cxx h hh hpp hxx": "cpp"},
        rf"{_USUAL}|unittests?[./]",
        ("\nTEST(", "\nTEST_F(", "\nTEST_P(", "\nTEST_CASE", "\nSCENARIO("),
    ),
}

_ROWS = [
    (extension, language, grammar)
    for language, files in LANGUAGES.items()
    for extensions, grammar in files.grammars.items()
    for extension in extensions.split()
]
EXTENSIONS = {extension: language for extension, language, _ in _ROWS}
GRAMMARS = {extension: grammar for extension, _, grammar in _ROWS}
