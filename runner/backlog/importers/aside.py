"""Work that its source has set aside, though it has no status that says so. The loop must not pick it."""

import re
from collections.abc import Iterable

from runner.backlog.importers.rows import Row
from runner.backlog.importers.words import word
from runner.backlog.item import BLOCKED, CANCELLED, OPEN
from runner.core.formats.text import one_line, shortened

_LABELS = {  # as `word` writes them
    CANCELLED: r"cancell?ed|dropped|rejected|abandoned|obsolete|archived?|wont(do|fix)|not(planned|doing)"
    r"|outofscope|nongoals?|已?取消",
    BLOCKED: r"blocked|deferred|postponed|parked|parkinglot|paused|onhold|icebox|someday|(for|maybe)later|future"
    r"|not(now|yet)|(donot|dont)(pick|start|do|implement|build|touch|workon)(these|them|this|up|yet|now)*|阻塞|暂缓",
}
_NOUN = r"(items|tasks|work|ideas|features|stories|enhancements|improvements)?"
_BETWEEN_CLAUSES = re.compile(r"[^\w\s'’-]| -+ ")


def apply_labels(row: Row, labels: Iterable[str]) -> None:
    """`labels` are the headings and lines that it stands under, the nearest first."""
    for label in labels:
        status = _status_under(label)
        if status and row.fields["status"] == OPEN:
            row.fields["status"] = status
            row.remarks.append(f"it is {status}, since it stands under {shortened(one_line(label), 40)!r}")


def _status_under(label: str) -> str | None:
    """A whole clause must say so: "Blocked users" is a feature."""
    clauses = [word(clause) for clause in _BETWEEN_CLAUSES.split(label)]
    for status, pattern in _LABELS.items():
        if any(re.fullmatch(f"({pattern}){_NOUN}", clause) for clause in clauses):
            return status
    return None
