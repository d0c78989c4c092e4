"""Gate runs, each in its turn and in a checkout of its own. A failure counts once it has repeated alone."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from runner.checks.inputs import GateResult
from runner.core.failure import FailedAt, Failure
from runner.landing.gates.gate import Gate, GateJob, JobOutcome
from runner.landing.gates.results import GateResults
from runner.landing.gates.turns import Company, Turn, Turns
from runner.landing.gates.window import Window
from runner.stable.branch import Stable
from runner.testsuite.results import Results
from runner.workspace.checkout import claim, claim_number
from runner.workspace.transcript import Transcript

_UNWANTED = JobOutcome(GateResult(Failure(FailedAt.GATE, "was stopped"), Results()), seconds=0)


@dataclass(frozen=True)
class GateRun:
    outcome: JobOutcome
    turn: Turn
    seconds: float = 0  # of this run and those that it confirms, less the waits for a turn
    is_flaky: bool = False

    @property
    def failure(self) -> Failure | None:
        return self.outcome.result.failure if self.outcome.result else None

    @property
    def result(self) -> GateResult:
        """Of a job that had to run the gate."""
        assert self.outcome.result
        return self.outcome.result


class GatePool:
    """It makes as many checkouts as are needed at once. The one that was used last is used next."""

    def __init__(self, stable: Stable, workers: int = 1, number: int | None = None) -> None:
        """`number` is the gates' `UA_WORKER` where they never run beside its owner."""
        limit = stable.project.config.gates
        self.turns = Turns(Window(limit or workers, adapts=not limit))
        self.results = GateResults(stable)
        self._stable = stable
        self._number = number
        self._all: list[Gate] = []
        self._free: list[Gate] = []
        self._claims = ExitStack()
        self._lock = threading.Lock()
        self._asking: dict[str, threading.Lock] = defaultdict(threading.Lock)  # by code

    def run(self, commit: str, transcript: Transcript, item_check: str = "") -> Failure | None:
        """None means that it passed."""
        job = GateJob(commit, transcript, item_check)
        with self._one_at_a_time(commit):
            return self.verdict(job).failure

    def result(self, commit: str, transcript: Transcript, why: str, must_be_fresh: bool = False) -> GateResult:
        """What is known of a commit, or else what the gate says now. `why` tells the transcript's reader."""
        with self._one_at_a_time(commit):
            known = self.results.known(commit)
            if known and (known.is_fresh or not must_be_fresh):
                return known
            transcript.write(why)
            return self.verdict(GateJob(commit, transcript, needs_pin=True)).result

    def expected_failure(self, commit: str, transcript: Transcript, why: str, runs: int) -> GateResult:
        """The first pass, or the last failure. Nobody is blamed for it, so it never waits to be alone."""
        known = self.results.known(commit)
        if known:
            return known
        for _ in range(runs):
            transcript.write(why)
            run = self.run_once(GateJob(commit, transcript, needs_pin=True))
            if not run.failure:
                break
        return run.result

    def verdict(self, job: GateJob) -> GateRun:
        return self.confirmed(job, self.run_once(job))

    def run_once(self, job: GateJob, company: Company = Company.ANY) -> GateRun:
        transcript = job.transcript
        with self.turns.gate(company, lambda: transcript.stop.is_set() or transcript.cancel.is_set()) as turn:
            transcript.check_stop()
            if not turn:
                return GateRun(_UNWANTED, Turn(company))
            with self.take() as gate:
                outcome = gate.run(job, self._cpu_listener(turn))
            if outcome.result:
                turn.passed = not outcome.result.failure
            if outcome.result and turn.passed:
                self.results.record(job.commit, outcome.result)
            elif outcome.result and not transcript.cancel.is_set():
                for other in list(self._all):
                    other.distrust_caches(transcript.id)
        return GateRun(outcome, turn, outcome.seconds)

    def confirmed(self, job: GateJob, first: GateRun) -> GateRun:
        """The verdict on a tree, given its first run."""
        run = first
        for company in (Company.NO_GATES, Company.NONE):
            if not run.failure or job.transcript.cancel.is_set():
                return run
            if company == Company.NONE and not self.turns.may_be_false(run.turn):
                break
            job.transcript.write("running it again, alone, to be sure of the failure")
            again = self.run_once(replace(job, gate_may_wait=False, with_empty_caches=True), company)
            run = replace(again, seconds=run.seconds + again.seconds, is_flaky=not again.failure)
            if run.is_flaky:
                self.turns.passed_after(first.turn)
        if run.failure and run.failure.step != FailedAt.CHECK and not job.transcript.cancel.is_set():
            self.results.record(job.commit, run.result)
        return run

    @contextmanager
    def take(self) -> Iterator[Gate]:
        with self._lock:
            gate = self._free.pop() if self._free else self._new_gate()
        try:
            yield gate
        finally:
            with self._lock:
                self._free.append(gate)

    def close(self) -> None:
        self._claims.close()

    def _one_at_a_time(self, commit: str) -> threading.Lock:
        """Several rounds may want to know about stable at once, and one run tells them all."""
        code = self._stable.records.code(commit)
        with self._lock:
            return self._asking[code]

    def _new_gate(self) -> Gate:
        repo = self._stable.repo
        number = self._number or self._claims.enter_context(claim_number(repo))
        self._all.append(Gate(self._stable, self._claims.enter_context(claim(repo, "gate")), number))
        return self._all[-1]

    def _cpu_listener(self, turn: Turn) -> Callable[[float], None] | None:
        """Only a gate that has the machine to itself shows what it needs."""
        window = self.turns.window
        if not window.adapts or turn.met_gates:
            return None

        def note(cores: float) -> None:
            if not turn.met_gates:
                window.measured(cores)

        return note
