"""Anyone who can push a shared `ua/state` can write a run into it. A clone runs its own, and those from the base."""

import re
from pathlib import Path

from runner.core import files
from runner.core.errors import SetupError
from runner.core.git import remote, sharing
from runner.core.git.state import State, digest
from runner.core.project.project import FOLDER, Project, short
from runner.workflows.store import runs
from runner.workflows.store.folder import RunFolder
from runner.workflows.store.runs import Run

_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def note_own(project: Project, run: Run) -> None:
    """The note is outside git, and holds only for this definition and these commits."""
    files.replace(_note(project, run), b"", durable=False)


def require_trusted(state: State, project: Project, run: Run) -> None:
    if not project.remote or not sharing.of(state) or _note(project, run).exists():
        return
    if not _is_from_base(project, run):  # the other clone may have fetched later than this one
        remote.require_fetch(
            project.repo, project.remote, remote.tracking(project.remote, [project.config.branches.base])
        )
    if not _is_from_base(project, run):
        cause = f"another clone fired it, with a definition or a commit that is not from {short(project.base_ref)}"
        raise SetupError(cause, "push them there, or run the workflow by hand")


def _note(project: Project, run: Run) -> Path:
    name = digest(run.path, run.revision, run.place.branch, run.place.checkout, *_commits(run))
    return RunFolder(project.repo, run.id).path / f"fired-{name}"


def _commits(run: Run) -> list[str]:
    """A task may read the files of its event's commit, too."""
    of_event = (run.cause.event or {}).get("commit")
    return [str(commit) for commit in (run.place.source, run.place.commit, of_event) if commit]


def _is_from_base(project: Project, run: Run) -> bool:
    repo = project.repo
    base = repo.commit(project.base_ref)
    place = run.place
    if not base or place.branch not in ("", project.config.branches.base):
        return False
    if place.checkout and not runs.ID.fullmatch(place.checkout):
        return False
    for commit in _commits(run):
        if not _OBJECT_ID.fullmatch(commit) or not repo.commit(commit) or not repo.contains(base, commit):
            return False
    is_definition = run.path.startswith(f"{FOLDER}/") and run.path.isprintable()
    return is_definition and repo.objects.id(f"{place.source or base}:{run.path}") == run.revision
