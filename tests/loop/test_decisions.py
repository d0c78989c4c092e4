"""What a round does next, with no repository."""

import random
from dataclasses import replace

import pytest

from runner.agents.job import JobResult, Purpose
from runner.agents.output.reply import CallOutcome, Reply
from runner.agents.output.report import AgentReport, Outcome
from runner.checks import reviewer
from runner.checks.evidence import Ruling, Verdict
from runner.core.failure import FailedAt, Failure
from runner.loop.records.work import Work
from runner.loop.round.decisions import Checked, Progress, Rules, Step, next_step

ITEM = Rules(has_reviewer=False, resolutions=3)
REVIEWED = replace(ITEM, has_reviewer=True)
ERRAND = Rules(has_reviewer=False, resolutions=1, repairs_all=False)
DECLARES = AgentReport(tests_changed="The old one was wrong.")


def at(step):
    return Failure(step, "why")


def called(progress, report=None):
    return progress.called(JobResult(Reply(CallOutcome.FINISHED, cost=1), "new", 1), report or AgentReport())


def ready(rules=ITEM, attempt=1, report=None):
    """Its agent has ended, and its tests have run."""
    progress = called(Progress(rules, Work("a", "", "base", "old", attempt=attempt)), report)
    return replace(progress, checked=Checked.TESTS)


def ruled(progress, ruling):
    verdict = Verdict(ruling)
    return replace(progress, work=replace(progress.work, verdict=verdict)).reviewed().objected(reviewer.check(verdict))


def test_a_change_is_checked_cheapest_first():
    progress = Progress(REVIEWED, Work("a", "", "base", "old"))
    assert next_step(progress) == Step.CALL_AGENT
    steps = [next_step(replace(called(progress), checked=checked)) for checked in Checked]
    assert steps == [Step.CHECK_FILES, Step.RUN_TESTS, Step.REVIEW, Step.QUEUE]


@pytest.mark.parametrize("outcome", sorted(set(Outcome) - {Outcome.DONE}))
def test_only_work_that_is_done_is_checked(outcome):
    assert next_step(ready(report=AgentReport(outcome))) == Step.FOLLOW_REPORT


@pytest.mark.parametrize(
    ("step", "after_the_repair"),
    [
        (FailedAt.GATE, Step.GIVE_UP),
        (FailedAt.SECRETS, Step.GIVE_UP),
        (FailedAt.PROTECTED_PATHS, Step.GIVE_UP),
        (FailedAt.OLD_TESTS, Step.HOLD),
        (FailedAt.TEST_COUNT, Step.HOLD),
        (FailedAt.LITTER, Step.HOLD),
        (FailedAt.SUSPECTED_SECRET, Step.HOLD),
        (FailedAt.WEAK_TESTS, Step.QUEUE),
    ],
)
def test_an_objection_gets_one_repair(step, after_the_repair):
    assert next_step(ready().objected(at(step))) == Step.REPAIR
    assert next_step(ready(attempt=2).objected(at(step))) == after_the_repair


def test_a_repair_starts_the_checks_again_and_adds_to_the_cost():
    repairing = replace(ready(), passed_code="code").objected(at(FailedAt.LITTER)).repairing()
    assert (repairing.work.due, repairing.work.failure) == (Purpose.REPAIR, at(FailedAt.LITTER))
    repaired = called(repairing)
    assert (next_step(repaired), repaired.passed_code, repaired.work.spent.cost) == (Step.CHECK_FILES, "", 2)


def test_declared_edits_to_old_tests_land_only_if_the_reviewer_approves():
    assert next_step(ready(report=DECLARES).objected(at(FailedAt.OLD_TESTS))) == Step.HOLD
    waiting = ready(REVIEWED, report=DECLARES).objected(at(FailedAt.OLD_TESTS))
    assert next_step(waiting) == Step.REVIEW
    assert next_step(ruled(waiting, Ruling.APPROVE)) == Step.QUEUE
    assert next_step(ruled(waiting, Ruling.ASK)) == Step.HOLD


@pytest.mark.parametrize(("step", "report"), [(FailedAt.OLD_TESTS, None), (FailedAt.TEST_COUNT, DECLARES)])
def test_no_reviewer_is_paid_for_what_a_person_must_see(step, report):
    assert next_step(ready(REVIEWED, 2, report).objected(at(step))) == Step.HOLD


@pytest.mark.parametrize(
    ("ruling", "attempt", "step"),
    [
        (Ruling.CHANGES, 1, Step.REPAIR),
        (Ruling.CHANGES, 2, Step.HOLD),
        (Ruling.ASK, 1, Step.HOLD),
        (Ruling.UNREADABLE, 1, Step.HOLD),
    ],
)
def test_what_the_reviewer_does_not_approve_does_not_land(ruling, attempt, step):
    assert next_step(ruled(ready(REVIEWED, attempt), ruling)) == step


def test_a_verdict_is_for_one_tree():
    assert called(ruled(ready(REVIEWED), Ruling.CHANGES).repairing()).work.verdict is None


@pytest.mark.parametrize(("rules", "last"), [(ITEM, Step.REPAIR), (ERRAND, Step.GIVE_UP)])
def test_conflicts_go_to_the_agent_and_cost_no_attempt(rules, last):
    progress = ready(rules)
    for _ in range(rules.resolutions):
        progress = progress.refused(at(FailedAt.MERGE), ("a.txt",), "code")
        assert (next_step(progress), progress.work.due, progress.work.attempt) == (Step.CALL_AGENT, Purpose.RESOLVE, 1)
        progress = called(progress)
    assert next_step(progress.refused(at(FailedAt.MERGE), ("a.txt",), "code")) == last


def test_a_resolution_is_repaired_only_for_what_a_person_could_overrule():
    assert next_step(ready(ERRAND).objected(at(FailedAt.GATE))) == Step.GIVE_UP
    assert next_step(ready(ERRAND).objected(at(FailedAt.OLD_TESTS))) == Step.REPAIR


def test_small_runs_that_misled_are_made_again_after_the_gate():
    again = ready().refused(at(FailedAt.TRYOUT), (), "code")
    assert (next_step(again), again.gate_comes_first, again.work.attempt) == (Step.CHECK_FILES, True, 1)


@pytest.mark.parametrize("seed", range(50))
def test_whatever_happens_a_round_ends_and_only_a_checked_change_is_queued(seed):
    rng = random.Random(seed)
    progress = Progress(rng.choice([ITEM, REVIEWED, ERRAND]), Work("a", "", "base", "old"))
    objections = [None] * 5 + [at(step) for step in (FailedAt.GATE, FailedAt.OLD_TESTS, FailedAt.WEAK_TESTS)]
    steps = []
    while (step := next_step(progress)) not in (Step.HOLD, Step.GIVE_UP):
        steps.append(step)
        match step:
            case Step.CALL_AGENT:
                progress = called(progress, rng.choice([None, DECLARES]))
            case Step.CHECK_FILES | Step.RUN_TESTS:
                progress = replace(progress, checked=Checked(progress.checked + 1)).objected(rng.choice(objections))
            case Step.REVIEW:
                progress = ruled(progress, rng.choice(list(Ruling)))
            case Step.REPAIR:
                progress = progress.repairing()
            case Step.QUEUE:
                assert steps[-2] == (Step.REVIEW if progress.rules.has_reviewer else Step.RUN_TESTS)
                progress = progress.refused(at(FailedAt.MERGE), ("a.txt",), "code")
    assert 1 <= steps.count(Step.CALL_AGENT) <= 2 + progress.rules.resolutions
