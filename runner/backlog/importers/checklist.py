"""Markdown: a checklist, a plan of tasks or phases, a table of stories, or a mixture of them."""

import re
from collections.abc import Iterable

from runner.backlog.importers import aside
from runner.backlog.importers.headings import Heading, Kind, understand
from runner.backlog.importers.outline import Box, Outline, Section, Table
from runner.backlog.importers.records import make_row, set_parts
from runner.backlog.importers.rows import Row, Scope, Source
from runner.backlog.importers.words import field_names
from runner.backlog.item import CANCELLED, DONE, OPEN
from runner.core.formats.text import count, listing, one_line

_SCOPE = Scope("markdown")
_MARKS = {"x": DONE, "✓": DONE, "✔": DONE, "✅": DONE, "": OPEN, "/": OPEN}
_KIRO_MARKS = {"-": OPEN, "~": OPEN}  # in progress, and queued; to other tools, these mean cancelled
_KIRO_TITLE = re.compile(r"\*? *\d+\.[\d.]* ")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_STRUCK = re.compile(r"~~[^~]+~~")
_CRITERIA = re.compile(r"(?:success|acceptance|exit) criteria|definition of done", re.IGNORECASE)
_LABELLED = re.compile(r"(?:[-*+] +)?\**(?P<name>\w[\w ]{1,20})\**[:：]\**(?P<value>.*\w.*|.*✅.*)")
_FORMER_TASK = re.compile(r"\**(?:task|iteration|任务) *[\d.]+ *[:：.—–-]\** *(.+)", re.IGNORECASE)


def read(text: str, name: str) -> Source:
    return _Plan(Outline(text), name).read()


class _Plan:
    def __init__(self, outline: Outline, name: str) -> None:
        self._outline = outline
        self._name = name
        sections = outline.root.walk()
        self._headings = {section: heading for section in sections if (heading := understand(section.heading))}
        boxes = [box for section in sections for box in section.boxes]
        self._marks = _MARKS
        if any(_KIRO_TITLE.match(box.text) for box in boxes):
            self._marks = _MARKS | _KIRO_MARKS
        # Beside boxes or tasks, a table only sums them up.
        self._reads_tables = not boxes and not any(map(self._is_task, sections))
        self._groups = {self._label(section) for section in self._headings if self._has_items(section)}
        self._rows: list[Row] = []
        self._used: set[int] = set()  # the lines that went into a row
        self._last_phase = ""

    def read(self) -> Source:
        self._read_section(self._outline.root, [])
        return Source(self._rows, self._unused_text())

    def _read_section(self, section: Section, above: list[Section]) -> None:
        if self._is_item(section):
            self._read_heading(section, above)
            return
        path = [*above, section]
        for box in section.boxes:
            self._read_box(box, path)
        for table in self._tables_of_items(section):
            self._read_table(table, path)
        for inner in section.sections:
            self._read_section(inner, path)

    def _label(self, section: Section) -> str:
        return self._headings[section].label.casefold()

    def _is_task(self, section: Section) -> bool:
        heading = self._headings.get(section)
        return heading is not None and heading.kind in (Kind.TASK, Kind.STORY)

    def _is_item(self, section: Section) -> bool:
        """A plan may describe a phase in one place, and list its boxes in another."""
        if section not in self._headings:
            return False
        return self._is_task(section) or self._label(section) not in self._groups

    def _has_items(self, section: Section) -> bool:
        parts = section.walk()
        if any(part.boxes or self._tables_of_items(part) for part in parts):
            return True
        return any(part in self._headings for part in parts[1:])

    def _tables_of_items(self, section: Section) -> list[Table]:
        if not self._reads_tables:
            return []
        return [table for table in section.tables if _lists_items(table)]

    def _add(self, line: int, record: dict[str, object], path: list[Section], label: str = "") -> Row:
        row = make_row(f"{self._name}:{line + 1}", _SCOPE, record)
        named = [section for section in path if section.heading]
        if named:
            row.add_note("From the section: " + " > ".join(_plain(section.heading) for section in named))
            self._used.update(section.start for section in named)
        aside.apply_labels(row, [label, *(section.heading for section in reversed(named))])
        self._rows.append(row)
        return row

    def _read_table(self, table: Table, path: list[Section]) -> None:
        (_, header), *rows = table.rows
        names: list[str] = []
        for number, name in enumerate(header, 1):
            if not name or name in names:
                name = f"column {number}"
            names.append(name)
        for line, cells in rows:
            if not any(cells):
                continue
            row = self._add(line, dict(zip(names, map(_plain, cells), strict=False)), path)
            written = self._outline.lines[line].strip()
            if len(_CELL_BORDER.split(written.strip("|"))) > len(names):  # Markdown drops the surplus
                row.add_note(f"Its whole row was: {written}")
                row.remarks.append("it has more cells than the header; write a | inside a cell as \\|")
        self._used.update(table.lines)

    def _read_box(self, box: Box, path: list[Section]) -> None:
        title, rest = self._title_and_rest(box)
        record: dict[str, object] = {
            "title": title,
            "status": self._status(box),
            "motivation": self._outline.text(rest),
        }
        row = self._add(box.lines.start, record, path, box.label)
        row.former_title = one_line(_plain(box.text))
        if box.text.startswith("* "):
            row.add_note("It is marked as optional.")
        set_parts(row, self._parts(box.boxes))
        self._used.update(box.lines)
        if self._headings and _are_criteria_of_the_plan(path, self._headings):
            row.skip = "it is a criterion of the whole plan, not a task"

    def _title_and_rest(self, box: Box) -> tuple[str, list[int]]:
        """A line that starts in lower case goes on with the title's sentence."""
        title = box.text.removeprefix("* ")
        rest = _outside(box.lines[1:], box.boxes)
        wrapped = 0
        for line in rest:
            text = self._outline.lines[line].strip()
            if not text[:1].islower() or _LABELLED.fullmatch(text):
                break
            title += f" {text}"
            wrapped += 1
        return _plain(title), rest[wrapped:]

    def _status(self, box: Box) -> str:
        status = self._marks.get(box.mark, f"[{box.mark}]")
        if status != DONE and _STRUCK.fullmatch(box.text):
            return CANCELLED
        return status

    def _parts(self, boxes: Iterable[Box]) -> list[tuple[str, str]]:
        parts = []
        for box in boxes:
            details = self._outline.text(_outside(box.lines[1:], box.boxes))
            text = f"{box.text}\n{details}".strip()
            if text:
                parts.append((self._status(box), text))
            parts += self._parts(box.boxes)
        return parts

    def _read_heading(self, section: Section, above: list[Section]) -> None:
        heading = self._headings[section]
        own, tasks = self._own_and_tasks(section)
        boxes = [box for part in own for box in part.boxes]
        lines = [line for part in own for line in range(part.start, part.body.stop)]
        record = self._labelled_fields(_outside([line for line in lines if line >= section.body.start], boxes))
        parts = self._parts(boxes)
        record["title"] = heading.title
        record["status"] = heading.status or record.get("status") or _status_of_parts(parts)
        row = self._add(section.start, record, above)
        row.aliases += [heading.label, heading.label.split()[-1], row.where]
        row.former_title = _former_title(section, boxes)
        set_parts(row, parts)
        self._follow_last_phase(row, heading)
        self._used.update(lines)
        for task in tasks:
            self._read_heading(task, [*above, section])

    def _own_and_tasks(self, section: Section) -> tuple[list[Section], list[Section]]:
        """The sections that make up its text, and the tasks under it, which are items of their own."""
        own = [section]
        tasks = []
        for inner in section.sections:
            if self._is_task(inner):
                tasks.append(inner)
            else:
                inner_own, inner_tasks = self._own_and_tasks(inner)
                own += inner_own
                tasks += inner_tasks
        return own, tasks

    def _labelled_fields(self, lines: list[int]) -> dict[str, object]:
        """Lines such as `**Status:** Done` give fields, and all the rest is the motivation."""
        record: dict[str, object] = {}
        rest = []
        for line in lines:
            field, value = self._labelled(line)
            if field in record or field not in ("status", "acceptance", "depends_on", "priority"):
                rest.append(line)
                continue
            record[field] = value
            if field == "depends_on":  # it may be prose, which names no task
                rest.append(line)
        record["motivation"] = self._outline.text(rest).removesuffix("---")
        return record

    def _labelled(self, line: int) -> tuple[str, str]:
        found = _LABELLED.fullmatch(self._outline.lines[line])
        if not found or line in self._outline.code or line in self._outline.comments:
            return "", ""
        return next(iter(field_names([found["name"]])), ""), found["value"].strip()

    def _follow_last_phase(self, row: Row, heading: Heading) -> None:
        if heading.kind != Kind.PHASE or row.fields["status"] == CANCELLED:
            return
        if self._last_phase:
            row.fields.setdefault("depends_on", [self._last_phase])
        self._last_phase = row.where

    def _unused_text(self) -> list[tuple[str, str]]:
        used = self._used - self._outline.comments
        unused = 0
        stretches: list[list[int]] = []
        follows_unused = False
        for line, text in enumerate(self._outline.lines):
            if not re.search(r"[^\W_]", text):
                continue
            if line not in used:
                unused += 1
                if not follows_unused:
                    stretches.append([])
                stretches[-1].append(line + 1)
            follows_unused = line not in used
        if not unused:
            return []
        places = listing(map(_span, stretches), 8)
        return [(self._name, f"left out {count(unused, 'line')} of text outside the items, at {places}")]


def _span(lines: list[int]) -> str:
    if len(lines) == 1:
        return str(lines[0])
    return f"{lines[0]}-{lines[-1]}"


def _outside(lines: Iterable[int], boxes: list[Box]) -> list[int]:
    inside = {line for box in boxes for line in box.lines}
    return [line for line in lines if line not in inside]


def _plain(text: str) -> str:
    return re.sub(r"\*\*(\S.*?)\*\*", r"\1", text)


def _lists_items(table: Table) -> bool:
    _, header = table.rows[0]
    known = field_names(header)
    if "title" in known:
        return "id" in known or "status" in known
    return {"id", "motivation", "status"} <= known.keys()


def _are_criteria_of_the_plan(path: list[Section], headings: dict[Section, Heading]) -> bool:
    return bool(_CRITERIA.search(path[-1].heading)) and not any(section in headings for section in path)


def _status_of_parts(parts: list[tuple[str, str]]) -> str:
    if {status for status, _ in parts} - {CANCELLED} == {DONE}:
        return DONE
    return OPEN


def _former_title(section: Section, boxes: list[Box]) -> str:
    """Version 0.1 knew fewer kinds of heading, and made items of the boxes under the others."""
    task = _FORMER_TASK.fullmatch(section.heading)
    if task:
        return one_line(_plain(task[1]))
    if boxes:
        return one_line(_plain(boxes[0].text))
    return ""
