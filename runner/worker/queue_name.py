"""A project's queue is named for its first commit, so that projects can share a Redis."""

from runner.core import locks
from runner.core.errors import SetupError
from runner.core.git import remote
from runner.core.git.repo import Repo
from runner.core.project.project import Project
from runner.stable import publish
from runner.workflows.lifecycle.origin import first_commit


def queue_name(project: Project) -> str:
    repo = project.repo
    if repo.shallow and project.remote:
        _deepen(repo, project.remote, project.config.branches.base)
    first = first_commit(project) or repo.require_commit("HEAD")
    if _names_a_parent(repo, first):
        cause = "this clone is shallow, and the queue is named for the project's first commit"
        raise SetupError(cause, "run `git fetch --unshallow`, here and in any shallow clone that this one came from")
    return f"ua-{first[:12]}"


def _deepen(repo: Repo, remote_name: str, branch: str) -> None:
    """Git fails if two do this at once."""
    with locks.held(repo.private / "deepen.lock", patience=remote.TIMEOUT):
        if repo.shallow:
            publish.fetch(repo, remote_name, [branch])


def _names_a_parent(repo: Repo, commit: str) -> bool:
    header = (repo.objects.read(commit) or b"").partition(b"\n\n")[0]
    return b"\nparent " in header
