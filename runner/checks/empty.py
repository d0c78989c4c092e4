"""An agent that changed nothing has not done the item."""

from runner.checks.inputs import ChangeInput
from runner.core.failure import FailedAt, Failure


def check(change: ChangeInput) -> Failure | None:
    if change.diff.files:
        return None
    return Failure(FailedAt.AGENT, "it changed nothing")
