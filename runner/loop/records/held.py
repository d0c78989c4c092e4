"""A held change: a commit under `refs/ua/held/` that its item names, with the evidence in its trailers."""

import logging
from collections.abc import Sequence
from pathlib import Path

from runner.backlog.comments import starts_from
from runner.backlog.item import Item
from runner.backlog.waiting import HELD_COMMIT, needs_you
from runner.core import files
from runner.core.errors import UaError
from runner.core.formats.text import one_line, slug
from runner.core.git import remote
from runner.core.git.repo import Move, Repo
from runner.core.git.scratch_refs import HELD
from runner.core.git.state import digest
from runner.loop.records.work import Work
from runner.stable.branch import Stable
from runner.stable.changes import CommittedChange, history
from runner.stable.trailers import Trailers, message

log = logging.getLogger(__name__)
WORDING = "Wording"  # the trailer that ties the work to what was asked for


def commit_of(item: Item) -> str:
    """Empty if the item holds no change."""
    commit = str(item.fields.get(HELD_COMMIT) or "")
    return commit if needs_you(item) and commit.isalnum() else ""


def hold(stable: Stable, item: Item, work: Work, trailers: Trailers, may_push: bool) -> str:
    repo = stable.repo
    text = message(
        f"held({item.id}): {one_line(item.title)}", {**trailers, WORDING: digest(item.wording)}, work.report.summary
    )
    commit = repo.objects.scratch_commit(work.tree, work.base, message=text.rstrip())
    ref = _ref(item.id)
    repo.move([Move(ref, commit)])
    _due(repo, ref).unlink(missing_ok=True)
    if stable.project.remote and may_push:
        files.replace(_due(repo, ref), b"")
        _push(repo, stable.project.remote, ref)
    return commit


def push_late(stable: Stable) -> None:
    """Those whose push has failed before."""
    for ref in stable.repo.refs(HELD):
        if stable.project.remote and _due(stable.repo, ref).exists():
            _push(stable.repo, stable.project.remote, ref)


def _push(repo: Repo, remote_name: str, ref: str) -> None:
    if remote.push(repo, remote_name, [f"+{ref}:{ref}"]).code:
        log.warning(f"{ref} could not be pushed to {remote_name}; until a wake has done so, only this machine has it")
    else:
        _due(repo, ref).unlink(missing_ok=True)


def _due(repo: Repo, ref: str) -> Path:
    """It exists while the ref is still to be pushed."""
    return repo.private / "to-push" / digest(ref)


def read(stable: Stable, item: Item) -> CommittedChange:
    """The change that is held, or that was until a person commented on it."""
    commit = commit_of(item) or starts_from(item)
    ref = _ref(item.id)
    if not stable.repo.commit(commit) and stable.project.remote:
        remote.fetch(stable.repo, stable.project.remote, [f"+{ref}:{ref}"])
    changes = history(stable.repo, f"{commit}^!") if stable.repo.commit(commit) else []
    if not changes:
        hint = (
            "the machine that made it pushes it at its next wake, unless it has a large file or may hold a secret; "
            f"decide there, or run `ua reject {item.id}`"
        )
        raise UaError(f"the change that is held for {item.id} is not here", hint)
    return changes[0]


def drop(stable: Stable, item_id: str) -> None:
    _delete(stable, [_ref(item_id)])


def drop_unwanted(stable: Stable) -> None:
    """Those whose items have been closed, reopened or decided elsewhere."""
    refs = stable.repo.refs(HELD)
    if refs:
        wanted = {_ref(item.id) for item in stable.backlog().items.values() if commit_of(item) or starts_from(item)}
        _delete(stable, [ref for ref in refs if ref not in wanted])


def _delete(stable: Stable, refs: Sequence[str]) -> None:
    """One that the remote keeps stays here too, so that the next wake tries again."""
    name = stable.project.remote
    if not refs or (name and remote.push(stable.repo, name, [f":{ref}" for ref in refs]).code):
        return
    stable.repo.move([Move(ref, None) for ref in refs])


def _ref(item_id: str) -> str:
    return f"{HELD}/{ref_name(item_id)}"


def ref_name(item_id: str) -> str:
    """Not every id can be a part of a ref's name."""
    return item_id if slug(item_id) == item_id and item_id.isascii() else digest(item_id)
