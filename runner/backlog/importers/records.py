"""Making a row of a record: a JSON object, a line of a sheet, or the parts of a task in Markdown."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from runner.backlog.importers.rows import Row, Scope
from runner.backlog.importers.words import FIELDS, IN_REVIEW, field_names, priority_of, status_of, word
from runner.backlog.item import BLOCKED, CANCELLED, DONE, OPEN, as_list
from runner.core.errors import SetupError
from runner.core.formats import schemas
from runner.core.formats.text import one_line, shortened

UNTITLED = "it has no title"
TEXT_FIELDS = ("motivation", "acceptance", "notes")
_SET_BY_A_PERSON = ("check", "changestests", "useagent")
_NEWER_ID_NAMES = ("taskid", "storyid", "featureid", "#")  # version 0.1 knew such a row by its title
_WITHDRAWN = re.compile(r"(?:is)?(?:archived|cancell?ed|deleted|trashed)(?:at|on|date)?")
_NO_LINK = ("", "none", "n/a", "—", "–")


class _Record:
    """Hands out each value once, so that what is left at the end is known."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.names = field_names(values)
        self.left = {name: value for name, value in values.items() if value not in (None, "", [], {})}

    def take_text(self, field: str) -> str:
        for name in self.names.get(field, ()):
            if name in self.left and not isinstance(self.left[name], dict | list):
                return str(self.left.pop(name)).strip()
        return ""

    def take_all(self, field: str) -> list[Any]:
        return [self.left.pop(name) for name in self.names.get(field, ()) if name in self.left]

    def look_up(self, *words: str) -> str:
        for name, value in self.left.items():
            if word(name) in words:
                return str(value)
        return ""


def make_row(where: str, scope: Scope, values: Mapping[str, Any]) -> Row:
    record = _Record(values)
    row = Row(where, scope)
    _set_id_and_title(row, record)
    _set_texts(row, record)
    _set_status(row, record)
    _set_links(row, record)
    _set_subtasks(row, record)
    _set_priority(row, record)
    _set_own_fields(row, record)
    if not row.title:
        _take_title_from_motivation(row)
    if word(record.look_up("issuetype", "workitemtype")) == "epic":
        row.skip = "it is an epic"
        row.is_group = True
    elif not row.title:
        row.skip = UNTITLED
    return row


def require_a_title(rows: list[Row], name: str, hint: str) -> None:
    if all(not row.title for row in rows) and any(row.skip == UNTITLED for row in rows):
        raise SetupError(f"{name}: no entry has a title", hint)


def set_parts(row: Row, parts: list[tuple[str, str]]) -> None:
    """Subtasks, or the boxes inside a task, each as its status and its text. They become the acceptance."""
    wanted = [text for status, text in parts if status != CANCELLED]
    if wanted:
        row.fields["acceptance"] = [*as_list(row.fields.get("acceptance")), *wanted]
    is_done = row.fields["status"] == DONE
    for status, text in parts:
        if status == CANCELLED:
            row.add_note(f"Not wanted: {text}")
        elif status == DONE and not is_done:
            row.add_note(f"Done already: {text.splitlines()[0]}")
    if is_done and any(status not in (DONE, CANCELLED) for status, _ in parts):
        row.remarks.append("it is done, though a part of it is not")


def _set_id_and_title(row: Row, record: _Record) -> None:
    id_name = record.names.get("id", [""])[0]
    row.fields["id"] = _id(record.left.pop(id_name, ""))
    row.fields["title"] = one_line(record.take_text("title"))
    row.fields["status"] = OPEN
    if word(id_name) in _NEWER_ID_NAMES:
        row.former_title = row.title


def _take_title_from_motivation(row: Row) -> None:
    texts = as_list(row.fields.get("motivation"))
    if not texts:
        return
    row.fields["title"] = one_line(texts[0].splitlines()[0])
    if len(texts) == 1 and "\n" not in texts[0]:
        del row.fields["motivation"]


def _set_texts(row: Row, record: _Record) -> None:
    for name in TEXT_FIELDS:
        values = record.take_all(name)
        texts = [_as_text(element) for value in values for element in as_list(value)]
        texts = [text for text in texts if text]
        if len(texts) == 1 and not isinstance(values[0], list):
            row.fields[name] = texts[0]
        elif texts:
            row.fields[name] = texts


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(filter(None, map(_as_text, value)))
    if isinstance(value, dict):
        texts = {name: _as_text(inner) for name, inner in value.items()}
        return "\n".join(f"{name}: {text}" for name, text in texts.items() if text)
    if value is None:
        return ""
    return str(value).strip()


def _set_status(row: Row, record: _Record) -> None:
    written = record.take_text("status")
    status = status_of(written) or _status_of_category(record.look_up("statuscategory"))
    if status == DONE and status_of(record.look_up("resolution", "statereason")) == CANCELLED:
        status = CANCELLED
    withdrawn = _withdrawn_under(record)
    if withdrawn and status not in (DONE, CANCELLED):
        row.fields["status"] = CANCELLED
        row.remarks.append(f"it is cancelled, since it has a value under {withdrawn}")
    elif status is None:
        _block(row, written, f"ua does not know the status {shortened(written, 40)!r}")
    elif status == IN_REVIEW:
        _block(row, written, "a person is reviewing it")
    else:
        row.fields["status"] = status
        if re.search(r"[(（]|\s[—–-]\s", written):
            row.add_note(f"Its status was: {written}")


def _withdrawn_under(record: _Record) -> str:
    """The name of a field such as `Archived`, with a date or a yes. A tracker leaves the status as it was."""
    for name, value in record.left.items():
        is_set = word(str(value)) not in (*_NO_LINK, "null", "false", "no", "0")
        if is_set and _WITHDRAWN.fullmatch(word(name)):
            return name
    return ""


def _status_of_category(category: str) -> str | None:
    """Jira sorts a team's own statuses into three. One in progress may be a person's turn, so that tells nothing."""
    return {"todo": OPEN, "done": DONE}.get(word(category))


def _block(row: Row, written: str, reason: str) -> None:
    row.fields["status"] = BLOCKED
    row.add_note(f"Its status was: {written}")
    row.remarks.append(f"it is blocked until `ua backlog reopen`, since {reason}")


def _set_links(row: Row, record: _Record) -> None:
    depends_on = _ids(record.take_all("depends_on"))
    if depends_on:
        row.fields["depends_on"] = depends_on
    row.blocks = _ids(record.take_all("blocks"))
    row.parent = _id(record.take_text("parent"))
    if row.parent:
        row.fields["parent"] = row.parent
    jira_number = record.look_up("issueid")
    if jira_number:
        row.aliases.append(jira_number)


def _id(value: object) -> str:
    return re.sub(r"^(\d+)\.0+$", r"\1", one_line(str(value)))  # as a data frame exports a whole number


def _ids(values: list[Any]) -> list[str]:
    elements = []
    for value in values:
        if isinstance(value, str):
            elements += re.split(r"[,;，、\n]", value)
        else:
            elements += as_list(value)
    return [_id(element) for element in elements if word(str(element)) not in _NO_LINK]


def _set_subtasks(row: Row, record: _Record) -> None:
    parts = []
    for value in record.take_all("subtasks"):
        for subtask in as_list(value):
            if isinstance(subtask, dict):
                parts.append(_subtask(row, subtask))
            else:
                parts.append((row.fields["status"], _as_text(subtask)))
    set_parts(row, [(status, text) for status, text in parts if text])


def _subtask(row: Row, values: Mapping[str, Any]) -> tuple[str, str]:
    record = _Record(values)
    subtask_id = record.take_text("id")
    if subtask_id:
        row.aliases.append(f"{row.id}.{subtask_id}")  # as Task Master's links name it
    status = status_of(record.take_text("status")) or OPEN
    lines = [record.take_text("title"), *map(_as_text, record.take_all("motivation")), _as_text(record.left)]
    return status, "\n".join(filter(None, lines))


def _set_priority(row: Row, record: _Record) -> None:
    written = record.take_text("priority")
    priority = priority_of(written)
    if priority is not None:
        row.fields["priority"] = priority
    elif written:
        row.add_note(f"Its priority was: {written}")
        row.remarks.append(f"its priority {shortened(written, 40)!r} is not a number, so it is only noted")


def _set_own_fields(row: Row, record: _Record) -> None:
    for name, value in record.left.items():
        if word(name) in _SET_BY_A_PERSON:
            row.remarks.append(f"its {name} was left out, since only a person sets that")
        elif name in FIELDS:
            row.add_note(_as_text({name: value}))
        elif name in ua_fields():
            row.remarks.append(f"its {name} was left out, since only ua sets that")
        else:
            row.fields[name] = value


@cache
def ua_fields() -> frozenset[str]:
    """Those that mean something to ua."""
    return frozenset({*schemas.schema("backlog")["$defs"]["item"]["properties"], "imported", "filed_by"})
