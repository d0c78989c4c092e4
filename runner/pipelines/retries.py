"""Trying an automation again: what its last generation made is retired, and kept as evidence."""

from collections import deque
from dataclasses import dataclass, replace

from runner.core.git.state import State
from runner.pipelines import cases, changes, rules
from runner.pipelines.case_transaction import CaseTransaction, Refusal
from runner.pipelines.cases import Case, Hold, Link, Suggestion
from runner.pipelines.model import REVIEW, Pipeline, Stage
from runner.workflows.store.runs import Status


@dataclass(frozen=True)
class RetryPlan:
    case: Case
    stage: str
    workflow: str
    generation: int
    children: list[str]
    links: list[Link]
    suggestion: Suggestion | None


def plan(transaction: CaseTransaction, address: str) -> RetryPlan:
    case = transaction.take(address)
    stage = _require_retryable(transaction.state, transaction.pipeline_of(case), case)
    last = case.automation
    assert last
    suggestion = None
    if case.suggestion and case.suggestion.run == last.run:
        suggestion = case.suggestion
    return RetryPlan(
        case=case,
        stage=stage.id,
        workflow=stage.on_enter.workflow,
        generation=last.generation + 1,
        children=[child for child in case.children if cases.get(transaction.state, child).run == last.run],
        links=[link for link in case.links if link.run == last.run and not link.retired],
        suggestion=suggestion,
    )


def _require_retryable(state: State, pipeline: Pipeline, case: Case) -> Stage:
    """Returns the stage whose automation would run again."""
    run = rules.running(case)
    if run:
        raise Refusal(case.address, rules.unfinished_run(run))
    stage = _stage_to_retry(state, pipeline, case)
    if not stage:
        raise Refusal(case.address, Hold("nothing_to_retry", f"no automation has run for it in {case.stage}"))
    if stage.id != case.stage:
        if pipeline[case.stage].kind == REVIEW:
            raise Refusal(case.address, Hold("review_required", f"only a decision leaves {case.stage}"))
        changes.require_may_enter(case, stage)
    holds = rules.unapproved(pipeline, case, stage)
    if holds:
        raise Refusal(case.address, holds[0])
    return stage


def _stage_to_retry(state: State, pipeline: Pipeline, case: Case) -> Stage | None:
    last = case.automation
    if not last or not last.run:
        return None
    stage = pipeline.by_id.get(last.stage)
    if not stage or not stage.on_enter.workflow:
        return None
    if stage.id == case.stage:
        return stage
    is_where_failure_leads = last.outcome == Status.FAILED and stage.on_enter.on_failure == case.stage
    if is_where_failure_leads and _previous_stage(state, case) == stage.id:
        return stage
    return None


def _previous_stage(state: State, case: Case) -> str:
    left = [entry.detail["from"] for entry in cases.history(state, case.address) if "from" in entry.detail]
    return str(left[-1]) if left else ""


def retry(transaction: CaseTransaction, address: str) -> RetryPlan:
    """A case that its automation's failure sent on goes back to that automation's stage."""
    planned = plan(transaction, address)
    for child in planned.children:
        _retire_with_descendants(transaction, child, by=planned.case.address)
    case = _without_last_generation(planned)
    if case.stage != planned.stage:
        stage = transaction.pipeline_of(case)[planned.stage]
        case = transaction.enter(case, stage, "moved", reason="a retry")
    _begin_generation(transaction, case, planned)
    return planned


def _without_last_generation(planned: RetryPlan) -> Case:
    case = planned.case
    children = [child for child in case.children if child not in planned.children]
    links = []
    for link in case.links:
        if link in planned.links:
            links.append(replace(link, retired=True))
        else:
            links.append(link)
    if planned.suggestion:
        case = replace(case, suggestion=None)
    return replace(case, children=tuple(children), links=tuple(links))


def _begin_generation(transaction: CaseTransaction, case: Case, planned: RetryPlan) -> None:
    assert case.automation
    chain = transaction.chain.entering(f"{case.pipeline}/{case.stage}")
    fresh = replace(case.automation, generation=planned.generation, chain=chain, run="", outcome="", saved=False)
    transaction.record(
        replace(case, automation=fresh),
        "retried",
        generation=planned.generation,
        retired=planned.children,
        suggestion=planned.suggestion.stage if planned.suggestion else None,
    )
    transaction.touch(case.address)


def _retire_with_descendants(transaction: CaseTransaction, address: str, by: str) -> None:
    waiting = deque([address])
    while waiting:
        case = cases.get(transaction.state, waiting.popleft())
        if case.retired:
            continue
        transaction.leave(case)
        transaction.record(replace(case, retired=True), "retired", by=by)
        transaction.touch(case.address, *case.dependents)
        waiting.extend(case.children)
