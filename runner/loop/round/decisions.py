"""What happens next to a change on its way to stable, as a pure function of what has happened to it so far.

An item's round (`round.py`) carries these steps out, and so does a merge, a revert or a held change (`errand.py`).
"""

from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum, auto

from runner.agents.job import JobResult, Purpose
from runner.agents.output.report import AgentReport, Outcome
from runner.checks.evidence import Evidence, Ruling
from runner.core.failure import FailedAt, Failure
from runner.loop.records.work import Work, with_call

ATTEMPTS = 2


class Step(Enum):
    CALL_AGENT = auto()
    FOLLOW_REPORT = auto()  # in which the agent says something other than "done"
    CHECK_FILES = auto()
    RUN_TESTS = auto()
    REVIEW = auto()
    QUEUE = auto()
    HOLD = auto()
    REPAIR = auto()
    GIVE_UP = auto()


class Checked(IntEnum):
    NOTHING = auto()
    FILES = auto()
    TESTS = auto()
    ALL = auto()


@dataclass(frozen=True)
class Rules:
    has_reviewer: bool
    resolutions: int  # how often a conflict goes to the agent
    repairs_all: bool = True  # or only what a person could overrule


@dataclass(frozen=True)
class Progress:
    rules: Rules
    work: Work
    checked: Checked = Checked.NOTHING
    failure: Failure | None = None
    objections: tuple[Failure, ...] = ()  # that stand, and that a person may overrule
    evidence: Evidence = field(default_factory=Evidence)
    passed_code: str = ""  # empty while the gate is still to be run
    tests_to_come: int = 0  # by which the count must then have grown
    gate_comes_first: bool = False
    conflicts_met: int = 0

    @property
    def may_repair(self) -> bool:
        return self.work.attempt < ATTEMPTS

    @property
    def awaits_verdict(self) -> bool:
        """No reviewer is paid for a change that a person must look at in any case."""
        is_worth_it = all(map(self._reviewer_may_waive, self.objections))
        return self.rules.has_reviewer and self.checked < Checked.ALL and is_worth_it

    def with_work(self, work: Work) -> "Progress":
        """What was found out about other files no longer holds."""
        evidence = Evidence(
            tests_changed=work.report.tests_changed,
            notes=work.report.notes,
            lacks_report=work.report.is_missing,
            held_for=self.evidence.held_for,
            accepted_by=self.evidence.accepted_by,
        )
        lasting = Progress(self.rules, work, gate_comes_first=self.gate_comes_first, conflicts_met=self.conflicts_met)
        return replace(lasting, evidence=evidence)

    def called(self, result: JobResult, report: AgentReport) -> "Progress":
        """A call that failed is still due."""
        work = replace(
            self.work,
            tree=result.tree,
            agent=result.agent or self.work.agent,
            spent=with_call(self.work.spent, result),
            due=self.work.due if result.failure else None,
            report=report,
            verdict=None,
        )
        return self.with_work(work)

    def moved(self, base: str, tree: str) -> "Progress":
        """The same change, on later work."""
        return replace(self, work=replace(self.work, base=base, tree=tree))

    def failed(self, failure: Failure | None) -> "Progress":
        return replace(self, failure=failure)

    def objected(self, objection: Failure | None) -> "Progress":
        if not objection:
            return self
        if self._gets_repair(objection):
            return self.failed(objection)
        if objection.step.only_flags:
            return self
        if not objection.step.may_be_overruled:
            return self.failed(objection)
        if objection.step in (earlier.step for earlier in self.objections):
            return self
        return replace(self, objections=(*self.objections, objection))

    def reviewed(self) -> "Progress":
        """The verdict is with the work. An approval waives the edits to old tests that the agent has declared."""
        verdict = self.work.verdict
        assert verdict
        objections = () if verdict.ruling == Ruling.APPROVE else self.objections
        evidence = replace(self.evidence, verdict=verdict)
        return replace(self, checked=Checked.ALL, objections=objections, evidence=evidence)

    def refused(self, failure: Failure, conflicts: tuple[str, ...], code: str) -> "Progress":
        """By the queue, or by a check at its head. `code` is that of the stack."""
        if conflicts:
            work = replace(self.work, due=Purpose.RESOLVE, conflicts=conflicts)
            resolving = replace(self, work=work, conflicts_met=self.conflicts_met + 1)
            return resolving.failed(failure if resolving.conflicts_met > self.rules.resolutions else None)
        if failure.step == FailedAt.TRYOUT:
            return replace(self, gate_comes_first=True).with_work(self.work)
        return replace(self, passed_code=code).objected(failure)

    def repairing(self) -> "Progress":
        work = replace(self.work, due=Purpose.REPAIR, attempt=self.work.attempt + 1, failure=self.failure)
        return self.with_work(work)

    def _gets_repair(self, objection: Failure) -> bool:
        """There is nothing to repair in edits to the tests that were declared, or in a question for a person."""
        if objection.step.is_about_tests and self.evidence.tests_changed:
            return False
        if objection.step == FailedAt.REVIEWER and self.work.verdict:
            return self.may_repair and self.work.verdict.ruling == Ruling.CHANGES
        return self.may_repair

    def _reviewer_may_waive(self, objection: Failure) -> bool:
        return objection.step == FailedAt.OLD_TESTS and bool(self.evidence.tests_changed)


def next_step(progress: Progress) -> Step:
    if progress.failure:
        is_repairable = progress.rules.repairs_all or progress.failure.step.may_be_overruled
        return Step.REPAIR if progress.may_repair and is_repairable else Step.GIVE_UP
    if progress.work.due:
        return Step.CALL_AGENT
    if progress.work.report.outcome != Outcome.DONE:
        return Step.FOLLOW_REPORT
    if progress.checked < Checked.FILES:
        return Step.CHECK_FILES
    if progress.checked < Checked.TESTS:
        return Step.RUN_TESTS
    if progress.awaits_verdict:
        return Step.REVIEW
    return Step.HOLD if progress.objections else Step.QUEUE
