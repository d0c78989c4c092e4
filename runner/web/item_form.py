"""An item's fields as the texts of a form, and back."""

import math
import re
from typing import Any

from runner.backlog.item import Item, tidy
from runner.core.errors import SetupError
from runner.core.formats.text import one_line, printable
from runner.loop.round.roster import require_named
from runner.web.frame.page_request import PageRequest

_ONE_TO_A_LINE = ("acceptance", "depends_on")
_BLANK_LINE = re.compile(r"\n\s*\n")
NEW_ITEM = Item({"id": "", "title": ""})


def texts_of(item: Item) -> dict[str, str]:
    texts = {
        "title": one_line(item.title),
        "motivation": "\n\n".join(item.texts("motivation")),
        "acceptance": "\n".join(item.texts("acceptance")),
        "notes": "\n\n".join(item.texts("notes")),
        "depends_on": "\n".join(item.depends_on),
        "priority": "" if item.priority is None else str(item.priority),
        "check": item.check,
        "changes_tests": "on" if item.changes_tests else "",
        "use_agent": item.use_agent,
    }
    return {name: printable(text).strip() for name, text in texts.items()}


def changed_fields(request: PageRequest, item: Item) -> dict[str, Any]:
    """Only what the person has changed, so that the other fields keep their shape. An emptied one is None."""
    changed = {}
    for name, before in texts_of(item).items():
        text = request[name].strip()
        if name in request.given and text != before:
            changed[name] = _value(item, name, text)
    if changed.get("use_agent"):
        require_named(request.project.config, changed["use_agent"], "the item")
    return changed


def _value(item: Item, name: str, text: str) -> Any:
    if not text:
        return None
    if name == "priority":
        return _priority(text)
    if name == "changes_tests":
        return True
    if name in _ONE_TO_A_LINE:
        return [line.strip() for line in text.split("\n") if line.strip()]
    if isinstance(item.fields.get(name), list):
        return _BLANK_LINE.split(text)
    return text


def _priority(text: str) -> float:
    number = tidy({"priority": text})["priority"]
    if not isinstance(number, float) or not math.isfinite(number):
        raise SetupError("the priority must be a number", "lower goes first")
    return int(number) if number.is_integer() else number
