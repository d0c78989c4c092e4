"""Runs on `ua/state`. An unfinished run also stands in a lane, so that nobody reads history to find it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from runner.core.errors import SetupError
from runner.core.git.repo import Repo
from runner.core.git.sharing import Clone, is_this
from runner.core.git.state import State, digest, shard
from runner.workflows.store.causes import MAX_LINKS, Cause, Chain

FOLDER = "runs"
OPEN = "open"
ID = re.compile(r"[0-9a-f]{4,16}")  # or the start of one


class Status(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    RETRYING = "retrying"
    WAITING = "waiting"
    SUCCESS = "success"
    FAILED = "failed"
    CANCELLED = "cancelled"
    SKIPPED = "skipped"

    @property
    def over(self) -> bool:
        return self in (Status.SUCCESS, Status.FAILED, Status.CANCELLED, Status.SKIPPED)


class SkipCode(StrEnum):
    """Why a run was skipped. Its `reason` says the same for a person."""

    EXPIRED = "expired"
    MUTED = "muted"
    PAUSED = "paused"
    MINUTES_USED = "minutes_used"
    OVERLAP = "overlap"
    QUEUE_FULL = "queue_full"
    CHAIN = "chain"
    TRIGGER = "trigger"  # its trigger refused it

    @property
    def is_switched_off(self) -> bool:
        return self in (SkipCode.EXPIRED, SkipCode.MUTED, SkipCode.PAUSED)


@dataclass(frozen=True)
class Skip:
    code: SkipCode
    reason: str


@dataclass(frozen=True)
class Outcome:
    """What a run's tasks came to, before any clean-up."""

    status: Status
    reason: str = ""
    blamed: str = ""  # the task that `reason` names


@dataclass(frozen=True)
class Progress:
    """How far one task has come. It goes into git, so `reason` is in ua's words and never a program's."""

    status: Status = Status.PENDING
    reason: str = ""
    attempts: int = 0
    failures: int = 0  # in this turn of the run
    retry_at: float = 0  # when its next attempt is due
    permanent: bool = False  # trying again will not help
    seconds: float = 0
    cost: float = 0
    item: str = ""  # that it filed in the backlog
    masked: bool = False  # its output held a secret, and so is not what it printed
    stand_in: str = ""  # the fallback whose output it has
    output_bytes: int | None = None  # to tell a lost output from an empty one; release 0.1.0 did not note it
    is_undone: bool = False  # it was rolled back, or is built on one that was
    waits_for_merge: bool = False  # of its item
    turn: int = 0


@dataclass(frozen=True)
class Place:
    """Where a run's definition and files come from. What is empty means the person's checkout."""

    source: str = ""  # the commit that its definition was read from
    commit: str = ""  # that it is for
    branch: str = ""  # which that commit was on
    checkout: str = ""  # the run whose private checkout it uses: itself, or one that called it


@dataclass(frozen=True)
class Run:
    id: str
    workflow: str
    path: str
    revision: str  # the blob of the definition
    cause: Cause
    chain: Chain
    created_at: float
    status: Status = Status.PENDING
    reason: str = ""
    blamed: str = ""  # the task that `reason` names
    inputs: dict[str, Any] = field(default_factory=dict)
    payload: str = ""  # names the local file of the inputs that may not go into git
    input_fault: str = ""  # why the inputs that it was offered were refused
    previous: str = ""  # the workflow's run before this one
    started_at: float | None = None
    ended_at: float | None = None
    seconds: float = 0  # at work, so not counting waits
    seconds_before_retry: float = 0  # of those; a person's retry has the whole `timeout` again
    outcome: Outcome | None = None  # once only its clean-up is left
    turn: int = 0  # rises each time that it is tried again
    retries: int = 0  # of those, by its own strategy
    wake_at: float = 0  # when the next of those is due
    cancelled_by: str = ""
    skip_code: SkipCode | None = None
    tasks: dict[str, Progress] = field(default_factory=dict)
    children: tuple[str, ...] = ()  # the runs that it has called, and may still wait for
    place: Place = Place()
    head: tuple[str, str] = ("", "")  # the branch and the commit of its files, when it was fired
    origin: str = ""  # the project's first commit
    clone: Clone | None = None  # where the state is shared, the one that executes it
    is_resumed: bool = False  # that clone has taken it up after a wait, so it may have a process
    overruled: bool = False  # a person's change to a case came first, so what its tasks did to that case was dropped

    @property
    def lane(self) -> str:
        return lane_of(self.workflow, self.cause)

    @property
    def is_cut_off(self) -> bool:
        """It was skipped, since too many runs had led to it."""
        return self.skip_code == SkipCode.CHAIN and self.chain.links > MAX_LINKS

    @property
    def failed_task(self) -> str:
        """The first that failed; for a loop or a condition, the element or the branch that made it fail."""
        failed = [key for key, task in self.tasks.items() if task.status == Status.FAILED]
        if not failed:
            return ""
        first = self.blamed or failed[0]
        inner = (key for key in failed if key.startswith((f"{first}[", f"{first}.")))
        return next(inner, first)

    @property
    def waits_for(self) -> list[str]:
        return [task.item for task in self.tasks.values() if task.item and task.status == Status.WAITING]


def is_elsewhere(repo: Repo, run: Run) -> bool:
    """Does another clone execute it?"""
    return run.clone is not None and not is_this(repo, run.clone)


Lane = dict[str, bool]  # the ids of unfinished runs, oldest first, and whether each waits for those before it


def lane_of(workflow: str, cause: Cause) -> str:
    """Runs overlap if they share a lane: a workflow has one, and one more for each case."""
    name = digest(cause.case.address) if cause.case else "all"
    return f"{OPEN}/{digest(workflow)}/{name}.json"


def lane(state: State, path: str) -> Lane:
    found: Lane = state.get(path, {})
    return found


def may_start(queue: Lane) -> list[str]:
    """The oldest run, and those that do not wait for their turn."""
    return [run_id for position, (run_id, waits) in enumerate(queue.items()) if position == 0 or not waits]


def lanes(state: State) -> Iterator[Iterator[Lane]]:
    """For each workflow that has unfinished runs, its lanes."""
    for name in state.names(OPEN):
        yield _lanes_in(state, f"{OPEN}/{name}")


def _lanes_in(state: State, folder: str) -> Iterator[Lane]:
    for name in state.names(folder):
        yield lane(state, f"{folder}/{name}")


def unfinished(state: State) -> Iterator[str]:
    for workflow_lanes in lanes(state):
        for queue in workflow_lanes:
            yield from queue


def _path(run_id: str) -> str:
    return f"{FOLDER}/{shard(run_id)}/{run_id}.json"


def find(state: State, run_id: str) -> Run | None:
    if not ID.fullmatch(run_id):
        return None
    return state.load(_path(run_id), Run)


def get(state: State, name: str) -> Run:
    """By its id, or the first four or more characters of it."""
    run = find(state, name)
    if run:
        return run
    matches = _ids_starting_with(state, name.strip().lower())
    hint = "see the runs with `ua workflow logs NAME`"
    if not matches:
        raise SetupError(f"there is no run {name!r}", hint)
    if len(matches) > 1:
        raise SetupError(f"{name} starts the ids of several runs", hint)
    return get(state, matches[0])


def _ids_starting_with(state: State, start: str) -> list[str]:
    if not ID.fullmatch(start):
        return []
    names = state.names(f"{FOLDER}/{shard(start)}")
    return [name.removesuffix(".json") for name in names if name.startswith(start)]


def put(state: State, run: Run) -> Run:
    state.put(_path(run.id), run)
    return run


def enter(state: State, run: Run, waits: bool) -> None:
    state.put(run.lane, {**lane(state, run.lane), run.id: waits})


def leave(state: State, run: Run) -> None:
    rest = dict(lane(state, run.lane))
    rest.pop(run.id, None)
    if rest:
        state.put(run.lane, rest)
    else:
        state.delete(run.lane)


def ask_to_cancel(state: State, run_id: str, by: str) -> Run:
    """Record the request, also for the runs that it has called. A run's owner sees it, or else its next one."""
    run = get(state, run_id)
    if run.status.over or run.cancelled_by:
        return run
    if not run.outcome:  # what a clean-up calls is part of it
        for child in run.children:
            ask_to_cancel(state, child, by)
    enter(state, run, waits=False)  # it need not wait for its turn in order to end
    return put(state, replace(run, cancelled_by=by))


def unfinished_children(state: State, run: Run) -> tuple[str, ...]:
    return tuple(child for child in run.children if not get(state, child).status.over)


def back_from(state: State, run_id: str) -> Iterator[Run]:
    """A run, and its workflow's earlier ones, newest first."""
    while run := find(state, run_id):
        yield run
        run_id = run.previous


def revision_path(blob: str) -> str:
    return f"revisions/{blob[:2]}/{blob}.yaml"
