"""Carrying out the plan. Gates run in threads of their own, one thread lands, and neither holds the queue's lock."""

import itertools
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

from runner.agents.failure import FailedAt, Failure
from runner.core.errors import Damaged
from runner.core.formats.text import listing, one_line
from runner.core.git import securing
from runner.core.git.command import GitError
from runner.loop.evidence import FLAKY
from runner.loop.gates.gate import GateJob
from runner.loop.gates.pool import GatePool, GateRun
from runner.loop.landing.entries import Change, Entry, EntryState, Parent, Stack
from runner.loop.landing.plan import Action, Confirm, Land, Refuse, Restack, StartGate, StopGate, Unstack, next_action
from runner.loop.landing.submission import Decision, Gated, Submission
from runner.stable.branch import Stable

_MOST_GATES = 256


def conflict(paths: tuple[str, ...]) -> Failure:
    return Failure(FailedAt.MERGE, f"it conflicts in {one_line(listing(paths))}")


@dataclass
class _Pending:
    """A submission that has no answer yet."""

    submission: Submission
    answer: Future[Decision] = field(default_factory=Future)
    gate_seconds: float = 0
    last_run: GateRun | None = None
    flaky_code: str = ""  # of a stack that failed and then passed
    rebuilds_left: int = 3
    stop_gate: threading.Event = field(default_factory=threading.Event)


class LandingQueue:
    def __init__(self, stable: Stable, gates: GatePool) -> None:
        self._stable = stable
        self._gates = gates
        self._window = gates.turns.window
        self._code = lru_cache(maxsize=_MOST_GATES)(stable.records.code)
        self._entries: dict[int, Entry] = {}  # by number, the head first
        self._pending: dict[int, _Pending] = {}
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()
        self._gate_threads = ThreadPoolExecutor(_MOST_GATES, "gate")
        self._landing_thread = ThreadPoolExecutor(1, "landing")

    @contextmanager
    def place(self) -> Iterator["Place"]:
        place = Place(self, next(self._numbers))
        try:
            yield place
        finally:
            place.leave()

    def submit(self, number: int, submission: Submission) -> Future[Decision]:
        """It goes to the end, unless this number has kept a place."""
        pending = _Pending(submission)
        with self._changing():
            self._pending[number] = pending
            self._put(self._entries.get(number, Entry(number)).submitted())
        return pending.answer

    def leave(self, number: int) -> None:
        with self._changing():
            self._entries.pop(number, None)

    def close(self) -> None:
        with self._lock:
            for pending in self._pending.values():
                pending.stop_gate.set()
        self._gate_threads.shutdown()
        self._landing_thread.shutdown()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """After each change to the entries, do all that can be done now."""
        with self._lock:
            yield
            try:
                self._carry_out_all()
            except Exception as error:
                for number in list(self._pending):
                    self._give_up(number, error)

    def _carry_out_all(self) -> None:
        while action := self._next_action():
            try:
                self._carry_out(action)
            except (Damaged, GitError):
                waiting = [entry for entry in self._entries.values() if entry.state != EntryState.LANDING]
                rebuilt = [entry for entry in waiting if self._rebuild_if_lost(entry)]
                if not rebuilt:
                    raise

    def _rebuild_if_lost(self, entry: Entry) -> bool:
        """No ref holds a stack that waits, so `git gc --prune=now` takes it. Its change can be stacked again."""
        pending = self._pending.get(entry.number)
        if not pending or not entry.stack or not pending.rebuilds_left:
            return False
        repo = self._stable.repo
        if securing.is_whole(repo, entry.stack.commit, known=[pending.submission.change.base]):
            return False
        securing.prepare_to_write_again(repo)
        pending.rebuilds_left -= 1
        pending.stop_gate.set()
        self._put(entry.submitted())
        return True

    def _next_action(self) -> Action | None:
        if not self._pending:
            return None
        return next_action(list(self._entries.values()), self._tip(), self._window.size)

    def _carry_out(self, action: Action) -> None:
        entry = action.entry
        pending = self._pending[entry.number]
        match action:
            case Restack(_, parent):
                pending.stop_gate.set()
                build = partial(self._stack, pending.submission.change, parent)
                stack = securing.written_again_if_lost(self._stable.repo, build)
                self._put(entry.stacked(stack, conflict(stack.conflicts) if stack.conflicts else None))
            case Unstack():
                pending.stop_gate.set()
                self._put(entry.submitted())
            case StartGate():
                self._start_gate(entry.gate_started(), pending)
            case StopGate():
                pending.stop_gate.set()
                self._put(entry.gate_stopped())
            case Confirm():
                self._start_gate(entry.confirming(), pending)
            case Land():
                self._put(entry.landing())
                self._landing_thread.submit(self._guarded, self._land, entry, pending)
            case Refuse():
                if entry.stack and not entry.stack.conflicts:
                    self._window.refused()
                self._answer(entry, failure=entry.failure)

    def _start_gate(self, entry: Entry, pending: _Pending) -> None:
        pending.stop_gate = threading.Event()
        self._put(entry)
        self._gate_threads.submit(self._guarded, self._gate, entry, pending)

    def _guarded(self, work: Callable[[Entry, _Pending], None], entry: Entry, pending: _Pending) -> None:
        try:
            self._do_or_rebuild(work, entry, pending)
        except BaseException as error:
            with self._changing():
                self._give_up(entry.number, error)

    def _do_or_rebuild(self, work: Callable[[Entry, _Pending], None], entry: Entry, pending: _Pending) -> None:
        try:
            work(entry, pending)
        except (Damaged, GitError):
            with self._changing():
                if not self._rebuild_if_lost(replace(entry, gate_is_running=False)):
                    raise

    def _gate(self, entry: Entry, pending: _Pending) -> None:
        assert entry.stack
        submission = pending.submission
        if entry.stack.code == entry.stack.parent.code:
            failure = submission.landing.failure_if_empty
        elif entry.stack.code == submission.passed_code:
            failure = None
        else:
            failure = self._run_gate(entry.stack, pending, is_confirming=entry.state == EntryState.CONFIRMING)
        with self._changing():
            if entry.number in self._entries:
                self._put(self._entries[entry.number].gate_ended(failure))

    def _run_gate(self, stack: Stack, pending: _Pending, is_confirming: bool) -> Failure | None:
        submission = pending.submission
        transcript = replace(submission.transcript, cancel=pending.stop_gate)
        needs_pin = stack.commit != submission.change.commit
        job = GateJob(stack.commit, transcript, submission.landing.item_check, submission.own_paths, needs_pin)
        if is_confirming and pending.last_run:
            submission.show("the gate failed; running it again, alone")
            run = self._gates.confirmed(job, replace(pending.last_run, seconds=0))
        else:
            submission.show("running the gate")
            run = self._gates.run_once(job)
        pending.last_run = run
        pending.gate_seconds += run.seconds
        if run.is_flaky:
            pending.flaky_code = stack.code
        return run.failure

    def _land(self, entry: Entry, pending: _Pending) -> None:
        stack = entry.stack
        assert stack
        submission = pending.submission
        failure = submission.last_check(stack)
        if failure:
            with self._changing():
                self._answer(entry, failure)
            return
        records = self._stable.records
        trailers = {**submission.trailers, **self._gates.results.trailers(stack.parent.commit, stack.commit)}
        if pending.flaky_code == stack.code:
            trailers[FLAKY] = "yes"
        committer = self._gates.committer(submission.transcript)
        has_moved = False

        def commit_on(tip: str) -> str | None:
            nonlocal has_moved
            has_moved = not records.same_code(stack.parent.commit, tip)
            if has_moved:
                return None
            gated = Gated(records.transplant(stack.tree, tip), pending.gate_seconds, trailers)
            return submission.landing.commit(committer, tip, gated)

        self._stable.fetch()  # a push would not notice that the item was reworded on the base branch
        landed = self._stable.advance(commit_on)
        with self._changing():
            if has_moved:
                self._put(entry.submitted())
            else:
                self._answer(entry, landed=landed)

    def _answer(self, entry: Entry, failure: Failure | None = None, landed: str | None = None) -> None:
        assert entry.stack
        pending = self._pending.pop(entry.number)
        if landed:
            self._window.landed()
            del self._entries[entry.number]
        else:
            self._put(entry.answered())
        pending.answer.set_result(Decision(entry.stack, pending.gate_seconds, failure, landed))

    def _give_up(self, number: int, error: BaseException) -> None:
        self._entries.pop(number, None)
        pending = self._pending.pop(number, None)
        if pending:
            pending.stop_gate.set()
            pending.answer.set_exception(error)

    def _put(self, entry: Entry) -> None:
        self._entries[entry.number] = entry

    def _tip(self) -> Parent:
        tip = self._stable.tip()
        return Parent(tip, self._code(tip))

    def _stack(self, change: Change, parent: Parent) -> Stack:
        records = self._stable.records
        objects = self._stable.repo.objects
        merged = records.merge_code(change.base, parent.commit, change.commit)
        commit = change.commit
        if change.base != parent.commit or merged.tree != objects.tree(change.commit):
            commit = objects.scratch_commit(merged.tree, parent.commit, message="candidate")
        return Stack(parent, merged.tree, commit, self._code(commit), merged.conflicts)


@dataclass(frozen=True)
class Place:
    """One submitter's place in the queue. It is kept after a refusal, so that a second try need not wait again."""

    queue: LandingQueue
    number: int

    def decide(self, submission: Submission) -> Decision:
        return self.queue.submit(self.number, submission).result()

    def leave(self) -> None:
        self.queue.leave(self.number)
