"""What a workflow says. Its keys are defined in `schemas/workflow.schema.json`."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec

from runner.core.formats import templates
from runner.core.formats.clock import seconds
from runner.workflows.definition import conditions

TIMEOUT = 300
MAX_WAIT = 3600  # seconds between two attempts
_SECRET = re.compile(r"\{\{\s*secrets\.([^\s{}]+)\s*\}\}|secrets\.([^\s{}]+)")

# A task's keys, by what they hold.
CONDITIONS = ("when", "condition")
_TEMPLATES = (
    "command",
    "cwd",
    "env",
    "host",
    "endpoint",
    "headers",
    "body",
    "prompt",
    "input",
    "message",
    "items",
    "title",
    "motivation",
    "acceptance",
    "key",
    "inputs",
)
INLINE_TASKS = ("true_task", "false_task", "task")


def braced(reference: str) -> str:
    """As a workflow's file writes it: `{{reference}}`."""
    return "{{" + reference + "}}"


def rollback_id(task_id: str) -> str:
    return f"{task_id}:rollback"


def top_of(key: str) -> str:
    """The id of the task that a fallback, an element or a branch belongs to."""
    return re.split(r"[>\[.]", key)[0]


@dataclass(frozen=True)
class Retry:
    max_attempts: int = 3
    backoff: str = "fixed"
    delay: float = 5
    jitter: float | bool = 0

    def wait(self, failures: int) -> float:
        """The seconds before the next attempt."""
        delay = self.delay
        if self.backoff == "linear":
            delay *= failures
        elif self.backoff == "exponential":
            delay *= 2 ** (failures - 1)
        longest = max(MAX_WAIT, self.delay)
        jitter = 0.5 if self.jitter is True else self.jitter
        return float(min(delay, longest) * (1 - jitter * random.random()))


@dataclass(frozen=True)
class Task:
    id: str = ""
    name: str = ""
    description: str = ""
    type: str = "local"
    depends_on: tuple[str, ...] = ()
    when: str = ""  # `if`
    timeout: float | None = None
    retry: Retry = Retry(max_attempts=1)
    fallback: tuple[str, ...] = ()
    pinned: bool = False
    command: str | tuple[str, ...] = ""
    cwd: str = ""
    env: dict[str, str | None] = field(default_factory=dict)
    shell: str = ""
    host: str = ""
    endpoint: str = ""
    method: str = ""
    headers: dict[str, str | None] = field(default_factory=dict)
    body: Any = None
    agent: str = ""
    prompt: str = ""
    input: Any = None
    channel: str = "system"
    message: str = ""
    condition: str = ""
    true_task: "Task | None" = None
    false_task: "Task | None" = None
    items: Any = None
    task: "Task | None" = None
    title: str = ""
    motivation: tuple[str, ...] = ()
    acceptance: tuple[str, ...] = ()
    key: str = ""
    wait: bool | str = False  # or "merged"
    max_parallel: int = 1
    workflow: str = ""
    inputs: dict[str, Any] = field(default_factory=dict)
    approvers: tuple[str, ...] = ()
    undoes: str = ""  # of a `rollback`, the task that it is written on

    @property
    def inline(self) -> dict[str, "Task"]:
        return {key: getattr(self, key) for key in INLINE_TASKS if getattr(self, key)}

    @property
    def family(self) -> Iterator["Task"]:
        """Itself, and the tasks written inside it."""
        yield self
        for inner in self.inline.values():
            yield from inner.family

    def time_limit(self, agent_timeout: float) -> float | None:
        """For one attempt."""
        if self.timeout or self.type in ("approval", "workflow", "condition", "loop"):
            return self.timeout
        return agent_timeout if self.type == "subagent" else TIMEOUT

    def references_in(self, *keys: str) -> list[str]:
        names = []
        for key in keys:
            if key in CONDITIONS:
                names += conditions.names(getattr(self, key))
            else:
                names += references_within(getattr(self, key))
        return names

    @property
    def templated(self) -> list[str]:
        """The keys that are set, and may hold references."""
        return [key for key in (*CONDITIONS, *_TEMPLATES) if getattr(self, key)]


@dataclass(frozen=True)
class Trigger:
    type: str
    enabled: bool = True
    cron: str = ""
    timezone: str = ""
    catch_up: str = "once"
    event: str = ""
    condition: str = ""
    paths: tuple[str, ...] = ()
    branch: str = ""
    tags: tuple[str, ...] = ()
    secret: tuple[str, ...] = ()
    signature: str = "bearer"
    command: str = ""

    @property
    def secret_names(self) -> list[str]:
        names = []
        for text in self.secret:
            match = _SECRET.fullmatch(text)
            if match:
                names.append(match[1] or match[2])
        return names


@dataclass(frozen=True)
class Input:
    type: str = "text"
    description: str = ""
    required: bool = False
    default: Any = None
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class OnError:
    strategy: str = "stop"
    retries: int = 1
    interval: float = 60
    notify: bool | None = None
    fallback_task: str = ""


@dataclass(frozen=True)
class Concurrency:
    max_parallel: int = 4
    overlap: str = "queue"
    queue_size: int = 1000


@dataclass(frozen=True)
class Workflow:
    name: str
    tasks: tuple[Task, ...]
    version: str = ""
    description: str = ""
    triggers: tuple[Trigger, ...] = ()
    variables: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, Input] = field(default_factory=dict)
    on_error: OnError = OnError()
    concurrency: Concurrency = Concurrency()
    expires: str = ""
    auto_mute: bool = True
    final_ids: tuple[
        str, ...
    ] = ()  # `finally`; those that are written out there follow in `tasks`, and then the rollbacks
    checkout: str = ""
    env: dict[str, str | None] = field(default_factory=dict)
    timeout: float | None = None
    alert_after: float | None = None

    @cached_property
    def by_id(self) -> dict[str, Task]:
        return {task.id: task for task in self.tasks}

    @property
    def all_tasks(self) -> Iterator[Task]:
        """Also those that are written inside others."""
        for task in self.tasks:
            yield from task.family

    @property
    def is_routine(self) -> bool:
        return any(trigger.type != "manual" for trigger in self.triggers)

    def triggered_by(self, kind: str) -> list[Trigger]:
        return [trigger for trigger in self.triggers if trigger.type == kind and trigger.enabled]


def references_within(value: Any) -> list[str]:
    """Those of every text in a structure."""
    names = []
    for text in templates.texts(value):
        names += templates.references(text)
    return names


def build(given: dict[str, Any], stem: str) -> Workflow:
    """From a value that meets the schema."""
    final_ids = []
    tasks = list(given["tasks"])
    for number, entry in enumerate(listed(given, "finally").get("finally", ()), 1):
        if isinstance(entry, str):
            final_ids.append(entry)
        else:
            tasks.append({"id": f"finally-{number}"} | entry)
            final_ids.append(tasks[-1]["id"])
    tasks += [
        task["rollback"] | {"id": rollback_id(task["id"]), "undoes": task["id"]} for task in tasks if "rollback" in task
    ]
    given = _in_seconds(_in_seconds(given, "timeout"), "alert_after")
    keys = {
        "name": given.get("name", stem).strip(),
        "tasks": [_task(task, given) for task in tasks],
        "final_ids": final_ids,
        "triggers": [listed(trigger, "paths", "tags", "secret") for trigger in given.get("triggers", ())],
        "inputs": {name: rules or {} for name, rules in given.get("inputs", {}).items()},
        "on_error": _in_seconds(given.get("on_error", {}), "interval"),
    }
    return msgspec.convert(given | keys, Workflow)


def listed(given: dict[str, Any], *keys: str) -> dict[str, Any]:
    """Where a list is expected, one text will do."""
    result = dict(given)
    for key in keys:
        if isinstance(given.get(key), str):
            result[key] = [given[key]]
    return result


def _in_seconds(given: dict[str, Any], key: str) -> dict[str, Any]:
    if key not in given:
        return given
    return given | {key: seconds(given[key])}


def _task(given: dict[str, Any], workflow: dict[str, Any]) -> dict[str, Any]:
    task = listed(given, "depends_on", "fallback", "motivation", "acceptance", "approvers")
    task = _in_seconds(task, "timeout")
    # What is set on a loop or a condition holds for each task inside it.
    inherited: dict[str, Any] = {key: task[key] for key in ("timeout", "retry", "pinned") if key in task}
    if "task" in task and "fallback" in task and "fallback" not in task["task"]:
        inherited["fallback"] = task.pop("fallback")
    for key in INLINE_TASKS:
        if key in given:
            is_approval = given[key].get("type") == "approval"  # whose timeout is of another kind
            task[key] = _task(given[key] if is_approval else inherited | given[key], workflow)
    if "retry" in given:
        task["retry"] = _in_seconds(given["retry"], "delay")
    if "command" in task:
        task["env"] = workflow.get("env", {}) | task.get("env", {})
    if task.get("type") not in ("workflow", "approval"):  # a called run's tasks have their own limits
        task.setdefault("timeout", workflow.get("timeout"))
    task["when"] = given.get("if", "")
    return task
