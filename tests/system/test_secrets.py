import random
import re
import string
import subprocess
import sys
from re import _compiler, _parser

import pytest

from loopctl.system import secret_rules, secrets
from loopctl.system.secrets import MASK, is_secret_file, mask


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


GITHUB = "ghp_" + noise(36)
ANTHROPIC = f"sk-ant-api03-{noise(93)}AA"


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ('key = "{}"', GITHUB),
        ("Use {}, and then push.", ANTHROPIC),
        ("É İ the key is {}.", ANTHROPIC),
        ("aws_access_key_id = {}", "AKIA" + noise(16, string.ascii_uppercase + "234567")),
        ("aws_secret_access_key = {}", noise(40)),
        ("postgres://shop:{}@db.internal/shop  # shop", "plum-orchard"),
        ("curl -H 'Authorization: Bearer {}' https://shop.test", noise(30)),
    ],
)
def test_a_credential_is_masked_once_and_its_line_stays(text, secret):
    masked = mask(f"before\n{text.format(secret)}\nafter")
    assert masked == f"before\n{text.format(MASK)}\nafter" == mask(masked)


@pytest.mark.parametrize(
    "text",
    [
        f'CHECKSUM = "{noise(64, "0123456789abcdef")}"',
        f'commit = "{noise(40, "0123456789abcdef")}"',
        "postgres://shop:${DB_PASSWORD}@db/shop",
        "token = read_token(settings.authentication_token_file)",
        "['GoogleSecretManagerMapping', 'GoogleSecretManagerSettingsSourceFactory']",
        "ghp_" + "x" * 36,
    ],
)
def test_hashes_placeholders_and_code_stay(text):
    assert mask(text) == text


def test_a_private_key_is_masked_line_for_line():
    body = [noise(64), noise(63), "Zm9vYg=="]
    key = ["-----BEGIN RSA PRIVATE KEY-----", *body, "-----END RSA PRIVATE KEY-----"]
    assert mask("\n".join(key)).split("\n") == [key[0], MASK, MASK, MASK, key[-1]]


def test_the_values_of_secret_variables_are_masked_unless_they_are_ordinary(monkeypatch):
    variables = {"SHOP_TOKEN": "plum-orchard", "DB_PASSWORD": "postgres", "SSH_KEY": "/srv/key1"}
    for name, value in (variables | {"TOKENIZER": "sentence-piece"}).items():
        monkeypatch.setenv(name, value)
    rest = "postgres /srv/key1 sentence-piece"
    assert mask(f"plum-orchard {rest}") == f"{MASK} {rest}"


def sample(parsed, chance):
    """Text that is likely to match."""
    text = ""
    for operation, argument in parsed:
        if operation.name == "SUBPATTERN":
            text += sample(argument[-1], chance)
        elif operation.name == "BRANCH":
            text += sample(chance.choice(argument[1]), chance)
        elif operation.name.endswith("_REPEAT"):
            text += "".join(sample(argument[2], chance) for _ in range(argument[0]))
        elif operation.name == "LITERAL":
            text += chr(argument)
        elif operation.name != "AT":
            one = _compiler.compile(_parser.SubPattern(parsed.state, [(operation, argument)]))
            text += chance.choice([c for c in string.printable if one.match(c)])
    return text


def test_no_shortcut_hides_a_match_of_any_rule(monkeypatch):
    chance, rules, tried = random.Random(1), secrets._rules(), 0
    monkeypatch.setattr(secrets, "_is_secret", lambda found, rule: True)
    for rule in rules:
        text = f"{'some code ' * 30}\n{sample(_parser.parse(rule.pattern), chance)}\nmore code"
        if re.search(f"(?a){rule.pattern}", text):
            tried += 1
            monkeypatch.setattr(secrets, "_rules", lambda rule=rule: [rule])
            assert list(secrets._spans(text)), rule.pattern
    assert tried > 0.8 * len(rules) > 300


def test_kept_rules_need_only_the_standard_library():
    mask(GITHUB)
    code = f"import sys, loopctl.system.secrets as s; print(s.mask('{GITHUB}'), *sys.modules)"
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert said.startswith(MASK) and "kingfisher" not in said


def test_files_are_known_by_name():
    secret = """.env .env.local a/.dev.vars secrets.properties config/credentials.ini id_rsa
        client_secret_12.apps.json tls.key prod.tfvars app.secrets.yml service-account.json"""
    ordinary = ".env.example secrets.py secrets.sample.yml secretary.json credentials.md .env.ts"
    assert [name for name in secret.split() if not is_secret_file(name)] == []
    assert [name for name in ordinary.split() if is_secret_file(name)] == []


def test_a_variable_that_only_the_checks_get_is_masked_too(monkeypatch):
    monkeypatch.setattr(secrets, "_given", set())
    secrets.also_mask({"SHOP_PASSWORD": "plum-orchard-41"})
    assert "plum" not in secrets.mask("login failed for plum-orchard-41")


def test_where_the_package_cannot_be_written_the_rules_are_kept_for_the_user(tmp_path, monkeypatch):
    rule, derivations = secrets._rules()[0], []
    for name in ("secret_rules.py", "__pycache__"):
        (tmp_path / name).touch()
    monkeypatch.setattr(secrets, "__file__", str(tmp_path / "secrets.py"))
    monkeypatch.setattr(secret_rules, "derive", lambda _: derivations.append(1) or [rule._asdict()])
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert secrets._rules.__wrapped__() == secrets._rules.__wrapped__() == [rule]
    assert len(derivations) == len(list(tmp_path.glob("cache/loopctl/*"))) == 1
