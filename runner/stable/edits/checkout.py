"""Edits to the checkout's own `.ua/backlog.json`, which the loop cannot see until `ua backlog apply`."""

import logging
from dataclasses import dataclass

from runner.backlog.backlog import PATH, Backlog
from runner.backlog.merge import merge
from runner.core import files
from runner.core.formats.documents import decode
from runner.core.formats.text import listing
from runner.core.git.state import transact_locally
from runner.stable.absorbed import ancestor
from runner.stable.branch import Stable
from runner.stable.edits.editing import edit, live
from runner.stable.edits.masking import masked
from runner.stable.edits.model import Edit
from runner.stable.intake import APPLIED, without_applied

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CheckoutEdits:
    """The checkout's backlog, and the version that it grew from."""

    origin: str  # that version's blob
    old: Backlog
    new: Backlog

    def onto(self, backlog: Backlog) -> Backlog:
        return merge(self.old, backlog, self.new)


def apply(stable: Stable) -> Edit:
    edits = _checkout_edits(stable)
    if edits is None:
        return edit(stable, "apply", lambda backlog: backlog)  # which still takes in the edits that wait
    made = edit(stable, "apply", edits.onto)
    _remember_applied(stable, edits)
    return made


def unseen(stable: Stable) -> list[str]:
    """The items with edits in the checkout that the loop cannot see."""
    edits = _checkout_edits(stable)
    if edits is None:
        return []
    backlog = live(stable)
    return Edit(backlog, edits.onto(backlog)).changed


def mention_unseen(stable: Stable) -> None:
    ids = unseen(stable)
    if ids:
        log.warning(
            f"your checkout's {PATH} has edits that the loop cannot see ({listing(ids)}); "
            "run `ua backlog apply` to hand them over"
        )


def _checkout_edits(stable: Stable) -> CheckoutEdits | None:
    repo = stable.repo
    data = files.read(repo.root / PATH)
    head = repo.commit("HEAD")
    if data is None or head is None or not stable.merge_base(stable.tip(), head):
        return None
    forked = ancestor(stable, stable.tip(), head)
    origin = stable.records.backlog_blob(forked) or ""
    if origin and repo.objects.read(origin) == data:
        return None
    new = stable.records.parse(data, PATH)
    old = without_applied(stable, forked, new)
    return CheckoutEdits(origin=origin, old=old, new=new)


def _remember_applied(stable: Stable, edits: CheckoutEdits) -> None:
    applied = masked(stable, edits.old, edits.new)
    entry = {"origin": edits.origin, "applied": decode(applied.data, PATH)}
    transact_locally(stable.repo, "remember an applied backlog", lambda state: state.put(APPLIED, entry))
