"""The branches whose new commits could not be merged into stable, and the resolutions that are held."""

import time
from dataclasses import dataclass, replace

from runner.core.errors import UaError
from runner.core.git.state import LocalState, transact_locally
from runner.loop.records import journal
from runner.stable.branch import Stable
from runner.stable.intake import Incoming

FAILED_MERGES = "loop/sync.json"
RETRY_AFTER = 4 * 3600


@dataclass(frozen=True)
class FailedMerge:
    code: str  # it is tried again at once when this changes
    why: str
    held: str = ""  # the agent's resolution, if `ua accept` may land it
    branch: Incoming | None = None  # as it stood for that
    failed_at: float = 0

    @property
    def is_due_again(self) -> bool:
        """The cause may have been outside the code, such as a registry that was down."""
        return not self.held and abs(time.time() - self.failed_at) > RETRY_AFTER


def failed_merges(state: LocalState) -> dict[str, FailedMerge]:
    return state.load(FAILED_MERGES, dict[str, FailedMerge]) or {}


def held_merge(stable: Stable, branch: str) -> FailedMerge | None:
    merge = failed_merges(LocalState(stable.repo)).get(branch)
    return merge if merge and merge.held else None


def forget_merge(stable: Stable, branch: str) -> None:
    """A person has decided on its resolution. If it is still out, the next wake tries again."""

    def forget(state: LocalState) -> None:
        state.put(FAILED_MERGES, {name: merge for name, merge in failed_merges(state).items() if name != branch})
        wake = state.load(journal.LAST, journal.WakeRecord)
        if wake and wake.exit_code == UaError.exit_code:
            state.put(journal.LAST, replace(wake, exit_code=0, reason=f"the merge of {branch} has been decided since"))

    transact_locally(stable.repo, "decide on a held merge", forget)
