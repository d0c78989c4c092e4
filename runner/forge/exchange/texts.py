"""What ua says of an item on the forge. An agent's words are escaped, and no program's output is among them."""

from collections.abc import Mapping, Sequence, Set

from runner.backlog.comments import is_revising
from runner.backlog.item import BLOCKED, CANCELLED, DONE, Item
from runner.backlog.links import Message, link_of
from runner.backlog.waiting import NeedKind, needs_you
from runner.core.formats.text import escaped, escaped_lines
from runner.core.git.state import digest
from runner.loop.records import held
from runner.stable.branch import Stable

_CHOICES = {
    NeedKind.QUESTION: "Answer with `/ua TEXT`.",
    NeedKind.ALREADY_DONE: "Say `/ua accept`, `/ua reject REASON`, or `/ua TEXT` to tell the agent more.",
    NeedKind.APPROVAL: "Say `/ua accept`, `/ua reject REASON`, or `/ua TEXT` to have it revised.",
    NeedKind.PROPOSAL: "Say `/ua accept` or `/ua reject REASON`.",
    NeedKind.COST: "Say `/ua accept` to go on, or `/ua reject REASON`.",
}


def key_of_need(item: Item, stable: Stable) -> str:
    """Another for each round, so that a question which comes again is asked again."""
    rounds = len(stable.records.log(stable.tip()).of(item.id))
    return f"need-{digest(item.id, rounds, needs_you(item), held.commit_of(item))}"


def about_need(item: Item, stable: Stable, thread: int, page: str) -> Message:
    """Of an item that is blocked."""
    need = needs_you(item)
    if need:
        parts = [f"`{item.id}`: {escaped_lines(str(need))}", _CHOICES[need.kind]]
    else:
        last = [line.summary for line in stable.records.log(stable.tip()).of(item.id)[-1:]]
        parts = [f"`{item.id}` is blocked. {escaped(''.join(last))}", "To have it tried again, say `/ua TEXT`."]
    commit = held.commit_of(item)
    if commit:
        parts.insert(1, f"Read it with `ua review {item.id}`, or [here]({page}/commit/{commit}) if it could be pushed.")
    return Message(thread, key_of_need(item, stable), "\n\n".join(parts))


def status(family: Sequence[Item], unmerged: Set[str], waits: Mapping[str, str]) -> str:
    """Of an issue's item, and of its parts."""
    lines = [f"`{item.id}` {_state(item, unmerged, waits)}." for item in family]
    return "**ua:** " + "\n\n".join(lines)


def _state(item: Item, unmerged: Set[str], waits: Mapping[str, str]) -> str:
    link = link_of(item)
    in_pull = f", in #{link.pull}" if link.pull else ""
    if item.status == CANCELLED:
        return "is cancelled. To have it taken up again, put the label on again"
    if item.status == BLOCKED:
        return f"waits for a person{in_pull}"
    if item.status != DONE:
        return f"awaits a revision{in_pull}" if is_revising(item) else "is in the backlog"
    if item.id in waits:
        return f"has landed, and its pull request waits: {waits[item.id]}"
    if item.id in unmerged:
        return f"has landed, and is up for review{in_pull}"
    return "is done"
