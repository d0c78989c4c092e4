"""A wake of the loop: sync, choose, and play rounds until there is a reason to stop."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from runner.agents.job import ExecuteJob, execute
from runner.backlog.item import Item
from runner.core.errors import Interrupted, UaError
from runner.core.formats import clock
from runner.core.formats.text import count, listing
from runner.core.process.pulse import PULSE
from runner.core.project import config, disk
from runner.core.project.project import Project
from runner.loop.records import choose, journal, kills
from runner.loop.records.merges import RETRY_AFTER
from runner.loop.records.pace import Pace
from runner.loop.records.work import fingerprint
from runner.loop.round import subjects
from runner.loop.round.context import LoopContext
from runner.loop.round.ending import End, Ending
from runner.loop.round.mishaps import GuardedRound
from runner.loop.round.request import OutageNote, Request
from runner.loop.round.stable_health import TRIES_IN_A_WAKE, StableHealth
from runner.loop.wake import ideas, preflight, shut_out
from runner.loop.wake.sync import Sync
from runner.loop.wake.tally import ASKS_IN_A_ROW, AlreadyTold, WakeTally
from runner.stable.branch import Stable

log = logging.getLogger(__name__)
ROUNDS_PER_WORKER = 3  # one with its agent, and two whose changes are queued
PAUSED = "the loop is paused; `ua resume` lets it go on"
LOOK_AGAIN = 10  # seconds between fetches, while rounds are under way


@dataclass(frozen=True)
class WakeOptions:
    max_rounds: int | None = None
    workers: int | None = None
    item: str | None = None
    finish: threading.Event = field(default_factory=threading.Event)  # start no more rounds
    stop: threading.Event = field(default_factory=threading.Event)  # end those under way too
    execute_job: ExecuteJob = execute
    sync_state: Callable[[Project], None] = lambda project: None  # after a fetch: take in the team's, and push ours
    sync_forge: Callable[[Stable, threading.Event], None] = lambda stable, stop: None
    report: Callable[[Ending], None] = lambda ending: None

    @property
    def interrupted(self) -> bool:
        return self.finish.is_set() or self.stop.is_set()


class Wake:
    """It alone decides what starts. Each round runs in a thread, and returns its ending."""

    def __init__(self, context: LoopContext, options: WakeOptions, outage: OutageNote, started_at: float) -> None:
        self.tally = WakeTally(context.project)
        self.pace = Pace()
        self._context = context
        self._stable = context.stable
        self._config = context.config
        self._options = options
        self._outage = outage
        self._deadline = started_at + context.config.budget
        self._monotonic_deadline = time.monotonic() + self._deadline - time.time()
        self._health = StableHealth(context)
        self._sync = Sync(context)
        self._workers = len(context.workers.numbers)
        self._most_rounds = 1 if self._workers == 1 else ROUNDS_PER_WORKER * self._workers
        self._news = threading.Event()  # a round has ended, or no longer needs an agent
        self._probe: Future[None] | None = None
        self._running: dict[Future[Ending], GuardedRound] = {}
        self._rounds = 0
        self._suspects = kills.suspects(context.repo)
        self._error: BaseException | None = None
        self._fetched_at = time.monotonic()
        self._just_fetched = True
        self._is_stopped_by_pause = False
        self._config_text = context.project.definition(config.PATH)

    def run(self) -> str:
        """Returns why the wake ended, or raises that if a person should know."""
        reason = ""
        with ThreadPoolExecutor(self._most_rounds + 1) as threads:
            while True:
                try:
                    if not self._has_trouble():
                        reason = self._limit_reached() or self._start_rounds(threads)
                except Exception as error:  # the rounds under way are paid for, so they finish first
                    self._error = self._error or error
                if not self._running and not self._wait_out_usage_limit():
                    break
                self._wait_for_news()
                for future in [future for future in self._running if future.done()]:
                    self._end_round(future)
        if self._probe:
            self._error = self._error or self._probe.exception()
        if self._is_stopped_by_pause and isinstance(self._error, Interrupted | None):
            return f"{PAUSED}. The work under way is kept"
        self._raise_trouble()
        return reason

    @property
    def _agents_needed(self) -> int:
        return sum(running.needs_agent for running in self._running.values())

    @property
    def _room(self) -> int:
        """For further rounds. A repair that waits for a worker counts, and so goes before any new item."""
        return min(self._workers - self._agents_needed, self._most_rounds - len(self._running))

    @property
    def _budget_left(self) -> float:
        """The clock may be set back, and monotonic time stands still while the machine sleeps."""
        return min(self._deadline - time.time(), self._monotonic_deadline - time.monotonic())

    def _wait_for_news(self) -> None:
        """Meanwhile, the agents of items that were closed or reworded are stopped."""
        while self._running:
            started = time.monotonic()
            is_gate_the_limit = not self._agents_needed or (self._room <= 0 and self._agents_needed < self._workers)
            has_news = self._news.wait(1)
            self._news.clear()
            self.pace = self.pace.after(time.monotonic() - started, is_gate_the_limit)
            is_time_to_look = time.monotonic() - self._fetched_at > LOOK_AGAIN
            with suppress(UaError):  # a landing will say what is wrong
                if is_time_to_look:
                    self._fetch()
                    self._just_fetched = True
                    self._options.sync_state(self._context.project)
                self._stop_if_paused_now()
                if is_time_to_look or not has_news:
                    for running in self._running.values():
                        running.call_off_if_unwanted()
            if has_news or is_time_to_look:
                return

    def _stop_if_paused_now(self) -> None:
        pause = journal.paused(self._context.repo)
        if pause and pause.now and not self._options.interrupted:
            self._is_stopped_by_pause = True
            self._options.stop.set()

    def _fetch(self) -> None:
        self._fetched_at = time.monotonic()
        if not self._running:
            self._stable.fetch()
            return
        with PULSE.ignored():  # or a remote that answers would vouch for a round that is stuck
            self._stable.fetch()

    def _has_trouble(self) -> bool:
        return bool(self._error or self.tally.unavailable or self.tally.breaker_stops or self._options.interrupted)

    def _limit_reached(self) -> str:
        if self._rounds and self._budget_left <= 0:
            return f"the budget of {clock.span(self._config.budget)} is used"
        if self._rounds and self._rounds == self._options.max_rounds:
            return f"stopped after {count(self._rounds, 'round')}, as asked"
        if self.tally.asked_in_a_row >= ASKS_IN_A_ROW:
            return f"{ASKS_IN_A_ROW} rounds ended by asking you, with no landing between them; see `ua status`"
        if not self._context.meter.allows():
            return self._context.meter.why_stopped()
        if journal.paused(self._context.repo):
            return PAUSED
        return ""

    def _start_rounds(self, threads: ThreadPoolExecutor) -> str:
        """Give each idle worker an item. Returns why no more were started."""
        if self._room <= 0:
            self._just_fetched = False
            return ""
        reason = self._catch_up() or self._refill_backlog()
        if reason:
            return reason
        tip = self._stable.tip()
        for item in self._next_items(tip):
            if self._has_trouble() or not self._context.meter.allows(besides=self._agents_needed):
                return ""
            reason = self._limit_reached()
            if reason:
                return reason
            self._start_round(threads, item)
        if self._options.item and self._rounds:
            return f"it was asked for {self._options.item} alone"
        if self._running:
            return ""
        return choose.why_idle(self._stable.backlog(tip))

    def _catch_up(self) -> str:
        """Take in what has happened elsewhere. Returns why the wake must end, if it must."""
        project = self._context.project
        if not self._just_fetched:
            self._fetch()
        self._just_fetched = False
        self._options.sync_state(project)
        if project.source and project.definition(config.PATH) != self._config_text:
            return f"{config.PATH} has changed; the next wake uses the new one"
        self._sync.run()
        tip = self._stable.tip()
        if not self._rounds and (self._wants_idea(tip) or self._next_items(tip)):
            preflight.check_programs(project, tip)
            shut_out.check_after_upgrade(self._stable)
        if self._health.was_red(tip):
            self._health.test(tip)
        return ""

    def _refill_backlog(self) -> str:
        tip = self._stable.tip()
        if not self._wants_idea(tip):
            return ""
        ending = ideas.propose(self._context, tip)
        self._note(ending)
        if ending.end != End.PROPOSED:
            return "the backlog is empty, and could not be refilled"
        return ""

    def _wants_idea(self, tip: str) -> bool:
        if not self._config.directions or self._running or self._options.item or self._health.known(tip):
            return False
        return not self._stable.backlog(tip).ready()

    def _next_items(self, tip: str) -> list[Item]:
        """As many as there is room for."""
        backlog = self._stable.backlog(tip)
        history = self._stable.records.log(tip)
        if self._options.item and not self._rounds:
            return [choose.require_ready(backlog, self._options.item)]
        running_ids = {running.item.id for running in self._running.values()}
        passed_over = {*running_ids, *self.tally.tripped, *self.tally.without_agent}
        ready = (item for item in choose.in_order(backlog, history) if item.id not in passed_over)
        if self._options.item:
            ready = (item for item in ready if item.id == self._options.item.strip())
        room = self._room
        if self._health.known(tip):  # stable is red, and one of them may be the fix
            ready = (item for item in ready if fingerprint(item, history) not in self._health.tried)
            room = min(room, TRIES_IN_A_WAKE - self.tally.ends[End.EXCUSED] - len(self._running))
        return choose.with_suspects_alone(ready, max(0, room), self._suspects, running_ids)

    def _start_round(self, threads: ThreadPoolExecutor, item: Item) -> None:
        disk.check_room(self._context.repo)
        if not self._rounds:
            subjects.try_all(self._context, self._stable.backlog().ready())
            self._probe_stable(threads)
        request = Request(self._stable, item, self._sync.heads_seen, self._outage)
        started = GuardedRound(self._context, request, self._health, self._news)
        future = threads.submit(started.play)
        future.add_done_callback(lambda _: self._news.set())
        self._running[future] = started
        self._rounds += 1

    def _probe_stable(self, threads: ThreadPoolExecutor) -> None:
        """The first landing needs stable's count of tests, which can be had while the agents work."""
        tip = self._stable.tip()
        if self._workers > 1 and not self._probe and not self._context.gates.results.known(tip):
            self._probe = threads.submit(self._health.test, tip)

    def _end_round(self, future: Future[Ending]) -> None:
        PULSE.note()
        running = self._running.pop(future)
        if future.exception():
            self._error = self._error or future.exception()
            return
        ending = future.result()
        self._note(ending, has_own_agent=bool(running.item.use_agent) and not self._options.item)
        self._just_fetched = ending.end == End.LANDED
        if ending.unavailable or ending.end == End.RESTARTED:
            self._rounds -= 1

    def _note(self, ending: Ending, has_own_agent: bool = False) -> None:
        self._options.report(ending)
        self.tally.add(ending, has_own_agent)

    def _wait_out_usage_limit(self) -> bool:
        """If it ends inside the budget. True means that the wake can go on."""
        reply = self.tally.unavailable.reply if self.tally.unavailable else None
        if not reply or not reply.resets_at or self._error or self.tally.breaker_stops:
            return False
        least_wait = 2 ** self.tally.ends[End.DEFERRED]  # a stale time must not make it spin
        wait = max(reply.resets_at - time.time(), least_wait)
        left_afterwards = self._budget_left - wait
        if left_afterwards <= 0:
            return False
        log.info(f"waiting {clock.span(wait)} for the agent's usage limit to reset")
        while self._budget_left > left_afterwards:
            if self._options.interrupted:
                return False
            PULSE.note()
            time.sleep(0.1)
        self.tally.unavailable = None
        return True

    def _raise_trouble(self) -> None:
        name = self._stable.name
        tripped = self.tally.tripped
        if self._error:
            raise self._error
        if self._options.interrupted:
            raise Interrupted("stopped between rounds", "`ua loop` goes on from here")
        self.tally.require_agent_available()
        if tripped:
            raise AlreadyTold(
                f"the breaker tripped on {listing(tripped)}, after repeated failures",
                f"see why with `ua log {tripped[0]}`",
            )
        red = self._health.known(self._stable.tip())
        if red:
            see = f"see `ua log {red.transcript_id}`, and `ua doctor` for whether the sandbox is the cause"
            fix = f"commit a fix to {self._config.branches.base}, or add an item that fixes it"
            raise AlreadyTold(f"{name} fails its own gate ({red.failure})", f"{see}; {fix}")
        for branch, why in self._sync.trouble.items():
            raise AlreadyTold(
                why,
                f"fix {branch}, or merge it into {name} yourself; it is tried again when the code changes, and after {clock.span(RETRY_AFTER)}",
            )
