"""A conflict that an agent was given must be resolved."""

import re

from runner.checks.inputs import ChangeInput
from runner.core.failure import FailedAt, Failure
from runner.core.formats.text import listing, one_line

_MARKER = re.compile(rb"^(<{7,}|>{7,}|\|{7,}) [0-9a-f]{7,}", re.MULTILINE)  # the sides are labelled by their commits


def check(change: ChangeInput) -> Failure | None:
    objects = change.diff.repo.objects
    marked = [path for path in change.conflicts if _MARKER.search(objects.read(f"{change.diff.new}:{path}") or b"")]
    if not marked:
        return None
    return Failure(FailedAt.MERGE, f"conflict markers are left in {one_line(listing(marked))}")
