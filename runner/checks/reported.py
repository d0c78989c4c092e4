"""An agent that ends with no report may have stopped half way, as when it waits for a job in the background."""

from runner.checks.inputs import ChangeInput
from runner.core.failure import FailedAt, Failure

_ADVICE = (
    "Nothing that you started is still running, and nobody will call you back. "
    "Finish whatever is left of the item, and end your answer with the JSON object."
)


def check(change: ChangeInput) -> Failure | None:
    if not change.lacks_report:
        return None
    return Failure(FailedAt.REPORT, "the agent ended with none", _ADVICE)
