"""How often an item has failed in a row. The count comes from the log, so a fresh clone has it too."""

import re
from collections.abc import Sequence

from runner.backlog.item import OPEN, Item

TRIPS_AT = 2  # failed rounds in a row
BLOCKED_AT = 3 * TRIPS_AT
_FORGIVEN = re.compile(r"reopened after (\d+) logged rounds?")


def failures(item: Item, results: Sequence[str]) -> int:
    """`results` are those of the item's log lines, oldest first."""
    forgiven = max(map(int, _FORGIVEN.findall("\n".join(item.texts("notes")))), default=0)
    streak = 0
    for result in results[forgiven:]:
        streak = streak + 1 if result == "aborted" else 0
    return streak % BLOCKED_AT  # an item that was blocked and is open again was reopened by hand


def reopened(item: Item, results: Sequence[str]) -> Item:
    """Open, with its count back at zero."""
    item = item.with_(status=OPEN)
    if failures(item, results):
        return item.noting(f"reopened after {len(results)} logged round{'s' * (len(results) > 1)}")
    return item
