"""What a case does by itself: start its stage's workflow, follow the outcome, and advance with its children."""

from dataclasses import replace

from runner.core.errors import SetupError
from runner.core.git.state import State, digest
from runner.pipelines import cases, rules
from runner.pipelines.case_transaction import CaseTransaction
from runner.pipelines.cases import AUTOMATION_STARTED, Automation, Case, Hold, Link
from runner.pipelines.model import Stage
from runner.pipelines.saving import save_outputs
from runner.workflows.lifecycle.create_run import Firing, fire
from runner.workflows.store import runs
from runner.workflows.store.causes import CaseSnapshot, Cause
from runner.workflows.store.runs import Run, Status

HELD = "held"  # the cases to try again at each tick
ACTOR = "ua"


def follow_up(transaction: CaseTransaction) -> None:
    """Let each case that was touched go as far as it can."""
    transaction.actor = ACTOR
    transaction.run = ""
    while transaction.touched:
        address, chain = transaction.touched.popleft()
        transaction.chain = chain
        try:
            hold = _proceed(transaction, cases.get(transaction.state, address))
        except SetupError as error:
            hold = Hold("faulty_definition", error.message, error.hint)
        _note_hold(transaction, cases.get(transaction.state, address), hold)


def touch_held(transaction: CaseTransaction) -> None:
    for name in transaction.state.names(HELD):
        transaction.touch(transaction.state.get(f"{HELD}/{name}"))


def conclude(transaction: CaseTransaction, run: Run) -> None:
    """Record how an automation's run ended."""
    assert run.cause.case
    case = cases.get(transaction.state, run.cause.case.address)
    reason = run.reason
    if rules.running(case) != run.id:
        reason = "the case had moved on, so nothing was saved"
    automation = case.automation
    if automation and automation.run == run.id:
        if automation.outcome:
            return
        case = replace(case, automation=replace(automation, outcome=run.status.value))
    case = replace(case, links=case.links + _links_to_filed_items(run))
    transaction.record(case, "automation ended", run=run.id, status=run.status.value, reason=reason)
    transaction.touched.append((case.address, run.chain))


def _links_to_filed_items(run: Run) -> tuple[Link, ...]:
    items = dict.fromkeys(task.item for task in run.tasks.values() if task.item)
    return tuple(Link(kind="item", target=item, role="work", run=run.id) for item in items)


def _proceed(transaction: CaseTransaction, case: Case) -> Hold | None:
    """Take the case's next step. Returns what holds it, if anything does."""
    if case.retired:
        return None
    stage = transaction.stage_of(case)
    automation = case.automation
    if automation and automation.stage == stage.id and stage.on_enter.workflow:
        if not automation.run:
            return _start_unless_held(transaction, case, stage, automation)
        if automation.outcome:
            return _follow_outcome(transaction, case, stage, automation)
    return _advance(transaction, case, stage)


def _start_unless_held(transaction: CaseTransaction, case: Case, stage: Stage, automation: Automation) -> Hold | None:
    if not case.ended:
        holds = rules.blocked(case, transaction.blockers(case))
        holds += rules.unapproved(transaction.pipeline_of(case), case, stage)
        if holds:
            return replace(holds[0], detail=f"its automation has not started: {holds[0].detail}")
    _start(transaction, case, stage, automation)
    return None


def _start(transaction: CaseTransaction, case: Case, stage: Stage, automation: Automation) -> None:
    """The pending run is in the same commit as the change that calls for it."""
    firing = Firing(
        cause=Cause("case", f"{case.address} in {stage.id}", case=_snapshot(transaction.state, case)),
        key=digest(case.address, stage.id, automation.entry, automation.generation),
        offered=case.fields,
        chain=automation.chain,
    )
    workflow_file = transaction.definitions.catalog[stage.on_enter.workflow]
    run = fire(transaction.state, transaction.definitions.project, workflow_file, firing)
    if run.cancelled_by:  # a merge dropped the move that fired it, and now that move is made after all
        _start(transaction, case, stage, replace(automation, generation=automation.generation + 1))
        return
    transaction.fired.append(run)

    link = Link(kind="run", target=run.id, role="automation", run=run.id)
    started = replace(case, automation=replace(automation, run=run.id), links=(*case.links, link))
    transaction.record(started, AUTOMATION_STARTED, run=run.id, workflow=run.workflow, generation=automation.generation)
    if run.status.over:
        conclude(transaction, run)


def _snapshot(state: State, case: Case) -> CaseSnapshot:
    requests = [review.reason for review in case.reviews.values() if review.status == cases.PENDING]
    return CaseSnapshot(
        pipeline=case.pipeline,
        key=case.key,
        stage=case.stage,
        fields=case.fields,
        documents=cases.documents(state, case),
        feedback="\n".join(requests).strip(),
    )


def _follow_outcome(transaction: CaseTransaction, case: Case, stage: Stage, automation: Automation) -> Hold | None:
    run = runs.get(transaction.state, automation.run)
    transaction.chain = run.chain
    if run.overruled:
        return Hold("overruled", f"a person's change replaced what run {run.id} did to a case", rules.retry_hint(case))
    if run.status == Status.SUCCESS:
        return _follow_success(transaction, case, stage, automation, run)
    if run.status == Status.FAILED and stage.on_enter.on_failure:
        return _move(transaction, case, stage.on_enter.on_failure, after="its automation's failure")
    if case.ended or _advances_with_children(case, stage):
        return _advance(transaction, case, stage)
    return Hold("automation_failed", f"run {run.id} ended as {run.status}: {run.reason}", rules.retry_hint(case))


def _follow_success(
    transaction: CaseTransaction, case: Case, stage: Stage, automation: Automation, run: Run
) -> Hold | None:
    if stage.on_enter.save and not automation.saved:
        lease_hold = rules.leased(case, transaction.now)
        if lease_hold:
            return lease_hold
        return save_outputs(transaction, case, stage, automation, run)
    if stage.on_enter.on_success:
        return _move(transaction, case, stage.on_enter.on_success, after="its automation's success")
    return _advance(transaction, case, stage)


def _advances_with_children(case: Case, stage: Stage) -> bool:
    return bool(stage.auto_advance and case.children)


def _advance(transaction: CaseTransaction, case: Case, stage: Stage) -> Hold | None:
    """One set of children advances a case from a stage once."""
    if not _advances_with_children(case, stage):
        return None
    versions = []
    for address in reversed(case.children):  # the last to be made tends to be the last to end
        child = cases.get(transaction.state, address)
        if not child.over:
            return None
        versions.append((child.address, child.version))
    mark = digest(stage.id, *versions)
    if mark in case.advanced:
        return None
    advanced = replace(case, advanced=(*case.advanced, mark))
    target = transaction.pipeline_of(case).advances_to(stage)
    return _move(transaction, advanced, target, after="the end of its children")


def _move(transaction: CaseTransaction, case: Case, target: str, after: str) -> Hold | None:
    hold = rules.leased(case, transaction.now) or transaction.first_hold(case, target)
    if hold:
        return replace(hold, detail=f"the move to {target} after {after} is held: {hold.detail}")
    stage = transaction.pipeline_of(case)[target]
    transaction.enter(replace(case, lease=None), stage, "moved", reason=after)
    return None


def held_file(address: str) -> str:
    return f"{HELD}/{digest(address)}.json"


def _note_hold(transaction: CaseTransaction, case: Case, hold: Hold | None) -> None:
    path = held_file(case.address)
    if hold and (not case.held or case.held.code != hold.code):
        transaction.record(replace(case, held=hold), "held", code=hold.code, reason=hold.detail)
        transaction.state.put(path, case.address)
    elif case.held and not hold:
        cases.put(transaction.state, replace(case, held=None))
        transaction.state.delete(path)
