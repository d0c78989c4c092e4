"""`ua validate`: checking the checkout's own files."""

from collections.abc import Callable
from dataclasses import dataclass, field

from runner.backlog import backlog
from runner.core import files
from runner.core.errors import SetupError
from runner.core.formats import schemas
from runner.core.formats.text import suggest
from runner.core.git.repo import Repo
from runner.core.git.state import State
from runner.core.project import config
from runner.core.project.project import FOLDER, open_project
from runner.loop.round import prompt
from runner.pipelines import loader
from runner.pipelines.model import Pipeline
from runner.stable import lessons
from runner.workflows.loading import calls, own_files
from runner.workflows.loading.catalog import WorkflowFile


@dataclass(frozen=True)
class Checked:
    path: str
    error: str = ""
    warnings: list[str] = field(default_factory=list)  # each names its file


# Raises for a fault, and returns the warnings.
FileCheck = Callable[[Repo, bytes], list[str]]


def validate(repo: Repo) -> list[Checked]:
    checks: dict[str, FileCheck] = {
        config.PATH: _check_config,
        backlog.PATH: _check_backlog,
        prompt.PATH: _check_prompt,
        lessons.PATH: _check_lessons,
    }
    results = []
    for path, check in checks.items():
        data = files.read(repo.checkout / path)
        if data is None:
            continue
        try:
            warnings = [f"{path}: {warning}" for warning in check(repo, data)]
            results.append(Checked(path, warnings=warnings))
        except SetupError as error:
            results.append(Checked(path, error=str(error)))
    results += _check_definitions(repo)
    if not results:
        raise SetupError("there is nothing to validate here", "run `ua init`")
    return results


def _check_definitions(repo: Repo) -> list[Checked]:
    try:
        project = open_project(repo, here=True)
    except SetupError:
        return []  # the configuration's fault is told first: they are checked against it
    definitions = loader.load(project)
    pipelines = {definitions.paths[name]: pipeline for name, pipeline in definitions.pipelines.items()}
    results = []
    for source in definitions.catalog.sources:
        results.append(_check_definition(definitions, source.path, pipelines.get(source.path)))
    for error in loader.lost_pipelines(definitions, State(repo)):
        results.append(Checked(FOLDER, error=str(error)))
    return results


def _check_definition(definitions: loader.Definitions, path: str, pipeline: Pipeline | None) -> Checked:
    catalog = definitions.catalog
    errors: list[SetupError] = []
    warnings = list(catalog.warnings.get(path, ()))
    if pipeline is not None:
        pipeline_errors, pipeline_warnings = loader.mismatches(definitions, pipeline)
        errors += pipeline_errors
        warnings += pipeline_warnings
    for workflow_file in catalog.workflows.values():
        if workflow_file.source.path == path:
            errors += calls.faults(catalog, workflow_file)
            errors += _unchosen_checkout(definitions, workflow_file)
    if path in catalog.errors:
        errors.append(catalog.errors[path])
    return Checked(path, error="\n".join(map(str, errors)), warnings=warnings)


def _unchosen_checkout(definitions: loader.Definitions, workflow_file: WorkflowFile) -> list[SetupError]:
    if workflow_file.workflow.checkout or not _gets_private_checkout(definitions, workflow_file):
        return []
    try:
        own_files.require_none_named(definitions.project, workflow_file, {})
    except SetupError as error:
        return [error]
    return []


def _gets_private_checkout(definitions: loader.Definitions, workflow_file: WorkflowFile) -> bool:
    """From a trigger, from a case, or from a workflow that calls it."""
    catalog = definitions.catalog
    stages = [stage for pipeline in definitions.pipelines.values() for stage in pipeline.stages]
    started_by_cases = [catalog.get(stage.on_enter.workflow) for stage in stages if stage.on_enter.workflow]
    for first in catalog.workflows.values():
        workflow = first.workflow
        is_unattended = first in started_by_cases or any(trigger.type != "manual" for trigger in workflow.triggers)
        is_private = workflow.checkout == "clean" or (is_unattended and not workflow.checkout)
        if is_private and workflow_file.name in calls.reached_from(catalog, first):
            return True
    return False


def _check_config(repo: Repo, _data: bytes) -> list[str]:
    settings = open_project(repo, here=True).config
    only_runs_workflows = not settings.gate and not settings.schedule and (repo.checkout / FOLDER).exists()
    if only_runs_workflows:
        return []
    warnings = []
    if not settings.gate:
        warnings.append("the loop needs `gate`")
    if not settings.agent:
        warnings.append("the loop needs `agent`")
    return warnings


def _check_backlog(_repo: Repo, data: bytes) -> list[str]:
    """Items may have fields of their own, so only one that looks like a typo gets a warning."""
    known = schemas.schema("backlog")["$defs"]["item"]["properties"]
    last_item_with = {}
    for item in backlog.parse(data).items.values():
        for key in item.fields:
            if key not in known:
                last_item_with[key] = item.id
    warnings = []
    for key, item_id in last_item_with.items():
        hint = suggest(key, known)
        if hint:
            warnings.append(f"item {item_id!r}: ua does not read {key!r}; {hint}")
    return warnings


def _check_prompt(_repo: Repo, data: bytes) -> list[str]:
    prompt.checked(data, prompt.PATH)
    return []


def _check_lessons(_repo: Repo, data: bytes) -> list[str]:
    lessons.within_limit(lessons.text_of(data))
    return []
