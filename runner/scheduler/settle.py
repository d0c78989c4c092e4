"""Settling: each recorded event leaves the inbox in the commit that holds what follows from it."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from runner.core.errors import SetupError
from runner.core.formats import templates
from runner.core.formats.documents import shallow
from runner.core.git import sharing
from runner.core.git.state import State, transact
from runner.core.process.output import hidden
from runner.core.project.masks import concealed
from runner.core.project.project import Project
from runner.pipelines import automation, cases, commit, recheck, review_notices
from runner.pipelines.case_transaction import CaseTransaction
from runner.pipelines.loader import Definitions
from runner.team import commands
from runner.workflows.definition import conditions
from runner.workflows.lifecycle import create_run
from runner.workflows.lifecycle.create_run import Firing, fire
from runner.workflows.loading.catalog import WorkflowFile
from runner.workflows.store import events, runs, workflow_state
from runner.workflows.store.causes import Cause
from runner.workflows.store.events import Event
from runner.workflows.store.runs import Run

MAX_DATA = 2**20


def emit(definitions: Definitions, name: str, data: Any) -> Event:
    _require_valid_event(name, data)
    masks = create_run.masks(definitions.project, *definitions.catalog.workflows.values())
    data = hidden(data, masks)
    shown = concealed(data, ())

    def record(state: State) -> Event:
        event = Event(name.strip(), shown, chain=events.enclosing_chain(state), is_withheld=shown != data)
        if event.is_withheld:
            events.withhold(state.repo, event.id, data)
        events.record(state, event)
        return event

    return commands.decide_here_if_ticking(definitions.project, f"emit {name}", record)


def _require_valid_event(name: str, data: Any) -> None:
    if not name.strip() or name.strip() in events.BUILT_IN:
        raise SetupError(f"{name!r} cannot be emitted", f"choose a name other than {', '.join(events.BUILT_IN)}")
    if not isinstance(data, dict):
        raise SetupError("an event's data must be a JSON object", """write --data '{"key": "value"}'""")
    text = templates.as_text(shallow(data, "the data"))
    if len(text) > MAX_DATA:
        raise SetupError("the data is over the limit of 1 MB", "put it in a file, and pass the file's path")


def is_unsettled(state: State) -> bool:
    return bool(state.names(events.INBOX) or state.names(recheck.FOLDER)) and sharing.ticks_here(state)


def settle(definitions: Definitions, held_too: bool = False) -> list[Run]:
    """Returns the runs that were fired, or that need an owner for another reason."""

    def change(state: State) -> list[Run]:
        if not sharing.ticks_here(state):
            return []
        transaction = CaseTransaction(state, definitions)
        recheck.go_through(transaction)
        fired = _empty_inbox(state, definitions, transaction)
        if held_too:
            automation.touch_held(transaction)
        return [*fired, *commit.close(transaction)]

    fired = transact(definitions.project.repo, "settle", change)
    review_notices.send(definitions)
    return fired


def _empty_inbox(state: State, definitions: Definitions, transaction: CaseTransaction) -> list[Run]:
    taken = events.take(state)
    if not taken:
        return []
    review_notices.owe(state, definitions, taken)
    listeners = _listeners_by_event(definitions)
    fired = []
    for event in taken:
        if event.name == events.RUN_FINISHED:
            finished = runs.get(state, event.data["id"])
            if finished.cause.case and cases.find(state, finished.cause.case.address):  # a merge may have dropped it
                automation.conclude(transaction, finished)
        for workflow_file in listeners[event.name]:
            run = offer(state, definitions.project, workflow_file, event)
            if run:
                fired.append(run)
    return fired


def _listeners_by_event(definitions: Definitions) -> dict[str, list[WorkflowFile]]:
    listeners = defaultdict(list)
    for workflow_file in definitions.catalog.workflows.values():
        names = {trigger.event.strip() for trigger in workflow_file.workflow.triggered_by("event")}
        for name in names:
            listeners[name].append(workflow_file)
    return listeners


def is_listening(state: State, project: Project, workflow_file: WorkflowFile) -> bool:
    if workflow_state.get(state, workflow_file.name).paused:
        return False
    return not workflow_state.expired(workflow_file.workflow, project.config)


def offer(state: State, project: Project, workflow_file: WorkflowFile, event: Event) -> Run | None:
    """One event fires a workflow once, however many of its triggers it meets."""
    if event.name == events.RUN_FINISHED and event.data["workflow"] == workflow_file.name:
        return None
    real = events.withheld(project.repo, event.id) if event.is_withheld else None
    firing = _firing_for(workflow_file, event, real or event.data)
    if not firing or not is_listening(state, project, workflow_file):
        return None
    if event.id in workflow_state.get(state, workflow_file.name).passed_over:
        return None
    return fire(state, project, workflow_file, firing)


def _firing_for(workflow_file: WorkflowFile, event: Event, data: dict[str, Any]) -> Firing | None:
    """If no condition holds and one cannot be evaluated, the firing is only recorded, with the reason."""
    cause = Cause("event", event.name, event=event.data, withheld=event.id if event.is_withheld else "")
    firing = Firing(cause, key=event.id, offered=data, chain=event.chain)
    refusals = []
    for trigger in workflow_file.workflow.triggered_by("event"):
        if trigger.event.strip() != event.name:
            continue
        try:
            if _holds(trigger.condition, data):
                return firing
        except SetupError as error:
            refusals.append(f"its condition counts as false: {error.message}")
    if refusals:
        return replace(firing, refusal=refusals[0])
    return None


def _holds(condition: str, data: dict[str, Any]) -> bool:
    """A name in it may be written with or without `event.`."""

    def lookup(name: str) -> Any:
        for holder in (data, {"event": data}):
            try:
                return templates.dig(holder, name)
            except KeyError:
                continue
        raise SetupError(f"the event has no {name}")

    return not condition or conditions.holds(condition, lookup)
