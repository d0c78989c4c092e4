"""The gate: `setup` and the user's check, run on a commit as they would run on a fresh clone."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from runner.checks import scripts
from runner.checks.inputs import GateResult, StackInput
from runner.checks.lists import GATE, first_objection
from runner.core.git.command import GitError
from runner.core.git.repo import Move
from runner.core.git.scratch_refs import GATING
from runner.core.project import disk
from runner.core.project.config import RECORD
from runner.stable.branch import Stable
from runner.testsuite.change import SuiteChange
from runner.testsuite.reruns import Reruns
from runner.testsuite.results import Results
from runner.testsuite.small_runs import Observed, SmallRuns
from runner.workspace import steps
from runner.workspace.checkout import Checkout
from runner.workspace.git_folder import as_in_a_clone
from runner.workspace.transcript import Transcript


@dataclass(frozen=True)
class GateJob:
    commit: str
    transcript: Transcript
    item_check: str = ""
    own_paths: tuple[str, ...] = ()  # that an agent wrote, and that the gate must leave as they are
    tests: SuiteChange | None = None  # whose small runs follow a gate that has passed
    gate_may_wait: bool = False  # for the queue, if the small runs work without it
    with_empty_caches: bool = False
    needs_pin: bool = False  # no ref holds the commit


@dataclass(frozen=True)
class JobOutcome:
    result: GateResult | None  # None if the gate was left to the queue
    seconds: float  # of `setup`, the gate and the item's check
    observed: Observed | None = None


class Gate:
    """One checkout that no agent touches. The loop, `ua reject`, `ua doctor` and `--replay` all gate through it."""

    def __init__(self, stable: Stable, checkout: Checkout, number: int) -> None:
        self._stable = stable
        self._number = number
        self._checkout = checkout
        self._config = stable.project.config
        self._cache_is_good = checkout.note("passed")  # exists only between a gate that passed and the next one
        self._is_unfinished = checkout.note("caches-in-use")  # it stays after a job that failed, or was killed
        self._are_caches_spoilt = False
        self._unproven: set[str] = set()  # the transcripts of changes that ran here with no verdict

    def run(self, job: GateJob, on_cpu: Callable[[float], None] | None = None) -> JobOutcome:
        """Nothing that a failed change wrote to a package cache reaches a later job."""
        if job.needs_pin:  # against `git gc --prune=now`
            self._stable.repo.move([Move(f"{GATING}/{self._checkout.name}", job.commit)])
        if job.with_empty_caches:
            self.distrust_caches()
        outcome = self._run(job, on_cpu)
        has_failed = outcome.result and outcome.result.failure and not job.transcript.cancel.is_set()
        if not has_failed:
            self._is_unfinished.unlink(missing_ok=True)
        if not outcome.result or outcome.result.failure:
            self._unproven.add(job.transcript.id)
        return outcome

    def distrust_caches(self, of_transcript: str = "") -> None:
        """They are emptied before the next job; with a transcript, only if its change has run here."""
        if not of_transcript or of_transcript in self._unproven:
            self._are_caches_spoilt = True

    def _run(self, job: GateJob, on_cpu: Callable[[float], None] | None) -> JobOutcome:
        started = time.monotonic()
        with self.laid_out(job.commit, job.transcript) as stack:
            stack.item_check = job.item_check
            stack.own_paths = job.own_paths
            stack.steps.on_cpu = None if job.gate_may_wait else on_cpu
            failure = scripts.setup(stack)
            seconds = time.monotonic() - started
            if job.tests and job.gate_may_wait and not failure:
                small_runs = SmallRuns(Reruns(stack.steps, job.commit), job.tests, seconds)
                if small_runs.can_come_before_gate:  # after them the checkout is not clean enough for the gate
                    return JobOutcome(None, seconds, _unless_git_fails(small_runs.before_gate))
            failure = failure or first_objection(GATE, stack)
            seconds = time.monotonic() - started
            result = GateResult(failure, stack.gate.results if stack.gate else Results())
            if failure:
                disk.check_room(self._stable.repo, failure.output)  # before the job's temporary files go
                return JobOutcome(result, seconds)
            observed = _after_gate(job.tests, stack, seconds) if job.tests else Observed()
        if observed:
            self._cache_is_good.touch()
        return JobOutcome(result, seconds, observed)

    @contextmanager
    def laid_out(self, commit: str, transcript: Transcript) -> Iterator[StackInput]:
        """A job in a checkout that holds `commit`, the paths under `cache`, and nothing else."""
        stable = self._stable
        keep = self._config.cache if self._cache_is_good.exists() else ()
        self._cache_is_good.unlink(missing_ok=True)
        self._start_using_caches()
        self._checkout.lay_out_fresh(commit, keep)
        self._checkout.clear_environments()
        record = {RECORD: stable.tip()}  # so that `ua lint-iterations` can be part of a gate
        self._checkout.show(as_in_a_clone(stable.project, commit, others=record))
        with steps.job(stable.project, self._checkout, transcript.of_worker(self._number)) as job_steps:
            yield StackInput(job_steps, commit)

    def _start_using_caches(self) -> None:
        if self._are_caches_spoilt or self._is_unfinished.exists():
            self._are_caches_spoilt = False
            self._unproven.clear()
            self._checkout.empty_caches()
        self._is_unfinished.touch()


def _after_gate(tests: SuiteChange, stack: StackInput, seconds: float) -> Observed | None:
    stack.steps.on_cpu = None
    reruns = Reruns(stack.steps, stack.commit)

    def observe() -> Observed:
        assert stack.gate
        observed = SmallRuns(reruns, tests, seconds).after_gate(stack.gate)
        reruns.restore()  # or what was built from a mutant might pass for newer than its source
        return observed

    return _unless_git_fails(observe)


def _unless_git_fails(observe: Callable[[], Observed | None]) -> Observed | None:
    """A test may leave a folder in which git can swap no file."""
    with suppress(GitError):
        return observe()
    return None
