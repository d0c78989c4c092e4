"""The sets of packages that a Python project declares beside its own: extras, groups and requirements files."""

import configparser
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from runner.core.git.tracked import Tracked

_REQUIREMENTS = re.compile(r"(?:requirements/(.+)|(.+)[-_.]requirements|requirements[-_.]?(.*))\.txt")


class BundleKind(Enum):
    EXTRA = auto()
    GROUP = auto()
    FILE = auto()


@dataclass(frozen=True)
class Bundle:
    kind: BundleKind
    name: str  # a file's is its path
    purpose: str  # such as "test" or "dev"; empty for requirements.txt itself
    packages: frozenset[str]


def table(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def bundles(tracked: Tracked) -> list[Bundle]:
    project = tracked.toml("pyproject.toml")
    poetry = table(project, "tool", "poetry")
    extras = {
        **_setuptools_extras(tracked),
        **table(poetry, "extras"),
        **table(project, "project", "optional-dependencies"),
    }
    groups = {
        name: _expanded(name, table(project, "dependency-groups")) for name in table(project, "dependency-groups")
    }
    groups |= {name: [*table(group, "dependencies")] for name, group in table(poetry, "group").items()}
    if older := table(poetry, "dev-dependencies") or table(project, "tool", "uv").get("dev-dependencies"):
        groups["dev"] = [*groups.get("dev", ()), *older]
    return [
        *(Bundle(BundleKind.GROUP, name, name, _names(wanted)) for name, wanted in groups.items()),
        *(Bundle(BundleKind.EXTRA, name, name, _names(wanted)) for name, wanted in extras.items()),
        *_requirements_files(tracked),
    ]


def _expanded(name: str, groups: dict[str, Any]) -> list[str]:
    """A group's requirements, with those of the groups that it includes."""
    others = {key: value for key, value in groups.items() if key != name}
    requirements = []
    for entry in groups.get(name, ()):
        if isinstance(entry, dict):
            requirements += _expanded(str(entry.get("include-group")), others)
        else:
            requirements.append(entry)
    return requirements


def _setuptools_extras(tracked: Tracked) -> dict[str, list[str]]:
    extras = {}
    with suppress(configparser.Error, KeyError):
        settings = configparser.ConfigParser(interpolation=None)
        settings.read_string(tracked.text("setup.cfg"))
        extras = {name: value.splitlines() for name, value in settings["options.extras_require"].items()}
    in_code = tracked.text("setup.py").partition("extras_require")[2].partition("}")[0]
    for name, listed in re.findall(r"""["']([\w-]+)["']\s*:\s*(\[.*?\]|\w+)""", in_code, re.DOTALL):
        extras[name] = re.findall(r"""["'](.+?)["']""", listed)
    return extras


def _requirements_files(tracked: Tracked) -> Iterator[Bundle]:
    for path in tracked.paths:
        found = _REQUIREMENTS.fullmatch(path)
        if found and path.count("/") == path.startswith("requirements/"):
            purpose = found[1] or found[2] or found[3]
            yield Bundle(BundleKind.FILE, path, purpose, _names(tracked.text(path).splitlines()))


def _names(requirements: Iterable[object]) -> frozenset[str]:
    found = (re.match(r"\s*([A-Za-z0-9][\w.-]*)", str(requirement)) for requirement in requirements)
    return frozenset(name[1].lower() for name in found if name)
