"""Files such as package.json, of which only some keys configure the tests."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, time
from typing import Any

Table = dict[str, Any]
Key = tuple[str, ...]


@dataclass(frozen=True)
class Format:
    parse: Callable[[str], Any]
    write: Callable[[Table], str]
    test_keys: str  # a regex for a key's parts, joined by dots


@dataclass(frozen=True)
class Manifest:
    format: Format
    tests: dict[Key, Any]
    rest: dict[Key, Any]

    def with_tests_of(self, other: "Manifest") -> bytes:
        table: Table = {}
        for key, value in (self.rest | other.tests).items():
            _put(table, key, value)
        return self.format.write(table).encode(errors="replace")


def is_manifest(path: str) -> bool:
    return posixpath.basename(path) in _FORMATS


def read(path: str, content: bytes) -> Manifest | None:
    """None if it cannot be parsed."""
    format = _FORMATS[posixpath.basename(path)]
    try:
        table = format.parse(content.decode("utf-8-sig")) if content else {}
        if not isinstance(table, dict):
            return None
        values = dict(_flattened(table, (), format))
    except (ValueError, RecursionError):
        return None
    tests = {key: value for key, value in values.items() if _is_test_key(key, format)}
    rest = {key: value for key, value in values.items() if key not in tests}
    return Manifest(format, tests, rest)


def _is_test_key(key: Key, format: Format) -> bool:
    return bool(re.fullmatch(format.test_keys, ".".join(key)))


def _flattened(table: Table, above: Key, format: Format) -> Iterator[tuple[Key, Any]]:
    for name, value in table.items():
        key = (*above, name)
        if value and isinstance(value, dict) and not _is_test_key(key, format):
            yield from _flattened(value, key, format)
        else:
            yield key, value


def _put(table: Table, key: Key, value: Any) -> None:
    for name in key[:-1]:
        if not table.get(name) or not isinstance(table[name], dict):
            table[name] = {}
        table = table[name]
    table[key[-1]] = value


def _write_json(table: Table) -> str:
    return json.dumps(table, indent=2, ensure_ascii=False) + "\n"


def _write_toml(table: Table) -> str:
    return "".join(f"{pair}\n" for pair in _toml_pairs(table))


def _toml_pairs(table: Table) -> list[str]:
    return [f"{_toml_value(name)} = {_toml_value(value)}" for name, value in table.items()]


def _toml_value(value: Any) -> str:
    match value:
        case dict():
            return "{" + ", ".join(_toml_pairs(value)) + "}"
        case list():
            return "[" + ", ".join(map(_toml_value, value)) + "]"
        case date() | time() | float():
            return str(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _parse_ini(text: str) -> Table:
    """The text of each section. One that registers a plugin with pytest is known by that."""
    sections: Table = {}
    for section in re.split(r"^(?=\[)", text, flags=re.MULTILINE):
        name = section.partition("]")[0].removeprefix("[")
        if re.search(r"^\s*pytest11\b", section, re.MULTILINE):
            name = "pytest11"
        sections[name] = sections.get(name, "") + section.rstrip() + "\n\n"
    return sections


def _write_ini(sections: Table) -> str:
    return "".join(sections.values())


_FORMATS = {
    "Cargo.toml": Format(
        tomllib.loads,
        _write_toml,
        r"test|lib\.(test|doctest|harness)|package\.autotests|profile\.test|workspace\.(default-members|exclude)",
    ),
    "package.json": Format(
        json.loads,
        _write_json,
        r"ava|c8|jest|mocha|nyc|tap|vitest|scripts\.(pre|post)?test(\W.*)?",
    ),
    "pyproject.toml": Format(
        tomllib.loads,
        _write_toml,
        r"tool\.(pytest|tox|coverage)|.*\.pytest11|tool\.(hatch|pdm|poe|pixi)\b.*\.(scripts|tasks)\.test",
    ),
    "setup.cfg": Format(
        _parse_ini,
        _write_ini,
        r"(tool:)?pytest(11)?|(tox|coverage):.*|testenv.*",
    ),
}
