"""When a clone was last at work. Each has a ref that it replaces, so that an idle tick adds no commit to the state."""

import time

from runner.core.formats import clock
from runner.core.git import sharing
from runner.core.git.repo import Repo
from runner.core.git.scratch_refs import SEEN
from runner.core.git.sharing import Clone
from runner.core.project import retention
from runner.workflows.store.runs import Run

REFSPEC = f"+{SEEN}/*:{SEEN}/*"
RENEW_AFTER = 600
GONE_AFTER = 3 * RENEW_AFTER


def last_seen(repo: Repo, clone: Clone) -> float | None:
    return _time_of(repo, f"{SEEN}/{clone.id}")


def is_abandoned(repo: Repo, run: Run) -> bool:
    """Has the clone that should execute it been silent for long?"""
    if not run.clone or sharing.is_this(repo, run.clone):
        return False
    return is_long_ago(last_seen(repo, run.clone) or 0) and is_long_ago(run.created_at)


def is_long_ago(at: float) -> bool:
    """A time from a wrong clock is no sign of life."""
    now = time.time()
    return now - at > GONE_AFTER or clock.is_ahead(at, now)


def is_due(repo: Repo) -> bool:
    return abs(time.time() - (last_seen(repo, sharing.this_clone(repo)) or 0)) > RENEW_AFTER


def renewal(repo: Repo) -> dict[str, str]:
    """The refs to push: this clone's, and as deletions those of clones that are long gone."""
    expiry = retention.expiry(repo)
    pushes = {ref: "" for ref in repo.refs(SEEN) if (_time_of(repo, ref) or 0) < expiry}
    nothing = repo.objects.write(b"", "tree")
    pushes[f"{SEEN}/{sharing.this_clone(repo).id}"] = repo.objects.scratch_commit(nothing, message=f"{time.time():.0f}")
    return pushes


def _time_of(repo: Repo, ref: str) -> float | None:
    words = (repo.objects.read(ref) or b"").split()
    if words and words[-1].isdigit():
        return int(words[-1])
    return None
