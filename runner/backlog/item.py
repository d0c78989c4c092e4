"""An item: one piece of work in the backlog."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

OPEN = "open"
DONE = "done"
BLOCKED = "blocked"
CANCELLED = "cancelled"
STATUSES = (OPEN, DONE, BLOCKED, CANCELLED)
COMMENTS = "review_comments"

_OTHER_SPELLINGS = {"": OPEN, "canceled": CANCELLED}
_NUMBER_OR_BLANK = re.compile(r"\s*(-?\d+(\.\d+)?)?\s*")


def tidy(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields, with what people type (`Open`, ` done `, `"2"`) in its plain form."""
    tidied = dict(fields)
    status = fields.get("status")
    if isinstance(status, str):
        word = status.strip().lower()
        tidied["status"] = _OTHER_SPELLINGS.get(word, word)
    priority = fields.get("priority")
    if isinstance(priority, str) and _NUMBER_OR_BLANK.fullmatch(priority):
        tidied["priority"] = float(priority) if priority.strip() else None
    return tidied


def as_id(value: object) -> str:
    return str(value).strip()


def as_list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    if value in (None, ""):
        return []
    return [value]


@dataclass(frozen=True)
class Item:
    fields: Mapping[str, Any]  # as they stand in the file, unknown ones too

    @property
    def id(self) -> str:
        return as_id(self.fields["id"])

    @property
    def title(self) -> str:
        return str(self.fields["title"]).strip()

    @property
    def status(self) -> str:
        written: str = self.fields.get("status", OPEN)
        if written in STATUSES:
            return written
        return tidy(self.fields).get("status") or OPEN

    @cached_property
    def priority(self) -> float | None:
        return tidy(self.fields).get("priority")

    @cached_property
    def depends_on(self) -> list[str]:
        return [as_id(other) for other in as_list(self.fields.get("depends_on"))]

    @property
    def check(self) -> str:
        return (self.fields.get("check") or "").strip()

    @property
    def use_agent(self) -> str:
        return (self.fields.get("use_agent") or "").strip()

    @property
    def changes_tests(self) -> bool:
        return self.fields.get("changes_tests") is True

    @property
    def wording(self) -> list[Any]:
        """What it asks for. Work that was done for another wording does not count."""
        commented = [comment["text"] for comment in as_list(self.fields.get(COMMENTS))]
        return [self.title, self.texts("motivation"), self.texts("acceptance"), *commented]

    def texts(self, field: str) -> list[str]:
        return as_list(self.fields.get(field))

    def with_(self, **changes: Any) -> "Item":
        return Item({**self.fields, **changes})

    def without(self, *names: str) -> "Item":
        return Item({name: value for name, value in self.fields.items() if name not in names})

    def noting(self, note: str) -> "Item":
        """With one more note. Notes that were a text stay a text."""
        notes = self.fields.get("notes")
        if not isinstance(notes, str):
            return self.with_(notes=[*as_list(notes), note])
        if not notes:
            return self.with_(notes=note)
        return self.with_(notes=f"{notes}\n{note}")
