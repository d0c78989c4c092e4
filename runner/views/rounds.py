"""Rounds for `ua log` and the pages: the log's lines, joined with the transcripts that this machine has."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from runner.core.formats import clock
from runner.core.project.project import Project
from runner.loop.records import lockfile
from runner.loop.round.ending import LOGGED
from runner.stable.branch import Stable
from runner.stable.changes import message_of
from runner.stable.facts import facts_of
from runner.workspace import transcript

UNFINISHED = "unfinished"  # the result that a round notes as it begins


@dataclass(frozen=True)
class RoundRow:
    time: float
    ts: str
    id: str
    result: str
    commit: str
    summary: str
    transcript: str


def rounds(stable: Stable, item_id: str | None, limit: int) -> list[RoundRow]:
    """The latest rounds, oldest first. Those that count against no item have a transcript and no log line."""
    logged = _logged(stable, item_id, limit)
    known = {row.transcript for row in logged}
    unlogged = [row for row in _unlogged(stable, item_id, limit) if row.transcript not in known]
    unlogged.sort(key=lambda row: row.time)  # the log has whole seconds, and these do not
    return sorted([*logged, *unlogged], key=lambda row: int(row.time))[-limit:]


def _logged(stable: Stable, item_id: str | None, limit: int) -> list[RoundRow]:
    log = stable.records.log(stable.tip())
    lines = log.of(item_id) if item_id else log.lines
    return [RoundRow(line.time or 0, *line, transcript_of(stable, line.commit)) for line in lines[-limit:]]


def transcript_of(stable: Stable, commit: str) -> str:
    return facts_of(message_of(stable.repo, commit)).transcript


def _unlogged(stable: Stable, item_id: str | None, limit: int) -> Iterator[RoundRow]:
    paths = sorted(transcript.folder(stable.repo).glob("*.json"), reverse=True)
    if not item_id:
        paths = paths[: 2 * limit]
    for path in paths:
        row = _noted(stable.project, path)
        if row.result not in LOGGED and item_id in (None, row.id):
            yield row


def running(project: Project) -> list[RoundRow]:
    """The rounds that the loop is playing, oldest first. One that an earlier loop left unfinished is not among them."""
    loop = lockfile.holder(project.repo)
    if not loop or not loop.alive(project.config.lock_stale_after):
        return []
    paths = [path for path in transcript.folder(project.repo).glob("*.json") if _noted_at(path) >= loop.started_at]
    rows = [_noted(project, path) for path in sorted(paths)]
    return [row for row in rows if row.result == UNFINISHED]


def _noted(project: Project, path: Path) -> RoundRow:
    facts = transcript.facts(project.repo, path.stem)
    noted_at = _noted_at(path)
    return RoundRow(
        time=noted_at,
        ts=clock.stamp(project.config.timezone, noted_at),
        id=facts.get("item", ""),
        result=facts.get("result", ""),
        commit="",
        summary=facts.get("summary", ""),
        transcript=path.stem,
    )


def _noted_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:  # the loop has just removed it for its age
        return 0
