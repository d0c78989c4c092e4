"""Carrying out the plan. Gates run in threads of their own, which do not hold the queue's lock."""

import itertools
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

from runner.core.failure import FailedAt, Failure
from runner.core.formats.text import listing, one_line
from runner.core.git import securing
from runner.core.git.repo import Move
from runner.core.git.scratch_refs import GATING
from runner.landing.entries import Change, Entry, EntryState, Parent, Stack
from runner.landing.gates.gate import GateJob
from runner.landing.gates.pool import GatePool, GateRun
from runner.landing.plan import Action, Confirm, Land, Refuse, Restack, StartGate, StopGate, Unstack, next_action
from runner.landing.submission import Decision, Submission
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
    stop_gate: threading.Event = field(default_factory=threading.Event)


class LandingQueue:
    def __init__(self, stable: Stable, gates: GatePool) -> None:
        self._stable = stable
        self._gates = gates
        self._window = gates.turns.window
        self._code = lru_cache(maxsize=_MOST_GATES)(stable.records.code)
        self._entries: dict[int, Entry] = {}  # by number, the head first
        self._pending: dict[int, _Pending] = {}
        self._places: set[int] = set()
        self._lock = threading.Lock()
        self._gate_threads = ThreadPoolExecutor(_MOST_GATES, "gate")

    @contextmanager
    def place(self) -> Iterator["Place"]:
        with self._lock:
            number = next(number for number in itertools.count(1) if number not in self._places)
            self._places.add(number)
        try:
            yield Place(self, number)
        finally:
            self.leave(number)
            self._places.remove(number)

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

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """After each change to the entries, do all that can be done now."""
        with self._lock:
            yield
            try:
                while action := self._next_action():
                    self._carry_out(action)
            except Exception as error:
                for number in list(self._pending):
                    self._give_up(number, error)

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
                build = partial(self._stack, entry.number, pending.submission.change, parent)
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
                self._answer(entry.landing(), entry)
            case Refuse():
                if entry.stack and not entry.stack.conflicts:
                    self._window.refused()
                self._answer(entry.answered(), entry)

    def _start_gate(self, entry: Entry, pending: _Pending) -> None:
        pending.stop_gate = threading.Event()
        self._put(entry)
        self._gate_threads.submit(self._gate, entry, pending)

    def _gate(self, entry: Entry, pending: _Pending) -> None:
        try:
            failure = self._verdict(entry, pending)
        except BaseException as error:
            with self._changing():
                self._give_up(entry.number, error)
            return
        with self._changing():
            if self._pending.get(entry.number) is pending:
                self._put(self._entries[entry.number].gate_ended(failure))

    def _verdict(self, entry: Entry, pending: _Pending) -> Failure | None:
        assert entry.stack
        submission = pending.submission
        if entry.stack.code == entry.stack.parent.code:
            return submission.failure_if_empty
        if entry.stack.code == submission.passed_code:
            return None
        return self._run_gate(entry.stack, pending, is_confirming=entry.state == EntryState.CONFIRMING)

    def _run_gate(self, stack: Stack, pending: _Pending, is_confirming: bool) -> Failure | None:
        submission = pending.submission
        transcript = replace(submission.transcript, cancel=pending.stop_gate)
        job = GateJob(stack.commit, transcript, submission.item_check, submission.own_paths)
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

    def _answer(self, after: Entry, decided: Entry) -> None:
        assert decided.stack
        pending = self._pending.pop(decided.number)
        self._put(after)
        is_flaky = pending.flaky_code == decided.stack.code
        pending.answer.set_result(Decision(decided.stack, pending.gate_seconds, decided.failure, is_flaky))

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

    def _stack(self, number: int, change: Change, parent: Parent) -> Stack:
        records = self._stable.records
        objects = self._stable.repo.objects
        merged = records.merge_code(change.base, parent.commit, change.commit)
        commit = change.commit
        if change.base != parent.commit or merged.tree != objects.tree(change.commit):
            commit = objects.scratch_commit(merged.tree, parent.commit, message="candidate")
            self._stable.repo.move([Move(f"{GATING}/stack-{number}", commit)])  # against `git gc --prune=now`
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
