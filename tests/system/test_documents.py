import pytest

from loopctl.system.documents import load, parse


@pytest.mark.parametrize(
    ("path", "text", "document"),
    [
        ("a.toml", "[a]\nb = 1\n", {"a": {"b": 1}}),
        ("setup.cfg", "[a:b]\nc =\n  1%\n  2\n", {"a:b": {"c": "\n1%\n2"}}),
        ("tsconfig.json", '{\n// a, ]\n"a": ["//,]", /* b */ ], // c\n}', {"a": ["//,]"]}),
        ("a.json", '{"a": 1, // b }\n"c": 2}', {"a": 1, "c": 2}),
        (".eslintrc", '{"a": true}', {"a": True}),
        (".eslintrc", "a: off\nb: false\n", {"a": "off", "b": False}),
        ("ci.yml", "spec: 1\n---\non: !reference [a, b]\n", {"on": ["a", "b"]}),
    ],
)
def test_a_file_is_read_by_its_name_however_it_was_saved(path, text, document):
    assert parse(path, text) == parse(path, "\ufeff" + text.replace("\n", "\r\n")) == document


@pytest.mark.parametrize("path", ["a.toml", "a.ini", "a.json", "a.yml"])
@pytest.mark.parametrize("text", ["[", "\0", "a = " + "[" * 5000 + "\n: ]"], ids=len)
def test_what_does_not_parse_is_a_value_error_or_nothing(path, text):
    with pytest.raises(ValueError):
        parse(path, text)
    assert load(path, text) is None
