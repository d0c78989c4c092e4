"""Trying the loop's commit messages on the commit-msg hook, before any agent is paid."""

from collections.abc import Sequence

from runner.backlog.item import Item
from runner.core.formats.text import one_line
from runner.iterations import subjects
from runner.loop.round.context import LoopContext
from runner.stable.committer import Committer
from runner.stable.trailers import message
from runner.stable.vetting import HookRefuses
from runner.workspace.hooks import has_hook

_EXAMPLE = Item({"id": "example", "title": "Add an example"})
_TRIED = 3  # titles, of which one must pass


def try_all(context: LoopContext, ready: Sequence[Item] = ()) -> None:
    """A hook that refuses only some titles is the trouble of those items."""
    if not has_hook(context.repo, "commit-msg"):
        return
    transcript = context.transcript()
    committer = Committer(context.stable, transcript)
    items = [*ready, _EXAMPLE][:_TRIED]
    _require_one_accepted(committer, items)
    for kind in ("record", "note", "abort", "backlog"):
        committer.vet(message(committer.subject(kind, items[0].id, "hold")))
    transcript.path.unlink()


def try_title(committer: Committer, item: Item) -> None:
    committer.vet(message(committer.subject("item", item.id, title=item.title), {subjects.ITEM: one_line(item.id)}))


def _require_one_accepted(committer: Committer, items: Sequence[Item]) -> None:
    refusals = []
    for item in items:
        try:
            try_title(committer, item)
        except HookRefuses as refusal:
            refusals.append(refusal)
        else:
            return
    raise refusals[0]
