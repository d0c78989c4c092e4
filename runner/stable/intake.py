"""Taking another branch's backlog and log into stable."""

from dataclasses import dataclass

from runner.backlog.backlog import PATH, Backlog
from runner.backlog.merge import already_taken, merge
from runner.core.errors import SetupError
from runner.core.git.state import LocalState
from runner.core.project.project import short
from runner.iterations import log
from runner.stable.absorbed import BACKLOG_FROM, ancestor, readable_backlog
from runner.stable.branch import Stable
from runner.stable.committer import Committer
from runner.stable.trailers import BASE, FORMER_BASE, Trailers
from runner.stable.unmerged import unmerged

APPLIED = "backlog/applied.json"


@dataclass(frozen=True)
class Incoming:
    """A branch with commits that stable lacks."""

    name: str
    commit: str
    former: str = ""  # where it stood before a reset or an amend. Then there is work even if stable has all of it


def incoming(stable: Stable, tip: str) -> list[Incoming]:
    found = []
    stray = stable.stray()
    if stray:
        found.append(Incoming(stable.name, stray))
    found.append(Incoming(stable.branches.base, stable.base()))
    return [branch for branch in found if branch.commit != tip and not stable.contains(tip, branch.commit)]


def merged_backlog(stable: Stable, tip: str, branch: Incoming, onto: Backlog | None = None) -> Backlog:
    where = short(stable.project.ref(branch.name))
    theirs = stable.records.backlog(branch.commit, where)
    forked = ancestor(stable, tip, branch.commit)
    old = without_applied(stable, forked, theirs)
    if onto is None:
        try:
            onto = stable.backlog(tip)
        except SetupError:
            if not _unchanged_since_fork(stable, tip, branch):
                raise
            return theirs  # stable has the branch's broken backlog, and the branch has the fix
    if theirs.data == old.data or not stable.records.backlog_blob(branch.commit):
        return onto
    merged = merge(old, onto, theirs)
    return stable.records.parse(merged.data, f"{where}:{PATH}, merged with {stable.name}'s")


def without_applied(stable: Stable, forked: str, theirs: Backlog) -> Backlog:
    """The backlog at `forked`, caught up with what `ua backlog apply` took, so that no edit counts twice."""
    old = readable_backlog(stable, forked)
    last = LocalState(stable.repo).get(APPLIED)
    if not last:
        return old
    origin = stable.records.backlog_blob(forked) or ""
    if last["origin"] != origin:
        return old
    applied = stable.records.parse(last["applied"].encode(), PATH)
    return already_taken(old, applied, theirs)


def _unchanged_since_fork(stable: Stable, tip: str, branch: Incoming) -> bool:
    fork = stable.merge_base(tip, branch.commit)
    return stable.repo.objects.id(f"{fork}:{PATH}") == stable.repo.objects.id(f"{tip}:{PATH}")


def take_backlog(committer: Committer, branch: Incoming) -> None:
    """Take the branch's backlog edits now, and leave its code for the gate."""
    stable = committer.stable

    def write(tip: str) -> str | None:
        backlog = merged_backlog(stable, tip, branch)
        if backlog.data == readable_backlog(stable, tip).data:
            return None
        subject = committer.subject("backlog", f"from {branch.name}", "take edits")
        return committer.edit(tip, backlog, subject, {BACKLOG_FROM: branch.commit})

    stable.advance(write)


def merge_commit(committer: Committer, tip: str, code: str, branch: Incoming, trailers: Trailers) -> str:
    """The commit that joins the branch to stable, given their merged and gated code."""
    stable = committer.stable
    records = stable.records
    theirs = branch.commit
    backlog = merged_backlog(stable, tip, branch)
    code = records.with_lessons_merged(code, ancestor(stable, tip, theirs), tip, theirs)
    if _can_fast_forward(stable, tip, theirs, code, backlog):
        return theirs
    needs_backlog_file = backlog.items or records.backlog_blob(theirs)
    tree = records.tree_with(
        code,
        backlog=backlog if needs_backlog_file else None,
        log=_log_if_grown(stable, tip, theirs),
    )
    if branch.name == stable.branches.base:
        trailers = {
            **trailers,
            **unmerged(stable, tip, theirs).trailers,
            BASE: theirs,
            FORMER_BASE: branch.former or None,
        }
    return committer.commit(tree, [tip, theirs], committer.subject("merge", branch.name), trailers)


def _can_fast_forward(stable: Stable, tip: str, theirs: str, code: str, backlog: Backlog) -> bool:
    """Does their commit already hold the merged code, lessons and backlog, and all of stable's log?"""
    records = stable.records
    if not stable.contains(theirs, tip) or not records.same_code(code, theirs):
        return False
    if records.lessons(code) != records.lessons(theirs):
        return False
    their_backlog = records.backlog(theirs)
    if list(backlog.items.items()) != list(their_backlog.items.items()):  # as lists, since the order counts
        return False
    return set(records.log(tip).rows) <= set(records.log(theirs).rows)


def _log_if_grown(stable: Stable, tip: str, theirs: str) -> log.Log | None:
    """Both logs as one, if that differs from stable's."""
    ours = stable.records.log(tip).data
    united = log.union(ours, stable.records.log(theirs).data)
    if united == ours:
        return None
    return log.parse(united)
