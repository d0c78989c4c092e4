from dataclasses import asdict
from datetime import tzinfo

import click

from runner.cli import following, options, show
from runner.cli.case.common import address, read_case, show_case
from runner.core.formats import clock
from runner.core.formats.templates import as_text
from runner.core.git.repo import Repo
from runner.core.git.state import State
from runner.core.project import seen
from runner.pipelines import cases, shown
from runner.pipelines.cases import Case, Hold, TimelineEntry
from runner.pipelines.loader import Definitions
from runner.views import cases as views

_FIELD_WIDTH = 60


@click.command("list", cls=options.UaCommand)
@click.argument("pipeline", default="")
@click.option("--stage", metavar="STAGE", help="Only cases in this stage.")
@click.option("--retired", is_flag=True, help="Those that a retry retired, too.")
@options.as_json
@options.here
def list_(pipeline: str, stage: str | None, retired: bool, as_json: bool) -> None:
    """List the cases of one pipeline, or of all."""
    definitions = following.definitions_to_read()
    found = cases.everything(State(definitions.project.repo), pipeline)
    if stage is not None:
        found = [case for case in found if case.stage == stage]
    if not retired:
        found = [case for case in found if not case.retired]
    if pipeline and not found:
        _require_known(definitions, pipeline, stage)
    found.sort(key=lambda case: (case.pipeline, case.key))
    _note_listed(definitions.project.repo, found, as_json)
    if as_json:
        show.as_json([views.brief(case) | {"retired": case.retired} for case in found])
    elif found:
        show.table(["CASE", "STAGE", "VERSION", "FIELDS"], [_case_row(case) for case in found])
    else:
        show.say("there are no such cases")


def _note_listed(repo: Repo, listed: list[Case], as_json: bool) -> None:
    """Of those in review. A row that is cut short does not stand for a new look at a case."""
    known = seen.versions(repo)
    versions: dict[str, str] = {}
    for case in listed:
        if not case.is_in_review:
            continue
        outline = shown.outline(case)
        is_whole = as_json or all(len(as_text(value)) <= _FIELD_WIDTH for value in case.fields.values())
        if is_whole or known.keys().isdisjoint(outline):
            versions |= outline
    shown.note(repo, versions)


def _require_known(definitions: Definitions, name: str, stage: str | None) -> None:
    """So that a misspelt name is not taken for an empty pipeline or stage."""
    pipeline = definitions.pipeline(name)
    if stage:
        pipeline.require_stage(stage)


def _case_row(case: Case) -> tuple[str, str, int, str]:
    fields = ", ".join(f"{name}={as_text(value)[:_FIELD_WIDTH]}" for name, value in case.fields.items())
    if case.retired:
        fields = f"(retired) {fields}"
    return case.address, case.stage, case.version, fields


@click.command("show", cls=options.UaCommand)
@address
@click.option("--doc", "document", metavar="NAME", help="Print this document alone.")
@options.as_json
@options.here
def show_(address: str, document: str | None, as_json: bool) -> None:
    """Show a case, with its fields, relations and documents."""
    definitions = following.definitions_to_read()
    case = read_case(definitions, address)
    whole = views.whole(definitions, case)
    if document is not None:
        if document not in case.documents:
            raise click.BadParameter(f"{case.address} has no such document", param_hint="--doc")
        show.say(whole["documents"][document].removesuffix("\n"))
        shown.note(definitions.project.repo, shown.document(case, document))
        return
    shown.note(definitions.project.repo, shown.whole(case))
    if as_json:
        show.as_json(whole)
    else:
        show_case(case, whole)


@click.command(cls=options.UaCommand)
@address
@options.as_json
@options.here
def log(address: str, as_json: bool) -> None:
    """Show a case's events, oldest first."""
    project = options.with_fresh_state(options.project())
    state = State(project.repo)
    zone = project.config.timezone
    case = cases.get(state, address)
    entries = cases.history(state, case.address)
    if as_json:
        show.as_json([asdict(entry) | {"at": clock.stamp(zone, entry.at)} for entry in entries])
    else:
        show.table(["TIME", "VERSION", "EVENT", "BY", ""], [_event_row(entry, zone) for entry in entries])


def _event_row(entry: TimelineEntry, zone: tzinfo | None) -> list[object]:
    return [clock.minute(zone, entry.at), entry.version, entry.kind, entry.actor, views.describe_event(entry)]


@click.command(cls=options.UaCommand)
@address
@click.argument("stage", required=False)
@options.as_json
@options.here
def why(address: str, stage: str | None, as_json: bool) -> None:
    """Show all that holds a case, for each stage that it could go to."""
    definitions = following.definitions_to_read()
    case = read_case(definitions, address)
    explanation = views.why(definitions, case, stage)
    if as_json:
        show.as_json(views.brief(case) | asdict(explanation))
        return
    lines = [(f"{case.address} is in {case.stage}", "bold")]
    for note in explanation.notes:
        lines.append((f"  {note}", ""))
    for target, holds in explanation.moves.items():
        lines += _move_lines(target, holds)
    show.styled(lines)


def _move_lines(target: str, holds: list[Hold]) -> list[tuple[str, str]]:
    if not holds:
        return [(f"to {target}: clear", "green")]
    lines = [(f"to {target}: held", "yellow")]
    for hold in holds:
        lines.append((f"  {hold.code}: {hold.detail}", ""))
        if hold.mend:
            lines.append((f"    {hold.mend}", "dim"))
    return lines


COMMANDS = (list_, show_, log, why)
