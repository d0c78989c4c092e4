"""Edits made while the remote is down. They are held in this clone, and delivered once it is back."""

import logging
import os
import time

from runner.backlog import late
from runner.backlog.backlog import PATH, Backlog
from runner.core.formats.documents import decode
from runner.core.git.state import LocalState, transact_locally
from runner.core.project.notify import notify
from runner.stable.branch import Stable
from runner.stable.committer import Committer
from runner.stable.edits.model import Edit

PENDING = "backlog/pending"


def hold(stable: Stable, action: str, edit: Edit) -> None:
    path = f"{PENDING}/{time.time_ns()}-{os.getpid()}.json"
    entry = {
        "action": action,
        "since": stable.tip(),
        "before": decode(edit.before.data, PATH),
        "after": decode(edit.after.data, PATH),
    }
    transact_locally(stable.repo, f"hold a backlog edit: {action}", lambda state: state.put(path, entry))


def with_held_edits(stable: Stable, backlog: Backlog) -> Backlog:
    state = LocalState(stable.repo)
    for name in state.names(PENDING):
        entry = state.get(f"{PENDING}/{name}")
        if not _was_delivered(stable, name.removesuffix(".json"), entry["since"], stable.tip()):
            backlog = _replayed(stable, backlog, entry).backlog
    return backlog


def deliver_pending(committer: Committer) -> None:
    state = LocalState(committer.stable.repo)
    for name in state.names(PENDING):
        entry = state.get(f"{PENDING}/{name}")
        _deliver(committer, name, entry)


def _deliver(committer: Committer, name: str, entry: dict[str, str]) -> None:
    stable = committer.stable
    token = name.removesuffix(".json")

    news: tuple[str, ...] = ()

    def write(tip: str) -> str | None:
        nonlocal news
        if _was_delivered(stable, token, entry["since"], tip):
            return None
        before = stable.backlog(tip)
        replayed = _replayed(stable, before, entry)
        news = replayed.news
        edit = Edit(before, stable.records.parse(replayed.backlog.data, f"{PATH} with a held edit"))
        if edit.empty:
            return None
        subject = committer.subject("backlog", edit.about, entry["action"])
        return committer.edit(tip, edit.after, subject, {"Edit": token})

    stable.advance(write)
    for line in news:
        logging.getLogger(__name__).warning(line)
    if news:
        notify(stable.project, "\n".join(["This clone made an edit while it could not reach the remote.", *news]))
    transact_locally(stable.repo, "deliver a backlog edit", lambda state: state.delete(f"{PENDING}/{name}"))


def _was_delivered(stable: Stable, token: str, since: str, tip: str) -> bool:
    """A kill may have come between the push and the deletion of its entry."""
    return bool(stable.repo.git("rev-list", "-1", "--ignore-missing", f"--grep=^Ua-Edit: {token}$", tip, f"^{since}"))


def _replayed(stable: Stable, backlog: Backlog, entry: dict[str, str]) -> late.Replayed:
    before = stable.records.parse(entry["before"].encode(), PATH)
    after = stable.records.parse(entry["after"].encode(), PATH)
    return late.replay(before, after, backlog)
