"""Describes each public surface as facts, one a line. A loss is a fact that no longer holds."""

import asyncio
import dataclasses
import inspect
import json
import re
from pathlib import Path

import yaml
from typer import Context
from typer.main import get_command

from loopctl import testing
from loopctl.cli.app import build

ROOT = Path(__file__).parents[2]
REQUIRES = " requires "

APP = '[checks.app]\nrun = "! grep -Hn bad app.txt"\n'
TEST = "def test_one():\n    assert 1 + 1 == 2\n"
BUG = {"path": "app.txt", "quote": "better", "claim": "It is worse.", "scenario": "Read it."}


def losses(released, now):
    """Facts that are gone, and new demands on the callers of something that was released."""
    released, now = set(released), set(now)
    gone = [fact for fact in released - now if REQUIRES not in fact]
    demands = [f for f in now - released if REQUIRES in f and f.split(REQUIRES)[0] in released]
    return sorted([f"lost: {fact}" for fact in gone] + [f"new: {fact}" for fact in demands])


def commands(box):
    root = get_command(build())
    for name, command in {"": root, **root.commands}.items():
        name = f"loopctl {name}".strip()
        yield name
        arguments = [param for param in command.params if param.param_type_name == "argument"]
        for param in command.params:
            labels = [*param.opts, *param.secondary_opts]
            if param in arguments:
                labels = [f"argument {arguments.index(param) + 1}"]
            for label in labels:
                yield from _option(f"{name} {label}", param, Context(command))
            if param.required:
                yield f"{name}{REQUIRES}{labels[0]}"


def _option(name, param, context):
    yield f"{name} {'is a switch' if getattr(param, 'is_flag', False) else 'takes a value'}"
    if param.multiple or param.nargs == -1:
        yield f"{name} repeats"
    if param.default:
        yield f"{name} defaults to {getattr(param.default, 'value', param.default)}"
    # Versions of typer keep the choices in different places, but all of them show them.
    usage, _ = param.get_help_record(context) or ("", "")
    if choices := re.search(r"[<\[]([a-z-]+(?:\|[a-z-]+)+)", usage):
        yield from (f"{name} may be {choice}" for choice in choices[1].split("|"))


def policy(box):
    schema = json.loads((ROOT / "loopctl.schema.json").read_text())

    def walk(name, node):
        if "$ref" in node:
            yield from walk(name, schema["$defs"][node["$ref"].rpartition("/")[2]])
        for option in node.get("anyOf", ()):
            yield from walk(name, option)
        for table in (
            node.get("additionalProperties"),
            *node.get("patternProperties", {}).values(),
        ):
            if isinstance(table, dict):
                yield from walk(f"{name}.NAME", table)
        for key, child in node.get("properties", {}).items():
            yield from walk(f"{name}.{key}", child)
        yield name
        if node.get("type", "null") != "null":
            yield f"{name} takes {node['type']}"
        if isinstance(node.get("default"), str | int | float):
            yield f"{name} defaults to {json.dumps(node['default']).removesuffix('.0')}"
        yield from (f"{name} may be {choice}" for choice in node.get("enum", ()))
        yield from (f"{name}{REQUIRES}{key}" for key in node.get("required", ()))

    return walk("policy", schema)


def python(box):
    """`loopctl.testing`, and the attributes of a sandbox."""
    for name in testing.__all__:
        value = getattr(testing, name)
        yield from _signature(name, value)
        if dataclasses.is_dataclass(value):
            yield from (f"{name}.{field.name}" for field in dataclasses.fields(value))
        if inspect.isclass(value):
            yield from _members(name, value)
    yield from _members("Sandbox.model.writer", box.model.writer)
    for owner, value in {"Sandbox": box, "ScriptedModel": box.model}.items():
        yield from (f"{owner}.{name}" for name in dir(value) if not name.startswith("_"))


def _members(owner, value):
    for name, member in inspect.getmembers(value):
        if not name.startswith("_"):
            yield from _signature(f"{owner}.{name}", member)


def _signature(name, value):
    yield name
    if not callable(value):
        return
    params = [p for p in inspect.signature(value).parameters.values() if p.name != "self"]
    for place, param in enumerate(params, start=1):
        if param.kind is param.VAR_POSITIONAL:
            yield f"{name}(*) from place {place}"
        elif param.kind is param.VAR_KEYWORD:
            yield f"{name}(**)"
        else:
            if param.kind is not param.KEYWORD_ONLY:
                yield f"{name}({param.name}) in place {place}"
            if param.kind is not param.POSITIONAL_ONLY:
                yield f"{name}({param.name}) by name"
            if param.default is param.empty:
                yield f"{name}{REQUIRES}{param.name}"
            elif param.default is not None:
                yield f"{name}({param.name}) defaults to {param.default!r}"


def mcp(box):
    async def listed():
        from mcp import Client, StdioServerParameters  # slow, so not while tests are collected

        server = StdioServerParameters(command="loopctl", args=["mcp"], env=box.env, cwd=box.repo)
        async with Client(server) as client:
            return (await client.list_tools()).tools

    box.commit({"loopctl.toml": APP})
    for tool in asyncio.run(listed()):
        yield tool.name
        if tool.annotations.read_only_hint:
            yield f"{tool.name} only reads"
        for name, schema in tool.input_schema.get("properties", {}).items():
            for option in schema.get("anyOf", [schema]):
                yield f"{tool.name}({name}) takes {option['type']}"
        yield from (f"{tool.name}{REQUIRES}{n}" for n in tool.input_schema.get("required", ()))


def action(box):
    described = yaml.safe_load((ROOT / "action.yml").read_text())
    yield "action"
    for name, given in described["inputs"].items():
        yield f"input {name}"
        if given.get("default"):
            yield f"input {name} defaults to {given['default']}"
        if given.get("required"):
            yield f"action{REQUIRES}{name}"
    yield from (f"output {name}" for name in described["outputs"])


def reports(box):
    """The JSON and the exit code of each command that judges."""
    policy = APP + '[checks.unit]\nrun = "python -B -m unittest"\n[review]\n'
    unit = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self):\n        pass\n"
    box.commit({"loopctl.toml": policy, "app.txt": "good\n", "test_a.py": unit, "test_b.py": TEST})
    yield from _report("doctor, no hooks", box.loopctl("doctor", "--json"))

    box.write({"app.txt": "1: error: bad\n", "test_b.py": None})
    quality = box.home / "quality.json"
    wall = ("--base", "HEAD", "--format", "json", "--output", f"gitlab={quality}")
    yield from _report("check --base", box.loopctl("check", *wall))
    issues = json.loads(quality.read_text())
    yield from _fields("gitlab ", issues)
    yield from (f"gitlab severity {issue['severity']}" for issue in issues)

    box.write({"app.txt": "better\n", "test_b.py": TEST})
    box.model.reviewer.script(testing.findings(BUG, BUG | {"quote": "in no file"}))
    yield from _report("review", box.loopctl("review", "--base", "HEAD", "--format", "json"))

    box.write({"app.txt": "good\n"})
    denied, breaks = testing.bash("touch ~/x"), testing.bash("sed -i.old s/good/bad/ app.txt")
    box.model.writer.script(denied, breaks, "Done.", "NEEDS INPUT: which word?")
    run = ("Reword it.", "--format", "json", "--", "--allowedTools", "Bash(sed *)")
    done = box.loopctl("run", *run)
    yield from _report("run", done)
    yield f"run ends with {done.json['ended']}"
    yield from _report("status", box.loopctl("status", "--json"))


def _report(name, done):
    yield f"{name} exits {done.code}"
    yield from _fields(f"{name} ", done.json)


def _fields(path, value):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(f"{path}.{key}", item)
    elif isinstance(value, list):
        for item in value:
            yield from _fields(f"{path}[]", item)
    yield path.strip()
    if value is not None:
        kinds = {dict: "object", list: "array", str: "string", bool: "boolean"}
        yield f"{path.strip()}: {kinds.get(type(value), 'number')}"


SURFACES = {each.__name__: each for each in (commands, policy, python, mcp, action, reports)}
