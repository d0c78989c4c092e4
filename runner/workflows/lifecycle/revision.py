"""Reading the definition that a run was fired with, which is stored beside the run."""

from typing import Any

from runner.core.errors import SetupError
from runner.core.git.state import State
from runner.core.project.definition_files import Source
from runner.core.project.project import Project
from runner.workflows.definition.model import build
from runner.workflows.loading import catalog
from runner.workflows.loading.catalog import WorkflowFile
from runner.workflows.store import runs
from runner.workflows.store.runs import Run


def revision_of(project: Project, run: Run) -> WorkflowFile:
    data = State(project.repo).read(runs.revision_path(run.revision)) or b""
    if project.repo.blob_id(data) != run.revision:
        raise SetupError(f"the stored copy of {run.path} is not the one that it was fired with", "fire it anew")
    source = Source(run.path, data)
    value, _warnings = _read(project, source)
    return WorkflowFile(build(value["workflow"], source.stem), source)


def _read(project: Project, source: Source) -> tuple[Any, list[str]]:
    """The first check's result is mostly in the cache."""
    try:
        return catalog.read(project, source)
    except SetupError:
        return catalog.read(project, source, has_fired=True)
