"""Waiting for a person's yes. The task is tried again once that has come."""

from dataclasses import replace

from runner.core.formats.text import listing
from runner.core.git.state import State, transact
from runner.core.process.output import masked
from runner.core.project.notify import notify
from runner.workflows.store import approvals
from runner.workflows.store.approvals import Approval
from runner.workflows.store.runs import Status
from runner.workflows.tasks.attempt import Attempt, AttemptResult

MAX_MESSAGE = 2000


def perform(attempt: Attempt) -> AttemptResult:
    project = attempt.context.project
    facts = attempt.job.facts
    key = attempt.job.key
    message = masked(attempt.scope.fill(attempt.task.message), attempt.masks).strip()[:MAX_MESSAGE]

    def ask_or_use(state: State) -> Approval | None:
        known = approvals.of_run(state, facts.run_id).get(key)
        if not known:
            approvals.put(state, facts.run_id, key, Approval(message, attempt.task.approvers))
        elif known.by:
            approvals.put(state, facts.run_id, key, replace(known, is_used=True))
        return known

    approval = transact(project.repo, f"approval for {facts.workflow} {facts.run_id}", ask_or_use)
    if approval and approval.by:
        attempt.out(f"{approval.by}\n".encode(errors="replace"))
        return AttemptResult(reason=f"approved by {approval.by}")
    reason = "for approval"
    if attempt.task.approvers:
        reason += f" by {listing(attempt.task.approvers)}"
    if not approval:
        lines = [f"{facts.workflow} waits {reason}.", message, f"To go on: ua workflow approve {facts.run_id}"]
        notify(project, "\n".join(filter(None, lines)))
    return AttemptResult(Status.WAITING, reason)
