"""What people and tasks do to cases. Each refuses before it writes anything."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from runner.core.formats.text import listing
from runner.pipelines import cases, content, rules, shown
from runner.pipelines.case_transaction import CaseTransaction, Refusal, token_hash
from runner.pipelines.cases import ADDED, APPROVED, EDITED, PENDING, Case, CaseReview, Hold, Lease, Suggestion
from runner.pipelines.model import APPROVE, REJECT, REVIEW, Stage

EXISTS = "case_exists"


def add(
    transaction: CaseTransaction, pipeline: str, key: str, fields: Mapping[str, Any], parent_address: str = ""
) -> Case:
    """A retired child that is added again starts afresh, with its history kept."""
    first_stage = transaction.definitions.pipeline(pipeline).stages[0]
    key = cases.as_key(transaction.hide(key))
    parent = None
    if parent_address:
        parent = transaction.take(parent_address)
    fields = _inherited_fields(transaction, parent) | content.checked_fields(transaction, fields)
    case = Case(pipeline=pipeline, key=key, fields=content.without_empty(fields), run=transaction.run)

    old = cases.find(transaction.state, case.address)
    if old and not _is_retired_child(old, parent):
        raise Refusal(case.address, Hold(EXISTS, "that key is taken", "change it with `ua case edit`"))
    require_may_enter(case, first_stage)

    if parent:
        case = _adopt(transaction, parent, case)
    if old:
        case = replace(case, version=old.version, dependents=old.dependents)
        return transaction.enter(case, first_stage, "restarted", fields=case.fields)
    return transaction.enter(case, first_stage, ADDED, fields=case.fields)


def require_may_enter(case: Case, stage: Stage) -> None:
    holds = rules.entry_holds(case, stage)
    if holds:
        raise Refusal(case.address, holds[0])


def _inherited_fields(transaction: CaseTransaction, parent: Case | None) -> dict[str, Any]:
    if not parent:
        return {}
    carried = transaction.stage_of(parent).carry_over
    return {name: value for name, value in parent.fields.items() if name in carried}


def _is_retired_child(case: Case, parent: Case | None) -> bool:
    return case.retired and parent is not None and case.parent == parent.address


def _adopt(transaction: CaseTransaction, parent: Case, child: Case) -> Case:
    """Returns the child."""
    parent = replace(parent, children=(*parent.children, child.address))
    transaction.record(parent, "child added", child=child.address)
    return replace(child, parent=parent.address)


def split(transaction: CaseTransaction, address: str, pipeline: str, key: str, fields: Mapping[str, Any]) -> Case:
    """Like `add`, but a child that is there already stays as it is: a task may run twice."""
    parent = cases.get(transaction.state, address)
    pipeline = pipeline or parent.pipeline
    child = cases.find(transaction.state, f"{pipeline}/{cases.as_key(key)}")
    if child and child.parent == parent.address and not child.retired:
        return child
    return add(transaction, pipeline, key, fields, parent.address)


def edit(transaction: CaseTransaction, address: str, fields: Mapping[str, Any], documents: Mapping[str, str]) -> Case:
    case = transaction.take(address)
    return content.change(transaction, case, fields, documents, EDITED)


def move(transaction: CaseTransaction, address: str, target: str, reason: str = "") -> Case:
    case = transaction.take(address, open_only=False)
    transaction.require_clear(case, target)
    stage = transaction.pipeline_of(case)[target]
    return transaction.enter(case, stage, "moved", reason=reason)


def review(
    transaction: CaseTransaction,
    address: str,
    decision: str,
    reason: str = "",
    last_shown: Mapping[str, str] | None = None,
) -> Case:
    case = transaction.take(address)
    pipeline = transaction.pipeline_of(case)
    here = pipeline[case.stage]
    hold = _decision_hold(transaction, here, decision)
    if hold:
        raise Refusal(case.address, hold)
    target = here.decisions[decision]
    transaction.require_clear(case, target, decision)
    shown.require_unchanged(case, last_shown)

    reviews = dict(case.reviews)
    reviews.pop(here.id, None)
    if decision != REJECT:
        reviews[here.id] = CaseReview(
            status=APPROVED if decision == APPROVE else PENDING,
            by=transaction.actor,
            version=case.version,
            reason=transaction.hide(reason),
        )
    decided = replace(case, reviews=reviews)
    return transaction.enter(decided, pipeline[target], "reviewed", decision=decision, reason=reason)


def _decision_hold(transaction: CaseTransaction, here: Stage, decision: str) -> Hold | None:
    """Why the caller may not make this decision here."""
    if transaction.run:
        return Hold("run_cannot_review", "a run cannot make a review's decision", "let it suggest a move")
    if here.kind != REVIEW:
        return Hold("not_in_review", f"it is in {here.id}, which is no review", "see `ua case why`")
    if not here.lets_decide(transaction.actor):
        detail = f"{transaction.actor} may not decide in {here.id}"
        return Hold("not_an_approver", detail, f"ask {listing(here.approvers)}")
    if decision not in here.decisions:
        detail = f"{here.id} has no {decision}_to"
        return Hold(rules.TRANSITION_NOT_ALLOWED, detail, f"decide {listing(here.decisions)}")
    return None


def suggest(transaction: CaseTransaction, address: str, target: str, reason: str = "") -> Case:
    case = transaction.take(address)
    for hold in transaction.holds(case, target):
        if hold.code in (rules.TRANSITION_NOT_ALLOWED, rules.SUGGESTION_PENDING):
            raise Refusal(case.address, hold)
    suggestion = Suggestion(stage=target, by=transaction.actor, reason=transaction.hide(reason), run=transaction.run)
    return transaction.record(replace(case, suggestion=suggestion), "suggested", stage=target, reason=reason)


def answer(
    transaction: CaseTransaction,
    address: str,
    accepts: bool,
    reason: str = "",
    last_shown: Mapping[str, str] | None = None,
) -> Case:
    case = transaction.take(address)
    suggestion = case.suggestion
    if not suggestion:
        raise Refusal(case.address, Hold("no_suggestion", "no suggestion is pending"))
    shown.require_unchanged(case, last_shown)
    case = replace(case, suggestion=None)
    if not accepts:
        transaction.touch(case.address)
        return transaction.record(case, "dismissed", stage=suggestion.stage, reason=reason)
    transaction.require_clear(case, suggestion.stage)
    stage = transaction.pipeline_of(case)[suggestion.stage]
    return transaction.enter(case, stage, "accepted", reason=reason)


def lease(transaction: CaseTransaction, address: str, seconds: float) -> tuple[Case, str]:
    """Returns the case and the lease's token. With that token, the holder renews it."""
    case = transaction.take(address)
    token = transaction.token or secrets.token_hex(16)
    now = transaction.now
    taken = Lease(owner=transaction.actor, token_hash=token_hash(token), until=now + seconds, since=now)
    case = transaction.record(replace(case, lease=taken), "leased", seconds=seconds)
    return case, token


def release(transaction: CaseTransaction, address: str, force: bool = False) -> Case:
    case = _case_to_release(transaction, address, force)
    transaction.touch(case.address)
    if not case.lease:
        return case
    return transaction.record(replace(case, lease=None), "released", forced=force)


def _case_to_release(transaction: CaseTransaction, address: str, force: bool) -> Case:
    if force:
        return cases.get(transaction.state, address)
    return transaction.take(address, open_only=False)
