"""What the commands that change a case share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import click

from runner.cli import following, options, show
from runner.core.formats.templates import as_text
from runner.core.git.state import State
from runner.core.project import seen
from runner.pipelines import cases, shown
from runner.pipelines.case_transaction import CaseTransaction, Refusal
from runner.pipelines.cases import Case
from runner.pipelines.loader import Definitions
from runner.team.cases import change_cases
from runner.views import cases as views

T = TypeVar("T")
Pairs = Sequence[tuple[str, str]]

address = click.argument("address", metavar="CASE")
set_fields = click.option(
    "--set", "fields", type=options.Pair(), multiple=True, help="Set a field; an empty value removes it."
)
reason = click.option("--reason", default="", metavar="TEXT", help="Goes into the case's log.")


def changing(function: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options of every change. `commit` reads them."""
    decorators = (
        click.option("--token", metavar="TOKEN", help="The token of the case's lease.", **options.REMEMBERED),
        click.option("--expect-version", type=int, metavar="N", help="Refuse if it has changed.", **options.REMEMBERED),
        click.option("--json", "as_json", is_flag=True, help="Print JSON.", **options.REMEMBERED),
        options.here,
    )
    for decorator in reversed(decorators):
        function = decorator(function)
    return function


def wants_json() -> bool:
    return bool(options.remembered("as_json"))


def given_token() -> str:
    return options.remembered("token") or ""


def commit(
    change: Callable[[CaseTransaction], T], announce: Callable[[T], None] | None = None
) -> tuple[T, Definitions]:
    """Make the change, and see through what it causes. `announce` is called between the two."""
    definitions = following.definitions()
    action = click.get_current_context().info_name or ""
    expected = options.remembered("expect_version")
    with showing_refusal(definitions):
        result, fired = change_cases(definitions, action, change, token=given_token(), expected=expected)
    if announce:
        announce(result)
    following.follow(definitions, fired)
    return result, definitions


@contextmanager
def showing_refusal(definitions: Definitions) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        now = show_if_changed(definitions, refusal)
        if wants_json():
            show.as_json({"error": refusal.code, "message": refusal.message, **now})
        raise


def last_shown(transaction: CaseTransaction) -> dict[str, str]:
    """Whoever names a version has said what they decide on."""
    if transaction.expected is not None or transaction.run:
        return {}
    return seen.versions(transaction.state.repo)


def show_if_changed(definitions: Definitions, refusal: Refusal) -> dict[str, Any]:
    """Show a case whose change refused a decision. With --json, returns it for the caller to print."""
    if not isinstance(refusal, shown.ChangedSinceShown):
        return {}
    whole = views.whole(definitions, refusal.case)
    shown.note(definitions.project.repo, shown.whole(refusal.case))
    if not wants_json():
        show_case(refusal.case, whole)
    return {"now": whole}


def commit_one(change: Callable[[CaseTransaction], Case]) -> None:
    """For a change to one case: then say where it stands."""
    changed, definitions = commit(change)
    case = read_case(definitions, changed.address)
    if wants_json():
        show.as_json(views.whole(definitions, case))
    else:
        show.say(status_line(case))


def read_case(definitions: Definitions, address: str) -> Case:
    """As it is now, which may be past a change: automation can have moved it on."""
    return cases.get(State(definitions.project.repo), address)


def show_case(case: Case, whole: dict[str, Any]) -> None:
    heading = status_line(case)
    if case.retired:
        heading += " (retired)"
    show.heading(heading)
    show.table(["", ""], [(name, as_text(value)) for name, value in case.fields.items()])
    facts = views.facts(whole)
    if facts:
        show.say()
        show.table(["", ""], facts)
    for name, text in whole["documents"].items():
        lines = [
            ("", ""),
            (f"== {name}", "bold"),
            (text.rstrip("\n"), ""),
        ]
        show.styled(lines)


def status_line(case: Case) -> str:
    line = f"{case.address} is in {case.stage}, at version {case.version}"
    if case.held:
        line += f" ({case.held.code}: {case.held.detail})"
    return line
