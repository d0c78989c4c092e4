"""What is known of a workflow apart from its file: its switches, its latest runs, and what runs have taken."""

import time
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import UTC

from runner.core.formats.clock import stamp
from runner.core.git.state import State, digest
from runner.core.project.config import Config
from runner.workflows.definition.model import Workflow
from runner.workflows.store.runs import Run, Status

RECENT = 30  # results that are remembered
MUTES_AT = 24  # failures among those
BY_A_PERSON = "by "  # how `muted` then starts
TRY_EVERY = 3600  # seconds
MOST_BRANCHES = 20
FOLDER = "workflows"
TALLIES = "tallies"


@dataclass(frozen=True)
class WorkflowState:
    name: str
    paused: bool = False
    paused_at: float = 0  # so that a second pause is a change, which a merge can see
    passed_over: tuple[str, ...] = ()  # events that came during the last pause, and were not yet settled at its end
    muted: str = ""  # why
    last: str = ""  # its newest run
    recent: str = ""  # + for a success and - for a failure, oldest first
    quiet_since: float = 0  # its last success, or when a tick began to watch for one
    succeeded_on: dict[str, str] = field(default_factory=dict)  # the commit of its last success on each branch
    tried_at: float = 0  # while it has muted itself: when that began, or a firing last went through
    trial: str = ""  # that firing's run

    @property
    def has_muted_itself(self) -> bool:
        return bool(self.muted) and not self.muted.startswith(BY_A_PERSON)


def get(state: State, name: str) -> WorkflowState:
    return state.load(_path(name), WorkflowState) or WorkflowState(name)


def put(state: State, workflow_state: WorkflowState) -> None:
    state.put(_path(workflow_state.name), workflow_state)


def expired(workflow: Workflow, config: Config) -> bool:
    if not workflow.expires:
        return False
    # `expires` may be written with or without its dashes.
    return _date(config).replace("-", "") > workflow.expires.replace("-", "")


def count_in(state: State, run: Run, seconds: float, config: Config) -> None:
    """Add what a run has just taken, and how it ended if it did."""
    added = {"seconds": seconds}
    if run.status.over:
        added[run.status.value] = 1
    if run.status in (Status.SUCCESS, Status.FAILED):
        added["ended_seconds"] = run.seconds - run.seconds_before_retry
    for path in (_day_path(config), _month_path()):
        tally = dict(state.get(path, {}))
        for name, amount in added.items():
            tally[name] = round(tally.get(name, 0) + amount, 3)
        state.put(path, tally)


def note_result(state: State, run: Run, auto_mute: bool) -> bool:
    """True if this result has muted the workflow."""
    if run.status not in (Status.SUCCESS, Status.FAILED):
        return False
    before = get(state, run.workflow)
    mark = "+" if run.status == Status.SUCCESS else "-"
    after = replace(before, recent=(before.recent + mark)[-RECENT:])
    if run.status == Status.SUCCESS:
        after = _having_succeeded(after, run)
    failures = after.recent.count("-")
    mutes = auto_mute and not before.muted and failures >= MUTES_AT
    if mutes:
        after = replace(after, muted=f"{failures} of its last {len(after.recent)} runs failed", tried_at=time.time())
    put(state, after)
    return mutes


def _having_succeeded(before: WorkflowState, run: Run) -> WorkflowState:
    branch, commit = run.head
    heads = [head for head in before.succeeded_on.items() if head[0] != branch]
    if branch and commit:
        heads.append(run.head)
    after = replace(before, quiet_since=time.time(), succeeded_on=dict(heads[-MOST_BRANCHES:]))
    return replace(after, muted="", recent="+") if before.has_muted_itself else after


def let_through_if_due(state: State, run: Run) -> None:
    """What made it fail may have passed, so a routine that has muted itself is tried once an hour."""
    before = get(state, run.workflow)
    is_own_firing = run.cause.kind not in ("manual", "case")
    if is_own_firing and before.has_muted_itself and abs(time.time() - before.tried_at) >= TRY_EVERY:
        put(state, replace(before, tried_at=time.time(), trial=run.id))


def today(state: State, config: Config) -> Counter[str]:
    """The runs that ended today by status, and the `ended_seconds` of those that succeeded or failed."""
    return Counter(state.get(_day_path(config), {}))


def allowance_used(state: State, config: Config) -> bool:
    if config.monthly_minutes is None:
        return False
    seconds: float = state.get(_month_path(), {}).get("seconds", 0)
    return seconds >= 60 * config.monthly_minutes


def _path(name: str) -> str:
    return f"{FOLDER}/{digest(name)}.json"


def _date(config: Config) -> str:
    return stamp(config.timezone)[:10]


def _day_path(config: Config) -> str:
    day = _date(config)
    month = day[:7]
    return f"{TALLIES}/{month}/{day}.json"


def _month_path() -> str:
    month = stamp(UTC, time.time())[:7]
    return f"{TALLIES}/{month}/month.json"
