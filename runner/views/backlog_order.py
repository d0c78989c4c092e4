"""The order in which backlog items are listed."""

from runner.backlog.backlog import Backlog
from runner.backlog.item import Item
from runner.iterations.log import Log
from runner.loop.records import choose


def listing_order(backlog: Backlog, log: Log) -> list[Item]:
    """The ready items as the loop would take them, and then all the others in the file's order."""
    ready = choose.in_order(backlog, log)
    ready_ids = {item.id for item in ready}
    others = [item for item in backlog.items.values() if item.id not in ready_ids]
    return ready + others
