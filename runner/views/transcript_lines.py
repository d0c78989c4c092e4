"""A transcript for the terminal, with an agent's events as what it said, ran and edited."""

from collections.abc import Sequence

from runner.agents.presets.acts import Act, ActKind
from runner.core.formats.text import count, shortened
from runner.views.transcript_text import Section

_MOST_LINES = 20  # of one output or edit
_WIDEST_LINE = 400
_INDENT = " " * 9


def readable(sections: Sequence[Section]) -> str:
    return "\n\n".join("\n".join(_section_lines(section)) for section in sections)


def _section_lines(section: Section) -> list[str]:
    lines = [f"== {section.time} {section.heading}"] if section.time else []
    for act in section.acts:
        lines += _act_lines(act)
    if section.text and not section.acts:
        lines.append(section.text)
    return lines


def _act_lines(act: Act) -> list[str]:
    first, *rest = act.text.split("\n")
    lines = [f"{act.kind:{len(_INDENT)}}{first}", *(_INDENT + line for line in rest)]
    if act.failed:
        lines[-1] += " (failed)"
    if act.kind == ActKind.USED and not act.failed:  # what it read would bury what it did
        return lines
    return lines + [f"{_INDENT}| {shortened(line, _WIDEST_LINE)}" for line in _ends(act.detail.splitlines())]


def _ends(lines: list[str]) -> list[str]:
    if len(lines) <= _MOST_LINES + 1:
        return lines
    half = _MOST_LINES // 2
    return [*lines[:half], f"… {count(len(lines) - _MOST_LINES, 'more line')}, which --raw shows", *lines[-half:]]
