"""Handing the agent a conflict that a merge, a revert or a held change met in the queue."""

from dataclasses import dataclass, replace

from runner.agents import report
from runner.agents.failure import FailedAt, Failure
from runner.agents.job import AgentJob, JobResult, Purpose
from runner.agents.reply import UNAVAILABLE, CallOutcome
from runner.checks import fewer_tests
from runner.checks.old_tests import OldTests
from runner.checks.protected import Protection
from runner.checks.reviewer import Brief, Ruling, read_verdict
from runner.core.formats.text import fenced
from runner.core.git.diff import Diff
from runner.core.git.objects import Merged
from runner.core.git.repo import Move
from runner.core.git.trees import edited, entry_at
from runner.loop.context import LoopContext
from runner.loop.evidence import Evidence
from runner.loop.judge import AgentsChange, Judge
from runner.loop.landing.entries import Change, Stack
from runner.loop.landing.queue import Place, conflict
from runner.loop.landing.submission import Decision, Submission
from runner.loop.prompt import conventions, quoted, resolving
from runner.loop.refs import ATTEMPTS
from runner.loop.work import Spent
from runner.stable.committer import RESOLVED, Trailers, Words, message
from runner.stable.conflicts import decided
from runner.testsuite.change import SuiteChange

_CAP_IS_USED = Failure(FailedAt.NO_AGENT, "the cost cap is used")
_HOW_TO_REPORT = (
    'End with `{"outcome": "done", "summary": "…"}`. '
    'If a test had to change, add `"tests_changed": true` and `"why_tests_changed": "which, and why"`.'
)


@dataclass(frozen=True)
class Situation:
    name: str  # of the branch or the item
    words: str  # for the agent
    undoes_tests: bool = False  # as a revert does, on purpose


class Resolver:
    def __init__(self, context: LoopContext, situation: Situation, submission: Submission) -> None:
        self.held = ""  # the resolution's commit, if only objections that a person may overrule stood in its way
        self._context = context
        self._show = submission.show
        self._situation = situation
        self._submission = submission
        self._transcript = submission.transcript
        self._judge = Judge(context, submission.transcript, self._show)
        self._spent = Spent()
        self._agent = ""
        self._findings: tuple[str, ...] = ()

    def try_again(self, place: Place, refused: Decision) -> Decision:
        """The resolution is checked like any change, and takes the place that the conflicting one has kept."""
        resolved = self._resolve(refused.stack)
        if isinstance(resolved, Failure):
            return replace(refused, failure=resolved)
        return place.decide(resolved)

    def _resolve(self, stack: Stack) -> Submission | Failure:
        config = self._context.config
        if not config.agent or any(map(Protection(config).covers, stack.conflicts)):
            return conflict(stack.conflicts)
        tree = stack.tree
        objection = None
        while True:
            result = self._call_agent(stack, tree, objection)
            if isinstance(result, Failure):
                return result
            tree = result.tree
            said = report.read_report(result.reply, self._context.redact) or report.AgentReport()
            if said.outcome != report.Outcome.DONE:
                return conflict(stack.conflicts)
            change = self._change(stack, tree, said, may_repair=not objection)
            found = self._examine(stack, change, said.summary)
            if isinstance(found, Evidence):
                return self._submit_or_hold(stack, change, found, said.summary)
            if objection or not found.step.may_be_overruled:
                return found
            objection = found

    def _call_agent(self, stack: Stack, tree: str, objection: Failure | None) -> JobResult | Failure:
        context = self._context
        if not context.meter.allows():
            return _CAP_IS_USED
        self._show("the agent is resolving a conflict")
        prompt = self._prompt(stack, objection)
        attempt = 2 if objection else 1
        job = AgentJob(
            Purpose.RESOLVE, self._situation.name, attempt, prompt, stack.parent.commit, tree, schema=report.SCHEMA
        )
        result = context.call_agent(job, context.agents, self._transcript)
        self._agent = result.agent
        failure = self._paid(result) or result.failure
        if not failure and result.tree == stack.tree:
            return conflict(stack.conflicts)
        return failure or result

    def _paid(self, result: JobResult) -> Failure | None:
        """The failure of a call that says nothing about the change."""
        self._spent = self._spent.plus(result)
        self._transcript.check_stop()
        if result.reply.outcome == CallOutcome.CAPPED:
            return _CAP_IS_USED
        if result.reply.outcome in UNAVAILABLE:
            return Failure(FailedAt.NO_AGENT, f"it is {result.reply.outcome.state}")
        return None

    def _change(self, stack: Stack, tree: str, said: report.AgentReport, may_repair: bool) -> AgentsChange:
        diff = Diff(self._context.repo, stack.tree, tree)
        return AgentsChange(stack.parent.commit, diff, may_repair, stack.conflicts, said.tests_changed, said.notes)

    def _sides(self, stack: Stack, tree: str) -> list[str]:
        """The trees whose tests a resolution must pass."""
        objects = self._context.repo.objects
        if self._situation.undoes_tests:  # so only the files without a conflict are held to their tests
            resolved = {path: entry_at(objects, tree, path) for path in stack.conflicts}
            return [edited(objects, stack.tree, resolved)]
        merged = Merged(stack.tree, stack.conflicts)
        return [
            decided(objects, merged, "theirs", self._submission.change.commit),
            decided(objects, merged, "ours", stack.parent.commit),
        ]

    def _examine(self, stack: Stack, change: AgentsChange, summary: str) -> Evidence | Failure:
        evidence = self._judge.examine(change)
        if isinstance(evidence, Failure):
            return evidence
        old_tests, objection = self._old_tests(stack, change)
        if objection and change.gets_repair(objection):
            return objection
        evidence = replace(evidence.objecting(objection), old_tests=old_tests)
        objection = self._gate_and_count(stack, change)
        if objection and (change.gets_repair(objection) or not objection.step.may_be_overruled):
            return objection
        evidence = evidence.objecting(objection)
        if not self._context.config.reviewer or not evidence.awaits_verdict:
            return evidence
        return self._reviewed(change, evidence, summary)

    def _old_tests(self, stack: Stack, change: AgentsChange) -> tuple[OldTests, Failure | None]:
        overall = OldTests.UNTOUCHED
        for side in self._sides(stack, change.diff.new):
            tests = SuiteChange(replace(change.diff, old=side), self._context.config.tests)
            if not tests.edits_old_tests:
                continue
            objection = self._judge.old_tests_afresh(tests, change)
            if objection:
                return OldTests.FAILED, objection
            overall = OldTests.PASSED
        return overall, None

    def _reviewed(self, change: AgentsChange, evidence: Evidence, summary: str) -> Evidence | Failure:
        if not self._context.meter.allows():
            return _CAP_IS_USED
        asked = (
            f"{self._situation.words} Resolve the conflicts, keep the intent of both sides, and change nothing else."
        )
        brief = Brief(asked, evidence.for_reviewer, summary, change.notes, change.tests_changed, self._findings)
        result = self._judge.call_reviewer(change, self._situation.name, brief)
        failure = self._paid(result)
        if failure:
            return failure
        verdict = read_verdict(result.reply, self._context.redact)
        self._findings = verdict.findings
        if verdict.objection and verdict.ruling == Ruling.CHANGES and change.may_repair:
            return verdict.objection
        return evidence.reviewed(verdict)

    def _gate_and_count(self, stack: Stack, change: AgentsChange) -> Failure | None:
        why = "running the gate on the resolution"
        result = self._context.gates.result(self._commit(change), self._transcript, why)
        if result.failure or self._situation.undoes_tests:
            return result.failure
        return fewer_tests.by_count(self._tests_expected(stack), result.tests.count)

    def _tests_expected(self, stack: Stack) -> int | None:
        """What each side has added or removed."""
        merged = self._submission.change
        ours = self._judge.known_of(stack.parent.commit).tests.count
        if ours is None:
            return None
        theirs = self._judge.known_of(merged.commit).tests.count or 0
        common = self._judge.known_of(merged.base).tests.count or 0
        return ours + theirs - common

    def _submit_or_hold(
        self, stack: Stack, change: AgentsChange, evidence: Evidence, summary: str
    ) -> Submission | Failure:
        trailers = {**self._submission.trailers, **self._trailers(stack, summary), **evidence.trailers}
        if not evidence.objections:
            resolved = Change(change.parent, self._commit(change))
            return replace(self._submission, change=resolved, trailers=trailers, own_paths=change.diff.present_paths)
        held_for = ", ".join(objection.step for objection in evidence.objections)
        objects = self._context.repo.objects
        text = message(f"Resolve conflicts with {self._situation.name}", {**trailers, "Held-For": held_for})
        other_side = objects.scratch_commit(self._sides(stack, change.diff.new)[0])  # against which a person reads it
        self.held = objects.scratch_commit(change.diff.new, change.parent, other_side, message=text.rstrip())
        self._context.repo.move([Move(f"{ATTEMPTS}/{self._transcript.id}", self.held)])
        return evidence.objections[0]

    def _commit(self, change: AgentsChange) -> str:
        return self._context.repo.objects.scratch_commit(change.diff.new, change.parent)

    def _trailers(self, stack: Stack, summary: str) -> Trailers:
        return {
            "Agent": self._agent,
            **self._spent.trailers,
            "Transcript": self._transcript.id,
            RESOLVED: len(stack.conflicts),
            "Resolution": Words([summary]),
        }

    def _prompt(self, stack: Stack, objection: Failure | None) -> str:
        parts = [
            self._situation.words,
            resolving(stack.conflicts),
            f"{conventions(self._context.project, stack.parent.commit)} Change nothing else. The result must pass:",
            fenced(self._context.config.gate),
            _HOW_TO_REPORT,
        ]
        if objection:
            parts.append(f"Your first resolution is in the files, and was refused at {quoted(objection)}")
        return "\n\n".join(parts) + "\n"
