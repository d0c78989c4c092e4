"""GitHub's published description of its API: it checks each request to the mock, and shapes and checks each answer."""

import json
import re
import sys
from functools import cache
from pathlib import Path

from jsonschema import Draft4Validator

from tests.box import missing

PATH = Path(sys.prefix) / "tools/api.github.com.json"
BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


@cache
def description():
    if not PATH.exists():
        missing("GitHub's description of its API is not installed; scripts/agents installs it")
    return json.loads(PATH.read_text(), object_hook=_as_json_schema)


def _as_json_schema(node):
    if node.get("nullable") is True:
        return {"anyOf": [{"type": "null"}, {key: value for key, value in node.items() if key != "nullable"}]}
    return node


def resolved(node):
    while "$ref" in node:
        _, *keys = node["$ref"].split("/")
        node = description()
        for key in keys:
            node = node[key]
    return node


def check(value, schema):
    Draft4Validator({"allOf": [schema], "components": description()["components"]}).validate(value)


@cache
def _templates():
    """Those with fewer variables first, so that `issues/comments` is not taken for an issue."""
    paths = sorted((path for path in description()["paths"] if path.startswith("/repos/")), key=lambda p: p.count("{"))
    return [(re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", path.replace("-id}", "_id}"))), path) for path in paths]


def operation(method, path, query, body):
    """Returns the description of a request that it allows, and the variables in its path."""
    found, template = next((found, one) for pattern, one in _templates() if (found := pattern.fullmatch(path)))
    described = description()["paths"][template][method.lower()]
    parameters = {one["name"]: one for one in map(resolved, described["parameters"]) if one["in"] == "query"}
    for name, value in query.items():
        schema = resolved(parameters[name]["schema"])
        check(int(value) if schema.get("type") == "integer" else value, schema)
    if body is not None:
        schema = described["requestBody"]["content"]["application/json"]["schema"]
        assert body.keys() <= resolved(schema)["properties"].keys()
        check(body, schema)
    return described, found.groupdict()


def answer(described, status, value):
    """`value`, with blanks for all else that the description requires."""
    schema = resolved(described["responses"][str(status)])["content"]["application/json"]["schema"]
    whole = _filled(value, schema)
    check(whole, schema)
    return whole


def _filled(value, schema):
    schema = resolved(schema)
    if "allOf" in schema:
        schema = resolved(schema["allOf"][0])
    choices = [resolved(one) for one in schema.get("anyOf") or schema.get("oneOf") or ()]
    if choices:
        if value is None and choices[0].get("type") == "null":
            return None
        return _filled(value, _choice(value, [one for one in choices if one.get("type") != "null"]))
    if isinstance(value, list):
        return [_filled(one, schema["items"]) for one in value]
    if "properties" in schema:
        given = dict.fromkeys(schema.get("required", ())) | (value or {})
        return {key: _filled(inner, schema["properties"][key]) for key, inner in given.items()}
    if value is not None:
        return value
    return schema["enum"][0] if "enum" in schema else BLANKS.get(schema.get("type"), {})


def _choice(value, choices):
    if not isinstance(value, dict):
        return choices[0]
    return next((one for one in choices if value.keys() <= one.get("properties", {}).keys()), choices[0])
