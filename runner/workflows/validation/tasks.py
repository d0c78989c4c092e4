"""Each task by itself: its id, the names that it uses, and what its type asks for."""

import re
from dataclasses import replace
from typing import Any

from runner.core.formats import templates
from runner.core.formats.documents import Place
from runner.core.formats.text import suggest
from runner.workflows import splice
from runner.workflows.definition import http_body
from runner.workflows.definition.model import CONDITIONS, INLINE_TASKS, Task, braced
from runner.workflows.definition.sources import Sources
from runner.workflows.splice import powershell
from runner.workflows.splice.interpreter import interpreter_of
from runner.workflows.validation.checked_file import CheckedFile
from runner.workflows.validation.references import (
    FALLBACK_NAMES,
    require_final_statuses,
    require_known,
    require_no_own_env,
    require_no_stray_dollar,
)


def check_tasks(checked: CheckedFile) -> None:
    given = checked.document.value["workflow"]
    places: list[Place] = [("tasks", index) for index in range(len(given["tasks"]))]
    places += [("finally", index) for index, entry in enumerate(given.get("finally", ())) if isinstance(entry, dict)]
    _refuse_inner_rollbacks(checked, given, places)
    places += [(*place, "rollback") for place in places if "rollback" in given[str(place[0])][place[1]]]
    for task, place in zip(checked.workflow.tasks, places, strict=True):
        _check_id(checked, task, place)
        local_names = FALLBACK_NAMES if task.id in checked.graph.fallbacks else ()
        _check_task(checked, task, place, local_names, checked.sources)


def _refuse_inner_rollbacks(checked: CheckedFile, given: dict[str, Any], places: list[Place]) -> None:
    to_visit = [(place, given[str(place[0])][place[1]]) for place in places]
    for place, task in to_visit:
        if len(place) > 2 and "rollback" in task:
            checked.fault((*place, "rollback"), "a task inside another has no rollback", "write it on the outer task")
        to_visit += [((*place, key), task[key]) for key in (*INLINE_TASKS, "rollback") if key in task]


def _check_id(checked: CheckedFile, task: Task, place: Place) -> None:
    if task.id in checked.places:
        line = checked.document.line(("workflow", *checked.places[task.id]))
        checked.fault(place, f"the id {task.id!r} is already used on line {line}", "give one another id")
    else:
        checked.places[task.id] = place


def _check_task(checked: CheckedFile, task: Task, place: Place, local_names: tuple[str, ...], sources: Sources) -> None:
    _check_named_tasks(checked, task, place)
    for approver in task.approvers:
        if re.search(r"[,;<]|@.*@", approver):
            hint = "list plain addresses: [ann@example.com, bob@example.com]"
            checked.fault((*place, "approvers"), f"{approver!r} is not one person's user.email", hint)
    if task.fallback and "error" in local_names:
        checked.fault((*place, "fallback"), "a fallback has no fallback of its own", "list both under the first task")
    faults_before = len(checked.faults)
    for key in task.templated:
        _check_templates(checked, task, key, place, local_names)
    if len(checked.faults) == faults_before:
        _check_by_type(checked, task, place, sources)
    for key, inner in task.inline.items():
        inner_names = local_names
        inner_sources = sources
        if key == "task":  # a loop's
            inner_names += ("item",)
            inner_sources = replace(sources, of_item=sources.outside(task.references_in("items")))
        _check_task(checked, inner, (*place, key), inner_names, inner_sources)


def _check_named_tasks(checked: CheckedFile, task: Task, place: Place) -> None:
    for other in task.depends_on:
        if other not in checked.workflow.by_id:
            cause = f"depends_on names {other!r}, which is no task"
            checked.fault((*place, "depends_on"), cause, checked.nearest(other))
    for other in task.fallback:
        if other not in checked.workflow.by_id:
            checked.warn((*place, "fallback"), f"the fallback {other!r} is not defined, so it will not run")


def _check_templates(checked: CheckedFile, task: Task, key: str, place: Place, local_names: tuple[str, ...]) -> None:
    key_in_file = "if" if key == "when" else key
    with checked.at(*place, key_in_file):
        for name in task.references_in(key):
            require_known(checked, name, local_names)
        if key != "env":
            require_no_own_env(checked, task.references_in(key))
        if key in CONDITIONS:
            require_final_statuses(getattr(task, key), r"(tasks\.[^.]+|run)\.status")
        for text in templates.texts(getattr(task, key)):
            require_no_stray_dollar(text, is_command=key == "command")
            _check_dotted_names(checked, text, (*place, key_in_file))


def _check_dotted_names(checked: CheckedFile, text: str, place: Place) -> None:
    """`{{.Names}}` is left for docker, but `{{.folder}}` may be a slip."""
    for name in re.findall(r"\{\{\s*\.([\w-]+)\s*\}\}", text):
        if name in checked.workflow.inputs or name in checked.workflow.variables:
            checked.warn(place, f"{braced('.' + name)} is passed on as it is; for the value, write {braced(name)}")


def _check_by_type(checked: CheckedFile, task: Task, place: Place, sources: Sources) -> None:
    if task.command:
        _check_command(checked, task, (*place, "command"), sources)
    match task.type:
        case "api":
            _check_request(checked, task, place)
        case "notification":
            _check_channel(checked, task, place)
        case "subagent" if not checked.config.agent and task.agent not in checked.config.agents:
            checked.warn(place, "this task needs an agent; set `agent` in .ua/config.yaml")
        case "backlog":
            _check_item(checked, task, place)


def _check_command(checked: CheckedFile, task: Task, place: Place, sources: Sources) -> None:
    interpreter = interpreter_of(task, checked.config)
    goes_to_sh = interpreter.is_shell and not interpreter.is_powershell
    if goes_to_sh and isinstance(task.command, str) and powershell.looks_like_one(task.command):
        cause = f"this looks like PowerShell, and would go to {interpreter.name or 'bash'}"
        checked.warn(place, f"{cause}; set `shell: pwsh` on the task, or in .ua/config.yaml")
        return
    with checked.at(*place):
        splice.plan(task.command, interpreter).require_own_code(sources)


def _check_request(checked: CheckedFile, task: Task, place: Place) -> None:
    with checked.at(*place, "body"):
        http_body.structured(task.body)
    if not re.match(r"https?://|\{\{", task.endpoint):
        checked.fault((*place, "endpoint"), "the endpoint is no URL", "start it with https://")


def _check_channel(checked: CheckedFile, task: Task, place: Place) -> None:
    channels = ["system", *checked.config.channels]
    if task.channel not in channels:
        hint = suggest(task.channel, channels, "add it under channels in .ua/config.yaml")
        checked.fault((*place, "channel"), f"there is no channel {task.channel!r}", hint)


def _check_item(checked: CheckedFile, task: Task, place: Place) -> None:
    for name in checked.graph.expand(task.references_in("title", "motivation", "acceptance", "key")):
        if name.startswith("secrets."):
            checked.fault(place, f"{braced(name)} would go into git with the item", "take it out")
            return
