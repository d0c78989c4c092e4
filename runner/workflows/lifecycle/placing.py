"""Where a run's files come from: the person's checkout, or a private one of a commit."""

from dataclasses import replace

from runner.core.git.state import State
from runner.core.project.definition_files import Source
from runner.core.project.project import Project
from runner.workflows.loading.catalog import WorkflowFile
from runner.workflows.store import runs
from runner.workflows.store.runs import Place, Run


def choose(state: State, project: Project, workflow_file: WorkflowFile, run: Run, commit: str, is_trial: bool) -> Place:
    """`commit` is the one that fired the run, if one did. A trial by hand gets the files that a trigger would."""
    source = _source_commit(project, workflow_file.source, run.revision)
    wanted = workflow_file.workflow.checkout
    base = project.repo.commit(project.base_ref)
    if commit:
        branch = (run.cause.event or {}).get("branch", "")
        place = Place(source, commit, branch, checkout=run.id)
    elif run.cause.caller:
        place = replace(runs.get(state, run.cause.caller).place, source=source)
    elif source:
        place = Place(source, source, project.config.branches.base, checkout=run.id)
    elif is_trial and base and wanted != "mine":
        place = Place("", base, project.config.branches.base, checkout=run.id)
    else:
        place = Place()
    if wanted == "mine":
        return replace(place, checkout="")
    if wanted != "clean" or place.checkout:
        return place
    if not place.commit:
        place = replace(place, commit=project.repo.commit("HEAD") or "", branch=current_branch(project))
    return replace(place, checkout=run.id)


def _source_commit(project: Project, source: Source, revision: str) -> str:
    """The newest that has this definition: a server reads the files again only when one of them changes."""
    if not source.commit:
        return ""
    tip = project.repo.commit(project.workflows_source or source.commit)
    if tip and project.repo.objects.id(f"{tip}:{source.path}") == revision:
        return tip
    return source.commit


def current_branch(project: Project) -> str:
    ref = project.repo.git.ask("symbolic-ref", "--quiet", "HEAD") or ""
    return ref.removeprefix("refs/heads/")
