"""The latest rounds, and each one's transcript."""

from collections.abc import Sequence
from dataclasses import dataclass

from starlette.responses import Response

from runner.backlog.waiting import needs_you
from runner.iterations.log import DONE
from runner.loop.round.ending import End
from runner.stable.branch import Stable
from runner.views import transcript_text
from runner.views.live_backlog import live_backlog
from runner.views.rounds import UNFINISHED, RoundRow, rounds, running, transcript_of
from runner.web.frame.page_request import Handler, PageRequest
from runner.web.frame.plain_text import plain_text
from runner.web.loop_switch import loop_now
from runner.workspace import transcript

PER_PAGE = 25


@dataclass(frozen=True)
class ListedRound:
    row: RoundRow
    result: str
    has_transcript: bool


def latest(request: PageRequest) -> Response:
    newest_first = rounds(request.stable, None, request.page_number * PER_PAGE + 1)[::-1]
    part = request.paginate(newest_first, PER_PAGE)
    return request.page("rounds.html", part=part, rounds=listed(request, part.rows), loop_now=loop_now(request.project))


def listed(request: PageRequest, rows: Sequence[RoundRow]) -> list[ListedRound]:
    repo = request.project.repo
    at_work = _at_work(request)
    found = []
    for row in rows:
        is_here = transcript_text.is_here(repo, row.transcript)
        result = row.result
        if is_here:  # it tells a round that waits or was split from one that failed, which the log does not
            result = transcript.facts(repo, row.transcript).get("result", result)
        if result == End.WAITING:
            result = End.LANDED if row.result == DONE else _after_waiting(request.stable, row.id, row.transcript)
        found.append(ListedRound(row, _in_words(result, row.transcript in at_work), is_here))
    return found


def one(request: PageRequest) -> Response:
    name = request["name"]
    repo = request.project.repo
    is_running = name in _at_work(request)  # asked first, so that the last live look has the last words
    if is_running and not transcript_text.is_here(repo, name):  # it has printed nothing yet
        stretch = transcript_text.Stretch([], start=0, end=0, size=0)
        written_at = None
    else:
        path = transcript_text.path_of(repo, name)
        stretch = transcript_text.read_stretch(path, request.number("end"))
        written_at = path.stat().st_mtime
    facts = transcript.facts(repo, name)
    result = facts.get("result", "")
    if result == End.WAITING:
        result = _after_waiting(request.stable, facts.get("item", ""), name)
    return request.page(
        "round.html",
        name=name,
        facts=facts,
        is_of_item="title" in facts,
        is_running=is_running,
        result=_in_words(result, is_running),
        written_at=written_at,
        stretch=stretch,
        loop_now=loop_now(request.project),
    )


def whole_text(request: PageRequest) -> Response:
    path = transcript_text.path_of(request.project.repo, request["name"])
    return plain_text(path)


def _at_work(request: PageRequest) -> set[str]:
    return {row.transcript for row in running(request.project)}


def _after_waiting(stable: Stable, item_id: str, name: str) -> str:
    """What has become of a round that ended waiting for a person. A change that they accept keeps its transcript."""
    live = live_backlog(stable)
    lines = live.log.of(item_id)
    own = [line for line in lines if transcript_of(stable, line.commit) == name]
    if any(line.result == DONE for line in own):
        return "accepted"
    item = live.backlog.items.get(item_id)
    if item and needs_you(item) and own[-1:] == list(lines[-1:]):
        return End.WAITING
    return "decided"


def _in_words(result: str, is_running: bool) -> str:
    if result != UNFINISHED:
        return result
    return "running" if is_running else "interrupted"


PAGES: dict[str, Handler] = {"/rounds": latest, "/round": one, "/round/text": whole_text}
ACTIONS: dict[str, Handler] = {}
