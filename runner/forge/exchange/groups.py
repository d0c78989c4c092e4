"""Which of the changes under review get a pull request, alone or together, and which must wait."""

from dataclasses import dataclass, field

from runner.core.errors import UaError
from runner.core.formats.text import escaped, listing
from runner.forge.exchange.context import BRANCHES, ONE_BRANCH
from runner.loop.records.held import ref_name
from runner.review.choosing import Choice, Needs, choose
from runner.review.pending import Pending
from runner.stable.branch import Stable


@dataclass
class Groups:
    by_branch: dict[str, Choice] = field(default_factory=dict)
    waits: dict[str, str] = field(default_factory=dict)  # by id: why it has none


def item_ids(choice: Choice) -> list[str]:
    return list(dict.fromkeys(change.item_id for change in choice.changes if change.item_id))


def groups(stable: Stable, found: Pending, pull_requests: str) -> Groups:
    """A person's commit on stable, or a resolution, goes with the item that needs it."""
    ids = item_ids(Choice(found, found.changes))
    result = Groups()
    needed: dict[str, Choice] = {}
    for item_id in ids if pull_requests == "each" else ids[:1]:
        try:
            needed[item_id] = _with_needs(stable, found, [item_id] if pull_requests == "each" else ids)
        except UaError as error:
            result.waits[item_id] = escaped(error.message)
    for item_id, choice in needed.items():
        together = item_ids(choice)
        first = [f"`{other}`" for other in together if other not in needed or item_id not in item_ids(needed[other])]
        if pull_requests == "one":
            result.by_branch[ONE_BRANCH] = choice
        elif first:
            result.waits[item_id] = f"it needs {listing(first, 20)}, which must be merged first"
        else:
            result.by_branch[BRANCHES + ref_name(together[0])] = choice
    return result


def _with_needs(stable: Stable, found: Pending, names: list[str]) -> Choice:
    while True:
        try:
            return choose(stable, found, names)
        except Needs as needs:
            names = [*names, *needs.names]
