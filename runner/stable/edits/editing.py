"""Reading the live backlog, and committing an edit to it."""

import logging
from collections.abc import Callable

from runner.backlog.backlog import PATH, Backlog
from runner.core.errors import SetupError, UaError, Unavailable
from runner.core.git import remote
from runner.core.git.state import LocalState
from runner.stable.branch import Stable
from runner.stable.committer import Committer
from runner.stable.edits.held import PENDING, deliver_pending, hold, with_held_edits
from runner.stable.edits.masking import masked
from runner.stable.edits.model import Edit
from runner.stable.intake import incoming, merged_backlog, take_backlog

log = logging.getLogger(__name__)

BacklogChange = Callable[[Backlog], Backlog]


def reach(stable: Stable) -> bool:
    """Fetch. If the remote is down, say so, and go on with what was last seen of it."""
    if not stable.repo.commit(stable.project.base_ref):
        stable.fetch()
        return True
    if stable.is_out_of_reach:
        return False
    try:
        stable.fetch(remote.BRIEFLY)
    except Unavailable as error:
        stable.is_out_of_reach = True
        log.warning(f"{error.message}; going by the last fetch")
        return False
    return True


def live(stable: Stable) -> Backlog:
    """The backlog as the next round will see it: stable's, with the edits that wait to be taken in."""
    tip = stable.tip()
    backlog = None
    for branch in incoming(stable, tip):
        backlog = merged_backlog(stable, tip, branch, onto=backlog)
    if backlog is None:
        backlog = stable.backlog(tip)
    return with_held_edits(stable, backlog)


def live_sources(stable: Stable) -> tuple[str | None, ...]:
    """The ids of all that `live` reads. It gives the same backlog for as long as these stay."""
    held_edits = LocalState(stable.repo).id(PENDING)
    return stable.tip(), *stable.heads(), held_edits


def edit(stable: Stable, action: str, change: BacklogChange) -> Edit:
    """Apply `change` to the live backlog. It may be called more than once."""
    committer = Committer(stable)
    committer.check_identity()
    if reach(stable):
        try:
            _take_waiting_edits(committer)
            return _edit_now(committer, action, change)
        except Unavailable as error:
            log.warning(error.message)
    return _edit_later(stable, action, change)


def _take_waiting_edits(committer: Committer) -> None:
    stable = committer.stable
    for branch in incoming(stable, stable.tip()):
        take_backlog(committer, branch)
    deliver_pending(committer)


def _edit_now(committer: Committer, action: str, change: BacklogChange) -> Edit:
    stable = committer.stable
    tries: list[Edit] = []

    def write(tip: str) -> str | None:
        made = _checked_edit(stable, stable.backlog(tip), change)
        tries.append(made)
        if made.empty:
            return None
        subject = committer.subject("backlog", made.about, action)
        return committer.edit(tip, made.after, subject)

    stable.advance(write)
    return tries[-1]


def _edit_later(stable: Stable, action: str, change: BacklogChange) -> Edit:
    made = _checked_edit(stable, live(stable), change)
    if not made.empty:
        hold(stable, action, made)
        log.warning("the edit is kept here, and goes out with the next `ua loop` or `ua backlog` edit")
    return made


def _checked_edit(stable: Stable, before: Backlog, change: BacklogChange) -> Edit:
    changed = masked(stable, before, change(before))
    after = stable.records.parse(changed.data, f"{PATH} with this edit")
    return Edit(before, after)


def broken_text(stable: Stable) -> bytes | None:
    """The backlog on stable, if a person has committed one that cannot be read."""
    try:
        stable.backlog()
    except SetupError:
        return stable.repo.objects.read(f"{stable.tip()}:{PATH}")
    return None


def replace_broken(stable: Stable, fixed: Backlog) -> Edit:
    """Replace a backlog that cannot be read."""
    committer = Committer(stable)

    def write(tip: str) -> str:
        if broken_text(stable) is None:
            raise UaError("someone else has fixed the backlog meanwhile")
        backlog = masked(stable, Backlog(), fixed)
        subject = committer.subject("backlog", "the file", "mend")
        return committer.edit(tip, backlog, subject)

    stable.advance(write)
    return Edit(Backlog(), fixed)
