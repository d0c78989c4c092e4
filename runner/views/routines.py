"""`ua routines`: all that fires by itself, and why something will not."""

import shlex
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import tzinfo
from enum import StrEnum

from runner.core.errors import SetupError
from runner.core.formats.clock import span, stamp
from runner.core.formats.text import listing
from runner.core.git import sharing
from runner.core.git.state import LocalState, State
from runner.core.project.secrets import Secrets
from runner.loop.records import journal
from runner.pipelines.loader import Definitions
from runner.scheduler import clock_jump, due, slots, upkeep, watching
from runner.team import presence
from runner.views.team import who_ticks
from runner.workflows.definition import inputs
from runner.workflows.definition.model import Trigger
from runner.workflows.loading.catalog import WorkflowFile
from runner.workflows.store import runs, workflow_state
from runner.workflows.store.workflow_state import WorkflowState

LOOP = "the loop"
NO_TICK_HINT = "run `ua schedule install`, or keep `ua serve` running"


class RoutineState(StrEnum):
    ACTIVE = "active"
    PAUSED = "paused"
    MUTED = "muted"
    EXPIRED = "expired"
    FAULTY = "faulty"


@dataclass(frozen=True)
class Routine:
    name: str
    state: RoutineState
    triggers: list[str]
    last: float | None = None
    last_status: str = ""
    last_run: str = ""
    next: float | None = None
    warnings: tuple[str, ...] = ()
    paused: bool = False
    muted: bool = False
    cannot_fire: str = ""  # the first of its warnings that means that it never fires
    cut_off: str = ""  # why its last firing was skipped, if too many runs had led to it


@dataclass(frozen=True)
class _Warning:
    text: str
    never_fires: bool = False


def routines(definitions: Definitions, manual_too: bool = False) -> list[Routine]:
    lister = _Lister(definitions)
    found = []
    if definitions.project.config.schedule:
        found.append(lister.loop())
    for file in definitions.catalog.workflows.values():
        routine = lister.workflow(file)
        if routine.triggers or manual_too:
            found.append(routine)
    for path, error in definitions.catalog.errors.items():
        found.append(Routine(path, RoutineState.FAULTY, [], warnings=(error.told,)))
    return found


def routine_of(definitions: Definitions, file: WorkflowFile) -> Routine:
    return _Lister(definitions).workflow(file)


def missing_ticks(definitions: Definitions) -> str:
    """Words for it, if nothing has called the scheduler lately."""
    repo = definitions.project.repo
    shared = sharing.of(State(repo))
    if shared and shared.ticker and not sharing.is_this(repo, shared.ticker):
        seen = presence.last_seen(repo, shared.ticker) or shared.since
        return f"{who_ticks(definitions.project)}, so nothing fires" if presence.is_long_ago(seen) else ""
    if upkeep.first_tick_is_coming(repo):
        return ""
    last = upkeep.last_tick(repo)
    if not last:
        return "no tick has been seen yet, so nothing fires"
    if abs(time.time() - last) < upkeep.SILENT_AFTER:
        return ""
    if last > time.time():
        return f"the last tick is {span(last - time.time())} ahead of the clock, and none has been seen since"
    return f"no tick has been seen for {span(time.time() - last)}, so nothing fires"


def recent_clock_jump(definitions: Definitions) -> str:
    """Words for it, if there was one."""
    jump = clock_jump.last(State(definitions.project.repo))
    if jump and jump.is_news(time.time()):
        return jump.in_words(definitions.project.config.timezone)
    return ""


def describe(trigger: Trigger) -> str:
    match trigger.type:
        case "schedule":
            words = [trigger.cron, trigger.timezone]
        case "event":
            words = [f"on {trigger.event}", trigger.condition and f"if {trigger.condition}"]
        case "change":
            words = _change_words(trigger)
        case "webhook":
            words = [f"webhook ({trigger.signature})"]
        case _:
            words = [f"by hand, as {trigger.command}" if trigger.command else "by hand"]
    if not trigger.enabled:
        words.append("(disabled)")
    return " ".join(filter(None, words))


def _change_words(trigger: Trigger) -> list[str]:
    on_tags = f"on a new tag {listing(trigger.tags)}"
    if trigger.tags and not trigger.branch:
        return [on_tags]
    words = ["on a change"]
    if trigger.paths:
        words.append(f"to {listing(trigger.paths)}")
    if trigger.branch:
        words.append(f"on {trigger.branch}")
    if trigger.tags:
        words.append(f"and {on_tags}")
    return words


def _with_warnings(routine: Routine, warnings: list[_Warning]) -> Routine:
    fatal = [warning.text for warning in warnings if warning.never_fires]
    texts = tuple(warning.text for warning in warnings)
    return replace(routine, warnings=texts, cannot_fire=fatal[0] if fatal else "")


def _status_of(wake: journal.WakeRecord | None) -> str:
    if not wake:
        return ""
    if wake.exit_code is None:
        return runs.Status.RUNNING
    if wake.exit_code:
        return runs.Status.FAILED
    return runs.Status.SUCCESS


class _Lister:
    def __init__(self, definitions: Definitions) -> None:
        self._project = definitions.project
        self._config = definitions.project.config
        self._state = State(definitions.project.repo)
        self._cursors = due.cursors(LocalState(self._project.repo)) | due.cursors(self._state)

    def loop(self) -> Routine:
        config = self._config
        wake = journal.last(self._project.repo)
        is_paused = bool(journal.paused(self._project.repo))
        routine = Routine(
            name=LOOP,
            state=RoutineState.PAUSED if is_paused else RoutineState.ACTIVE,
            triggers=[config.schedule],
            last_status=_status_of(wake),
            paused=is_paused,
        )
        if wake and wake.started_at:
            routine = replace(routine, last=wake.started_at)
        if not is_paused and config.schedule != due.CONTINUOUS:
            routine = replace(routine, next=self._next_slot("", config.schedule, config.timezone))
        return _with_warnings(routine, list(self._loop_warnings()))

    def workflow(self, file: WorkflowFile) -> Routine:
        switches = workflow_state.get(self._state, file.name)
        state = self._state_of(file, switches)
        routine = Routine(
            name=file.name,
            state=state,
            triggers=[describe(trigger) for trigger in file.workflow.triggers if trigger.type != "manual"],
            last_run=switches.last,
            paused=switches.paused,
            muted=bool(switches.muted),
        )
        if state in (RoutineState.ACTIVE, RoutineState.MUTED):
            routine = replace(routine, next=self._next_firing(file))
        warnings = [*self._switch_warnings(file, switches), *self._trigger_warnings(file)]
        last = runs.find(self._state, switches.last)
        if last:
            routine = replace(routine, last=last.created_at, last_status=last.status.value)
            if last.is_cut_off:
                routine = replace(routine, cut_off=last.reason)
            if last.skip_code and not last.skip_code.is_switched_off and state == RoutineState.ACTIVE:
                warnings.append(_Warning(f"its last firing was skipped: {last.reason}"))
        return _with_warnings(routine, warnings)

    def _state_of(self, file: WorkflowFile, switches: WorkflowState) -> RoutineState:
        if workflow_state.expired(file.workflow, self._config):
            return RoutineState.EXPIRED
        if switches.paused:
            return RoutineState.PAUSED
        if switches.muted:
            return RoutineState.MUTED
        return RoutineState.ACTIVE

    def _next_firing(self, file: WorkflowFile) -> float | None:
        schedules = file.workflow.triggered_by("schedule")
        coming = [self._next_slot(file.name, trigger.cron, due.zone_of(trigger, self._config)) for trigger in schedules]
        return min(filter(None, coming), default=None)

    def _next_slot(self, name: str, cron: str, zone: tzinfo | None) -> float | None:
        cursor = self._cursors.get(due.schedule_key(name, cron, zone))
        now = time.time()
        if cursor and cursor.next and cursor.next > now and not cursor.is_ahead(cron, zone, now):
            return cursor.next
        return slots.following(cron, zone, now)

    def _loop_warnings(self) -> Iterator[_Warning]:
        config = self._config
        for key, value in (("gate", config.gate), ("agent", config.agent)):
            if not value:
                yield _Warning(f"it can never run: the configuration sets no {key}", never_fires=True)
        owed = journal.owed(self._project.repo)
        if owed:
            yield _Warning(f"its wake of {stamp(config.timezone, owed)} was missed, and starts when the lock is free")

    def _switch_warnings(self, file: WorkflowFile, switches: WorkflowState) -> Iterator[_Warning]:
        workflow = file.workflow
        automatic = [trigger for trigger in workflow.triggers if trigger.type != "manual"]
        if workflow_state.expired(workflow, self._config):
            text = f"it can never fire: it expired on {workflow.expires}; change `expires` in {file.source.path}"
            yield _Warning(text, never_fires=True)
        elif automatic and not any(trigger.enabled for trigger in automatic):
            yield _Warning("it can never fire: every trigger is disabled", never_fires=True)
        if switches.muted:
            yield _Warning(f"it is muted ({switches.muted}); run `ua workflow unmute {shlex.quote(file.name)}`")
        if automatic and workflow_state.allowance_used(self._state, self._config):
            yield _Warning("this month's minutes are used, so it does not run before the 1st (UTC)")

    def _trigger_warnings(self, file: WorkflowFile) -> Iterator[_Warning]:
        workflow = file.workflow
        lacking = inputs.lacking(workflow)
        if lacking and workflow.triggered_by("schedule"):
            text = f"its schedule can never start a run: the input {lacking[0]} has no default"
            yield _Warning(text, never_fires=True)
        for trigger in workflow.triggered_by("change"):
            if trigger.branch and not watching.is_pattern(trigger.branch) and not self._has_branch(trigger.branch):
                yield _Warning(f"it can never fire on {trigger.branch} until there is such a branch", never_fires=True)
        for trigger in workflow.triggered_by("webhook"):
            if not any(map(self._may_have_value, trigger.secret_names)):
                name = trigger.secret_names[0]
                yield _Warning(f"the secret {name} has no value here; its webhook fires only if `ua serve` has one")

    def _has_branch(self, branch: str) -> bool:
        return bool(self._project.repo.commit(self._project.ref(branch)))

    def _may_have_value(self, secret: str) -> bool:
        """No command is run to find out."""
        if "command" in self._config.secrets.get(secret, {}):
            return True
        try:
            return bool(Secrets(self._config.secrets, self._project.repo.root).get(secret))
        except SetupError:
            return False
