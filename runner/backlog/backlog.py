"""The backlog: reading it and changing it."""

import json
import math
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any

from runner.backlog import validation
from runner.backlog.item import DONE, OPEN, Item, as_id
from runner.backlog.layout import Layout, layout_of
from runner.core.errors import SetupError
from runner.core.formats.documents import STRICT_JSON, decode, encoding, load_json, refuse_many_rows
from runner.core.formats.text import slug, suggest

PATH = ".ua/backlog.json"


class Backlog:
    def __init__(self, layout: Layout | None = None) -> None:
        self._layout = layout or Layout()

    @property
    def layout(self) -> Layout:
        return self._layout

    @cached_property
    def items(self) -> Mapping[str, Item]:
        return {key: source.item for key, source in self.layout.sources.items()}

    @cached_property
    def data(self) -> bytes:
        return self.layout.render(self.layout.sources)

    def __getitem__(self, item_id: str) -> Item:
        if as_id(item_id) not in self.items:
            hint = suggest(item_id, self.items, "see the items with `ua backlog list --all`")
            raise SetupError(f"the backlog has no item {item_id!r}", hint)
        return self.items[as_id(item_id)]

    def put(self, *items: Item) -> "Backlog":
        """With these items in place of their namesakes, or at the end."""
        sources = dict(self.layout.sources)
        for item in items:
            sources[item.id] = self.layout.source(item)
        return Backlog(replace(self.layout, sources=sources))

    def holding(self, items: Iterable[Item]) -> "Backlog":
        """Exactly these items, laid out as this file is."""
        sources = {item.id: self.layout.source(item) for item in items}
        return Backlog(replace(self.layout, sources=sources))

    def waits_for(self, item: Item) -> list[str]:
        return [other for other in item.depends_on if self.items[other].status != DONE]

    def ready(self) -> list[Item]:
        """The open items whose dependencies are done, most urgent first."""
        ready = []
        for item in self.items.values():
            if item.status != OPEN:
                continue
            if not item.depends_on or not self.waits_for(item):
                ready.append(item)
        return sorted(ready, key=_urgency)

    def fresh_id(self, title: str) -> str:
        return unused_id(slug(title) or "item", self.items)


class _ParsedBacklog(Backlog):
    """Most readers never write, so the file's layout is worked out only when it is asked for."""

    def __init__(self, text: str, items: list[Item], encoding: str) -> None:
        self._text = text
        self._listed = items
        self._encoding = encoding

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self._text, self._listed, self._encoding)

    @cached_property
    def items(self) -> Mapping[str, Item]:
        return {item.id: item for item in self._listed}


def _urgency(item: Item) -> float:
    if item.priority is None:
        return math.inf
    return item.priority


def unused_id(stem: str, taken: Container[str]) -> str:
    return next(unused_ids(stem, taken))


def unused_ids(stem: str, taken: Container[str]) -> Iterator[str]:
    if stem not in taken:
        yield stem
    for number in count(2):
        candidate = f"{stem}-{number}"
        if candidate not in taken:
            yield candidate


def parse(data: bytes, name: str = PATH, known_valid: bool = False, earlier: Backlog | None = None) -> Backlog:
    """Items that an `earlier`, valid backlog has too are not checked against the schema again."""
    text = decode(data, name)
    if not text.strip():
        return Backlog()
    if known_valid:
        entries = _entries(json.loads(text, strict=STRICT_JSON.strict))
    else:
        document = load_json(text, name)
        entries = _entries(document.value)
        refuse_many_rows(len(entries) if isinstance(entries, list) else 0, name)
        root = ("items",) if isinstance(document.value, dict) else ()
        validation.check(document, entries, root, valid=earlier.items.values() if earlier else ())
    items = [Item(fields) for fields in entries]
    return _ParsedBacklog(text, items, encoding(data))


def _entries(value: Any) -> Any:
    return value.get("items") if isinstance(value, dict) else value
