"""`overlap: latest`: a newer run replaces those of its lane that wait, whether for their turn or for a person."""

from runner.core.errors import UaError
from runner.core.git.state import State
from runner.workflows.store import runs, workflow_state
from runner.workflows.store.runs import Run, Status


def replace_waiting(state: State, newer: Run) -> None:
    for run_id in runs.lane(state, newer.lane):
        older = runs.get(state, run_id)
        if _are_rivals(older, newer) and not _is_at_work(state, older):
            _replace(state, older, newer)


def give_way(state: State, older: Run) -> Run:
    """For a run that begins to wait, and was at work when a newer one was fired."""
    queue = list(runs.lane(state, older.lane))
    for run_id in reversed(queue[queue.index(older.id) + 1 :]):
        newer = runs.get(state, run_id)
        if _are_rivals(older, newer) and not newer.cancelled_by and not _is_at_work(state, older):
            return _replace(state, older, newer)
    return older


def require_latest(state: State, run: Run) -> None:
    """Before a retry, which would else undo the work of a newer run."""
    for newer in runs.back_from(state, workflow_state.get(state, run.workflow).last):
        if newer.id == run.id:
            return
        if _are_rivals(run, newer) and newer.status != Status.SKIPPED:
            cause = f"run {newer.id} is newer than run {run.id}, and overlap is latest"
            raise UaError(cause, "retry that one, or start another with `ua workflow run`")


def _replace(state: State, older: Run, newer: Run) -> Run:
    return runs.ask_to_cancel(state, older.id, f"run {newer.id}, which replaces it")


def _are_rivals(older: Run, newer: Run) -> bool:
    """A commit on one branch does not stand for one on another."""
    if older.id == newer.id or older.lane != newer.lane:
        return False
    if older.cause.kind == newer.cause.kind == "change":
        return older.place.branch == newer.place.branch
    return True


def _is_at_work(state: State, run: Run) -> bool:
    return run.status == Status.RUNNING or any(_is_at_work(state, runs.get(state, child)) for child in run.children)
