"""The changes that are held, with their diffs."""

from collections.abc import Sequence
from dataclasses import dataclass

from runner.backlog.waiting import NeedKind
from runner.core.errors import UaError
from runner.core.git.state import LocalState
from runner.loop.records.merges import failed_merges
from runner.review.pending import PendingChange
from runner.stable.branch import Stable
from runner.views.review.account import WaitingItem, held_resolution, held_source
from runner.views.review.entries import CONTEXT, ReviewedChange, reviewed


@dataclass(frozen=True)
class HeldChange:
    entry: ReviewedChange | None
    why_missing: str = ""


def held_changes(stable: Stable, waiting: Sequence[WaitingItem]) -> dict[str, HeldChange]:
    """By their items' ids."""
    found = {}
    sources = {}
    for one in waiting:
        if one.need.kind != NeedKind.APPROVAL:
            continue
        try:
            sources[one.item.id] = held_source(stable, one.item)
        except UaError as error:
            found[one.item.id] = HeldChange(None, error.told)
    if sources:
        found.update(zip(sources, _with_diffs(stable, list(sources.values())), strict=True))
    return found


def _with_diffs(stable: Stable, sources: Sequence[PendingChange]) -> list[HeldChange]:
    """All are read at once, unless one is damaged: that must not hide the others."""
    try:
        return [HeldChange(entry) for entry in reviewed(stable, sources, CONTEXT)]
    except UaError as error:
        if len(sources) == 1:
            return [HeldChange(None, error.told)]
    return [_with_diffs(stable, [source])[0] for source in sources]


def held_resolutions(stable: Stable) -> dict[str, ReviewedChange]:
    """By the name of the branch whose merge each resolves."""
    merges = failed_merges(LocalState(stable.repo))
    here = {name: merge.held for name, merge in merges.items() if merge.held and stable.repo.commit(merge.held)}
    return {name: held_resolution(stable, commit) for name, commit in here.items()}
