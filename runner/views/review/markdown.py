"""The account as the body of a pull request. It names the step that failed, and holds no program's output."""

from runner.checks.evidence import Criterion
from runner.core.formats.text import count, escaped, escaped_lines, listing
from runner.views.review.account import Account
from runner.views.review.coverage import about_criterion, about_missed
from runner.views.review.diff_lines import file_line
from runner.views.review.entries import ReviewedChange

MAX_BODY = 60_000  # GitHub refuses one of over 65,536 characters
MOST_LIST_CHARACTERS = 15_000
MOST_FILES = 20
_BREAK = "\n\n"


def body(review: Account) -> str:
    parts = [f"{escaped(review.summary)}."]
    if review.entries and review.gate:
        parts.append(f"The gate: {escaped(review.gate)}")
    if review.needs_you:
        parts.append("## Needs a person\n\n" + _list_that_fits(_need_lines(review)))
    flag_lines = _flag_lines(review.entries)
    if flag_lines:
        parts.append("## Look at these first\n\n" + _list_that_fits(flag_lines))
    used = sum(len(part) for part in parts)
    parts += _sections_that_fit(review.entries, room=MAX_BODY - used)
    if review.rejected:
        parts.append(f"Rejected, and not part of this: {escaped(listing(review.rejected))}.")
    return _BREAK.join(parts)


def _need_lines(review: Account) -> list[str]:
    lines = [f"- {escaped(notice)}" for notice in review.notices]
    for waiting in review.waiting:
        lines.append(f"- {escaped(waiting.item.id)}: {escaped_lines(str(waiting.need))} ({escaped(waiting.command)})")
    for failed in review.failures:
        lines.append(f"- {escaped(failed.item.id)}: {escaped(failed.cause)} ({escaped(failed.state)})")
    return lines


def _list_that_fits(lines: list[str]) -> str:
    room = MOST_LIST_CHARACTERS
    for number, line in enumerate(lines):
        room -= len(line)
        if room < 0:
            return "\n".join([*lines[:number], f"- And {len(lines) - number} more, which `ua review` lists."])
    return "\n".join(lines)


def _flag_lines(entries: list[ReviewedChange]) -> list[str]:
    lines = []
    for entry in entries:
        for flag in entry.flags:
            lines.append(f"- {escaped(entry.name)}: {escaped_lines(flag)}")
    return lines


def _sections_that_fit(entries: list[ReviewedChange], room: int) -> list[str]:
    sections: list[str] = []
    for entry in entries:
        text = section(entry)
        room -= len(text) + len(_BREAK)
        if room < 0:
            left_out = len(entries) - len(sections)
            sections.append(f"And {count(left_out, 'more change')}, which `ua review` lists.")
            break
        sections.append(text)
    return sections


def alone(entry: ReviewedChange) -> str:
    """With the flags that a whole review lists at its top."""
    return _BREAK.join(filter(None, [section(entry), "\n".join(_flag_lines([entry]))]))


def section(entry: ReviewedChange) -> str:
    parts = [f"### {escaped(entry.name)}: {escaped(entry.title)}"]
    parts += [escaped_lines(text) for text in entry.why]
    parts.append("\n".join(map(_criterion_line, entry.criteria)))
    parts += [
        f"Asked: {escaped_lines(question)}<br>Answer: {escaped_lines(answer)}" for question, answer in entry.answers
    ]
    parts += [f"Comment{'' if one.is_done else ', still to do'}: {escaped_lines(str(one))}" for one in entry.comments]
    if entry.since_last:
        parts.append(f"The latest revision changed {escaped(listing(map(file_line, entry.since_last), MOST_FILES))}")
    parts.append(escaped_lines(entry.summary))
    parts += [f"The agent notes: {escaped_lines(text)}" for text in entry.evidence.notes]
    if entry.results:
        parts.append(f"**Evidence:** {escaped(' · '.join(entry.results))}")
    parts += [escaped(about_missed(fault)) for fault in entry.missed]
    parts += [f"The reviewer: {escaped_lines(text)}" for text in entry.findings]
    files = [f"- {escaped(file_line(file))}" for file in entry.files[:MOST_FILES]]
    if len(entry.files) > MOST_FILES:
        files.append(f"- and {count(len(entry.files) - MOST_FILES, 'more file')}")
    parts.append("\n".join(files))
    facts = " · ".join([entry.size, *entry.facts])
    parts.append(f"{entry.change.commit[:12]} · {escaped(facts)}")
    return _BREAK.join(part for part in parts if part)


def _criterion_line(criterion: Criterion) -> str:
    box = "x" if criterion.shown else " "
    return f"- [{box}] {escaped(criterion.text)} ({escaped(about_criterion(criterion))})"
