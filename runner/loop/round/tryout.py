"""Running a change's tests before it joins the queue: one job, with the gate and the small runs."""

from dataclasses import replace

from runner.backlog.comments import is_revising
from runner.backlog.item import Item
from runner.checks.inputs import RunsInput
from runner.checks.lists import RUNS
from runner.landing.gates.gate import GateJob, JobOutcome
from runner.landing.gates.pool import GateRun
from runner.loop.round.candidate import Candidate
from runner.loop.round.decisions import Checked
from runner.testsuite.change import SuiteChange
from runner.testsuite.small_runs import Observed


def run(candidate: Candidate, item: Item) -> None:
    config = candidate.context.config
    tests = _tests(candidate)
    outcome = JobOutcome(None, seconds=0)
    if tests.touches_tests or config.reviewer:
        if _caught_up(candidate):
            tests = _tests(candidate)
        job = _run_job(candidate, item, tests, _may_gate_wait(candidate, item))
        if job.failure:
            candidate.object(job.failure)
            return
        outcome = job.outcome
        candidate.gates.known_of(candidate.with_old_tests(candidate.work.base))  # for the count in the review
        evidence = replace(candidate.progress.evidence, is_flaky=job.is_flaky)
        candidate.go_on(replace(candidate.progress, evidence=evidence))
    work = candidate.work
    given = RunsInput(
        tests=tests,
        parent=candidate.with_old_tests(work.base),
        commit=candidate.commit,
        gate=outcome.result,
        observed=outcome.observed or Observed(),
        gates=candidate.gates,
        config=config,
        item=item,
        claims=work.report.shown_by,
        evidence=candidate.progress.evidence,
    )
    candidate.check(RUNS, given)
    progress = replace(candidate.progress, checked=Checked.TESTS, evidence=given.evidence)
    if given.gate:
        candidate.go_on(replace(progress, passed_code=candidate.context.stable.records.code(given.commit)))
    else:
        candidate.go_on(replace(progress, tests_to_come=given.observed.tests_added))


def _tests(candidate: Candidate) -> SuiteChange:
    return SuiteChange(candidate.whole_diff, candidate.context.config.tests)


def _caught_up(candidate: Candidate) -> bool:
    """Put the work on today's stable if it merges cleanly, so that what is tested may be what lands."""
    stable = candidate.context.stable
    tip = stable.tip()
    if stable.records.same_code(candidate.work.base, tip):
        return False
    merged = stable.records.merge_code(candidate.work.base, tip, candidate.commit)
    if merged.conflicts or merged.tree == stable.repo.objects.tree(tip):
        return False
    candidate.go_on(candidate.progress.moved(tip, merged.tree))
    return True


def _may_gate_wait(candidate: Candidate, item: Item) -> bool:
    """Behind other changes it is gated in the queue in any case, and then one run of the suite will do."""
    config = candidate.context.config
    if candidate.progress.gate_comes_first or config.reviewer or item.changes_tests or is_revising(item):
        return False
    if config.cache:  # which a checkout keeps only after a gate that passed
        return False
    return not candidate.context.gates.turns.are_idle


def _run_job(candidate: Candidate, item: Item, tests: SuiteChange, gate_may_wait: bool) -> GateRun:
    candidate.show("running its tests" if gate_may_wait else "running the gate")
    job = GateJob(
        candidate.commit,
        candidate.transcript,
        item.check,
        own_paths=tests.diff.present_paths,
        tests=tests if tests.touches_tests else None,
        gate_may_wait=gate_may_wait,
    )
    gate_run = candidate.context.gates.verdict(job)
    if gate_run.outcome.result:
        candidate.gate_seconds += gate_run.seconds
    elif not gate_run.outcome.observed:
        return _run_job(candidate, item, tests, gate_may_wait=False)
    return gate_run
