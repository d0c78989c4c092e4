"""A case's page, and all that can be done to a case."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from starlette.responses import Response

from runner.core.errors import SetupError, UaError
from runner.core.formats.templates import as_text
from runner.core.formats.text import listing, printable
from runner.core.git.state import State
from runner.pipelines import cases, changes, relations, retries, rules
from runner.pipelines.case_transaction import CaseTransaction
from runner.pipelines.cases import APPROVED, Case, TimelineEntry
from runner.pipelines.commit import begin
from runner.pipelines.model import Pipeline
from runner.pipelines.retries import RetryPlan
from runner.team.cases import change_cases
from runner.views import cases as views
from runner.web.frame import forms
from runner.web.frame.page_request import Handler, PageRequest
from runner.workflows.lifecycle import approving
from runner.workflows.lifecycle.approving import Request
from runner.workflows.store import runs

EVENTS_PER_PAGE = 50

Change = Callable[[CaseTransaction, str], Case]  # takes the case's address


def show(request: PageRequest) -> Response:
    definitions = request.definitions
    state = State(request.project.repo)
    case = cases.get(state, request["case"])
    transaction = begin(state, definitions)
    pipeline = transaction.pipeline_of(case)
    why = views.why(definitions, case)
    part = request.paginate(cases.history(state, case.address)[::-1], EVENTS_PER_PAGE)
    return request.page(
        "case.html",
        case=case,
        pipeline=pipeline,
        pipelines=definitions.pipelines,
        stage=pipeline[case.stage],
        may_decide=pipeline[case.stage].lets_decide(transaction.actor),
        whole=views.whole(definitions, case),
        why=why,
        missing=_missing_fields(pipeline, case),
        retry=_retry_plan(transaction, case),
        running=rules.running(case),
        requests=_requests(state, case),
        shown=forms.fingerprint(_what_is_shown(pipeline, case)),
        part=part,
        timeline=[(entry, _particulars(entry)) for entry in part.rows],
    )


def _what_is_shown(pipeline: Pipeline, case: Case) -> object:
    """The version counts only changes of content and of stage."""
    generation = case.automation.generation if case.automation else 0
    return case.version, case.suggestion, generation, pipeline[case.stage].decisions


def _missing_fields(pipeline: Pipeline, case: Case) -> dict[str, str]:
    """Each empty field that a stage in reach requires, and that stage."""
    missing = {}
    for target in rules.edges(pipeline, case):
        for name in pipeline[target].required_fields:
            if rules.is_empty(case.fields.get(name)):
                missing[name] = target
    return missing


def _requests(state: State, case: Case) -> list[Request]:
    """What its automation waits for a person to approve."""
    run = runs.find(state, rules.running(case))
    return approving.requests_of(state, run) if run else []


def _retry_plan(transaction: CaseTransaction, case: Case) -> RetryPlan | None:
    try:
        return retries.plan(transaction, case.address)
    except UaError:
        return None


def _particulars(entry: TimelineEntry) -> str:
    """Less the reason and the run, which the page shows apart."""
    detail = {name: value for name, value in entry.detail.items() if name not in ("reason", "run")}
    return views.describe_event(replace(entry, detail=detail))


def add(request: PageRequest) -> Response:
    change = partial(changes.add, pipeline=request["pipeline"], key=request["key"], fields=_typed_fields(request))
    case, _fired = change_cases(request.definitions, "add", change)
    return request.redirect("/case", f"Added {case.address}.", case=case.address)


def split(request: PageRequest) -> Response:
    def change(transaction: CaseTransaction, address: str) -> Case:
        return changes.add(transaction, request["pipeline"], request["key"], _typed_fields(request), address)

    child = _commit(request, "split", change)
    return request.redirect("/case", f"Added {child.address}.", case=child.parent)


def _typed_fields(request: PageRequest) -> dict[str, Any]:
    fields = request.group("field")
    if request["new_name"].strip():
        fields[request["new_name"].strip()] = request["new_value"]
    elif request["new_value"].strip():
        raise SetupError("the new field has no name", "give it one")
    return fields


def edit_fields(request: PageRequest) -> Response:
    def change(transaction: CaseTransaction, address: str) -> Case:
        case = cases.get(transaction.state, address)
        typed = _typed_fields(request)
        fields = {name: text for name, text in typed.items() if _is_typed_over(case.fields.get(name), text)}
        return _edit(request, transaction, case, fields, documents={})

    return _saved(request, _commit(request, "edit", change))


def edit_document(request: PageRequest) -> Response:
    name = request["name"].strip()
    if not name:
        raise SetupError("the document has no name", "give it one")

    def change(transaction: CaseTransaction, address: str) -> Case:
        case = cases.get(transaction.state, address)
        old = cases.documents(transaction.state, case).get(name)
        if old and request["is_new"]:
            raise SetupError(f"there is a document {name} already", "edit that one, or choose another name")
        if not _is_typed_over(old, request["text"]):
            return case
        if not request["text"]:
            request.confirm(f"Remove the document {name}?", "This cannot be undone, and voids approvals.", "Remove it")
        return _edit(request, transaction, case, fields={}, documents={name: request["text"]})

    return _saved(request, _commit(request, "edit", change))


def _is_typed_over(value: Any, text: str) -> bool:
    """A form gives back text, without control characters. A value that was left alone must keep its type and bytes."""
    return text != printable(as_text(value))


def _edit(
    request: PageRequest, transaction: CaseTransaction, case: Case, fields: dict[str, Any], documents: dict[str, str]
) -> Case:
    after = changes.edit(transaction, case.address, fields, documents)
    voided = [
        stage for stage, review in case.reviews.items() if review.status == APPROVED and after.reviews[stage] != review
    ]
    if voided:
        consequence = f"It voids the approval in {listing(voided)}, so the case must be approved again."
        request.confirm("Save this change?", consequence, "Save it")
    return after


def _saved(request: PageRequest, case: Case) -> Response:
    if case.version == request.number("version"):
        return request.redirect("/case", "Nothing had changed.", case=case.address)
    return request.redirect("/case", "Saved.", case=case.address)


def review(request: PageRequest) -> Response:
    return _move(request, "review", partial(changes.review, decision=request["decision"], reason=request["reason"]))


def move(request: PageRequest) -> Response:
    return _move(request, "move", partial(changes.move, target=request["stage"], reason=request["reason"]))


def answer(request: PageRequest) -> Response:
    return _move(request, "suggest", partial(changes.answer, accepts=request["answer"] == "accept"))


def _move(request: PageRequest, action: str, move_case: Change) -> Response:
    def change(transaction: CaseTransaction, address: str) -> Case:
        case = move_case(transaction, address)
        if case.ended and transaction.pipeline_of(case).is_final(case.stage):
            consequence = f"The case ends there as {case.ended}. This cannot be undone."
            request.confirm(f"Move {case.address} to {case.stage}?", consequence, f"Move it to {case.stage}")
        return case

    case = _commit(request, action, change)
    return request.redirect("/case", f"It is in {case.stage}.", case=case.address)


def retry(request: PageRequest) -> Response:
    def change(transaction: CaseTransaction, address: str) -> Case:
        plan = retries.retry(transaction, address)
        if plan.children:
            consequence = f"That retires what its last run made: {listing(plan.children)}. This cannot be undone."
            request.confirm(f"Run {plan.workflow} again?", consequence, "Retire them, and retry")
        return plan.case

    case = _commit(request, "retry", change)
    return request.redirect("/case", "Its automation runs again.", case=case.address)


def block(request: PageRequest) -> Response:
    case = _commit(request, "block", partial(relations.block, by=request["by"]))
    return request.redirect("/case", f"It waits for {request['by']}.", case=case.address)


def unblock(request: PageRequest) -> Response:
    case = _commit(request, "unblock", partial(relations.unblock, by=request["by"]))
    return request.redirect("/case", f"It no longer waits for {request['by'] or 'any case'}.", case=case.address)


def _commit(request: PageRequest, action: str, change: Change) -> Case:
    """What the form showed is checked in the same transaction, so that nobody approves what they have not seen."""
    version = request.number("version")
    if version is None:
        raise SetupError("the form names no version of the case", "open the case's page again")

    def checked_change(transaction: CaseTransaction) -> Case:
        case = cases.get(transaction.state, request["case"])
        request.require_shown(case.address, _what_is_shown(transaction.pipeline_of(case), case))
        return change(transaction, case.address)

    case, _fired = change_cases(request.definitions, action, checked_change, expected=version)
    return case


PAGES: dict[str, Handler] = {"/case": show}
ACTIONS: dict[str, Handler] = {
    "/case/add": add,
    "/case/split": split,
    "/case/fields": edit_fields,
    "/case/document": edit_document,
    "/case/review": review,
    "/case/move": move,
    "/case/answer": answer,
    "/case/retry": retry,
    "/case/block": block,
    "/case/unblock": unblock,
}
