"""A run in a person's checkout goes on after an approval only with the files that it had when it asked."""

import json

from runner.core import files
from runner.core.git.command import Git
from runner.core.git.state import State, digest
from runner.core.project.project import Project
from runner.workflows.definition.graph import Graph
from runner.workflows.store import approvals
from runner.workflows.store.folder import Journal, RunFolder
from runner.workflows.store.runs import Run, Status

_READ_FILES = ("local", "subagent", "workflow")  # task types


def note_at_wait(project: Project, run: Run, graph: Graph, journal: Journal) -> None:
    note = RunFolder(project.repo, run.id).path / "files-at-wait"
    is_asking = any(not one.is_used for one in approvals.of_run(State(project.repo), run.id).values())
    left = [task for task in graph.workflow.tasks if not journal[task.id].status.over]
    needs_files = any(inner.type in _READ_FILES for task in left for inner in task.family)
    if is_asking and needs_files and not run.place.checkout:
        files.replace(note, json.dumps(_as_they_are(project)))
    else:
        note.unlink(missing_ok=True)


def change_since_wait(project: Project, run: Run) -> str:
    """In words; empty if there is none."""
    noted = files.read(RunFolder(project.repo, run.id).path / "files-at-wait")
    if run.status != Status.WAITING or not noted:
        return ""
    commit, edits = json.loads(noted)
    commit_now, edits_now = _as_they_are(project)
    if (commit, edits) == (commit_now, edits_now):
        return ""
    change = "has other edits than" if commit == commit_now else f"is no longer at {commit[:12]}, as"
    return f"your checkout {change} when the approval was asked for; start a new run"


def _as_they_are(project: Project) -> tuple[str, str]:
    """The commit, and a digest of what differs from it. Ignored files do not count."""
    repo = project.repo
    git = Git(repo.root)
    commit = repo.commit("HEAD") or ""
    edits = git("diff-index", "--patch", "--binary", commit) if commit else ""
    untracked = git.paths("ls-files", "-z", "--others", "--exclude-standard")
    return commit, digest(edits, [(path, files.stamp(repo.root / path)) for path in untracked])
