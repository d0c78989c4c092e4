"""The account as lines for a terminal, each with its style."""

import shlex

from runner.checks.evidence import Criterion
from runner.core.formats.text import count, listing, one_line, wrapped
from runner.testsuite.mutants import Fault
from runner.views.review.account import Account
from runner.views.review.coverage import about_criterion, about_missed
from runner.views.review.diff_lines import diff_lines, file_line
from runner.views.review.entries import ReviewedChange

Line = tuple[str, str]
MOST_FILES = 10
_BLANK: Line = ("", "")
_LABEL_WIDTH = len("  done when  ")


def account_lines(account: Account, width: int) -> list[Line]:
    lines = [(account.summary, "bold")]
    if account.needs_you:
        lines += [_BLANK, ("Needs you", "bold"), *_need_lines(account, width)]
    flagged = [f"{entry.name}: {flag}" for entry in account.entries for flag in entry.flags]
    if flagged:
        lines += [_BLANK, ("Look at these first", "bold"), *_flag_lines(flagged, width)]
    for entry in account.entries:
        marks = {"awaits its revision": entry.revising, "flagged above": entry.flags}
        mark = "".join(f" ({words})" for words, applies in marks.items() if applies)
        lines += [_BLANK, _heading(entry, mark), *_entry_lines(entry, entry.missed, width), *_file_lines(entry)]
    if account.revising:
        lines += [_BLANK, (f"Held, and now awaiting a revision: {listing(account.revising, 20)}", "")]
    if account.rejected:
        lines += [_BLANK, (f"Rejected, and not part of this: {listing(account.rejected, 20)}", "")]
    return lines


def change_lines(entry: ReviewedChange, width: int) -> list[Line]:
    """The diff shows the missed mutants."""
    lines = [_heading(entry), *_entry_lines(entry, [], width), *_flag_lines(entry.flags, width)]
    for file in entry.files:
        lines += diff_lines(file, entry.missed_in(file))
    if entry.since_last:
        lines += [_BLANK, ("What its latest revision changed", "bold")]
    for file in entry.since_last:
        lines += diff_lines(file, {})
    return lines


def _heading(entry: ReviewedChange, mark: str = "") -> Line:
    return f"{entry.name}: {one_line(entry.title)}{mark}", "bold"


def _flag_lines(flags: list[str], width: int) -> list[Line]:
    return [line for flag in flags for line in _wrapped("  ! ", flag, width, "yellow")]


def _need_lines(account: Account, width: int) -> list[Line]:
    lines: list[Line] = []
    for notice in account.notices:
        lines += _wrapped("  ! ", notice, width, "yellow")
    for waiting in account.waiting:
        lines += _wrapped("  ? ", f"{waiting.item.id}: {waiting.need}", width, "yellow")
        lines.append((f"    {waiting.need.advice(waiting.item.id)}", "dim"))
    for failed in account.failures:
        lines += _wrapped("  x ", f"{failed.item.id}: {failed.cause} ({failed.state})", width, "red")
        lines += [(f"    | {line}", "") for line in failed.output]
        lines.append((f"    ua log {shlex.quote(failed.item.id)}", "dim"))
    return lines


def _entry_lines(entry: ReviewedChange, missed: list[Fault], width: int) -> list[Line]:
    lines = []
    labelled = {
        "why": entry.why,
        "done when": [f"{criterion.text}\n  {_about(criterion)}" for criterion in entry.criteria],
        "asked": [f"{question}\n  → {answer}" for question, answer in entry.answers],
        "comment": [f"{comment}{'' if comment.is_done else ' (still to do)'}" for comment in entry.comments],
        "revised": [listing(map(file_line, entry.since_last), MOST_FILES)],
        "summary": [entry.summary],
        "it said": [entry.said],
        "it notes": entry.evidence.notes,
        "reviewer": entry.findings,
        "evidence": [" · ".join(entry.results)],
        "missed": [about_missed(fault) for fault in missed],
    }
    for label, texts in labelled.items():
        for text in filter(None, texts):
            lines += _wrapped(f"  {label}".ljust(_LABEL_WIDTH), text, width, "")
            label = ""
    return [*lines, (f"  {' · '.join([entry.change.commit[:12], entry.size, *entry.facts])}", "dim")]


def _about(criterion: Criterion) -> str:
    return f"{'✓' if criterion.shown else '–'} {about_criterion(criterion)}"


def _file_lines(entry: ReviewedChange) -> list[Line]:
    lines = [(f"    {file_line(file)}", "dim") for file in entry.files[:MOST_FILES]]
    if len(entry.files) > MOST_FILES:
        lines.append((f"    and {count(len(entry.files) - MOST_FILES, 'more file')}", "dim"))
    return lines


def _wrapped(label: str, text: str, width: int, style: str) -> list[Line]:
    """A width of 0 wraps nothing, for a pipe."""
    return [(line, style) for line in wrapped(text, width, label, " " * len(label))]
