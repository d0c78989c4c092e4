"""Waiting for a person's yes. The task is tried again once that has come."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from runner.core import files
from runner.core.formats import templates
from runner.core.formats.clock import span
from runner.core.formats.text import listing
from runner.core.git.state import State, transact
from runner.core.project.notify import notify
from runner.workflows.definition.graph import outputs_in, variable_of
from runner.workflows.definition.model import references_within
from runner.workflows.store import approvals
from runner.workflows.store.approvals import Approval
from runner.workflows.store.runs import Status
from runner.workflows.tasks.attempt import Attempt, AttemptResult, failed

MAX_MESSAGE = 2000
_LEFT_OUT = "(not stored in git)"


def perform(attempt: Attempt) -> AttemptResult:
    project = attempt.context.project
    facts = attempt.job.facts
    key = attempt.job.key
    timeout = attempt.task.timeout
    message = _message(attempt, attempt.scope)
    stored = _message(attempt, partial(_less_outputs, attempt))
    if stored != message:
        files.replace(attempt.context.folder.request_file(key), message)
    now = time.time()
    request = Approval(stored, attempt.task.approvers, told_at=now, expires_at=now + timeout if timeout else None)

    def ask_or_use(state: State) -> Approval | None:
        known = approvals.of_run(state, facts.run_id).get(key)
        if not known:
            approvals.put(state, facts.run_id, key, request)
        elif known.by or known.is_too_late:
            approvals.put(state, facts.run_id, key, replace(known, is_used=True))
        return known

    approval = transact(project.repo, f"approval for {facts.workflow} {facts.run_id}", ask_or_use)
    if approval and approval.by:
        attempt.out(f"{approval.by}\n".encode(errors="replace"))
        return AttemptResult(reason=f"approved by {approval.by}")
    if approval and approval.is_too_late:
        return failed(f"nobody approved it within {span(timeout or 0)}", permanent=True)
    reason = "for approval"
    if attempt.task.approvers:
        reason += f" by {listing(attempt.task.approvers)}"
    if not approval:
        lines = [f"{facts.workflow} waits {reason}.", message, f"To go on: ua workflow approve {facts.run_id}"]
        notify(project, "\n".join(filter(None, lines)))
    return AttemptResult(Status.WAITING, reason)


def _message(attempt: Attempt, lookup: Callable[[str], object]) -> str:
    return attempt.without_secrets(templates.fill(attempt.task.message, lookup)).strip()[:MAX_MESSAGE]


def _less_outputs(attempt: Attempt, name: str) -> object:
    """No program's output goes into git, nor a webhook's payload."""
    facts = attempt.job.facts
    variable = variable_of(name, facts.variables)
    if variable in facts.variables and variable not in facts.given:
        is_private = any(
            _less_outputs(attempt, inner) == _LEFT_OUT for inner in references_within(facts.variables[variable])
        )
    elif name.partition(".")[0] == "item":
        is_private = bool(outputs_in(facts.item_sources))
    else:
        is_private = bool(outputs_in([name])) or (facts.cause.kind == "webhook" and attempt.scope.foreign(name))
    return _LEFT_OUT if is_private else attempt.scope(name)
