"""A person's commands on runs, workflows and the loop."""

import os
from collections.abc import Mapping
from typing import Any

from runner.core.git.state import State
from runner.core.project.project import Project
from runner.loop.records import journal
from runner.team.commands import decide, decide_here_if_ticking
from runner.workflows.lifecycle import approving, calling, control
from runner.workflows.lifecycle.approving import Request
from runner.workflows.lifecycle.calling import Call
from runner.workflows.loading.catalog import WorkflowFile
from runner.workflows.store import runs
from runner.workflows.store.causes import enclosing_run
from runner.workflows.store.runs import Run


def fire_by_hand(
    project: Project,
    workflow_file: WorkflowFile,
    given: Mapping[str, Any],
    key: str | None = None,
    how: control.ByHand | None = None,
) -> Run:
    by_hand = how or control.ByHand()
    own_key = key or os.urandom(8).hex()

    def change(state: State) -> Run:
        caller = runs.find(state, enclosing_run())
        if caller and not caller.status.over:
            return calling.call(state, project, Call(caller.id, workflow_file, given, own_key, by_hand.change))
        return control.fire_by_hand(state, project, workflow_file, given, own_key, by_hand)

    return decide_here_if_ticking(project, f"fire {workflow_file.name}", change)


def cancel(project: Project, name: str) -> Run:
    return decide(project, f"cancel {name}", lambda state: control.cancel(state, project, name))


def retry(project: Project, name: str, force: bool = False) -> Run:
    return decide(project, f"retry {name}", lambda state: control.retry(state, project, name, force))


def approve(project: Project, name: str, task: str = "", shown: str | None = None) -> list[Request]:
    return decide(project, f"approve {name}", lambda state: approving.approve(state, name, task, shown))


def mute(project: Project, name: str, muted: bool) -> None:
    verb = "mute" if muted else "unmute"
    decide(project, f"{verb} {name}", lambda state: control.mute(state, name, muted))


def pause_loop(project: Project, now: bool = False) -> None:
    decide_here_if_ticking(project, "pause the loop", lambda state: journal.pause(state, now))


def resume_loop(project: Project) -> bool:
    """False if it was not paused."""
    return decide(project, "resume the loop", journal.resume)
