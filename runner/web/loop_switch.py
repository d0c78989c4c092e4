"""Pausing, stopping and resuming the loop, from every page that shows it."""

from dataclasses import dataclass

from starlette.responses import Response

from runner.core.errors import SetupError
from runner.core.project.project import Project
from runner.loop.records import journal, lockfile
from runner.team import actions
from runner.views.rounds import RoundRow, running
from runner.views.team import only_here
from runner.web.frame.page_request import Handler, PageRequest


@dataclass(frozen=True)
class LoopNow:
    is_alive: bool
    is_paused: bool
    rounds: list[RoundRow]


def loop_now(project: Project) -> LoopNow:
    holder = lockfile.holder(project.repo)
    return LoopNow(
        is_alive=bool(holder and holder.alive(project.config.lock_stale_after)),
        is_paused=bool(journal.paused(project.repo)),
        rounds=running(project),
    )


def bar(request: PageRequest) -> Response:
    """Pages that are slow to make ask for this one, to keep their bar fresh."""
    return request.page("loop.html", loop_now=loop_now(request.project))


def switch(request: PageRequest) -> Response:
    project = request.project
    match request["to"]:
        case "pause":
            actions.pause_loop(project)
            said = "The loop is paused: it starts no new round."
        case "stop":
            actions.pause_loop(project, now=True)
            said = "The loop is paused, and its agents are told to stop. Their work is kept."
        case "resume":
            actions.resume_loop(project)
            said = "The loop is no longer paused. If it has ended, it goes on at its next wake."
        case other:
            raise SetupError(f"{other!r} is no switch", "choose pause, stop or resume")
    return request.go_back(f"{said} {only_here(project)}".strip(), otherwise="/routines")


PAGES: dict[str, Handler] = {"/loop": bar}
ACTIONS: dict[str, Handler] = {"/loop/switch": switch}
