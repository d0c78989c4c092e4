"""Events: facts that wait on `ua/state` until the scheduler has settled what follows from them."""

import json
import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from runner.core import files
from runner.core.git.repo import Repo
from runner.core.git.state import State, digest
from runner.workflows.store import runs
from runner.workflows.store.causes import Chain, enclosing_run

INBOX = "events"
RUN_FINISHED = "run.finished"
CASE_ENTERED = "case.entered"
ITEM_DONE = "item.done"
ITEM_ABORTED = "item.aborted"
BUILT_IN = (RUN_FINISHED, CASE_ENTERED, ITEM_DONE, ITEM_ABORTED)


@dataclass(frozen=True)
class Event:
    name: str
    data: dict[str, Any]
    chain: Chain = field(default_factory=Chain)
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    is_withheld: bool = False  # its data has masks, and the clone that emitted it has the values


def record(state: State, *events: Event) -> None:
    if events:
        state.put(f"{INBOX}/{time.time_ns()}-{events[0].id}.json", list(events))


def waiting(state: State) -> list[Event]:
    """Oldest first."""
    found = []
    for name in state.names(INBOX):
        found += state.load(f"{INBOX}/{name}", list[Event]) or []
    return found


def take(state: State) -> list[Event]:
    """They leave the inbox in the commit that holds their consequences."""
    found = waiting(state)
    for name in state.names(INBOX):
        state.delete(f"{INBOX}/{name}")
    return found


def chain_of(state: State, run_id: str) -> Chain:
    run = runs.find(state, run_id)
    return run.chain if run else Chain()


def enclosing_chain(state: State) -> Chain:
    return chain_of(state, enclosing_run())


def withheld_folder(repo: Repo) -> Path:
    return repo.private / "events"


def withhold(repo: Repo, event_id: str, data: dict[str, Any]) -> None:
    files.replace(withheld_folder(repo) / digest(event_id), json.dumps(data), mode=0o600)


def withheld(repo: Repo, event_id: str) -> dict[str, Any] | None:
    """None in any clone but the one that emitted it."""
    data = files.read(withheld_folder(repo) / digest(event_id))
    return json.loads(data) if data else None
