"""`ua export --obsidian`: items, cases and runs as linked notes."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import tzinfo
from typing import Any, NamedTuple

from runner.backlog.item import Item
from runner.core.formats import clock
from runner.core.formats.templates import as_text
from runner.core.formats.text import escaped, fenced
from runner.core.git.state import State, digest
from runner.iterations.log import Log
from runner.pipelines import cases
from runner.pipelines.cases import Case, Link, TimelineEntry
from runner.stable import edits
from runner.stable.branch import Stable
from runner.views.cases import describe_event
from runner.workflows.store.runs import Progress, Run

LATEST_RUNS = 200  # in a workflow's note
_SIMPLE_NAME = re.compile(r"[^\W_][\w-]{0,59}")
_JSON = json.JSONEncoder(ensure_ascii=False)
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


class VaultNote(NamedTuple):
    name: str  # its path in the vault, without .md
    text: str


def notes(stable: Stable) -> Iterator[VaultNote]:
    state = State(stable.repo)
    zone = stable.project.config.timezone
    yield from _item_notes(stable)
    cases.preload_timelines(state)
    for case in cases.everything(state):
        yield _case_note(state, case, zone)
    newest_first = sorted(state.load_all("runs", Run), key=lambda run: -run.created_at)
    by_workflow: dict[str, list[Run]] = {}
    for run in newest_first:
        by_workflow.setdefault(run.workflow, []).append(run)
        yield _run_note(run, zone)
    for workflow, runs in by_workflow.items():
        yield _workflow_note(workflow, runs, zone)


def _item_notes(stable: Stable) -> Iterator[VaultNote]:
    if not stable.repo.commit(stable.project.base_ref):
        return
    items = edits.live(stable).items
    if not items:
        return
    log = stable.records.log(stable.tip())
    for item in items.values():
        yield _item_note(item, log)


def _item_note(item: Item, log: Log) -> VaultNote:
    properties = {
        "type": "item",
        "id": item.id,
        "title": item.title,
        "status": item.status,
        "priority": item.priority,
    }
    sections = {}
    for name in ("motivation", "acceptance", "notes"):
        sections[name.capitalize()] = _text_bullets(item.texts(name))
    sections["Depends on"] = _link_bullets("Items", item.depends_on)
    filing_run, _, _task = str(item.fields.get("filed_by", "")).partition("/")
    if filing_run:
        sections["Filed by"] = [_link("Runs", filing_run)]
    rounds = [f"{line.ts} {line.result} {line.commit} {line.summary}" for line in log.of(item.id)]
    sections["Rounds"] = _text_bullets(rounds)
    return VaultNote(_name("Items", item.id), _markdown(properties, item.title, sections))


def _case_note(state: State, case: Case, zone: tzinfo | None) -> VaultNote:
    properties = {
        "type": "case",
        "pipeline": case.pipeline,
        "key": case.key,
        "stage": case.stage,
        "version": case.version,
        "retired": case.retired or None,
    }
    parents = [case.parent] if case.parent else []
    sections = {
        "Fields": _value_bullets(case.fields),
        "Parent": _link_bullets("Cases", parents),
        "Children": _link_bullets("Cases", case.children),
        "Blocked by": _link_bullets("Cases", case.blockers),
        "Links": _bullets(_case_link_line(link) for link in case.links),
    }
    for name, text in cases.documents(state, case).items():
        sections[f"Document: {_text(name)}"] = [fenced(text)]
    timeline = [_event_line(entry, zone) for entry in cases.history(state, case.address)]
    sections["Timeline"] = _text_bullets(timeline)
    return VaultNote(_name("Cases", case.address), _markdown(properties, case.address, sections))


def _case_link_line(link: Link) -> str:
    folder = f"{link.kind.capitalize()}s"
    line = f"{link.role}: {_link(folder, link.target)}"
    if link.retired:
        line += " (retired)"
    return line


def _event_line(entry: TimelineEntry, zone: tzinfo | None) -> str:
    return f"{clock.stamp(zone, entry.at)} {entry.kind} by {entry.actor}: {describe_event(entry)}"


def _run_note(run: Run, zone: tzinfo | None) -> VaultNote:
    properties = {
        "type": "run",
        "id": run.id,
        "workflow": run.workflow,
        "status": run.status,
        "revision": run.revision,
        "created": clock.stamp(zone, run.created_at),
        "seconds": run.seconds,
    }
    sections = {
        "About": _bullets(_about_run(run)),
        "Inputs": _value_bullets(run.inputs),
        "Tasks": _bullets(_task_line(key, progress) for key, progress in run.tasks.items()),
    }
    return VaultNote(_name("Runs", run.id), _markdown(properties, f"{run.workflow} {run.id}", sections))


def _about_run(run: Run) -> list[str]:
    lines = [_link("Workflows", run.workflow)]
    if run.cause.case:
        lines.append(_link("Cases", run.cause.case.address))
    for remark in (str(run.cause), run.reason):
        if remark:
            lines.append(_text(remark))
    return lines


def _task_line(key: str, progress: Progress) -> str:
    line = _text(f"{key}: {progress.status} {progress.reason}")
    if progress.item:
        line += f" {_link('Items', progress.item)}"
    return line


def _workflow_note(workflow: str, runs: list[Run], zone: tzinfo | None) -> VaultNote:
    lines = [f"{clock.stamp(zone, run.created_at)} {_link('Runs', run.id)} {run.status}" for run in runs[:LATEST_RUNS]]
    properties = {"type": "workflow", "runs": len(runs)}
    sections = {"Latest runs": _bullets(lines)}
    return VaultNote(_name("Workflows", workflow), _markdown(properties, workflow, sections))


def _markdown(properties: Mapping[str, Any], title: str, sections: Mapping[str, list[str]]) -> str:
    """Empty properties and sections are left out."""
    parts = [_front_matter(properties), f"# {_text(title)}"]
    for heading, lines in sections.items():
        if lines:
            parts.append(f"## {heading}")
            parts.append("\n".join(lines))
    return "\n\n".join(parts) + "\n"


def _front_matter(properties: Mapping[str, Any]) -> str:
    lines = ["---"]
    for key, value in properties.items():
        if value not in ("", None):
            lines.append(f"{key}: {_JSON.encode(value)}")
    lines.append("---")
    return "\n".join(lines)


def _name(folder: str, text: str) -> str:
    """A name that any file system and Obsidian take, and that differs from all others even where case does not count."""
    if _SIMPLE_NAME.fullmatch(text) and text == text.lower() and not _RESERVED_ON_WINDOWS.fullmatch(text):
        return f"{folder}/{text}"
    readable = " ".join(re.findall(r"[\w-]+", text))[:60]
    suffix = f"({digest(text)[:8]})"
    if not readable:
        return f"{folder}/{suffix}"
    return f"{folder}/{readable} {suffix}"


def _link(folder: str, text: str) -> str:
    shown = re.sub(r"[^\w /.-]", " ", text).strip()
    return f"[[{_name(folder, text)}|{shown or folder}]]"


def _text(text: str) -> str:
    """With Obsidian's comments and highlights kept as text too."""
    return escaped(text).replace("%%", "\\%\\%").replace("==", "\\=\\=")


def _bullets(lines: Iterable[str]) -> list[str]:
    return [f"- {line}" for line in lines]


def _text_bullets(texts: Iterable[str]) -> list[str]:
    return _bullets(_text(as_text(text)) for text in texts)


def _link_bullets(folder: str, targets: Iterable[str]) -> list[str]:
    return _bullets(_link(folder, target) for target in targets)


def _value_bullets(values: Mapping[str, Any]) -> list[str]:
    return _bullets(f"{_text(name)}: {_text(as_text(value))}" for name, value in values.items())
