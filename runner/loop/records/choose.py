"""Which item is next."""

from collections.abc import Iterable, Mapping, Set

from runner.backlog import breaker
from runner.backlog.backlog import Backlog
from runner.backlog.comments import is_revising
from runner.backlog.item import BLOCKED, OPEN, Item
from runner.backlog.waiting import needs_you
from runner.core.errors import UaError
from runner.core.formats.text import listing
from runner.iterations.log import Log


def failures(item: Item, log: Log) -> int:
    lines = log.of(item.id)
    if not lines:
        return 0
    return breaker.failures(item, [line.result for line in lines])


def in_order(backlog: Backlog, log: Log) -> list[Item]:
    """The ready items by priority. Revisions go first, and those that have tripped the breaker last."""
    ready = backlog.ready()
    tripped = {item.id for item in ready if item.id in log.by_item and failures(item, log) >= breaker.TRIPS_AT}
    return sorted(ready, key=lambda item: (item.id in tripped, not is_revising(item)))


def with_suspects_alone(ready: Iterable[Item], room: int, kills: Mapping[str, int], running: Set[str]) -> list[Item]:
    """An item under which ua was killed again and again goes last, and takes no other round with it."""
    if running & kills.keys():
        return []
    chosen: list[Item] = []
    suspects = []
    for item in ready:
        if len(chosen) == room:
            break
        if item.id in kills:
            suspects.append(item)
        else:
            chosen.append(item)
    if chosen or running or not suspects:
        return chosen
    return [min(suspects, key=lambda item: kills[item.id])]


def require_ready(backlog: Backlog, item_id: str) -> Item:
    item = backlog[item_id]
    need = needs_you(item)
    if need:
        raise UaError(f"{item.id} waits for you; {need}", f"run `{need.command(item.id)}` first")
    if item.status != OPEN:
        raise UaError(f"{item.id} is {item.status}", f"run `ua backlog reopen {item.id}` first")
    unfinished = backlog.waits_for(item)
    if unfinished:
        raise UaError(f"{item.id} waits for {listing(unfinished)}", f"run `ua loop --item {unfinished[0]}` first")
    return item


def why_idle(backlog: Backlog) -> str:
    statuses = [item.status for item in backlog.items.values()]
    if not statuses:
        return 'the backlog is empty; add work with `ua backlog add "…"`'
    for_you = sum(needs_you(item) is not None for item in backlog.items.values())
    counts = {
        "waiting for others": statuses.count(OPEN) - len(backlog.ready()),
        "waiting for you": for_you,
        "blocked": statuses.count(BLOCKED) - for_you,
    }
    held = [f"{number} {state}" for state, number in counts.items() if number]
    if not held:
        return "nothing is left to do"
    command = "ua status" if for_you else "ua backlog list"
    return f"nothing is ready ({', '.join(held)}; see `{command}`)"
