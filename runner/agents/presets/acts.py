"""What an agent said, ran and edited, in one form for all the programs."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any


class ActKind(StrEnum):
    SAID = "said"
    THOUGHT = "thought"
    RAN = "ran"
    EDITED = "edited"
    USED = "used"  # any other tool
    ERROR = "error"
    PRINTED = "printed"  # by the program, outside its events


@dataclass(frozen=True)
class Act:
    kind: ActKind
    text: str  # the words, the command, the path, or the tool's name
    detail: str = ""  # a command's output, or an edit's lines
    failed: bool = False
    call: str = ""  # the id that its result will name
    is_piece: bool = False  # of a text that comes in several


@dataclass(frozen=True)
class ToolResult:
    call: str
    output: str
    failed: bool


# What one event tells. None means that it is not one of this program's events.
Told = list[Act | ToolResult] | None

_OBJECT_LINE = re.compile(r"^\{.*", re.MULTILINE)
_SHELLS = ("bash", "run_shell_command")
_EDITORS = ("edit", "multiedit", "notebookedit", "replace", "write", "write_file")
_PATH = ("file_path", "filePath", "notebook_path", "path", "dir_path")
_SUBJECT = ("pattern", *_PATH, "url", "query", "description")
_OLD = ("old_string", "oldString")
_NEW = ("new_string", "newString", "new_source", "content")


def tool_call(name: str, given: Mapping[str, Any], call: str) -> Act:
    """The programs name their tools and their arguments much alike."""
    if name.lower() in _SHELLS:
        return Act(ActKind.RAN, _first_text(given, ["command"]), call=call)
    if name.lower() in _EDITORS:
        return Act(ActKind.EDITED, _first_text(given, _PATH), _edited_lines(given), call=call)
    subject = _first_text(given, _SUBJECT)
    arguments = "" if subject or not given else json.dumps(given, indent=2, ensure_ascii=False)
    return Act(ActKind.USED, f"{name} {subject}".strip(), arguments, call=call)


def _first_text(given: Mapping[str, Any], keys: Iterable[str]) -> str:
    return next((given[key] for key in keys if isinstance(given.get(key), str)), "")


def _edited_lines(given: Mapping[str, Any]) -> str:
    if isinstance(given.get("edits"), list):
        return "\n".join(_edited_lines(edit) for edit in given["edits"] if isinstance(edit, dict))
    removed = [f"-{line}" for line in _first_text(given, _OLD).splitlines()]
    added = [f"+{line}" for line in _first_text(given, _NEW).splitlines()]
    return "\n".join([*removed, *added])


def acts_in_events(output: str, read_event: Callable[[Any], Told]) -> list[Act] | None:
    """None if no line is an event that `read_event` knows. A line that it does not know is kept as it is."""
    told: list[Act | ToolResult] = []
    end = 0  # of the latest known event
    for line in _OBJECT_LINE.finditer(output):
        of_line = read_event(_parsed(line[0]))
        if of_line is None:
            continue
        if output[end : line.start()].strip():
            told.append(printed(output[end : line.start()].strip("\n")))
        told += of_line
        end = line.end()
    if not end:
        return None
    return joined([*told, printed(output[end:].strip("\n"))])


def printed(text: str) -> Act:
    return Act(ActKind.PRINTED, f"{text}\n", is_piece=True)


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def joined(told: Iterable[Act | ToolResult]) -> list[Act]:
    """Pieces become one text, and a result joins its call. A later act of the same call takes the earlier's place."""
    acts: list[Act] = []
    places: dict[str, int] = {}
    for one in told:
        place = places.get(one.call)
        if isinstance(one, ToolResult) and place is None:  # its call came before this stretch of the output
            acts.append(Act(ActKind.PRINTED, one.output, failed=one.failed))
        elif isinstance(one, ToolResult):
            acts[places[one.call]] = _with_result(acts[places[one.call]], one)
        elif place is not None:
            acts[place] = one
        elif one.is_piece and acts and acts[-1].is_piece and acts[-1].kind == one.kind:
            acts[-1] = replace(one, text=acts[-1].text + one.text)
        else:
            acts.append(one)
            if one.call:
                places[one.call] = len(acts) - 1
    trimmed = [replace(act, text=act.text.strip("\n"), detail=act.detail.strip("\n")) for act in acts]
    return [act for act in trimmed if act.text.strip() or act.detail]


def _with_result(act: Act, result: ToolResult) -> Act:
    if act.kind == ActKind.EDITED and not result.failed:  # its lines say more than "the file was updated"
        return act
    detail = "\n".join(filter(None, [act.detail, result.output]))
    return replace(act, detail=detail, failed=result.failed)
