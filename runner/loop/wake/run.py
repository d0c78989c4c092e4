"""`ua loop` from start to end: the lock, the checks, the wake and the record of it."""

import logging
import re
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from runner.backlog.item import Item
from runner.core.errors import Interrupted, SetupError, UaError, Unavailable
from runner.core.formats import clock
from runner.core.formats.text import listing
from runner.core.git.repo import Repo
from runner.core.project import config, disk, disk_alarm
from runner.core.project.notify import notify_once, settled
from runner.core.project.project import Project, open_project
from runner.loop.records import choose, journal, kills, pace
from runner.loop.round import prompt
from runner.loop.round.context import LoopContext
from runner.loop.round.ending import End
from runner.loop.round.request import OutageNote, outage_prefix
from runner.loop.wake import preflight
from runner.loop.wake.lock import Lock
from runner.loop.wake.tally import AlreadyTold, LoginNeeded
from runner.loop.wake.tidy import tidy
from runner.loop.wake.wake import Wake, WakeOptions
from runner.stable import edits, unpushed
from runner.stable.branch import Stable
from runner.stable.committer import Committer

log = logging.getLogger(__name__)
LONG_OUTAGE = 24 * 3600


def run_loop(repo: Repo, here: bool, wait: bool, options: WakeOptions, begun: Callable[[], None] = lambda: None) -> str:
    """Returns a summary. Raises `Held` if another loop is alive."""
    project = open_project(repo, here, or_last_good=True)  # to tell people by; the wake itself takes today's
    lock = Lock(repo, project.config.lock_stale_after)
    if not journal.last(repo):  # nothing is written in a repository that is not set up
        _check_set_up(open_project(repo, here))
    if options.item and not wait:  # a slip of the hand is no wake that went wrong
        choose.require_ready(edits.live(fetched(repo, here)), options.item)
    with disk_alarm.watching(project), lock.held(wait, options.finish, lost=options.stop):
        started = time.time()
        begun()
        try:
            with disk.explaining(repo):
                _tell_of_kill(project)
                preflight.check_branch_names(project, repo.refs("refs/heads"))
                stable = fetched(repo, here, lock.check)
                summary = _wake(stable, options, started)
        except Exception as error:
            lock.check()
            _record_failure(project, error)
            with suppress(UaError, OSError):
                options.sync_state(project)
            raise
        journal.end(repo, summary, 0)
        settled(project, "halt")
        settled(project, "killed")
        disk_alarm.settle(repo)
        options.sync_state(project)
    return summary


def _check_set_up(project: Project) -> None:
    preflight.check_branch_names(project, project.repo.refs("refs/heads"))
    if not project.remote:
        Stable(project).base()
        preflight.check_definitions(project)


def fetched(repo: Repo, here: bool, fence: Callable[[], None] = lambda: None) -> Stable:
    """Stable as the remote has it, under the definitions that the fetch brought."""
    first = Stable(open_project(repo, here))
    first.fetch()
    stable = Stable(open_project(repo, here), fence)
    if (stable.project.remote, stable.branches) != (first.project.remote, first.branches):
        stable.fetch()
    return stable


def _wake(stable: Stable, options: WakeOptions, started_at: float) -> str:
    options.sync_state(stable.project)
    _check(stable)
    options.sync_forge(stable, options.stop)
    history = stable.records.log(stable.tip())
    outage = OutageNote(journal.begin(stable.repo, history), len(history.lines))
    if outage.seconds:
        log.warning(outage_prefix(outage.seconds).removesuffix("; "))
    workers = options.workers or stable.project.config.workers
    try:
        with LoopContext(stable, options.stop, options.execute_job, workers) as context:
            context.activities.tells_status = True
            wake = Wake(context, options, outage, started_at)
            try:
                reason = wake.run()
            finally:
                _record_pace(context, wake)
            context.meter.tell_if_day_is_used()
    finally:
        if not options.stop.is_set():
            with suppress(UaError, OSError):  # neither must hide why the wake ended
                options.sync_forge(stable, options.stop)
            with suppress(UaError, OSError):
                tidy(stable)
    return _summary(wake.tally.ends, context.meter.spent, reason)


def _record_pace(context: LoopContext, wake: Wake) -> None:
    turns = context.gates.turns
    with suppress(UaError, OSError):
        pace.record(context.repo, replace(wake.pace, gate_runs=turns.runs, flaky=turns.flakes))


def _summary(ends: Counter[End], cost: float, reason: str) -> str:
    parts = [f"{ends[end]} {end}" for end in End if ends[end]]
    if not parts:
        return reason
    if cost:
        parts.append(f"${cost:.2f}")
    return f"{', '.join(parts)}; {reason}"


def _check(stable: Stable) -> None:
    stable.base()
    stable.project.mention_passed_over(config.PATH, prompt.PATH)
    preflight.check_definitions(stable.project)
    Committer(stable).check_identity()
    Committer(stable).check_signing()
    unpushed.mention(stable)
    backlog = edits.live(stable)
    try:
        edits.mention_unseen(stable)
    except SetupError as error:
        if not backlog.items:
            raise
        log.warning(f"your checkout's backlog is broken, and was ignored: {error}")  # it may be mid-edit


def _record_failure(project: Project, raised: Exception) -> None:
    """An outage is news once it has lasted, and a full disk has its own alarm."""
    error = raised if isinstance(raised, UaError) else UaError(f"{type(raised).__name__}: {raised}")
    with suppress(UaError, OSError):
        needs_login = isinstance(error, LoginNeeded)
        journal.end(project.repo, error.message, error.exit_code, needs_login, isinstance(error, Unavailable))
    with suppress(UaError, OSError):
        _tell_of_long_outage(project, error)
    if not isinstance(error, AlreadyTold | Unavailable | Interrupted | disk.DiskFull):
        with suppress(UaError, OSError):
            occasion = re.sub(r"\w*\d\w*", "", error.message)  # less the names of temporary files, commits and times
            notify_once(project, "halt", f"The loop cannot run: {error.message}", occasion)


def _tell_of_kill(project: Project) -> None:
    wake = journal.last(project.repo)
    if not wake or wake.ended_at is not None:
        return
    under_way = sorted(kills.by_item(project.repo))
    news = f"The wake of {clock.ago(wake.started_at)} was killed, and this one goes on from there."
    if under_way:
        news += f" It was at work on {listing(under_way)}. An item under which that happens twice goes last."
    notify_once(project, "killed", news)


def _tell_of_long_outage(project: Project, error: UaError) -> None:
    wake = journal.last(project.repo)
    if wake and wake.away_since and time.time() - wake.away_since >= LONG_OUTAGE:
        news = f"For {clock.span(time.time() - wake.away_since)}, every wake has stopped early: {error.message}."
        notify_once(project, "outage", news, occasion=str(wake.away_since))


def plan(repo: Repo, here: bool, options: WakeOptions) -> tuple[Stable, list[Item]]:
    """What a wake would take up, in order. No agent or gate runs, and no branch moves."""
    stable = fetched(repo, here)
    _check(stable)
    backlog = edits.live(stable)
    preflight.check_programs(stable.project, stable.base())
    if options.item:
        return stable, [choose.require_ready(backlog, options.item)]
    return stable, choose.in_order(backlog, stable.records.log(stable.tip()))[: options.max_rounds]
