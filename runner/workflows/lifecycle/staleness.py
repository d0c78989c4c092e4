"""A person's run must not put an old version over a newer one, unless they say so."""

from runner.core.errors import UaError
from runner.core.git.state import State
from runner.core.project.project import Project
from runner.workflows.lifecycle.placing import current_branch
from runner.workflows.store import runs, workflow_state
from runner.workflows.store.runs import Place, Run, Status


class WouldGoBack(UaError):
    pass


def head_of(project: Project, place: Place) -> tuple[str, str]:
    """The branch and the commit whose files a run has."""
    if place.checkout:
        return place.branch, place.commit
    return current_branch(project), project.repo.commit("HEAD") or ""


def require_not_behind(state: State, project: Project, run: Run) -> None:
    branch, commit = run.head
    succeeded = workflow_state.get(state, run.workflow).succeeded_on.get(branch, "")
    if not succeeded or not commit or succeeded == commit:
        return
    if not project.repo.commit(succeeded) or project.repo.contains(succeeded, commit):
        cause = f"{run.workflow} has succeeded on {branch} at {succeeded[:12]}, which your {branch} does not have"
        raise WouldGoBack(cause, "run `git pull`; or to run it on the older files, add --force")


def require_no_newer_success(state: State, run: Run) -> None:
    for newer in runs.back_from(state, workflow_state.get(state, run.workflow).last):
        if newer.id == run.id:
            return
        if newer.status == Status.SUCCESS:
            cause = f"run {newer.id} of {run.workflow} is newer and has succeeded, so a retry could undo its work"
            raise WouldGoBack(cause, "start another with `ua workflow run`; or to retry it all the same, add --force")
