"""Checking a backlog file: its schema, its ids, and the links between its items."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import chain, islice
from typing import Any

from runner.backlog.item import Item, tidy
from runner.core.errors import SetupError
from runner.core.formats import schemas
from runner.core.formats.documents import Document, Place, refuse
from runner.core.formats.text import suggest
from runner.core.formats.versions import require_not_newer

NEEDS_UA = "needs_ua"
_MOST_FAULTS = 10  # finding a fault's line and its hint is slow in a long file


def check(document: Document, entries: Any, root: Place, valid: Collection[Item] = ()) -> None:
    """`entries` is what the document has at `root`, where the list of items belongs. `valid` have met the schema."""
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(entry, dict) and NEEDS_UA in entry:  # before the schema, which would not know its fields
            require_not_newer(entry[NEEDS_UA], f"the item {entry.get('id')!r} in {document.name}")
    if not _is_valid_apart_from(valid, entries):
        schemas.check(_tidied(document, entries, root), "backlog", partial(_label, entries, root))
    items = [Item(fields) for fields in entries]
    index_of: dict[str, int] = {}
    for index, item in enumerate(items):
        index_of.setdefault(item.id, index)
    faults = chain(
        _repeated_ids(document, root, items, index_of),
        _missing_dependencies(document, root, items, index_of),
    )
    refuse(list(islice(faults, _MOST_FAULTS)))
    _require_no_cycle(document, root, items, index_of)


def _is_valid_apart_from(valid: Collection[Item], entries: Any) -> bool:
    """The schema is slow to check, and an edit leaves most items as they were."""
    if not valid or not isinstance(entries, list):
        return False
    known = {repr(item.fields) for item in valid}  # as values, `true` would equal 1
    return schemas.is_valid([_tidied_entry(entry) for entry in entries if repr(entry) not in known], "backlog")


def _tidied_entry(entry: Any) -> Any:
    return tidy(entry) if isinstance(entry, dict) else entry


def _tidied(document: Document, entries: Any, root: Place) -> Document:
    if not isinstance(entries, list):
        return document
    tidied = [_tidied_entry(entry) for entry in entries]
    if root:
        return replace(document, value={"items": tidied})
    return replace(document, value=tidied)


def _label(entries: Any, root: Place, place: Place) -> str:
    if len(place) <= len(root):
        return schemas.dotted(place)
    index = int(place[len(root)])
    inside = place[len(root) + 1 :]
    name = _item_name(entries[index], index)
    if not inside:
        return name
    return f"{name}: {schemas.dotted(inside)}"


def _item_name(entry: Any, index: int) -> str:
    if isinstance(entry, dict) and isinstance(entry.get("id"), str | int):
        return f"item {entry['id']!r}"
    return f"item number {index + 1}"


def _repeated_ids(document: Document, root: Place, items: list[Item], index_of: dict[str, int]) -> Iterator[SetupError]:
    for index, item in enumerate(items):
        if index_of[item.id] != index:
            first_line = document.line((*root, index_of[item.id]))
            cause = f"the id {item.id!r} is already used on line {first_line}"
            yield document.fault((*root, index), cause, "give one another id")


def _missing_dependencies(
    document: Document, root: Place, items: list[Item], index_of: dict[str, int]
) -> Iterator[SetupError]:
    for index, item in enumerate(items):
        for other in item.depends_on:
            if other not in index_of:
                cause = f"item {item.id!r} depends on {other!r}, which is no item"
                hint = suggest(other, index_of, "add that item, or take it out of depends_on")
                yield document.fault((*root, index, "depends_on"), cause, hint)


def _require_no_cycle(document: Document, root: Place, items: list[Item], index_of: dict[str, int]) -> None:
    dependencies = {item.id: item.depends_on for item in items if item.depends_on}
    try:
        TopologicalSorter(dependencies).prepare()
    except CycleError as error:
        cycle = list(reversed(error.args[1]))
        place = (*root, index_of[cycle[0]], "depends_on")
        cause = f"items depend on each other: {' -> '.join(cycle)}"
        raise document.fault(place, cause, "take one of these out of its depends_on") from None
