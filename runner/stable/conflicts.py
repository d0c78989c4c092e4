"""Deciding the conflicts of a merge for one side, hunk by hunk. What does not conflict stays merged."""

import re
from typing import Literal

from runner.core.git.objects import Merged, Objects
from runner.core.git.trees import Entry

_CONFLICT = re.compile(
    rb"^<{7,} [0-9a-f]{40}[^\n]*\n(?P<ours>.*?)"
    rb"(?:^\|{7,} .*?)?"
    rb"^={7,}\r?\n(?P<theirs>.*?)"
    rb"^>{7,} [0-9a-f]{40}[^\n]*\n",
    re.MULTILINE | re.DOTALL,
)


def decided(objects: Objects, merged: Merged, side: Literal["ours", "theirs"], sides_tree: str) -> str:
    """A file with no markers, such as one that a side has deleted, is taken whole from `sides_tree`."""
    changes: dict[str, Entry | None] = {}
    for path in merged.conflicts:
        entry = objects.entry_at(sides_tree, path)
        content, hunks = _CONFLICT.subn(lambda found: found[side], objects.read(f"{merged.tree}:{path}") or b"")
        changes[path] = Entry(entry.mode, objects.write(content)) if entry and hunks else entry
    return objects.edit(merged.tree, changes) if changes else merged.tree
