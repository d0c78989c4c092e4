"""What a check is given. It returns a `Failure`, or None if it has no objection."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from runner.agents.output.report import Claim
from runner.backlog.item import Item
from runner.checks.evidence import Evidence
from runner.core.failure import Failure
from runner.core.git.diff import Diff
from runner.core.git.repo import Repo
from runner.core.project.config import Config
from runner.testsuite.change import SuiteChange
from runner.testsuite.results import Results, Run, Test
from runner.testsuite.small_runs import Observed
from runner.workspace.steps import Steps
from runner.workspace.transcript import Transcript


@dataclass(frozen=True)
class GateResult:
    failure: Failure | None
    tests: Results
    is_fresh: bool = True  # from this process. An older one may come from a machine that runs other tests

    @property
    def run(self) -> Run:
        return Run(not self.failure, self.tests, self.failure.output if self.failure else "")


class Pool(Protocol):
    """See `landing/gates/pool.py`."""

    def result(self, commit: str, transcript: Transcript, why: str, must_be_fresh: bool = False) -> GateResult: ...

    def expected_failure(self, commit: str, transcript: Transcript, why: str, runs: int) -> GateResult: ...


@dataclass(frozen=True)
class Gates:
    """For a check that must know how the gate does on another commit."""

    pool: Pool
    repo: Repo
    transcript: Transcript
    show: Callable[[str], None]

    def known_of(self, commit: str, must_be_fresh: bool = False) -> GateResult:
        why = "finding out which tests pass without the change"
        return self.pool.result(commit, self.transcript, why, must_be_fresh)


@dataclass(frozen=True)
class ChangeInput:
    """An agent's change, before it joins the queue."""

    diff: Diff
    config: Config
    known_secrets: Mapping[str, str]  # each value, and the words that name it
    conflicts: Sequence[str] = ()  # the files in which the agent was to resolve one
    lacks_report: bool = False


@dataclass
class StackInput:
    """A change on top of all that lands before it, laid out in a fresh checkout."""

    steps: Steps
    commit: str
    item_check: str = ""
    own_paths: Sequence[str] = ()  # that an agent wrote, and that the gate must leave as they are
    gate: Run | None = None  # once it has run


@dataclass
class RunsInput:
    """A change whose tests have run: in the gate, in small runs, or both. The checks add to its `evidence`."""

    tests: SuiteChange
    parent: str
    commit: str
    gate: GateResult | None  # None if that is left to the queue
    observed: Observed
    gates: Gates
    config: Config
    item: Item
    claims: Sequence[Claim]
    evidence: Evidence
    own_results: Results = field(default_factory=Results)  # of its own tests, once the proof is made
    witnesses: Sequence[Test] = ()  # those among them that depend on the change

    @cached_property
    def before(self) -> GateResult:
        """A fresh clone knows only stable's count, and a change to the tests could hide behind that."""
        before = self.gates.known_of(self.parent)
        now = self.gate.run if self.gate else self.observed.own
        lacks_names = now and now.results.are_named and before.tests.count and not before.tests.each
        if lacks_names and self.tests.touches_tests:
            return self.gates.known_of(self.parent, must_be_fresh=True)
        return before


@dataclass(frozen=True)
class HeadInput:
    """A change that has passed the gate on top of its parent, and is about to land or to be held."""

    parent: str
    commit: str
    gates: Gates
    may_lose_tests: bool
    tests_to_come: int = 0  # that small runs have found, if they came before the gate
