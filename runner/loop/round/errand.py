"""Landing a change that no round has just made: a merge, a revert, or one that was held.

It goes straight to the queue. If it conflicts there, the agent's resolution takes the steps of any other change.
"""

from contextlib import closing
from dataclasses import dataclass, field, replace

from runner.agents.job import JobResult
from runner.agents.output.reply import UNAVAILABLE, CallOutcome
from runner.agents.output.report import AgentReport, read_report
from runner.checks import fewer_tests, old_tests
from runner.checks.evidence import Evidence, OldTests
from runner.checks.protected import Protection
from runner.core.failure import FailedAt, Failure
from runner.core.formats.text import fenced
from runner.core.git.diff import Diff
from runner.core.git.objects import Merged
from runner.core.git.repo import Move
from runner.core.git.scratch_refs import ATTEMPTS
from runner.landing.entries import Change
from runner.landing.queue import conflict
from runner.landing.submission import Submission
from runner.loop.records.work import Work
from runner.loop.round.candidate import Candidate, Landing
from runner.loop.round.context import LoopContext
from runner.loop.round.decisions import Checked, Progress, Rules, Step, next_step
from runner.loop.round.prompt import conventions, quoted, resolving
from runner.stable.conflicts import decided
from runner.stable.facts import Facts
from runner.stable.trailers import message
from runner.testsuite.change import SuiteChange
from runner.workspace.transcript import Transcript

_CAP_IS_USED = Failure(FailedAt.NO_AGENT, "the cost cap is used")
_HOW_TO_REPORT = (
    'End with `{"outcome": "done", "summary": "…"}`. '
    'If a test had to change, add `"tests_changed": true` and `"why_tests_changed": "which, and why"`.'
)


@dataclass(frozen=True)
class Errand:
    name: str  # of the branch or the item
    subject: str  # for the terminal
    situation: str  # for the agent
    change: Change
    landing: Landing
    may_resolve: bool
    undoes_tests: bool = False  # as a revert does, on purpose
    item_check: str = ""
    own_paths: tuple[str, ...] = ()
    failure_if_empty: Failure | None = None
    facts: Facts = field(default_factory=Facts)
    evidence: Evidence = field(default_factory=Evidence)


@dataclass(frozen=True)
class Done:
    """With neither a commit nor a failure, the change was no longer wanted."""

    landed: str | None = None
    failure: Failure | None = None
    held: str = ""  # the resolution's commit, if only objections that a person may overrule stood in its way


def carry_out(context: LoopContext, errand: Errand, transcript: Transcript) -> Done:
    may_resolve = errand.may_resolve and bool(context.config.agent)
    rules = Rules(bool(context.config.reviewer), resolutions=int(may_resolve), repairs_all=False)
    work = Work("", "", errand.change.base, context.repo.objects.tree(errand.change.commit), due=None)
    progress = Progress(rules, work, Checked.ALL, evidence=errand.evidence)
    with closing(Candidate(context, errand.subject, transcript, progress)) as candidate:
        return _Carrier(errand, candidate).run()


class _Carrier:
    def __init__(self, errand: Errand, candidate: Candidate) -> None:
        self._errand = errand
        self._candidate = candidate
        self._context = candidate.context
        self._objects = candidate.context.repo.objects
        self._conflicted = ""  # the tree with the markers, from which a resolution is measured

    def run(self) -> Done:
        done = None
        while not done:
            done = self._take(next_step(self._candidate.progress))
        return done

    def _take(self, step: Step) -> Done | None:
        candidate = self._candidate
        match step:
            case Step.CALL_AGENT:
                return self._call_agent()
            case Step.FOLLOW_REPORT:
                return Done(failure=conflict(candidate.work.conflicts))
            case Step.CHECK_FILES:
                candidate.check_files(self._diff)
            case Step.RUN_TESTS:
                self._run_tests()
            case Step.REVIEW:
                return self._review()
            case Step.QUEUE:
                return self._land()
            case Step.HOLD:
                return self._hold()
            case Step.REPAIR:
                candidate.go_on(candidate.progress.repairing())
            case Step.GIVE_UP:
                return Done(failure=candidate.progress.failure)
        return None

    @property
    def _diff(self) -> Diff:
        return self._candidate.diff_between(self._conflicted, self._candidate.work.tree)

    @property
    def _facts(self) -> Facts:
        work = self._candidate.work
        if not self._conflicted:
            return self._errand.facts
        facts = replace(self._errand.facts, agent=work.agent, spent=work.spent, transcript=work.transcript_id)
        return replace(facts, resolved=len(work.conflicts), resolution=work.report.summary)

    def _land(self) -> Done | None:
        errand = self._errand
        candidate = self._candidate
        submission = Submission(
            change=Change(candidate.work.base, candidate.commit) if self._conflicted else errand.change,
            transcript=candidate.transcript,
            show=candidate.show,
            item_check=errand.item_check,
            own_paths=self._diff.present_paths if self._conflicted else errand.own_paths,
            failure_if_empty=errand.failure_if_empty,
        )
        commit = candidate.land(submission, errand.landing, self._facts, may_lose_tests=True)
        if next_step(candidate.progress) == Step.QUEUE:
            return Done(landed=commit)
        self._conflicted = candidate.work.tree
        return None

    def _call_agent(self) -> Done | None:
        candidate = self._candidate
        unresolved = Done(failure=conflict(candidate.work.conflicts))
        if any(map(Protection(self._context.config).covers, candidate.work.conflicts)):
            return unresolved
        if not self._context.meter.allows():
            return Done(failure=_CAP_IS_USED)
        candidate.show("the agent is resolving a conflict")
        result = candidate.call_agent(self._errand.name, self._prompt(), self._context.agents)
        report = read_report(result.reply, self._context.redact) or AgentReport()
        candidate.go_on(candidate.progress.called(result, report))
        candidate.transcript.check_stop()
        failure = _absence(result) or result.failure
        if failure:
            return Done(failure=failure)
        return unresolved if result.tree == self._conflicted else None

    def _prompt(self) -> str:
        work = self._candidate.work
        parts = [
            self._errand.situation,
            resolving(work.conflicts),
            f"{conventions(self._context.project, work.base)} Change nothing else. The result must pass:",
            fenced(self._context.config.gate),
            _HOW_TO_REPORT,
        ]
        if work.failure:
            parts.append(f"Your first resolution is in the files, and was refused at {quoted(work.failure)}")
        return "\n\n".join(parts) + "\n"

    def _run_tests(self) -> None:
        """A resolution must pass the tests of both sides, and have as many as both together."""
        candidate = self._candidate
        outcome, objection = self._old_tests()
        evidence = replace(candidate.progress.evidence, old_tests=outcome)
        candidate.go_on(replace(candidate.progress, checked=Checked.TESTS, evidence=evidence))
        candidate.object(objection)
        if candidate.progress.failure:
            return
        gate = self._context.gates.result(candidate.commit, candidate.transcript, "running the gate on the resolution")
        candidate.object(gate.failure)
        if not gate.failure and not self._errand.undoes_tests:
            candidate.object(fewer_tests.by_count(self._tests_expected(), gate.tests.count))

    def _old_tests(self) -> tuple[OldTests, Failure | None]:
        work = self._candidate.work
        overall = OldTests.UNTOUCHED
        for side in self._sides():
            tests = SuiteChange(replace(self._diff, old=side), self._context.config.tests)
            if not tests.edits_old_tests:
                continue
            objection = old_tests.afresh(self._candidate.gates, tests, work.base, bool(work.report.tests_changed))
            if objection:
                return OldTests.FAILED, objection
            overall = OldTests.PASSED
        return overall, None

    def _sides(self) -> list[str]:
        """The trees whose tests a resolution must pass."""
        work = self._candidate.work
        if self._errand.undoes_tests:  # so only the files without a conflict are held to their tests
            resolved = {path: self._objects.entry_at(work.tree, path) for path in work.conflicts}
            return [self._objects.edit(self._conflicted, resolved)]
        merged = Merged(self._conflicted, work.conflicts)
        return [
            decided(self._objects, merged, "theirs", self._errand.change.commit),
            decided(self._objects, merged, "ours", work.base),
        ]

    def _tests_expected(self) -> int | None:
        gates = self._candidate.gates
        ours = gates.known_of(self._candidate.work.base).tests.count
        if ours is None:
            return None
        theirs = gates.known_of(self._errand.change.commit).tests.count or 0
        common = gates.known_of(self._errand.change.base).tests.count or 0
        return ours + theirs - common

    def _review(self) -> Done | None:
        candidate = self._candidate
        if candidate.work.verdict:
            candidate.weigh_verdict(candidate.work.verdict)
            return None
        if not self._context.meter.allows():
            return Done(failure=_CAP_IS_USED)
        asked = (
            f"{self._errand.situation} Resolve the conflicts, keep the intent of both sides, and change nothing else."
        )
        failure = _absence(candidate.call_reviewer(self._errand.name, asked, candidate.work.report.summary, self._diff))
        return Done(failure=failure) if failure else None

    def _hold(self) -> Done:
        candidate = self._candidate
        objections = candidate.progress.objections
        evidence = replace(candidate.progress.evidence, held_for=tuple(objection.step for objection in objections))
        text = message(f"Resolve conflicts with {self._errand.name}", {**self._facts.trailers, **evidence.trailers})
        other_side = self._objects.scratch_commit(self._sides()[0])  # against which a person reads it
        held = self._objects.scratch_commit(candidate.work.tree, candidate.work.base, other_side, message=text.rstrip())
        self._context.repo.move([Move(f"{ATTEMPTS}/{candidate.transcript.id}", held)])
        return Done(failure=objections[0], held=held)


def _absence(call: JobResult) -> Failure | None:
    """The failure of a call that says nothing about the change."""
    if call.reply.outcome == CallOutcome.CAPPED:
        return _CAP_IS_USED
    if call.reply.outcome in UNAVAILABLE:
        return Failure(FailedAt.NO_AGENT, f"it is {call.reply.outcome.state}")
    return None
