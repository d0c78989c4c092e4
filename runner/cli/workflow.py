import logging
from pathlib import Path
from typing import Any

import click

from runner.cli import options, show, workflow_logs, workflow_runs, workflow_switches
from runner.cli.workflow_tables import with_condition
from runner.core.formats.clock import span
from runner.core.formats.text import listing
from runner.core.project.config import Config
from runner.pipelines import loader
from runner.pipelines.loader import Definitions
from runner.workflows.definition.graph import Graph
from runner.workflows.definition.model import Input, Task, Workflow
from runner.workflows.loading import catalog

log = logging.getLogger(__name__)


@click.group("workflow", cls=options.UaGroup)
def command() -> None:
    """Run and inspect the task graphs in workflows/.

    A workflow is named by its name or its file's stem, and a run by its id or the start of it.
    """


@command.command("list")
@options.as_json
def list_(as_json: bool) -> None:
    """List the workflows in your checkout."""
    definitions = loader.load(options.with_fresh_state(options.checkout()))
    summaries = _summaries(definitions)
    for error in definitions.catalog.errors.values():
        log.warning(str(error))
    if as_json:
        show.as_json(summaries)
    elif summaries:
        show.table(["NAME", "STATE", "TASKS", "LAST RUN", "TRIGGERS"], [_list_row(summary) for summary in summaries])
    else:
        show.say("there are no workflows yet; `ua workflow register` lists some to start from")


def _summaries(definitions: Definitions) -> list[dict[str, Any]]:
    from runner.views.routines import LOOP, routines

    summaries = []
    for routine in routines(definitions, manual_too=True):
        workflow_file = definitions.catalog.workflows.get(routine.name)
        if routine.name == LOOP or not workflow_file:
            continue
        summary = {
            "name": routine.name,
            "state": routine.state,
            "tasks": len(workflow_file.workflow.tasks),
            "path": workflow_file.source.path,
            "last": routine.last_status,
            "triggers": routine.triggers,
            "description": workflow_file.workflow.description,
        }
        summaries.append(summary)
    return summaries


def _list_row(summary: dict[str, Any]) -> tuple[object, ...]:
    last_run = summary["last"] or "-"
    triggers = "; ".join(summary["triggers"]) or "by hand"
    return summary["name"], summary["state"], summary["tasks"], last_run, triggers


@command.command("show")
@click.argument("name")
@options.as_json
def show_(name: str, as_json: bool) -> None:
    """Draw a workflow's graph, with its triggers and inputs."""
    project = options.checkout()
    workflow_file = catalog.load(project)[name]
    workflow = workflow_file.workflow
    graph = Graph(workflow)
    if as_json:
        file_value, _ = catalog.read(project, workflow_file.source)
        derived = {"name": workflow.name, "path": workflow_file.source.path, "needs": graph.needs}
        show.as_json(file_value["workflow"] | derived)
        return
    title = f"{workflow.name} {workflow.version}".strip()
    show.heading(f"{title}  ({workflow_file.source.path})")
    show.table(["", ""], _fact_rows(workflow))
    show.say()
    show.table(["", "TASK", "TYPE", "AFTER", "LIMIT", "DOES"], _graph_rows(workflow, graph, project.config))


def _fact_rows(workflow: Workflow) -> list[tuple[str, str]]:
    from runner.views.routines import describe

    rows = []
    if workflow.description:
        rows.append(("", workflow.description))
    for trigger in workflow.triggers:
        rows.append(("trigger", describe(trigger)))
    if workflow.timeout:
        rows.append(("limit", f"{span(workflow.timeout)} for the whole run"))
    for name, rules in workflow.inputs.items():
        rows.append(("input", f"{name}: {_describe_input(rules)}"))
    return rows


def _describe_input(rules: Input) -> str:
    values = " | ".join(rules.options) or rules.type
    if rules.default is not None:
        return f"{values}, default {rules.default}"
    if rules.required:
        return f"{values}, required"
    return f"{values}, optional"


def _graph_rows(workflow: Workflow, graph: Graph, config: Config) -> list[tuple[str, ...]]:
    from runner.views.drawing import draw
    from runner.views.runs import does

    drawn = draw(graph)
    rows: list[tuple[str, ...]] = []
    for key in [*drawn, *sorted(graph.fallbacks), *graph.rollbacks.values(), *graph.finals]:
        task = workflow.by_id[key]
        drawing = show.Verbatim(drawn.get(key, ""))
        action = with_condition(task, task.name or does(task))
        rows.append((drawing, key, task.type, _runs_after(graph, key), _limit(task, config), action))
    return rows


def _runs_after(graph: Graph, key: str) -> str:
    if key in graph.rollbacks.values():
        return "a failure or a cancel"
    if key in graph.fallbacks:
        return "a failure"
    if key in graph.finals:
        return "any end"
    return listing(graph.needs[key], 3)


def _limit(task: Task, config: Config) -> str:
    """For a loop or a condition, that of each task inside it."""
    limits = [inner.time_limit(config.agent_timeout) for inner in task.family if not inner.inline]
    return listing(dict.fromkeys(span(limit) for limit in limits if limit)) or "none"


@command.command()
@click.argument("name", metavar="[FILE|PRESET]", required=False)
def register(name: str | None) -> None:
    """Check a file and copy it into workflows/, or add a preset. With no name, list the presets."""
    from runner.setup import presets

    if name is None:
        rows = [(preset, _preset_description(preset, path)) for preset, path in presets.presets().items()]
        show.table(["PRESET", "ABOUT"], rows)
        return
    project = options.checkout()
    made, warnings = presets.register(project, name, options.folder())
    for path, is_new in made.items():
        outcome = "created" if is_new else "kept"
        show.result(outcome, path, width=7)
    for warning in warnings:
        log.warning(warning)
    message = f"triggers fire once it is committed to {project.config.branches.base}"
    if project.remote:
        message += " and pushed"
    show.say(message)


def _preset_description(name: str, path: Path) -> str:
    if path.is_dir():
        path = path / f"{name}.yaml"
    after_key = path.read_text("utf-8").partition("description: ")[2]
    return after_key.partition("\n")[0]


for subcommand in workflow_switches.COMMANDS + workflow_runs.COMMANDS + workflow_logs.COMMANDS:
    command.add_command(subcommand)
