"""Changing a case's content, which is its fields and documents, and what that does to approvals and dependents."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from runner.core.errors import SetupError
from runner.core.formats.templates import as_text
from runner.core.git.state import State
from runner.core.process.output import MASK
from runner.core.project.masks import is_named_like_a_secret
from runner.pipelines import cases, rules
from runner.pipelines.case_transaction import CaseTransaction
from runner.pipelines.cases import APPROVED, OUTDATED, Case
from runner.pipelines.model import Pipeline
from runner.workflows.store.causes import MAX_DOCUMENT

MAX_CONTENT = MAX_DOCUMENT  # and as much for all of a case's fields


def change(
    transaction: CaseTransaction, case: Case, fields: Mapping[str, Any], documents: Mapping[str, str], kind: str
) -> Case:
    """An empty value removes a field or a document."""
    fields = checked_fields(transaction, fields)
    blobs = _store_documents(transaction.state, _masked(transaction, documents))
    new_fields = without_empty(case.fields | fields)
    _require_within_limit(new_fields)
    new_documents = without_empty(case.documents | blobs)

    changed = {name: new_fields.get(name) for name in fields if new_fields.get(name) != case.fields.get(name)}
    rewritten = {name: blob for name, blob in blobs.items() if new_documents.get(name) != case.documents.get(name)}
    if not changed and not rewritten:
        return case

    voided = _voided_approvals(transaction.pipeline_of(case), case, changed, rewritten)
    outdated = {stage: replace(case.reviews[stage], status=OUTDATED) for stage in voided}
    _tell_dependents(transaction, case)
    transaction.touch(case.address)
    after = replace(
        case,
        version=case.version + 1,
        fields=new_fields,
        documents=new_documents,
        reviews=case.reviews | outdated,
        drift=(),
    )
    return transaction.record(after, kind, fields=changed, documents=rewritten, voids=voided)


def checked_fields(transaction: CaseTransaction, fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields as they may be stored: within the limit, and with secrets masked."""
    _require_within_limit(fields)
    masked = _masked(transaction, fields)
    for name, value in masked.items():
        if is_named_like_a_secret(name) and not rules.is_empty(value) and not isinstance(value, bool):
            masked[name] = MASK.decode()
            transaction.masked.add(name)
    return masked


def _require_within_limit(fields: Mapping[str, Any]) -> None:
    size = sum(len(name) + len(as_text(value)) for name, value in fields.items())
    if size > MAX_CONTENT:
        raise SetupError("the fields are over the limit of 1 MB", "put long text in a document, with --doc")


def _masked(transaction: CaseTransaction, values: Mapping[str, Any]) -> dict[str, Any]:
    masked: dict[str, Any] = transaction.hide(dict(values))
    transaction.masked.update(name for name, value in masked.items() if value != values.get(name))
    return masked


def without_empty(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if not rules.is_empty(value)}


def _store_documents(state: State, documents: Mapping[str, str]) -> dict[str, str]:
    """Returns each document's blob, which is empty for one that is to be removed."""
    for name, text in documents.items():
        if len(text.encode(errors="replace")) > MAX_CONTENT:
            raise SetupError(f"the document {name} is over the limit of 1 MB", "keep it elsewhere, and link it")
    blobs = dict.fromkeys(documents, "")
    for name, text in documents.items():
        if text:
            blobs[name] = cases.keep_document(state, text)
    return blobs


def _voided_approvals(
    pipeline: Pipeline, case: Case, changed: Mapping[str, Any], rewritten: Mapping[str, str]
) -> list[str]:
    """An approval survives only the filling in of empty fields that a later stage requires."""
    voided = []
    for stage, review in case.reviews.items():
        may_be_filled: set[str] = set()
        if stage in pipeline.by_id:
            may_be_filled = pipeline.required_after(stage) - case.fields.keys()
        only_fills = not rewritten and changed.keys() <= may_be_filled
        if review.status == APPROVED and not only_fills:
            voided.append(stage)
    return voided


def _tell_dependents(transaction: CaseTransaction, blocker: Case) -> None:
    for address in blocker.dependents:
        dependent = cases.get(transaction.state, address)
        if dependent.over:
            continue
        drifted = replace(dependent, drift=cases.with_address(dependent.drift, blocker.address))
        transaction.record(drifted, "drift", blocker=blocker.address, blocker_version=blocker.version + 1)
