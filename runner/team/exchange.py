"""Fetching the shared state, taking it in, and pushing to it."""

import logging
import os
import random
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from runner.core.errors import SetupError, UaError, Unavailable
from runner.core.git import fast_import, remote, sharing
from runner.core.git.fast_import import NewCommit
from runner.core.git.repo import Move, Repo
from runner.core.git.state import MOST_TRIES, State, migrate_if_old, writing
from runner.core.git.state_format import BRANCH, FORMAT_FILE, REF
from runner.core.project import notify
from runner.core.project.project import Project
from runner.loop.records import journal
from runner.team import presence

log = logging.getLogger(__name__)
BRIEFLY = 15  # seconds to wait for a remote that one can do without
MOST_PUSHES = 20
# A state that has only these has no runs, cases or switches, so nobody need choose between it and the team's.
_BOOKKEEPING = {FORMAT_FILE, notify.SENT, "loop"}


def is_shared(project: Project) -> bool:
    return bool(project.remote and sharing.of(State(project.repo)))


def remote_state(project: Project) -> State:
    """As of the last fetch. A branch of that name that ua did not make counts as none."""
    ref = project.ref(BRANCH)
    is_there = project.remote and project.repo.objects.id(f"{ref}:{FORMAT_FILE}")
    return State(project.repo, ref if is_there else "")


def fetch(project: Project, branches: Sequence[str] = (), patience: float = remote.TIMEOUT) -> None:
    """The state, and these branches in the same exchange."""
    assert project.remote
    refspecs = [*remote.tracking(project.remote, [BRANCH, *branches]), presence.REFSPEC]
    remote.require_fetch(project.repo, project.remote, refspecs, patience)
    _note_heard(project.repo)


def seconds_since_heard(repo: Repo) -> float | None:
    try:
        return abs(time.time() - _heard_stamp(repo).stat().st_mtime)
    except FileNotFoundError:
        return None


def take_in(project: Project) -> None:
    """Bring this clone's state up to the last fetch, or say why that needs a person."""
    repo = project.repo
    for _ in range(MOST_TRIES):
        theirs = remote_state(project)
        ours = State(repo)
        if not theirs.commit or theirs.commit == ours.commit:
            return
        if not sharing.of(theirs):
            _require_no_unused_backup(project, ours, theirs)
            return
        if _common_commit(repo, ours.commit, theirs.commit) == theirs.commit:
            return
        with writing(repo):
            migrate_if_old(repo)
            ours = State(repo)
            repo.move([Move(REF, _joined(project, ours, theirs.commit), ours.commit or "")])
    raise UaError(f"could not take in {project.remote}'s {BRANCH}: other writers kept coming first", "try again")


def push(
    project: Project, commit: str, other_refs: Mapping[str, str] | None = None, patience: float = remote.TIMEOUT
) -> bool:
    """False means that the remote has moved on, or that the push was lost; what it has now has been taken in."""
    assert project.remote
    repo = project.repo
    others = other_refs or {}
    refspecs = [f"{commit}:{REF}", *(f"+{new}:{ref}" for ref, new in others.items())]
    # A pre-push hook is for code. This branch has none, and is pushed every minute.
    result = remote.push(repo, project.remote, refspecs, "--porcelain", "--no-verify", timeout=patience)
    if result.code < 0:  # no answer in time
        raise remote.unreachable(project.remote, result.stderr)
    refusal = _refusal(result.text)
    if result.code == 0 or (refusal is None and result.text.endswith("Done")):
        repo.move([Move(project.ref(BRANCH), commit), *(Move(ref, new or None) for ref, new in others.items())])
        _note_heard(repo)
        take_in(project)
        return True
    known = remote_state(project).commit
    fetch(project, patience=patience)
    take_in(project)
    now = remote_state(project).commit
    if now and repo.contains(now, commit):  # only the answer was lost
        return True
    if refusal and "[remote rejected]" in refusal and now == known:
        raise UaError(f"{project.remote} refused the push", f"let this account push {BRANCH}", result.stderr or refusal)
    if now == known and not refusal:
        raise remote.unreachable(project.remote, result.stderr)
    return False


def tries(project: Project) -> Iterator[int]:
    """For a push that others may beat."""
    for number in range(MOST_PUSHES):
        time.sleep(random.uniform(0, 0.05 * number))
        yield number
    raise Unavailable(f"other clones pushed {BRANCH} to {project.remote} first, {MOST_PUSHES} times", "try again")


def has_unpushed(project: Project) -> bool:
    return State(project.repo).commit != remote_state(project).commit


def publish(project: Project, other_refs: Mapping[str, str] | None = None, patience: float = remote.TIMEOUT) -> None:
    """Push what this clone has written by itself."""
    take_in(project)
    for _ in tries(project):
        commit = State(project.repo).commit
        if not commit or not is_shared(project) or not (other_refs or has_unpushed(project)):
            return
        if push(project, commit, other_refs, patience):
            return


def publish_if_possible(project: Project) -> None:
    """After a fetch, for the loop: a landing will stop it if the remote stays away."""
    take_in(project)
    try:
        publish(project)
    except UaError as error:
        log.warning(f"{error.message}, so the team does not yet know what the loop has spent")


def _refusal(porcelain: str) -> str | None:
    """Git's line on the state's branch, if it did not move."""
    for line in porcelain.splitlines():
        if line.startswith("!") and f":{REF}\t" in line:
            return line
    return None


def _joined(project: Project, ours: State, theirs: str) -> str:
    repo = project.repo
    base = _common_commit(repo, ours.commit, theirs)
    if not ours.commit or base == ours.commit:
        return theirs
    if base == theirs:
        return ours.commit
    if sharing.of(ours) and base:
        parents = [theirs, ours.commit]
    elif has_no_work(ours):
        parents = [theirs]  # its history was never meant to be seen
    else:
        raise unrelated(project)
    from runner.team.merge import merge

    merged = merge(repo, base, ours.commit, theirs).as_commit("merge with the remote")
    return fast_import.draft(repo, NewCommit(merged.message, merged.files, parents))


@lru_cache(maxsize=8)
def _common_commit(repo: Repo, ours: str | None, theirs: str) -> str | None:
    return repo.merge_base(ours, theirs) if ours else None


def has_no_work(state: State) -> bool:
    if not state.commit:
        return True
    is_bookkeeping = set(state.repo.objects.names(state.commit)) <= _BOOKKEEPING
    return is_bookkeeping and state.read(journal.PAUSED) is None


def unrelated(project: Project) -> SetupError:
    cause = f"{project.remote} has a shared {BRANCH}, and this clone has a state of its own that is no part of it"
    hint = "`ua share --join` takes the team's, and `ua share --replace` gives the team yours; the other is kept"
    return SetupError(cause, hint)


def _require_no_unused_backup(project: Project, ours: State, backup: State) -> None:
    assert backup.commit
    if sharing.of(ours):
        if not _common_commit(project.repo, ours.commit, backup.commit):
            cause = f"{BRANCH} is shared, but {project.remote}'s has been replaced by hand with one that is not"
            raise SetupError(cause, "`ua share --replace` puts this one back, and keeps the other in its history")
    elif has_no_work(ours) and not _common_commit(project.repo, ours.commit, backup.commit):
        cause = f"this clone has no state of its own, and {project.remote} has a backup of one, which is not shared"
        restore = f"git branch --force --no-track {BRANCH} {project.remote}/{BRANCH}"
        raise SetupError(cause, f"restore it: {restore}; or run `ua share` in the clone that it came from")


def _heard_stamp(repo: Repo) -> Path:
    return repo.private / "heard.stamp"


def _note_heard(repo: Repo) -> None:
    """By ua's own clock, which a network file system's need not agree with."""
    now = time.time()
    _heard_stamp(repo).touch()
    os.utime(_heard_stamp(repo), (now, now))
