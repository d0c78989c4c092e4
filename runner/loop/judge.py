"""Putting an agent's change through the checks, cheapest first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from runner.agents.failure import Failure
from runner.agents.job import AgentJob, JobResult, Purpose
from runner.checks import fewer_tests, old_tests, proof, reviewer
from runner.checks.inputs import ChangeInput, TestsInput
from runner.checks.lists import FOR_EACH_CHANGE
from runner.checks.old_tests import OldTests
from runner.core.git.diff import Diff
from runner.loop.context import LoopContext
from runner.loop.evidence import Evidence
from runner.testsuite.change import Suite
from runner.workspace.transcript import Transcript


@dataclass(frozen=True)
class AgentsChange:
    parent: str  # the commit that it is to land on
    diff: Diff  # from what the agent was given
    may_repair: bool
    old_tests_in: Sequence[str]  # the trees whose tests it must pass
    conflicts: Sequence[str] = ()
    tests_changed: str = ""  # as the agent declared
    wants_proof: bool = False

    def gets_repair(self, objection: Failure) -> bool:
        """An agent that has declared its edits to the tests has nothing to repair there."""
        return self.may_repair and not (objection.step.is_about_tests and self.tests_changed)


class Judge:
    def __init__(self, context: LoopContext, transcript: Transcript, show: Callable[[str], None]) -> None:
        self._context = context
        self._transcript = transcript
        self._show = show
        self._suite = Suite(context.config.tests)

    def examine(self, change: AgentsChange) -> Evidence | Failure:
        """A failure is to be repaired, or ends the round. The objections in the evidence hold the change."""
        evidence = Evidence(tests_changed=change.tests_changed)
        given = ChangeInput(change.diff, self._context.config, self._context.known_secrets(), change.conflicts)
        for check in FOR_EACH_CHANGE:
            objection = check(given)
            if objection and evidence.objections:  # it may quote a file's name that holds the suspected secret
                objection = replace(objection, cause=self._context.redact(objection.cause))
            if objection and (change.gets_repair(objection) or not objection.step.may_be_overruled):
                return objection
            evidence = evidence.objecting(objection)
        result, objection = self._check_old_tests(change)
        if objection and change.gets_repair(objection):
            return objection
        evidence = replace(evidence.objecting(objection), old_tests=result)
        if not change.wants_proof:
            return evidence
        tests = self._tests(change, change.diff, "running the new tests on the old code", expects_failure=True)
        return replace(evidence, proof=proof.prove(tests))

    def call_reviewer(self, change: AgentsChange, evidence: Evidence, name: str, asked: str, said: str) -> JobResult:
        self._show("the reviewer is reading it")
        if change.tests_changed:
            said += f"\n\nIt declares that tests had to change: {change.tests_changed}"
        prompt = reviewer.prompt(asked, evidence.for_reviewer, said.strip(), change.diff)
        job = AgentJob(Purpose.REVIEW, name, 1, prompt, change.parent, change.diff.new, schema=reviewer.SCHEMA)
        places = list(self._context.config.places("reviewer"))
        return self._context.call_agent(job, places, self._transcript)

    def tests_passing(self, commit: str, must_be_fresh: bool = False) -> int | None:
        why = "counting the tests that pass without the change"
        return self._context.gates.result(commit, self._transcript, why, must_be_fresh).tests

    def count_objection(self, parent: str, commit: str) -> Failure | None:
        """For a commit that has passed the gate."""
        after = self.tests_passing(commit)
        if not fewer_tests.check(self.tests_passing(parent), after):
            return None
        return fewer_tests.check(self.tests_passing(parent, must_be_fresh=True), after)

    def _check_old_tests(self, change: AgentsChange) -> tuple[OldTests, Failure | None]:
        overall = OldTests.UNTOUCHED
        for tree in change.old_tests_in:
            diff = change.diff if tree == change.diff.old else replace(change.diff, old=tree)
            result, objection = old_tests.check(self._tests(change, diff, "running the old tests on the new code"))
            if objection:
                return result, objection
            if result == OldTests.PASSED:
                overall = result
        return overall, None

    def _tests(self, change: AgentsChange, diff: Diff, why: str, expects_failure: bool = False) -> TestsInput:
        objects = self._context.repo.objects
        gates = self._context.gates

        def run_gate(tree: str) -> Failure | None:
            commit = objects.scratch_commit(tree, change.parent, message="mixture")
            if tree == objects.tree(diff.old):
                return gates.result(commit, self._transcript, "running the gate without the change").failure
            self._show(why)
            if expects_failure:
                return gates.expected_failure(commit, self._transcript, why)
            failure = gates.result(commit, self._transcript, why).failure
            if failure:
                return failure
            # New tests could make up the count for old ones that the code has silenced.
            return self.count_objection(objects.scratch_commit(objects.tree(diff.old), change.parent), commit)

        return TestsInput(diff, self._suite, run_gate)
