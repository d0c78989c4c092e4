"""Settling a conflict in a changelog, where every change adds its lines at the same place."""

import re

from runner.core.git.objects import Merged, Objects
from runner.core.git.repo import Repo
from runner.core.git.trees import Entry
from runner.stable.changelog_text import merge_text

_NAME = re.compile(
    r"""(change[-_ ]?log|changes|history|news|release[-_ ]?notes|releases|whats[-_ ]?new)
    (
        ([-_.](v?\d[\w.-]*|[a-z]{2}([-_][a-z]{2,4})?))?  # a version or a language
        \.(md|markdown|mdx|rst|txt|text|adoc|asciidoc|org|rdoc|textile)
    )?""",
    re.IGNORECASE | re.VERBOSE,
)


def merge_trees(repo: Repo, ancestor: str, ours: str, theirs: str) -> Merged:
    """Git's merge, less the conflicts that can be settled."""
    objects = repo.objects
    merged = objects.merge(ancestor, ours, theirs)
    texts = {path: _merged_file(repo, path, ancestor, ours, theirs) for path in merged.conflicts if is_changelog(path)}
    blobs = {path: objects.write(text) for path, text in texts.items() if text is not None}
    if not blobs:
        return merged
    # Both sides get the settled text, and git merges again: some conflicts, as over a renamed folder, name no file.
    for path, blob in blobs.items():
        ours = _with_blob(objects, ours, path, blob)
        theirs = _with_blob(objects, theirs, path, blob)
    return objects.merge(ancestor, ours, theirs)


def is_changelog(path: str) -> bool:
    return bool(_NAME.fullmatch(path.rpartition("/")[2]))


def _merged_file(repo: Repo, path: str, ancestor: str, ours: str, theirs: str) -> bytes | None:
    old, our_text, their_text = (_read_file(repo.objects, tree, path) for tree in (ancestor, ours, theirs))
    if our_text is None or their_text is None:
        return None
    if old is None and not all(_creates(repo, path, ancestor, side) for side in (ours, theirs)):
        return None
    return merge_text(old or b"", our_text, their_text)


def _creates(repo: Repo, path: str, ancestor: str, side: str) -> bool:
    """A file that came by a rename has a past, in which lines may have been changed."""
    options = ("-r", "-z", "--name-only", "--find-renames", "--diff-filter=A")
    return path in repo.git.paths("diff-tree", *options, ancestor, side)


def _read_file(objects: Objects, tree: str, path: str) -> bytes | None:
    """None for anything but a plain file, such as a link."""
    entry = objects.entry_at(tree, path)
    if not entry or not entry.is_file:
        return None
    return objects.read(entry.oid)


def _with_blob(objects: Objects, tree: str, path: str, blob: str) -> str:
    entry = objects.entry_at(tree, path)
    assert entry
    return objects.edit(tree, {path: Entry(entry.mode, blob)})
