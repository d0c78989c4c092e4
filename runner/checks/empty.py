"""An agent that changed nothing has not done the item."""

from runner.checks.inputs import ChangeInput
from runner.core.failure import FailedAt, Failure

_ADVICE = (
    "Only the files of your working folder count. A stash, another branch or a worktree of your own is gone by now. "
    "If nothing needs changing, report `already_done`."
)


def check(change: ChangeInput) -> Failure | None:
    if change.diff.files:
        return None
    return Failure(FailedAt.AGENT, "it changed nothing", _ADVICE)
