"""What `.ua/config.yaml` says. Its keys and defaults are defined in `schemas/config.schema.json`."""

import hashlib
import json
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import tzinfo
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import msgspec

from runner.core.errors import SetupError
from runner.core.formats import schemas, templates
from runner.core.formats.clock import seconds
from runner.core.formats.documents import Document
from runner.core.formats.versions import UPGRADE

PATH = ".ua/config.yaml"
RECORD = "ua/record"
_NAME_OF_ITS_OWN = "give each of base, stable and probe a valid name of its own; the loop never writes main or master"
_DURATIONS = ("budget", "agent_timeout", "gate_timeout", "lock_stale_after")
_PATTERNS = ("protect", "tests", "results", "flag")  # as in .gitignore, where `./a` would match nothing
_SANDBOXED_STEPS = ("agent", "setup", "gate")


@dataclass(frozen=True)
class Agent:
    preset: str | None = None
    args: tuple[str, ...] = ()
    command: str | None = None

    @property
    def name(self) -> str:
        return self.preset or "command"

    @property
    def line(self) -> str:
        """What starts it, less a preset's arguments."""
        return self.command or self.name


@dataclass(frozen=True)
class Branches:
    base: str
    stable: str
    probe: str


@dataclass(frozen=True)
class Opening:
    """What a step may use that the sandbox would keep from it."""

    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    network: tuple[str, ...] = ()

    def __add__(self, other: "Opening") -> "Opening":
        return Opening(
            read=self.read + other.read,
            write=self.write + other.write,
            env=self.env + other.env,
            network=self.network + other.network,
        )


@dataclass(frozen=True)
class SandboxSettings:
    enabled: bool
    for_all: Opening
    by_step: Mapping[str, Opening]

    def opening(self, step: str) -> Opening:
        return self.for_all + self.by_step[step]

    def plus(self, more: Opening) -> "SandboxSettings":
        return replace(self, for_all=self.for_all + more)


@dataclass(frozen=True)
class ForgeSettings:
    kind: str = ""
    url: str = ""
    repository: str = ""
    token: str = ""
    label: str = "ua"
    pull_requests: str = "each"


@dataclass(frozen=True, kw_only=True)
class Config:
    """The values given here stand for "not set", in keys that have no default in the schema."""

    gate: str = ""
    agent: tuple[Agent, ...] = ()  # the later ones stand in for the earlier
    reviewer: tuple[Agent, ...] = ()
    setup: str = ""
    cache: tuple[str, ...]
    workers: int
    gates: int | None = None
    protect: tuple[str, ...]
    tests: tuple[str, ...]
    run_tests: str = ""
    results: tuple[str, ...]
    proof: bool
    mutants: int
    flag: tuple[str, ...]
    sandbox: SandboxSettings
    remote: str
    branches: Branches
    budget: float
    max_cost: float | None = None
    max_daily_cost: float | None = None  # infinite for `none`
    max_item_cost: float | None = None
    agent_timeout: float
    gate_timeout: float
    lock_stale_after: float
    on_breaker: str
    timezone: tzinfo | None = None
    schedule: str = ""
    digest: str = ""
    forge: ForgeSettings | None = None
    directions: tuple[str, ...]
    notify: tuple[str, ...]
    messages: Mapping[str, str]
    waived: tuple[str, ...]
    secrets: Mapping[str, Mapping[str, str]]
    agents: Mapping[str, Agent]
    channels: Mapping[str, str]
    shell: str = ""
    monthly_minutes: float | None = None
    queue: str = ""

    @property
    def gate_hash(self) -> str:
        return hashlib.sha256(self.gate.encode()).hexdigest()[:12]

    @property
    def urls(self) -> list[str]:
        """And all else that may name a secret."""
        return [*self.notify, *self.channels.values(), self.queue, self.forge.token if self.forge else ""]

    def require_gate(self) -> None:
        if not self.gate:
            raise SetupError(f"{PATH} sets no gate", "run `ua init`, or add a line such as `gate: npm test`")

    def require_agent(self) -> Agent:
        if not self.agent:
            raise SetupError(f"{PATH} sets no agent", "add a line such as `agent: claude`")
        return self.agent[0]

    def places(self, key: str) -> dict[str, Agent]:
        """The agents under `agent`, `reviewer` or `agents`, each by its place in the file, such as `agent.2`."""
        if key == "agents":
            return {f"agents.{name}": agent for name, agent in self.agents.items()}
        listed = self.reviewer if key == "reviewer" else self.agent
        return {f"{key}.{number}": agent for number, agent in enumerate(listed, 1)}

    def agent_at(self, place: str) -> Agent:
        agent = self.places(place.partition(".")[0]).get(place)
        if not agent:
            raise SetupError(f"{PATH} has no {place}", "give every machine the same file")
        return agent


class BranchClash(NamedTuple):
    role: str
    cause: str


def read(data: bytes, name: str, private: Path) -> dict[str, Any]:
    """The checked keys of a configuration file, without defaults."""
    entry = schemas.cache_entry(private, "config", data)
    cached = entry.get(lambda: json.dumps(_load_and_check(data, name)).encode())
    keys: dict[str, Any] = json.loads(cached)
    return keys


def _load_and_check(data: bytes, name: str) -> Any:
    from runner.core.formats.strict_yaml import load_yaml

    loaded = load_yaml(data, name, schemas.schema("config"))
    document = Document(name, loaded.value or {}, loaded.line)
    version = document.value.get("version") if isinstance(document.value, dict) else None
    if isinstance(version, int) and version > 1:
        raise document.fault(("version",), f"it has format {version}, and this ua reads format 1", UPGRADE)
    schemas.check(document, "config")
    keys = _with_defaults(document.value, schemas.schema("config"))
    _check_branches(document, Branches(**keys["branches"]))
    _check_messages(document, keys["messages"])
    _check_run_tests(document, keys.get("run_tests", ""))
    return document.value


def _check_branches(document: Document, branches: Branches) -> None:
    for role, branch in document.value.get("branches", {}).items():
        if not _is_usable_branch(branch):
            raise document.fault(("branches", role), f"{branch!r} cannot be the {role} branch", _NAME_OF_ITS_OWN)
    clash = branch_clash(branches)
    if clash:
        raise document.fault(("branches", clash.role), clash.cause, _NAME_OF_ITS_OWN)


def _is_usable_branch(name: str) -> bool:
    from runner.core.git.command import is_branch_name

    # On a command line, git would take these for another ref or for an option.
    if name in ("HEAD", "@") or name.startswith(("-", "refs/", "heads/")):
        return False
    return is_branch_name(name)


def _check_messages(document: Document, subjects: Mapping[str, str]) -> None:
    for kind, subject in subjects.items():
        place = ("messages", kind)
        names = ["id"]
        if kind == "backlog":
            names.append("action")
        if kind in ("item", "revert"):
            names += ["title", "lowercase_title"]
        unknown = templates.unknown(subject, names)
        if unknown:
            cause, hint = unknown
            raise document.fault(place, cause, hint)
        if kind != "item" and re.match(r"iter[(:]", subject):
            raise document.fault(place, "`iter` marks landed work", "start with another word")


def _check_run_tests(document: Document, command: str) -> None:
    unknown = templates.unknown(command, ["files"])
    if unknown:
        cause, hint = unknown
        raise document.fault(("run_tests",), cause, hint)
    if command.strip() and not templates.references(command):
        hint = "put {{files}} where their names go, as in `run_tests: pytest {{files}}`"
        raise document.fault(("run_tests",), "run_tests does not say where the test files go", hint)


def branch_clash(branches: Branches, reserved: Iterable[str] = ()) -> BranchClash | None:
    """The role whose branch cannot be used, and why. `reserved` are further branches that the loop must not write."""
    taken = [RECORD, "ua/state"]
    for role, branch in (("base", branches.base), ("stable", branches.stable), ("probe", branches.probe)):
        if any(_collide(branch, other) for other in taken):
            return BranchClash(role, f"{branch!r} cannot be the {role} branch")
        # The base comes first, and it alone may have one of these names.
        taken += [branch, "main", "master", *reserved]
    return None


def _collide(branch: str, other: str) -> bool:
    """Some file systems ignore case, and no branch can have the name of another's folder."""
    first = f"{branch}/".lower()
    second = f"{other}/".lower()
    return first.startswith(second) or second.startswith(first)


def build(given: dict[str, Any]) -> Config:
    keys = _with_defaults(given, schemas.schema("config"))
    _normalize_values(keys)
    _reshape(keys)
    return msgspec.convert(keys, Config, strict=False)  # to JSON Schema, 2.0 is a whole number


def _with_defaults(value: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    filled = dict(value)
    for key, rules in schema["properties"].items():
        if "default" in rules:
            filled.setdefault(key, rules["default"])
        elif "properties" in rules and key != "forge":  # which is off until it is there
            filled[key] = _with_defaults(filled.get(key, {}), rules)
    return filled


def _normalize_values(keys: dict[str, Any]) -> None:
    for key in _DURATIONS:
        keys[key] = seconds(keys[key])
    for key in ("gate", "setup", "run_tests"):
        if key in keys:
            keys[key] = keys[key].strip()
    if "timezone" in keys:
        keys["timezone"] = ZoneInfo(keys["timezone"])
    if isinstance(keys.get("max_daily_cost"), str):
        keys["max_daily_cost"] = math.inf
    if "max_cost" in keys:
        keys.setdefault("max_item_cost", 2 * keys["max_cost"])
    for key, value in keys.get("forge", {}).items():
        keys["forge"][key] = " ".join(value.split()).removesuffix(".git" if key == "repository" else "")
    keys["cache"] = [path.removeprefix("./") for path in keys["cache"]]
    for key in _PATTERNS:
        keys[key] = [re.sub(r"^(!?)\./", r"\1/", pattern.strip()) for pattern in keys[key]]


def _reshape(keys: dict[str, Any]) -> None:
    """Spell out the file's shorthands, and lift the keys that it nests."""
    for key in ("agent", "reviewer"):
        given = keys.get(key, [])
        listed = given if isinstance(given, list) else [given]
        keys[key] = [_agent_keys(agent) for agent in listed if agent]
    keys["agents"] = {name: _agent_keys(agent) for name, agent in keys["agents"].items() if agent}
    keys["sandbox"] = _sandbox_keys(keys["sandbox"])
    keys["directions"] = keys["ideas"]["directions"]
    keys["waived"] = [waiver["commit"].lower() for waiver in keys["lint"]["waive"]]


def _agent_keys(value: str | dict[str, Any]) -> dict[str, Any]:
    if isinstance(value, str):
        return {"preset": value}
    return value


def _sandbox_keys(value: str | bool | dict[str, Any]) -> dict[str, Any]:
    openings = value if isinstance(value, dict) else {}
    return {
        "enabled": str(value).lower() not in ("off", "false"),
        "for_all": _opening_keys(openings),
        "by_step": {step: _opening_keys(openings.get(step, {})) for step in _SANDBOXED_STEPS},
    }


def _opening_keys(keys: dict[str, Any]) -> dict[str, Any]:
    network = keys.get("network", [])
    listed = [network] if isinstance(network, str) else network
    return {**keys, "network": [entry.lower() for entry in listed]}
