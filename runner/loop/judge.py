"""Putting an agent's change through the checks, cheapest first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from runner.agents.failure import Failure
from runner.agents.job import AgentJob, JobResult, Purpose
from runner.checks import fewer_tests, old_tests, reviewer
from runner.checks.inputs import ChangeInput
from runner.checks.lists import FOR_EACH_CHANGE
from runner.core.git.diff import Diff
from runner.loop.context import LoopContext
from runner.loop.evidence import Evidence
from runner.loop.gates.results import GateResult
from runner.testsuite.change import SuiteChange
from runner.workspace.transcript import Transcript


@dataclass(frozen=True)
class AgentsChange:
    parent: str  # the commit that it is to land on
    diff: Diff  # from what the agent was given
    may_repair: bool
    conflicts: Sequence[str] = ()
    tests_changed: str = ""  # as the agent declared
    notes: tuple[str, ...] = ()

    def gets_repair(self, objection: Failure) -> bool:
        """An agent that has declared its edits to the tests has nothing to repair there."""
        return self.may_repair and not (objection.step.is_about_tests and self.tests_changed)


class Judge:
    def __init__(self, context: LoopContext, transcript: Transcript, show: Callable[[str], None]) -> None:
        self._context = context
        self._transcript = transcript
        self._show = show

    def examine(self, change: AgentsChange) -> Evidence | Failure:
        """The checks that run nothing. A failure is to be repaired, or ends the round; an objection holds the change."""
        evidence = Evidence(tests_changed=change.tests_changed, notes=change.notes)
        given = ChangeInput(change.diff, self._context.config, self._context.known_secrets(), change.conflicts)
        for check in FOR_EACH_CHANGE:
            objection = check(given)
            if objection and evidence.objections:  # it may quote a file's name that holds the suspected secret
                objection = replace(objection, cause=self._context.redact(objection.cause))
            if objection and (change.gets_repair(objection) or not objection.step.may_be_overruled):
                return objection
            evidence = evidence.objecting(objection)
        return evidence

    def call_reviewer(self, change: AgentsChange, name: str, brief: reviewer.Brief) -> JobResult:
        self._show("the reviewer is reading it")
        prompt = reviewer.prompt(brief, change.diff)
        job = AgentJob(Purpose.REVIEW, name, 1, prompt, change.parent, change.diff.new, schema=reviewer.SCHEMA)
        places = list(self._context.config.places("reviewer"))
        return self._context.call_agent(job, places, self._transcript)

    def known_of(self, commit: str, must_be_fresh: bool = False) -> GateResult:
        why = "finding out which tests pass without the change"
        return self._context.gates.result(commit, self._transcript, why, must_be_fresh)

    def lost_tests(self, parent: str, commit: str) -> Failure | None:
        """For a commit on which the gate has run."""
        diff = Diff(self._context.repo, parent, commit)
        after = self.known_of(commit).tests
        if not fewer_tests.check(diff, self.known_of(parent).tests, after):
            return None
        return self.redacted(fewer_tests.check(diff, self.known_of(parent, must_be_fresh=True).tests, after))

    def old_tests_afresh(self, tests: SuiteChange, change: AgentsChange) -> Failure | None:
        """With `setup` and the whole gate."""
        objects = self._context.repo.objects
        gates = self._context.gates
        why = "running the old tests on the new code"
        self._show(why)
        mixture = objects.scratch_commit(tests.with_old_tests, change.parent, message="mixture")
        if change.tests_changed:
            run = gates.expected_failure(mixture, self._transcript, why, runs=1).run
        else:
            run = gates.result(mixture, self._transcript, why).run
        if not run.is_green:
            return self.redacted(old_tests.check(tests, run, None))
        before = objects.scratch_commit(objects.tree(tests.diff.old), change.parent)
        return self.redacted(old_tests.check(tests, run, self.lost_tests(before, mixture)))

    def redacted(self, objection: Failure | None) -> Failure | None:
        """A test's name is a program's output, and is about to go into git."""
        if not objection:
            return None
        return replace(objection, cause=self._context.redact(objection.cause))
