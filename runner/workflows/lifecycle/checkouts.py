"""The private checkouts of runs, and how long they stay."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from runner.core import files
from runner.core.errors import SetupError, UaError
from runner.core.formats.text import listing
from runner.core.git.command import GitError
from runner.core.git.repo import Repo
from runner.core.git.state import State, digest
from runner.core.project import retention
from runner.core.project.project import Project
from runner.workflows.checkout import run_checkout
from runner.workflows.checkout.run_checkout import RunCheckout
from runner.workflows.store import runs
from runner.workflows.store.folder import RunFolder
from runner.workflows.store.runs import Place, Run, Status

log = logging.getLogger(__name__)


def of(project: Project, place: Place) -> RunCheckout:
    if not place.commit:
        raise SetupError("`checkout: clean` needs a commit", "make one: git add --all && git commit")
    return RunCheckout(project, place.checkout, place.commit, place.branch)


def kept(project: Project, run: Run) -> Path | None:
    """Its private checkout, if this machine has that."""
    if not run.place.checkout or not run.place.commit:
        return None
    checkout = of(project, run.place)
    return checkout.path if checkout.exists else None


def release(project: Project, run: Run) -> None:
    """After a run's end. One that was called leaves the checkout to its caller, unless that has ended first."""
    state = State(project.repo)
    _release_earlier_failures(state, project, run)
    if not kept(project, run):
        return
    owner = runs.get(state, run.place.checkout)
    if owner.status == Status.SUCCESS:
        _keep_as_latest(state, project, owner)
    elif owner.status.over:
        _remove_if_unchanged(project, run.place, is_finished=True)
        if kept(project, run):
            files.replace(_failures(project.repo, owner) / owner.id, b"", durable=False)
            log.info(f"{owner.workflow}: run {owner.id} left new files or commits in {kept(project, run)}")


def _keep_as_latest(state: State, project: Project, run: Run) -> None:
    """A link or a server that it has made may need its files, until another run has done the job again."""
    note = _latest(project.repo) / digest(run.workflow, run.place.branch)
    earlier = runs.find(state, (files.read(note) or b"").decode())
    files.replace(note, run.id, durable=False)
    if not earlier or earlier.id == run.id or not kept(project, earlier):
        return
    _remove_if_unchanged(project, earlier.place, is_finished=True)
    if kept(project, earlier):
        _drop_rebuildable(project, earlier)


def _latest(repo: Repo) -> Path:
    """Names the last successful run of each workflow and branch."""
    return repo.private / "latest-checkouts"


def _failures(repo: Repo, run: Run) -> Path:
    """Names the runs of its workflow that keep what they have installed or built, since a retry would need that."""
    return repo.private / "retryable" / digest(run.workflow)


def _release_earlier_failures(state: State, project: Project, run: Run) -> None:
    for note in _failures(project.repo, run).glob("[0-9a-f]*"):
        if note.name == run.id:
            continue
        earlier = runs.find(state, note.name)
        if earlier and earlier.status.over and kept(project, earlier):
            _drop_rebuildable(project, earlier)
        note.unlink(missing_ok=True)


def _drop_rebuildable(project: Project, run: Run) -> None:
    with _tolerating_errors(run.place):
        dropped = of(project, run.place).drop_rebuildable()
        if dropped:
            files.replace(RunFolder(project.repo, run.id).dropped, os.fsencode(listing(dropped, 3)))
    _remove_if_unchanged(project, run.place, is_finished=True)


def require_whole(repo: Repo, run: Run) -> None:
    """For a retry, which does not repeat the task that installed or built something."""
    dropped = files.read(RunFolder(repo, run.place.checkout or run.id).dropped)
    if dropped:
        cause = f"run {run.id} cannot go on, since its checkout no longer has {os.fsdecode(dropped)}"
        raise UaError(cause, "start another with `ua workflow run`")


def release_on_worker(project: Project, place: Place) -> None:
    """After each task, since a worker never hears of a run's end. The next task gets the files that this one made."""
    if place.checkout and place.commit:
        _remove_if_unchanged(project, place, is_finished=False)
        with suppress(OSError):
            sweep(project.repo, retention.expiry(project.repo))


def _remove_if_unchanged(project: Project, place: Place, is_finished: bool) -> None:
    with _tolerating_errors(place):
        of(project, place).remove_if_unchanged(is_finished=is_finished)


@contextmanager
def _tolerating_errors(place: Place) -> Iterator[None]:
    try:
        yield
    except (OSError, GitError) as error:  # as when a container has left files of another user
        log.warning(f"the checkout of run {place.checkout} could not be removed: {error}")


def sweep(repo: Repo, expiry: float) -> None:
    """A checkout lasts as long as its run's logs. A worker has none of those, and goes by age."""
    in_use = {note.read_text() for note in _latest(repo).glob("*")}
    others = [path for path in run_checkout.root(repo).glob("*") if path.name not in in_use]
    without_logs = [path for path in others if not RunFolder(repo, path.name).path.exists()]
    retention.remove_old([*without_logs, *run_checkout.saved_reflogs(repo).glob("*")], expiry)
