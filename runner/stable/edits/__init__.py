"""People's edits to the live backlog. They work while the loop runs, and wait while the remote is down."""

from runner.stable.edits.checkout import apply, mention_unseen, unseen
from runner.stable.edits.editing import broken_text, edit, live, live_sources, reach, replace_broken
from runner.stable.edits.held import PENDING, deliver_pending
from runner.stable.edits.model import Edit

__all__ = [
    "PENDING",
    "Edit",
    "apply",
    "broken_text",
    "deliver_pending",
    "edit",
    "live",
    "live_sources",
    "mention_unseen",
    "reach",
    "replace_broken",
    "unseen",
]
