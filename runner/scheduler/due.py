"""Triggers that are found by looking: schedules, commits and the loop's log.

Each has a cursor, which moves in the same commit as the runs that it fires.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from zoneinfo import ZoneInfo

from runner.core.formats import clock
from runner.core.formats.clock import minute, stamp
from runner.core.git import sharing
from runner.core.git.state import LocalState, State, digest, transact, transact_locally
from runner.core.project import disk_alarm
from runner.core.project.config import Config
from runner.core.project.project import FOLDER
from runner.loop.records import journal
from runner.pipelines.loader import Definitions
from runner.scheduler import clock_jump, slots, upkeep, watching
from runner.scheduler.clock_jump import ClockJump
from runner.scheduler.settle import is_listening, offer
from runner.workflows.definition.model import Trigger
from runner.workflows.lifecycle.create_run import Firing, fire
from runner.workflows.loading.catalog import WorkflowFile
from runner.workflows.store.causes import Cause
from runner.workflows.store.events import ITEM_ABORTED, ITEM_DONE, Event
from runner.workflows.store.runs import Run

CURSORS = "scheduler/cursors.json"
MOST_CAUGHT_UP = 25
ON_TIME = 300  # seconds after its slot in which a firing is not a catch-up
CONTINUOUS = "continuous"


@dataclass(frozen=True)
class Cursor:
    next: float | None = None  # a schedule's first slot that has not been dealt with
    seen: str = ""  # the log's blob
    lines: int = 0
    set_at: float = 0  # what the clock said when `next` was chosen; an older ua did not note it
    tips: dict[str, str] = field(default_factory=dict)  # the commit of each watched ref
    watched: tuple[str, ...] = ()  # the patterns that those were found by
    moved_at: float = 0

    def is_ahead(self, cron: str, zone: tzinfo | None, now: float) -> bool:
        """Was it set by a clock that has gone far back since?"""
        if self.set_at:
            return clock.is_ahead(self.set_at, now)
        coming = slots.following(cron, zone, now + clock.SMALL_STEP)
        return bool(self.next and coming and self.next > coming)


def zone_of(trigger: Trigger, config: Config) -> tzinfo | None:
    if trigger.timezone:
        return ZoneInfo(trigger.timezone)
    return config.timezone


def schedule_key(name: str, cron: str, zone: tzinfo | None) -> str:
    return digest(name, cron, zone)


def cursors(state: State) -> dict[str, Cursor]:
    return state.load(CURSORS, dict[str, Cursor]) or {}


def fire_due(definitions: Definitions) -> list[Run]:
    def change(state: State) -> tuple[list[Run], ClockJump | None]:
        if not sharing.ticks_here(state):
            return [], None
        scan = _TriggerScan(state, definitions, time.time())
        return scan.run(), scan.new_jump

    with disk_alarm.watching(definitions.project):
        fired, jump = transact(definitions.project.repo, "tick", change)
    if fired:
        disk_alarm.settle_after_firing(definitions.project)
    if jump:
        clock_jump.announce(definitions.project, jump)
    return fired


def pass_over(state: State, definitions: Definitions, name: str) -> None:
    """Move the cursors of a paused workflow past all that has come."""
    _TriggerScan(state, definitions, time.time()).run(only=name)


def owe_wake_if_due(definitions: Definitions) -> None:
    """The loop's cursor stays in this clone, so that an idle wake leaves `ua/state` as it is."""
    project = definitions.project
    config = project.config
    if config.schedule in ("", CONTINUOUS):
        return

    def change(state: LocalState) -> ClockJump | None:
        scan = _TriggerScan(state, definitions, time.time())
        due = scan.due_slots("", config.schedule, config.timezone)
        scan.save_cursors(keep_unseen=False)
        if due and not journal.paused(project.repo):
            journal.owe(state, due[-1])
        return scan.new_jump

    with disk_alarm.watching(project):
        jump = transact_locally(project.repo, "the loop is due", change)
    if jump:
        clock_jump.announce(project, jump)


class _TriggerScan:
    def __init__(self, state: State, definitions: Definitions, now: float) -> None:
        self.state = state
        self.catalog = definitions.catalog
        self.project = definitions.project
        self.now = now
        self.old_cursors = cursors(state)
        self.new_cursors: dict[str, Cursor] = {}
        self.new_jump: ClockJump | None = None

    def run(self, only: str = "") -> list[Run]:
        fired = []
        for workflow_file in self.catalog.workflows.values():
            if not only or workflow_file.name == only:
                fired += self.fire_workflow(workflow_file)
        # The cursors of a file that is faulty for now stay, so that it can catch up once it is fixed.
        self.save_cursors(keep_unseen=bool(only or self.catalog.errors))
        return fired

    def fire_workflow(self, workflow_file: WorkflowFile) -> list[Run]:
        fired = []
        firings = [*self.schedule_firings(workflow_file), *self.change_firings(workflow_file)]
        if firings and is_listening(self.state, self.project, workflow_file):
            for firing in firings:
                fired.append(fire(self.state, self.project, workflow_file, firing))
        for event in self.log_events(workflow_file):
            run = offer(self.state, self.project, workflow_file, event)
            if run:
                fired.append(run)
        return fired

    def save_cursors(self, keep_unseen: bool) -> None:
        kept = self.new_cursors
        if keep_unseen:
            kept = self.old_cursors | self.new_cursors
        if kept != self.old_cursors:
            self.state.put(CURSORS, kept)

    def due_slots(self, name: str, cron: str, zone: tzinfo | None) -> list[float]:
        """Those that have come since the last look: one more than can be caught up, at most."""
        key = schedule_key(name, cron, zone)
        cursor = self.old_cursors.get(key)
        if cursor and cursor.is_ahead(cron, zone, self.now):
            self.note_jump(cursor)
            cursor = None
        if cursor and (cursor.next is None or cursor.next > self.now):
            self.new_cursors[key] = cursor
            return []
        self.new_cursors[key] = Cursor(next=slots.following(cron, zone, self.now), set_at=self.now)
        if not cursor or not cursor.next:  # counting starts at first sight
            return []
        after = max(cursor.next - 1, self.dealt_with_before_jump())
        return slots.latest(cron, zone, after=after, until=self.now, most=MOST_CAUGHT_UP + 1)

    def note_jump(self, cursor: Cursor) -> None:
        if self.new_jump:
            return
        latest_seen = max(other.set_at for other in self.old_cursors.values())
        self.new_jump = ClockJump(before=latest_seen or cursor.next or 0, after=self.now)
        clock_jump.record(self.state, self.new_jump)

    def dealt_with_before_jump(self) -> float:
        """It may have been the jump back that was wrong. The slots that it spans were then never missed."""
        jump = clock_jump.last(self.state)
        if jump and jump.before <= self.now:
            return jump.before
        return 0

    def schedule_firings(self, workflow_file: WorkflowFile) -> Iterator[Firing]:
        room = MOST_CAUGHT_UP
        for trigger in workflow_file.workflow.triggered_by("schedule"):
            zone = zone_of(trigger, self.project.config)
            due = self.due_slots(workflow_file.name, trigger.cron, zone)
            if not due:
                continue
            missed = max(0, len(due) - self.most_to_fire(trigger, due[-1], room))
            if missed:
                yield _missed_firing(trigger, zone, due, missed)
            for slot in due[missed:]:
                room -= 1
                yield Firing(_slot_cause(zone, slot), key=str(slot))

    def most_to_fire(self, trigger: Trigger, latest_slot: float, room: int) -> int:
        if trigger.catch_up == "all":
            return max(1, room)
        if trigger.catch_up == "skip" and self.now - latest_slot > ON_TIME:
            return 0
        return 1

    def change_firings(self, workflow_file: WorkflowFile) -> Iterator[Firing]:
        """One cursor serves all of a workflow's `change` triggers, and so outlives an edit to them."""
        triggers = workflow_file.workflow.triggered_by("change")
        if not triggers:
            return
        watched = tuple(pattern for trigger in triggers for pattern in watching.patterns(self.project, trigger))
        key = digest(workflow_file.name, "change")
        cursor = self.old_cursors.get(key) or self.released_cursor(workflow_file.name, triggers)
        self.new_cursors[key] = cursor
        tips = watching.tips(self.project, watched)
        if (cursor.tips, cursor.watched) == (tips, watched) or self.is_behind(workflow_file, cursor, watched):
            return
        from runner.scheduler import changes

        self.new_cursors[key] = Cursor(tips=tips, watched=watched, moved_at=self.now)
        starts = changes.starting_points(self.project.repo, cursor.tips, cursor.watched, tips)
        yield from changes.firings(self.state, self.project, workflow_file.workflow, starts, tips)

    def released_cursor(self, name: str, triggers: list[Trigger]) -> Cursor:
        """Release 0.1.0 stored one for each trigger."""
        tips = {}
        for trigger in triggers:
            stored = self.old_cursors.get(digest(name, trigger.branch, trigger.paths))
            if stored and stored.seen:
                tips[watching.patterns(self.project, trigger)[0]] = stored.seen
        return Cursor(tips=tips)

    def is_behind(self, workflow_file: WorkflowFile, cursor: Cursor, watched: tuple[str, ...]) -> bool:
        """Must the definitions be read again, or the remote be fetched, before the refs can be judged?"""
        repo = self.project.repo
        read_at = workflow_file.source.commit
        if read_at and repo.objects.id(f"{read_at}:{FOLDER}") != repo.objects.id(
            f"{self.project.workflows_source}:{FOLDER}"
        ):
            return True
        if not self.project.remote:
            return False
        last_fetch = upkeep.last_fetch(repo)
        if not {watching.to_fetch(pattern) for pattern in watched if pattern not in cursor.watched} <= last_fetch.names:
            return True
        is_from_a_later_fetch = last_fetch.at < cursor.moved_at  # another clone's
        return is_from_a_later_fetch and not all(map(repo.commit, cursor.tips.values()))

    def log_events(self, workflow_file: WorkflowFile) -> list[Event]:
        triggers = workflow_file.workflow.triggered_by("event")
        if not any(trigger.event in (ITEM_DONE, ITEM_ABORTED) for trigger in triggers):
            return []
        from runner.scheduler import facts

        key = digest(workflow_file.name, "log")
        blob = facts.log_blob(self.project)
        cursor = self.old_cursors.get(key)
        if cursor and cursor.seen == blob:
            self.new_cursors[key] = cursor
            return []
        lines_seen = cursor.lines if cursor else None
        lines, events = facts.logged(self.state, self.project, lines_seen, workflow_file.source.path)
        self.new_cursors[key] = Cursor(seen=blob, lines=lines)
        return events


def _missed_firing(trigger: Trigger, zone: tzinfo | None, due: list[float], missed: int) -> Firing:
    """One record for the first `missed` of the due slots."""
    amount = str(missed)
    if len(due) > MOST_CAUGHT_UP:
        amount += " or more"
    refusal = f"no tick came in time for {amount} slot(s), up to this one; catch_up is {trigger.catch_up}"
    last_missed = due[missed - 1]
    return Firing(_slot_cause(zone, last_missed), key=f"missed {last_missed}", refusal=refusal)


def _slot_cause(zone: tzinfo | None, instant: float) -> Cause:
    return Cause("schedule", minute(zone, instant), slot=stamp(zone, instant))
