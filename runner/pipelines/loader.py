"""All of a project's definitions: its pipelines, and the workflows that they and its triggers start."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from runner.core.errors import SetupError
from runner.core.formats.documents import Document
from runner.core.formats.text import count, suggest
from runner.core.git.state import State
from runner.core.project import definition_files
from runner.core.project.definition_files import Source
from runner.core.project.project import Project
from runner.pipelines import cases
from runner.pipelines.model import Pipeline, Stage, build
from runner.workflows.loading import catalog
from runner.workflows.loading.catalog import Catalog, WorkflowFile


@dataclass
class Definitions:
    project: Project
    catalog: Catalog
    pipelines: dict[str, Pipeline] = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)  # of each pipeline

    def pipeline(self, name: str) -> Pipeline:
        if name not in self.pipelines:
            self.catalog.raise_if_faulty(name)
            raise SetupError(f"there is no pipeline {name!r}", suggest(name, self.pipelines, "see `ua pipeline list`"))
        return self.pipelines[name]

    def mention_passed_over(self) -> None:
        definition_files.mention_passed_over(self.project, self.catalog.sources)


def load(project: Project, sources: list[Source] | None = None) -> Definitions:
    definitions = Definitions(project, catalog.load(project, sources))
    for source in definitions.catalog.sources:
        if not source.is_pipeline:
            continue
        try:
            _register(definitions, _read(project, source), source.path)
        except SetupError as error:
            definitions.catalog.errors[source.path] = error
    return definitions


def _register(definitions: Definitions, pipeline: Pipeline, path: str) -> None:
    first_path = definitions.paths.setdefault(pipeline.name, path)
    if first_path != path:
        raise SetupError(f"{path}: the name {pipeline.name!r} is taken by {first_path}", "rename one of them")
    definitions.pipelines[pipeline.name] = pipeline


def _read(project: Project, source: Source) -> Pipeline:
    def check(document: Document) -> list[str]:
        from runner.pipelines import validation

        validation.check(document, build(document.value["pipeline"], source.stem))
        return []

    value, _warnings = definition_files.checked(project, source, "pipeline", check)
    return build(value["pipeline"], source.stem)


def lost_stages(definitions: Definitions, pipeline: Pipeline, counts: Mapping[str, int]) -> Iterator[SetupError]:
    for stage, held in counts.items():
        if stage not in pipeline.by_id:
            path = definitions.paths[pipeline.name]
            cause = f"{path}: the stage {stage!r} is gone, and still holds {count(held, 'case')}"
            yield SetupError(cause, "put it back, with `enabled: false` to keep new cases out")


def lost_pipelines(definitions: Definitions, state: State) -> Iterator[SetupError]:
    """Those that no file defines, though cases in them have not ended."""
    if definitions.catalog.errors:  # a faulty file may be any of them
        return
    for name in cases.pipelines(state):
        if name in definitions.pipelines:
            continue
        held = _count_open_cases(state, name)
        if held:
            cause = f"the pipeline {name!r} is gone, and still holds {count(held, 'open case')}"
            yield SetupError(cause, "put its file back, and finish or cancel them first")


def _count_open_cases(state: State, pipeline: str) -> int:
    """With the definition gone, a stage's latest case tells whether the stage is terminal."""
    total = 0
    for stage, held in cases.counts(state, pipeline).items():
        latest_key = next(cases.in_stage(state, pipeline, stage))
        if not cases.get(state, f"{pipeline}/{latest_key}").ended:
            total += held
    return total


def mismatches(definitions: Definitions, pipeline: Pipeline) -> tuple[list[SetupError], list[str]]:
    """Errors and warnings that lie between a pipeline and its cases or workflows."""
    path = definitions.paths[pipeline.name]
    counts = cases.counts(State(definitions.project.repo), pipeline.name)
    errors = list(lost_stages(definitions, pipeline, counts))
    warnings = []
    for stage in pipeline.stages:
        name = stage.on_enter.workflow
        if not name:
            continue
        workflow_file = definitions.catalog.get(name)
        if workflow_file:
            errors += _unknown_saved_tasks(path, stage, workflow_file)
        else:
            warnings.append(f"{path}: there is no workflow {name!r}, so its stage will hold cases")
    return errors, warnings


def _unknown_saved_tasks(path: str, stage: Stage, workflow_file: WorkflowFile) -> Iterator[SetupError]:
    known = workflow_file.workflow.by_id
    for task in stage.on_enter.save.values():
        if task not in known:
            hint = suggest(task, known, "write save: {DOCUMENT: TASK}")
            yield SetupError(f"{path}: save names {task!r}, which is no task of {workflow_file.name}", hint)
