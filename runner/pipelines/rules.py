"""May this case move? One pure function, for `move`, for reviews, for moves that happen by themselves, and for `why`."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.core.formats.clock import is_ahead, span
from runner.core.formats.text import listing
from runner.pipelines.cases import APPROVED, OUTDATED, Case, Hold
from runner.pipelines.model import CANCELLED, CHANGES, DONE, REJECT, REVIEW, Pipeline, Stage

TRANSITION_NOT_ALLOWED = "transition_not_allowed"
SUGGESTION_PENDING = "suggestion_pending"


@dataclass(frozen=True)
class RelatedCases:
    """What a move depends on besides the case itself."""

    blockers: Sequence[Case] = ()
    children: Sequence[Case] = ()
    run: str = ""  # that asks for the move


def edges(pipeline: Pipeline, case: Case) -> list[str]:
    """A review that the case still owes is always in reach."""
    targets = pipeline.edges(case.stage)
    if case.ended:
        return targets
    return targets + [review for review in _owed_reviews(pipeline, case) if review not in targets]


def holds(pipeline: Pipeline, case: Case, target: Stage, related: RelatedCases, decision: str = "") -> Iterator[Hold]:
    """All that stands in the way, in the order in which it is checked."""
    here = pipeline[case.stage]
    yield from _edge_holds(pipeline, case, target)
    run_leaves_review = here.kind == REVIEW and related.run
    if target.kind == CANCELLED and not run_leaves_review:
        return
    yield from entry_holds(case, target)
    if decision in (REJECT, CHANGES):
        return
    yield from blocked(case, related.blockers)
    yield from _child_holds(here, target, related.children)
    if here.kind == REVIEW and not decision:
        yield _needs_decision(case, here)
    yield from _owed_review_holds(pipeline, case, target)
    if case.suggestion:
        detail = f"{case.suggestion.by} suggests {case.suggestion.stage}"
        hint = f"run `ua case suggest {shlex.quote(case.address)} --accept`, or --dismiss"
        yield Hold(SUGGESTION_PENDING, detail, hint)
    run = running(case)
    if run and run != related.run:
        yield unfinished_run(run)


def entry_holds(case: Case, target: Stage) -> list[Hold]:
    found = []
    if not target.enabled:
        found.append(Hold("stage_disabled", f"{target.id} is disabled", "enable it in the pipeline's file"))
    missing = [name for name in target.required_fields if is_empty(case.fields.get(name))]
    if missing:
        how = f"--set {missing[0]}=…"
        if case.stage:  # a case that is being added has no stage yet, and cannot be edited
            how = f"`ua case edit {shlex.quote(case.address)} {how}`"
        found.append(Hold("required_fields", f"{target.id} needs {listing(missing, 20)}", f"give it with {how}"))
    return found


def unapproved(pipeline: Pipeline, case: Case, stage: Stage) -> list[Hold]:
    """The approvals that the stage's automation needs, and that the case lacks."""
    owed = _owed_reviews(pipeline, case)
    return [_not_approved(case, review) for review in owed if pipeline.acts_on_approval(stage.id, review)]


def blocked(case: Case, blockers: Sequence[Case]) -> list[Hold]:
    return [_blocked_by(case, blocker) for blocker in blockers if blocker.ended != DONE and not blocker.retired]


def leased(case: Case, now: float) -> Hold | None:
    if not case.lease or case.lease.until <= now or is_ahead(case.lease.since, now):
        return None
    detail = f"{case.lease.owner} has it for another {span(case.lease.until - now)}"
    return Hold("lease_held", detail, "pass its --token, or wait")


def running(case: Case) -> str:
    """The unfinished run of the automation of the stage that it is in."""
    automation = case.automation
    if automation and automation.stage == case.stage and not automation.outcome:
        return automation.run
    return ""


def unfinished_run(run: str) -> Hold:
    return Hold("automation_running", f"run {run} is unfinished", f"wait, or run `ua workflow cancel {run}`")


def retry_hint(case: Case) -> str:
    return f"run `ua case retry {shlex.quote(case.address)}`, or move it yourself"


def is_empty(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value in (None, [], {})


def _edge_holds(pipeline: Pipeline, case: Case, target: Stage) -> Iterator[Hold]:
    allowed = edges(pipeline, case)
    if target.id in allowed:
        return
    hint = f"{case.stage} leads nowhere"
    if allowed:
        hint = f"it may go to {listing(allowed, 20)}"
    yield Hold(TRANSITION_NOT_ALLOWED, f"no edge leads from {case.stage} to {target.id}", hint)


def _blocked_by(case: Case, blocker: Case) -> Hold:
    unblock = f"run `ua case unblock {shlex.quote(case.address)} --by {shlex.quote(blocker.address)}`"
    if blocker.ended:
        return Hold("blocked", f"{blocker.address} was cancelled, and a cancelled blocker keeps blocking", unblock)
    return Hold("blocked", f"it waits for {blocker.address}, in {blocker.stage}", f"finish that, or {unblock}")


def _child_holds(here: Stage, target: Stage, children: Sequence[Case]) -> Iterator[Hold]:
    waits = here.wait_for_children or (target.terminal and target.wait_for_children)
    if not waits:
        return
    unfinished = [child.address for child in children if not child.over]
    if unfinished:
        yield Hold("children_not_terminal", f"it waits for {listing(unfinished)}", "finish or cancel them")


def _needs_decision(case: Case, here: Stage) -> Hold:
    hint = f"run `ua case review {shlex.quote(case.address)} {'|'.join(here.decisions)}`"
    return Hold("review_required", f"only a decision leaves {case.stage}", hint)


def _owed_review_holds(pipeline: Pipeline, case: Case, target: Stage) -> Iterator[Hold]:
    for review in _owed_reviews(pipeline, case):
        if pipeline.lies_past(target.id, review):
            yield _not_approved(case, review)


def _not_approved(case: Case, review: str) -> Hold:
    hint = f"run `ua case move {shlex.quote(case.address)} {review}`"
    if case.reviews[review].status == OUTDATED:
        return Hold("review_outdated", f"it has changed since it was approved in {review}", hint)
    return Hold("review_required", f"it has not been approved in {review}", hint)


def _owed_reviews(pipeline: Pipeline, case: Case) -> list[str]:
    """The reviews that it has entered and left, and in which its present content is not approved."""
    owed = []
    for stage, review in case.reviews.items():
        if review.status != APPROVED and stage != case.stage and stage in pipeline.by_id:
            owed.append(stage)
    return owed
