"""What unfinished runs have asked people to approve. They are apart from the runs, so that status need read none."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from runner.core.git.state import State

FOLDER = "approvals"


@dataclass(frozen=True)
class Approval:
    message: str
    approvers: tuple[str, ...]  # none means anyone
    by: str = ""  # who has given it
    is_used: bool = False  # its run has gone on from it
    told_at: float = 0  # when people were last asked
    expires_at: float | None = None
    is_expired: bool = False  # a tick has seen that

    @property
    def is_too_late(self) -> bool:
        return not self.by and self.expires_at is not None and self.expires_at <= time.time()

    def may_come_from(self, actor: str) -> bool:
        return not self.approvers or actor.casefold() in (name.casefold() for name in self.approvers)


def of_run(state: State, run_id: str) -> dict[str, Approval]:
    """By the task that asked."""
    return dict(state.load(_path(run_id), dict[str, Approval]) or {})


def asked_by(state: State, run_id: str) -> dict[str, Approval]:
    """Those that nobody has given yet."""
    return {
        key: approval for key, approval in of_run(state, run_id).items() if not approval.by and not approval.is_used
    }


def put(state: State, run_id: str, key: str, approval: Approval) -> None:
    state.put(_path(run_id), of_run(state, run_id) | {key: approval})


def forget(state: State, run_id: str) -> None:
    state.delete(_path(run_id))


def run_ids(state: State) -> Iterator[str]:
    for name in state.names(FOLDER):
        yield name.removesuffix(".json")


def _path(run_id: str) -> str:
    return f"{FOLDER}/{run_id}.json"
