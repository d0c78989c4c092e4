"""A branch for the pull request: it stays still, and merges, squashes or rebases cleanly onto the base."""

from dataclasses import replace

from runner.core.errors import SetupError, UaError
from runner.core.formats.text import listing
from runner.core.git import securing
from runner.core.git.repo import Move
from runner.iterations import log
from runner.review.pending import ChangeKind, Pending, PendingChange
from runner.stable.branch import Stable
from runner.stable.committer import Committer
from runner.stable.intake import Incoming, merged_backlog


def make_branch(stable: Stable, pending: Pending, name: str) -> str:
    _require_free_name(stable, name)
    commit = review_commit(stable, pending)
    securing.secure_commits(stable.repo, commit, known=[stable.base()])
    stable.repo.move([Move(f"refs/heads/{name}", commit, old="")])
    return commit


def review_commit(stable: Stable, pending: Pending) -> str:
    """Each change that the review lists, on top of the base; and then the backlog and the log, with no code."""
    base = stable.branches.base
    if not pending.changes:
        raise UaError(f"{stable.name} has no change that {base} lacks")
    if pending.conflicts:
        hint = f"run `ua loop`, which merges {base} through the gate"
        raise UaError(f"{stable.name} conflicts with {base} in {listing(pending.conflicts)}", hint)
    if pending.is_straight:
        return pending.tip
    committer = Committer(stable)
    committer.check_identity()
    head = pending.base
    for change in pending.changes:
        head = _copy(committer, change, head)
    tree = _with_merged_records(stable, head, pending.tip, pending.base)
    if tree == stable.repo.objects.tree(head):
        return head
    return committer.commit(tree, [head], committer.subject("backlog", f"from {stable.name}", "take records"))


def _require_free_name(stable: Stable, name: str) -> None:
    ref = f"refs/heads/{name}"
    is_reserved = name.startswith(("-", "ua/")) or name in vars(stable.branches).values()
    if is_reserved or stable.repo.git.ask("check-ref-format", ref) is None:
        raise SetupError(f"{name!r} cannot be the branch's name", "try one such as review/monday")
    if stable.repo.objects.id(ref):
        raise SetupError(f"the branch {name} exists", "choose another name; ua moves no branch of yours")


def _copy(committer: Committer, pending: PendingChange, parent: str) -> str:
    """It keeps its author, date and message, by which lint knows a copy."""
    edits = pending.replayed.edits
    if not edits:
        return parent
    change = pending.change
    if pending.kind == ChangeKind.RESOLUTION:
        subject = f"chore(sync): {change.subject[0].lower()}{change.subject[1:]}"
        change = replace(change, message=subject + "\n" + change.message.partition("\n")[2])
    tree = committer.stable.repo.objects.edit(parent, {path: edit.new for path, edit in edits.items()})
    return committer.copy(change, tree, parent)


def _with_merged_records(stable: Stable, code: str, tip: str, base: str) -> str:
    records = stable.records
    backlog = merged_backlog(stable, tip, Incoming(stable.branches.base, base))
    united = log.parse(log.union(records.log(base).data, records.log(tip).data))
    if records.backlog_blob(tip):
        return records.tree_with(code, backlog=backlog, log=united)
    return records.tree_with(code, log=united)
