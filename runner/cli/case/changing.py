import click

from runner.cli import following, options, show
from runner.cli.case.common import (
    Pairs,
    address,
    changing,
    commit,
    commit_one,
    given_token,
    last_shown,
    read_case,
    reason,
    set_fields,
    show_if_changed,
    showing_refusal,
    status_line,
    wants_json,
)
from runner.core.errors import UaError
from runner.core.formats import clock
from runner.core.formats.documents import decode
from runner.core.git.state import State
from runner.pipelines import changes, retries
from runner.pipelines.case_transaction import CaseTransaction, Refusal
from runner.pipelines.cases import Case
from runner.pipelines.commit import begin
from runner.pipelines.content import MAX_CONTENT
from runner.pipelines.loader import Definitions
from runner.pipelines.model import DECISIONS
from runner.views import cases as views


@click.command(cls=options.UaCommand)
@address
@set_fields
@click.option(
    "--doc",
    "documents",
    type=options.Pair("NAME=FILE"),
    multiple=True,
    help="Set a Markdown document; no FILE removes it.",
)
@changing
def edit(address: str, fields: Pairs, documents: Pairs) -> None:
    """Change a case's fields or documents. This voids its approvals."""
    if not fields and not documents:
        raise click.UsageError("give --set or --doc")
    texts = {name: _read_document(file) for name, file in documents}
    commit_one(lambda transaction: changes.edit(transaction, address, dict(fields), texts))


def _read_document(file: str) -> str:
    """With no file the text is empty, which removes the document."""
    if not file:
        return ""
    text = decode(options.read(file), file, MAX_CONTENT)
    return text.replace("\r\n", "\n")


@click.command(cls=options.UaCommand)
@address
@click.argument("stage")
@reason
@changing
def move(address: str, stage: str, reason: str) -> None:
    """Move a case along an edge, if nothing holds it."""
    commit_one(lambda transaction: changes.move(transaction, address, stage, reason))


@click.command(cls=options.UaCommand)
@click.argument("addresses", metavar="CASE...", nargs=-1, required=True)
@click.argument("decision", type=click.Choice(DECISIONS, case_sensitive=False))
@reason
@changing
def review(addresses: tuple[str, ...], decision: str, reason: str) -> None:
    """Decide on cases in a review stage. One that is refused does not hold the others."""
    if len(addresses) == 1:
        commit_one(
            lambda transaction: changes.review(transaction, addresses[0], decision, reason, last_shown(transaction))
        )
        return
    distinct = list(dict.fromkeys(addresses))
    refusals, definitions = commit(lambda transaction: _review_each(transaction, distinct, decision, reason))
    decided = [read_case(definitions, address) for address in distinct if address not in refusals]
    _show_decisions(definitions, decided, refusals)
    if refusals:
        raise UaError("\n".join(str(refusal) for refusal in refusals.values()))


def _review_each(transaction: CaseTransaction, addresses: list[str], decision: str, reason: str) -> dict[str, Refusal]:
    """Returns the refusals, by address."""
    versions = last_shown(transaction)
    refusals = {}
    for case_address in addresses:
        try:
            changes.review(transaction, case_address, decision, reason, versions)
        except Refusal as refusal:
            refusals[case_address] = refusal
    return refusals


def _show_decisions(definitions: Definitions, decided: list[Case], refusals: dict[str, Refusal]) -> None:
    errors = []
    for case_address, refusal in refusals.items():
        now = show_if_changed(definitions, refusal)
        errors.append({"case": case_address, "error": refusal.code, **now})
    if wants_json():
        briefs = [views.brief(case) for case in decided]
        show.as_json(briefs + errors)
        return
    for case in decided:
        show.say(status_line(case))


@click.command(cls=options.UaCommand)
@address
@click.argument("stage", required=False)
@click.option("--accept", is_flag=True, help="Make the move that is suggested.")
@click.option("--dismiss", is_flag=True, help="Drop the suggestion.")
@reason
@changing
def suggest(address: str, stage: str | None, accept: bool, dismiss: bool, reason: str) -> None:
    """Suggest a move, or answer a suggestion. One that is pending holds the case."""
    given = [choice for choice in (stage, accept, dismiss) if choice]
    if len(given) != 1:
        raise click.UsageError("give one of STAGE, --accept and --dismiss")
    if stage:
        commit_one(lambda transaction: changes.suggest(transaction, address, stage, reason))
    else:
        commit_one(lambda transaction: changes.answer(transaction, address, accept, reason, last_shown(transaction)))


@click.command(cls=options.UaCommand)
@address
@click.option("--for", "seconds", type=options.Duration(), default="15m", show_default=True, help="How long it lasts.")
@changing
def lease(address: str, seconds: float) -> None:
    """Take a case for a while, and print the token that changes then need. With --token, renew the lease."""
    (case, token), definitions = commit(lambda transaction: changes.lease(transaction, address, seconds))
    assert case.lease
    until = clock.stamp(definitions.project.config.timezone, case.lease.until)
    if wants_json():
        show.as_json({"case": case.address, "token": token, "owner": definitions.project.repo.actor, "until": until})
    else:
        show.aside(f"{case.address} is yours until {until}; pass this as --token")
        show.say(token)


@click.command(cls=options.UaCommand)
@address
@click.option("--force", is_flag=True, help="End a lease whose token is lost. This is recorded.")
@changing
def release(address: str, force: bool) -> None:
    """End a lease."""
    commit_one(lambda transaction: changes.release(transaction, address, force))


@click.command(cls=options.UaCommand)
@address
@click.option("--dry-run", is_flag=True, help="Show the plan, and change nothing.")
@changing
def retry(address: str, dry_run: bool) -> None:
    """Run a case's automation again. The children, links and suggestion that it made last time are retired."""
    if dry_run:
        definitions = following.definitions_to_read()
        transaction = begin(State(definitions.project.repo), definitions, given_token())
        with showing_refusal(definitions):
            _show_plan(retries.plan(transaction, address))
        return
    _, definitions = commit(lambda transaction: retries.retry(transaction, address), announce=_show_plan)
    if not wants_json():
        show.say(status_line(read_case(definitions, address)))


def _show_plan(plan: retries.RetryPlan) -> None:
    retired = _retired_by(plan)
    if wants_json():
        described = {
            "case": plan.case.address,
            "stage": plan.stage,
            "workflow": plan.workflow,
            "generation": plan.generation,
            "retires": retired,
        }
        show.as_json(described)
        return
    steps = [("retire", name) for name in retired]
    if plan.stage != plan.case.stage:
        steps.append(("move", f"back to {plan.stage}"))
    steps.append(("start", f"generation {plan.generation} of {plan.workflow}"))
    show.table(["", ""], steps)


def _retired_by(plan: retries.RetryPlan) -> list[str]:
    retired = list(plan.children)
    for link in plan.links:
        retired.append(f"the link to {link.kind} {link.target}")
    if plan.suggestion:
        retired.append(f"the suggestion of {plan.suggestion.stage}")
    return retired


COMMANDS = (edit, move, review, suggest, lease, release, retry)
