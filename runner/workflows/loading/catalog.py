"""A project's workflows. A faulty file stops only itself."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from runner.core.errors import SetupError
from runner.core.formats.documents import Document
from runner.core.formats.text import suggest
from runner.core.project import definition_files
from runner.core.project.definition_files import Source
from runner.core.project.project import Project
from runner.workflows.definition import conditions
from runner.workflows.definition.model import Trigger, Workflow, build

SCENES = "scene_workflow_mapping"


@dataclass(frozen=True)
class WorkflowFile:
    workflow: Workflow
    source: Source

    @property
    def name(self) -> str:
        return self.workflow.name


@dataclass
class Catalog:
    sources: list[Source]
    workflows: dict[str, WorkflowFile] = field(default_factory=dict)
    errors: dict[str, SetupError] = field(default_factory=dict)  # by path
    warnings: dict[str, list[str]] = field(default_factory=dict)

    def get(self, name: str) -> WorkflowFile | None:
        """By its name, its file's stem or path, or a manual trigger's phrase."""
        wanted = name.strip()
        if wanted in self.workflows:
            return self.workflows[wanted]
        matches = [workflow_file for workflow_file in self.workflows.values() if wanted in _aliases(workflow_file)]
        if not matches:
            return None
        if len(matches) > 1:
            paths = " and ".join(match.source.path for match in matches)
            raise SetupError(f"{name!r} could mean {paths}", "use the workflow's name")
        return matches[0]

    def __getitem__(self, name: str) -> WorkflowFile:
        found = self.get(name)
        if found:
            return found
        self.raise_if_faulty(name)
        hint = "see `ua workflow list`"
        if self.errors:
            first_faulty = next(iter(self.errors))
            hint = f"{first_faulty} is invalid; run `ua validate`"
        raise SetupError(f"there is no workflow {name!r}", suggest(name, self.workflows, hint))

    def raise_if_faulty(self, name: str) -> None:
        """A name that is not found may be that of a file that could not be read."""
        name_line = re.compile(rb"name[\"']?: *[\"']?" + re.escape(name.encode(errors="replace")) + rb"[\"']?\s")
        for source in self.sources:
            if source.path not in self.errors:
                continue
            if name in (source.stem, source.path) or name_line.search(source.data):
                raise self.errors[source.path]


def _aliases(workflow_file: WorkflowFile) -> list[str]:
    phrases = [trigger.command for trigger in workflow_file.workflow.triggered_by("manual")]
    return [workflow_file.source.stem, workflow_file.source.path, *phrases]


def load(project: Project, sources: list[Source] | None = None) -> Catalog:
    if sources is None:
        sources = definition_files.sources(project)
    catalog = Catalog(sources)
    by_name: dict[str, list[WorkflowFile]] = defaultdict(list)
    scene_entries = []
    for source in sources:
        if source.is_pipeline:
            continue
        try:
            value, warnings = read(project, source)
        except SetupError as error:
            catalog.errors[source.path] = error
            continue
        catalog.warnings[source.path] = warnings
        if "workflow" in value:
            workflow = build(value["workflow"], source.stem)
            by_name[workflow.name].append(WorkflowFile(workflow, source))
        for entries in value.get(SCENES, {}).values():
            scene_entries += [(source.path, entry) for entry in entries or ()]
    for namesakes in by_name.values():
        _add_first(catalog, namesakes)
    for path, entry in scene_entries:
        _add_scene_trigger(catalog, path, entry)
    return catalog


def read(project: Project, source: Source, has_fired: bool = False) -> tuple[Any, list[str]]:
    """The file's checked value, and its warnings."""
    config = project.config

    def check(document: Document) -> list[str]:
        from runner.workflows import validation

        _check_scenes(document)
        given = document.value.get("workflow")
        if not given:
            return []
        return validation.check(document, build(given, source.stem), config, has_fired)

    settings_checked_against = (config.shell, list(config.channels), list(config.agents), bool(config.agent), has_fired)
    return definition_files.checked(project, source, "workflow", check, settings_checked_against)


def _check_scenes(document: Document) -> None:
    for scene, entries in document.value.get(SCENES, {}).items():
        for index, entry in enumerate(entries or ()):
            try:
                conditions.parse(entry.get("condition", "true"))
            except SetupError as error:
                raise document.fault((SCENES, scene, index, "condition"), error.message, error.hint) from None


def _add_first(catalog: Catalog, namesakes: list[WorkflowFile]) -> None:
    """Of the files that give one name, the first has it and the others are faulty."""
    first, *others = namesakes
    catalog.workflows[first.name] = first
    for other in others:
        cause = f"{other.source.path}: the name {first.name!r} is taken by {first.source.path}"
        catalog.errors[other.source.path] = SetupError(cause, "rename one of them")


def _add_scene_trigger(catalog: Catalog, path: str, entry: dict[str, str]) -> None:
    name = entry["workflow"]
    by_stem = {workflow_file.source.stem: workflow_file for workflow_file in catalog.workflows.values()}
    workflow_file = catalog.workflows.get(name) or by_stem.get(name)
    if not workflow_file:
        catalog.warnings[path].append(f"{path}: there is no workflow {name!r} for {entry['trigger']} to fire")
        return
    trigger = Trigger("event", event=entry["trigger"], condition=entry.get("condition", ""))
    workflow = replace(workflow_file.workflow, triggers=(*workflow_file.workflow.triggers, trigger))
    catalog.workflows[workflow.name] = replace(workflow_file, workflow=workflow)
