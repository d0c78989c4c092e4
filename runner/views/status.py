"""`ua status`: is the loop alive, what is it doing, what needs a person, what fires next, and how today went."""

import shlex
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlencode

from runner.backlog.waiting import NeedKind
from runner.core.errors import Interrupted
from runner.core.formats import clock
from runner.core.formats.text import count, listing, one_line
from runner.core.git import sharing
from runner.core.git.state import State
from runner.core.project.project import Project
from runner.loop.records import journal, kills, lockfile, pace
from runner.loop.records.pace import Pace
from runner.pipelines import cases
from runner.pipelines.automation import HELD
from runner.pipelines.loader import Definitions, lost_pipelines, lost_stages
from runner.pipelines.model import REVIEW
from runner.stable.branch import Stable
from runner.team import presence
from runner.views import case_search, team
from runner.views.backlog_summary import BacklogSummary, backlog_summary
from runner.views.report import Tally
from runner.views.routines import LOOP, Routine, RoutineState, missing_ticks, recent_clock_jump, routines
from runner.views.runs import state_of
from runner.workflows.lifecycle import alerts, approving
from runner.workflows.store import approvals, runs, workflow_state


@dataclass(frozen=True)
class Need:
    what: str
    command: str
    page: str = ""  # where `ua serve` shows it
    on_page: str = ""  # its words there, where `what` tells of commands


@dataclass(frozen=True)
class Loop:
    state: str  # alive, stuck, paused or idle
    detail: str
    doing: list[str]
    needs_login: bool = False


@dataclass(frozen=True)
class Runs:
    success: int
    failed: int
    success_rate: float | None
    mean_seconds: float | None
    unfinished: int
    at_work: list[str]


@dataclass(frozen=True)
class ProjectStatus:
    loop: Loop
    backlog: BacklogSummary
    needs: list[Need]
    routines: list[Routine]
    is_ticking: bool
    today: Tally
    runs: Runs
    pace: Pace  # of the last 24 hours
    team: str  # who ticks, or that nothing is shared; empty with no remote

    @property
    def coming(self) -> list[Routine]:
        scheduled = [routine for routine in self.routines if routine.next]
        return sorted(scheduled, key=lambda routine: routine.next or 0)[:5]


def status(definitions: Definitions, stable: Stable) -> ProjectStatus:
    project = definitions.project
    state = State(stable.repo)
    backlog = backlog_summary(stable)
    listed = routines(definitions, manual_too=True)
    today = clock.stamp(project.config.timezone)[:10]
    return ProjectStatus(
        loop=_loop(project),
        backlog=backlog,
        needs=[
            *_loop_needs(project, backlog),
            *_routine_needs(definitions, listed),
            *_approval_needs(state),
            *_run_needs(state),
            *_case_needs(definitions, state),
        ],
        routines=[routine for routine in listed if routine.triggers],
        is_ticking=not missing_ticks(definitions),
        today=backlog.days.get(today, Tally()),
        runs=_runs(project, state),
        pace=pace.since(stable.repo, time.time() - 86400),
        team=team.summary(project),
    )


def _loop(project: Project) -> Loop:
    holder = lockfile.holder(project.repo)
    paused = journal.paused(project.repo)
    if holder and holder.alive(project.config.lock_stale_after):
        detail = f"{holder}; it pauses after this round" if paused else str(holder)
        return Loop("alive", detail, journal.activities(project.repo, holder.token))
    if holder and holder.stuck(project.config.lock_stale_after):
        return Loop("stuck", f"{holder}; the next loop takes over", journal.activities(project.repo, holder.token))
    last = journal.last(project.repo)
    return Loop("paused" if paused else "idle", _last_wake(last), [], bool(last and last.needs_login))


def _last_wake(wake: journal.WakeRecord | None) -> str:
    if not wake:
        return "it has never run on this machine"
    if wake.ended_at is None:
        return f"its last wake, {clock.ago(wake.started_at)}, was cut short"
    return f"its last wake ended {clock.ago(wake.ended_at)}: {wake.reason}"


def _runs(project: Project, state: State) -> Runs:
    today = workflow_state.today(state, project.config)
    unfinished = list(runs.unfinished(state))
    oldest = [runs.get(state, run_id) for run_id in unfinished[:20]]
    at_work = Counter(f"{run.workflow} {state_of(project, run)}" for run in oldest)
    ended = today["success"] + today["failed"]
    return Runs(
        success=today["success"],
        failed=today["failed"],
        success_rate=today["success"] / ended if ended else None,
        mean_seconds=round(today["ended_seconds"] / ended, 3) if ended else None,
        unfinished=len(unfinished),
        at_work=[f"{text} ({times})" if times > 1 else text for text, times in at_work.items()],
    )


def _loop_needs(project: Project, backlog: BacklogSummary) -> Iterator[Need]:
    wake = journal.last(project.repo)
    state = _loop(project).state
    if state == "stuck":
        yield Need("the loop is stuck", "ua loop")
    elif state != "alive" and wake and wake.ended_at is None:
        under_way = listing(sorted(kills.by_item(project.repo)))
        yield Need(f"the last wake was killed{f', at work on {under_way}' if under_way else ''}", "ua loop", "/rounds")
    if project.fault:
        yield Need(f"the configuration has a fault: {project.fault.splitlines()[0]}", "ua validate")
    if backlog.error:
        yield Need(backlog.error, "ua backlog edit")
    if wake and wake.exit_code not in (None, 0, Interrupted.exit_code):
        yield Need(f"the loop stopped: {wake.reason}", "ua log", "/rounds")
    if project.config.forge and journal.forge_trouble(project.repo):
        yield Need(f"the last exchange with the forge failed: {journal.forge_trouble(project.repo)}", "ua sync")
    if journal.paused(project.repo):
        yield Need("the loop is paused", "ua resume", "/rounds")
    for item_id, need in backlog.waiting.items():
        what = f"{item_id}: {need}"
        if need.kind == NeedKind.APPROVAL:
            name = shlex.quote(item_id)
            what += f". Read it with `ua review {name}`. Then run `ua reject {name}`, or to land it"
        yield Need(what, need.command(item_id), f"/item?{urlencode({'id': item_id})}", f"{item_id}: {need}")
    if backlog.unreviewed:
        yield Need(f"{count(backlog.unreviewed, 'landed item')} to review", "ua review", "/review")
    if backlog.blocked:
        command = f"ua backlog reopen {shlex.quote(backlog.blocked[0])}"
        yield Need(f"blocked: {listing(backlog.blocked)}", command, "/backlog?status=blocked")
    if backlog.unseen:
        what = f"your checkout has backlog edits that the loop cannot see: {listing(backlog.unseen)}"
        yield Need(what, "ua backlog apply")


def _routine_needs(definitions: Definitions, listed: list[Routine]) -> Iterator[Need]:
    silence = missing_ticks(definitions)
    if silence and any(routine.triggers for routine in listed):
        ticks_here = sharing.ticks_here(State(definitions.project.repo))
        yield Need(silence, "ua schedule install" if ticks_here else "ua tick --take-over")
    jump = recent_clock_jump(definitions)
    if jump:
        yield Need(jump, "ua routines", "/routines")
    state = State(definitions.project.repo)
    for workflow_file in definitions.catalog.workflows.values():
        lateness = alerts.lateness(state, workflow_file.workflow)
        if lateness:
            yield Need(lateness, f"ua workflow logs {shlex.quote(workflow_file.name)}", "/routines")
    for routine in listed:
        name = routine.name
        if routine.state == RoutineState.FAULTY:
            yield Need(f"{name} is invalid", "ua validate", "/routines")
        elif routine.state == RoutineState.MUTED:
            yield Need(f"{name} is muted", f"ua workflow unmute {shlex.quote(name)}", "/routines")
        elif routine.last_status == runs.Status.FAILED and name != LOOP:
            run_id = routine.last_run
            yield Need(f"the last run of {name} failed", f"ua workflow logs {run_id}", f"/runs/{run_id}")
        elif routine.cut_off:
            what = f"{name} did not run: {routine.cut_off}"
            yield Need(what, f"ua workflow run {shlex.quote(name)}", f"/workflow?{urlencode({'name': name})}")
        elif routine.cannot_fire and routine.triggers:
            yield Need(f"{name}: {routine.cannot_fire}", "ua routines", "/routines")


def _approval_needs(state: State) -> Iterator[Need]:
    for request in approving.requests(state):
        run = request.run
        what = f"{run.workflow} waits for approval"
        if request.approval.approvers:
            what += f" by {listing(request.approval.approvers)}"
        if request.message:
            what += f": {one_line(request.message)}"
        yield Need(what, f"ua workflow approve {run.id}", f"/runs/{run.id}")


def _run_needs(state: State) -> Iterator[Need]:
    """Only the first of each lane: it holds up the rest."""
    if not sharing.of(state):
        return
    for workflow_lanes in runs.lanes(state):
        for queue in workflow_lanes:
            run = runs.get(state, next(iter(queue)))
            need = _need_for_its_clone(state, run)
            if need:
                yield need


def _need_for_its_clone(state: State, run: runs.Run) -> Need | None:
    """Nothing goes on with a run by hand unless its own clone does."""
    shared = sharing.of(state)
    if not run.clone or not shared or run.cause.kind != "manual":
        return None
    name = f"run {run.id} of {run.workflow}"
    page = f"/runs/{run.id}"
    decision = "" if run.clone == shared.ticker else _decision_not_taken_up(state, run)
    if decision and not runs.is_elsewhere(state.repo, run):
        return Need(f"{name} is {decision}, and waits for this clone", "ua tick", page)
    if decision:
        what = f"{name} is {decision}, and waits for `ua tick` in the clone of {run.clone.name}"
        return Need(what, f"ua workflow logs {run.id}", page, what.replace("`", ""))
    if presence.is_abandoned(state.repo, run):
        what = f"{name} is unfinished in the clone of {run.clone.name}, which is silent"
        return Need(what, f"ua workflow cancel {run.id}", page)
    return None


def _decision_not_taken_up(state: State, run: runs.Run) -> str:
    if run.status == runs.Status.RUNNING or run.is_resumed:
        return ""
    if run.cancelled_by:
        return "to be cancelled"
    if any(approval.by and not approval.is_used for approval in approvals.of_run(state, run.id).values()):
        return "approved"
    children = (runs.get(state, child) for child in runs.unfinished_children(state, run))
    return next(filter(None, (_decision_not_taken_up(state, child) for child in children)), "")


def _case_needs(definitions: Definitions, state: State) -> Iterator[Need]:
    for error in lost_pipelines(definitions, state):
        yield Need(error.message, "ua validate")
    for name, pipeline in definitions.pipelines.items():
        counts = cases.counts(state, name)
        for error in lost_stages(definitions, pipeline, counts):
            yield Need(error.message, "ua validate")
        for stage, number in counts.items():
            if stage in pipeline.by_id and pipeline[stage].kind == REVIEW:
                command = f"ua case list {shlex.quote(name)} --stage {stage}"
                yield Need(f"{count(number, 'case')} to decide in {name}: {stage}", command, _needs_me(name))
    yield from _suggestion_needs(state)
    held = state.names(HELD)
    if held:
        first = [state.get(f"{HELD}/{name}") for name in held[:3]]
        what = f"held: {', '.join(first)}"
        if len(held) > len(first):
            what += f" and {len(held) - len(first)} more"
        yield Need(what, f"ua case why {shlex.quote(first[0])}", _needs_me(first[0].partition("/")[0]))


def _suggestion_needs(state: State) -> Iterator[Need]:
    by_pipeline = defaultdict(list)
    for case in case_search.waiting(state):
        if case.suggested:
            by_pipeline[case.pipeline].append(case)
    for name, (first, *others) in by_pipeline.items():
        what = f"a move of {first.address} to {first.suggested} is suggested"
        command = f"ua case suggest {shlex.quote(first.address)} --accept"
        if others:
            yield Need(f"{what}, and {len(others)} more in {name}", command, _needs_me(name))
        else:
            yield Need(what, command, f"/case?{urlencode({'case': first.address})}")


def _needs_me(pipeline: str) -> str:
    return f"/pipelines?{urlencode({'name': pipeline, 'mine': 1})}"
