"""`ua share`, and choosing the clone that ticks."""

import time
from collections.abc import Iterator
from dataclasses import replace

from runner.core.errors import SetupError, UaError
from runner.core.git import fast_import, sharing
from runner.core.git.fast_import import NewCommit
from runner.core.git.repo import Move, Repo
from runner.core.git.sharing import Clone, Sharing
from runner.core.git.state import State, migrate_if_old, writing
from runner.core.git.state_format import BRANCH, FORMAT_FILE, FORMAT_TEXT, REF
from runner.core.git.trees import FOLDER, Entry
from runner.core.project.project import Project
from runner.team import commands, exchange
from runner.workflows.store import runs
from runner.workflows.store.runs import Run


def look(project: Project) -> State:
    """The remote's state as it is now."""
    if not project.remote:
        raise SetupError("there is no remote to share with", "add one: git remote add origin URL")
    exchange.fetch(project)
    return exchange.remote_state(project)


def require_nothing_in_the_way(project: Project, theirs: State) -> None:
    repo = project.repo
    ours = State(repo).commit
    if repo.objects.id(project.ref(BRANCH)) and not theirs.commit:
        raise SetupError(f"{project.remote} has a branch {BRANCH} that ua did not make", "rename or delete it there")
    if theirs.commit and not (ours and repo.contains(ours, theirs.commit)):
        cause = f"{project.remote} has a backup of {BRANCH} with changes that this clone's lacks"
        hint = "`ua share --join` shares the backup, and `ua share --replace` shares yours; the other is kept"
        raise SetupError(cause, hint)


def share(project: Project, ticks_here: bool) -> str:
    """Push this clone's files without their history. Returns the branch that keeps the history, if there was one."""
    repo = project.repo
    theirs = exchange.remote_state(project).commit
    with writing(repo):
        migrate_if_old(repo)
        ours = State(repo)
        commit = _first_shared_commit(ours, theirs, ticks_here)
        kept = _switch_to(repo, commit)
    try:
        is_pushed = exchange.push(project, commit)
    except UaError:
        _switch_back(repo, commit, ours.commit, kept)
        raise
    if not is_pushed:
        raise UaError(f"another clone has just pushed {BRANCH}", "run `ua share` again")
    return kept


def join(project: Project) -> str:
    """Use the remote's state. Returns the branch that keeps this clone's own, if it had one."""
    theirs = exchange.remote_state(project).commit
    if not theirs:
        raise SetupError(f"{project.remote} has no {BRANCH} to join", "`ua share` shares this clone's")
    with writing(project.repo):
        migrate_if_old(project.repo)  # so that what belongs to this machine stays in use
        ours = State(project.repo).commit
        if ours and project.repo.contains(theirs, ours):
            project.repo.move([Move(REF, theirs, ours)])
            return ""
        return _switch_to(project.repo, theirs)


def take_ticking(project: Project, from_another: bool) -> Clone | None:
    """Make this the clone that ticks, if none does or if asked to. Returns the one that did."""

    def change(state: State) -> Clone | None:
        shared = sharing.of(state)
        if not shared or sharing.ticks_here(state) or (shared.ticker and not from_another):
            return None
        clone = sharing.this_clone(project.repo)
        state.put(sharing.PATH, replace(shared, ticker=clone))
        for run in _unfinished(state):
            if not run.clone:
                runs.put(state, replace(run, clone=clone))
        return shared.ticker

    return commands.decide(project, "tick here", change)


def _unfinished(state: State) -> Iterator[Run]:
    for run_id in list(runs.unfinished(state)):
        yield runs.get(state, run_id)


def _first_shared_commit(ours: State, theirs: str | None, ticks_here: bool) -> str:
    repo = ours.repo
    clone = sharing.this_clone(repo)
    ours.put(sharing.PATH, Sharing(by=repo.actor, since=time.time(), ticker=clone if ticks_here else None))
    for run in _unfinished(ours):
        if ticks_here or run.started_at or run.payload or run.cause.kind == "manual":
            runs.put(ours, replace(run, clone=run.clone or clone))
    tree = repo.objects.tree(ours.commit) if ours.commit else repo.objects.write(b"", "tree")
    files = {"": Entry(FOLDER, tree), **ours.as_commit("").files, FORMAT_FILE: FORMAT_TEXT}
    return fast_import.draft(repo, NewCommit(f"shared by {repo.actor}", files, [theirs] if theirs else []))


def _switch_to(repo: Repo, commit: str) -> str:
    ours = State(repo).commit
    moves = [Move(REF, commit, ours or "")]
    kept = ""
    if ours:
        kept = f"ua/unshared-{ours[:8]}"
        moves.append(Move(f"refs/heads/{kept}", ours))
    if not repo.move(moves):
        raise UaError(f"{BRANCH} was written to just now", "run `ua share` again")
    return kept


def _switch_back(repo: Repo, commit: str, before: str | None, kept: str) -> None:
    """If something has been written since, the state stays marked, and a later tick or command pushes it."""
    moves = [Move(REF, before, commit)]
    if kept:
        moves.append(Move(f"refs/heads/{kept}", None))
    repo.move(moves)
