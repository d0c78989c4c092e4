"""A change on its way to stable, and the steps that every kind of change takes in the same way."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Protocol, TypeVar

from runner.agents.job import AgentJob, JobResult, Purpose
from runner.agents.output import report
from runner.agents.output.reply import UNAVAILABLE, CallOutcome
from runner.checks import reviewer
from runner.checks.evidence import Evidence, Verdict
from runner.checks.inputs import ChangeInput, Gates, HeadInput
from runner.checks.lists import FILES, HEAD, REVIEW, Stage, checks_at, first_objection
from runner.core.failure import Failure
from runner.core.git import securing
from runner.core.git.diff import Diff
from runner.landing.entries import Stack
from runner.landing.submission import Submission
from runner.loop.records import work as kept_work
from runner.loop.records.work import Work
from runner.loop.round.context import LoopContext
from runner.loop.round.decisions import Checked, Progress
from runner.loop.round.revision import Revision
from runner.stable.branch import MOST_RACES
from runner.stable.committer import Committer
from runner.stable.facts import Facts
from runner.stable.trailers import Trailers
from runner.workspace.sandbox import choose
from runner.workspace.transcript import Transcript

_MOST_HOSTS = 5
Given = TypeVar("Given")


@dataclass(frozen=True)
class Gated:
    """A stack that has passed, with the records of stable's tip."""

    tip: str
    tree: str
    facts: Facts
    evidence: Evidence

    @property
    def trailers(self) -> Trailers:
        return {**self.facts.trailers, **self.evidence.trailers}


class Landing(Protocol):
    """What a change is for: an item, the merge of a branch, or a revert."""

    def commit(self, committer: Committer, gated: Gated) -> str | None:
        """Stable's next commit. None means that the change is no longer wanted."""


class Candidate:
    def __init__(
        self,
        context: LoopContext,
        subject: str,
        transcript: Transcript,
        progress: Progress,
        revision: Revision | None = None,
    ) -> None:
        """`subject` names it on the terminal."""
        self.revision = revision or Revision(context.stable)
        self.context = context
        self.transcript = transcript
        self.progress = progress
        self.gate_seconds = 0.0
        self._stable = context.stable
        self._held = ExitStack()
        self.show = self._held.enter_context(context.activities.line(subject))
        self.place = self._held.enter_context(context.queue.place())
        self.gates = Gates(context.gates, context.repo, transcript, self.show)
        self.committer = Committer(context.stable, transcript)
        self.diff_between = lru_cache(maxsize=1)(partial(Diff, context.repo))  # a diff remembers its files
        self._commit = ""

    def close(self) -> None:
        self._held.close()

    @property
    def work(self) -> Work:
        return self.progress.work

    @property
    def commit(self) -> str:
        self._commit = self._commit or kept_work.keep(self.context.repo, self.work)
        return self._commit

    @property
    def facts(self) -> Facts:
        config = self.context.config
        backend = choose.backend(config.sandbox.enabled)
        return Facts(
            agent=self.work.agent or config.require_agent().name,
            attempts=self.work.attempt,
            spent=self.work.spent,
            gate=config.gate_hash,
            gate_seconds=self.gate_seconds,
            sandbox=backend.name if backend else "off",
            refused_hosts=tuple(sorted(self.transcript.refused)[:_MOST_HOSTS]),
            transcript=self.transcript.id,
        )

    def go_on(self, progress: Progress) -> None:
        """Work that has changed is kept under a ref, so that a crash costs no second call."""
        if progress.work != self.work:
            progress = replace(progress, work=replace(progress.work, transcript_id=self.transcript.id))
            self._commit = kept_work.keep(self.context.repo, progress.work)
        self.progress = progress

    def call_agent(self, name: str, prompt: str, places: Sequence[str], item_check: str = "") -> JobResult:
        work = self.work
        purpose = work.due if work.item_id else Purpose.RESOLVE
        assert purpose
        job = AgentJob(purpose, name, work.attempt, prompt, work.base, work.tree, item_check, schema=report.SCHEMA)
        result = self.context.call_agent(job, places, self.transcript)
        self._stable.fence()  # a take-over ends this loop's programs, and what they leave is no result
        return result

    def check(self, stage: Stage[Given], given: Given) -> None:
        for check in checks_at(stage):
            self.object(check(given))
            if self.progress.failure:
                return

    def object(self, objection: Failure | None) -> None:
        self.go_on(self.progress.objected(self._redacted(objection)))

    def check_files(self, diff: Diff) -> None:
        self.go_on(replace(self.progress.with_work(self.work), checked=Checked.FILES))
        known = self.context.known_secrets()
        self.check(
            FILES, ChangeInput(diff, self.context.config, known, self.work.conflicts, self.work.report.is_missing)
        )

    def call_reviewer(self, name: str, asked: str, said: str, diff: Diff) -> JobResult:
        """A call that is cut short leaves the work with no verdict."""
        self.show("the reviewer is reading it")
        work = self.work
        prompt = reviewer.prompt(reviewer.Brief(asked, self.progress.evidence, said, work.findings), diff)
        job = AgentJob(Purpose.REVIEW, name, 1, prompt, work.base, work.tree, schema=reviewer.SCHEMA)
        result = self.context.call_agent(job, list(self.context.config.places("reviewer")), self.transcript)
        work = replace(work, spent=kept_work.with_call(work.spent, result))
        if result.reply.outcome not in (*UNAVAILABLE, CallOutcome.STOPPED) and not self.was_capped(result):
            verdict = reviewer.read_verdict(result.reply, self.context.redact)
            work = replace(work, verdict=verdict, findings=verdict.findings)
        self.go_on(replace(self.progress, work=work))
        self.transcript.check_stop()
        return result

    def weigh_verdict(self, verdict: Verdict) -> None:
        self.go_on(self.progress.reviewed())
        self.check(REVIEW, verdict)

    def was_capped(self, result: JobResult) -> bool:
        return result.reply.outcome == CallOutcome.CAPPED and self.context.meter.left is not None

    def counted(self, parent: str, commit: str) -> Evidence:
        results = self.context.gates.results
        before = results.tests(self.with_old_tests(parent))
        return replace(self.progress.evidence, tests_before=before, tests_after=results.tests(commit))

    def with_old_tests(self, parent: str) -> str:
        """The commit whose tests the change must keep."""
        return self.revision.with_old_tests(parent, self.context.gates.results)

    @property
    def whole_diff(self) -> Diff:
        """With the item's earlier versions."""
        return self.diff_between(self.revision.without_item(self.work.base), self.work.tree)

    def land(self, submission: Submission, landing: Landing, facts: Facts, may_lose_tests: bool) -> str | None:
        """Wait in the queue, and move stable. If it does not land, the progress tells what comes next."""
        for _ in range(MOST_RACES):
            decision = self.place.decide(submission)
            self.gate_seconds += decision.gate_seconds
            stack = decision.stack
            failure = decision.failure
            if not failure:
                at_head = HeadInput(
                    self.with_old_tests(stack.parent.commit),
                    stack.commit,
                    self.gates,
                    may_lose_tests,
                    self.progress.tests_to_come,
                )
                failure = self._redacted(first_objection(HEAD, at_head))
            if failure:
                self.go_on(self._moved_onto(stack).refused(failure, stack.conflicts, stack.code))
                return None
            if decision.is_flaky:
                self.go_on(replace(self.progress, evidence=replace(self.progress.evidence, is_flaky=True)))
            self._stable.fetch()  # a push would not notice that the item was reworded on the base branch
            move = partial(self._move_stable, stack, landing, facts)
            with self._stable.moving:
                is_settled, commit = securing.written_again_if_lost(self.context.repo, move)
            if commit:
                self.context.gates.turns.window.landed()
            if is_settled:
                self.place.leave()
                return commit
            submission = replace(submission, passed_code=stack.code)
        raise self._stable.always_overtaken()

    def _move_stable(self, stack: Stack, landing: Landing, facts: Facts) -> tuple[bool, str | None]:
        """False means that stable has moved, and the change must be stacked again."""
        records = self._stable.records
        tip = self._stable.tip()
        has_moved = not records.same_code(stack.parent.commit, tip)
        if has_moved:
            return False, None
        facts = replace(facts, gate=self.context.config.gate_hash, gate_seconds=self.gate_seconds)
        gated = Gated(tip, records.transplant(stack.tree, tip), facts, self.counted(stack.parent.commit, stack.commit))
        commit = landing.commit(self.committer, gated)
        if commit and not self._stable.move(tip, commit):
            return False, None
        return True, commit

    def _moved_onto(self, stack: Stack) -> Progress:
        """What comes next starts from the tree that was judged, on today's stable."""
        records = self._stable.records
        base = self._stable.tip()
        if not records.same_code(stack.parent.commit, base):
            base = stack.parent.commit
        return self.progress.moved(base, records.transplant(stack.tree, base))

    def _redacted(self, objection: Failure | None) -> Failure | None:
        """It may name a test or a file, and is about to go into git."""
        return replace(objection, cause=self.context.redact(objection.cause)) if objection else None
