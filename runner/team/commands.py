"""How a person's command reads and changes the state. Where that is shared, a change counts once it is pushed."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

from runner.core.errors import SetupError, UaError, Unavailable
from runner.core.formats.clock import span
from runner.core.git import fast_import, remote, sharing
from runner.core.git.state import State, transact
from runner.core.git.state_format import BRANCH
from runner.core.project.project import Project
from runner.team import exchange
from runner.workflows.store import runs
from runner.workflows.store.causes import enclosing_run

log = logging.getLogger(__name__)

T = TypeVar("T")


def read(project: Project, branches: Sequence[str] = ()) -> None:
    """Before a command shows the state. A clone that has a private one does not ask the remote."""
    if not project.remote or _is_in_a_run(project):
        return
    state = State(project.repo)
    is_private = not sharing.of(state) and not exchange.has_no_work(state)
    if not is_private and _catch_up(project, branches, remote.BRIEFLY):
        log.warning(staleness(project))
    exchange.take_in(project)


def read_as_fetched(project: Project) -> None:
    """For a command that has fetched, and wants only the costs."""
    try:
        exchange.take_in(project)
    except SetupError as error:
        log.warning(error.told)


def staleness(project: Project) -> str:
    seconds = exchange.seconds_since_heard(project.repo)
    when = "the last fetch" if seconds is None else f"{span(seconds)} ago"
    return f"cannot reach {project.remote}, so this is the team's state as of {when}"


def decide(project: Project, message: str, change: Callable[[State], T], branches: Sequence[str] = ()) -> T:
    """`branches` are fetched too, for a change that looks at them."""
    if _stays_here(project):
        return transact(project.repo, message, change)
    trouble = _catch_up(project, branches)
    if trouble:
        raise _not_done(project, trouble)
    return _push_change(project, message, change)


def decide_here_if_ticking(project: Project, message: str, change: Callable[[State], T]) -> T:
    """For a pause, and for starting work. The clone that ticks needs no remote for these, since it alone acts on them."""
    if _stays_here(project):
        return transact(project.repo, message, change)
    trouble = _catch_up(project, patience=remote.BRIEFLY)
    if not sharing.ticks_here(State(project.repo)):
        if trouble:
            raise _not_done(project, trouble)
        return _push_change(project, message, change)
    value = transact(project.repo, message, change)
    try:
        if trouble:
            raise trouble
        exchange.publish(project, patience=remote.BRIEFLY)
    except UaError as error:
        log.warning(f"{error.message}; this counts here, and reaches the team with a later tick")
    return value


def _catch_up(project: Project, branches: Sequence[str] = (), patience: float = remote.TIMEOUT) -> Unavailable | None:
    """Returns why the remote could not be asked, if that matters: a state that is not shared can do without."""
    trouble = None
    if not exchange.is_shared(project):
        patience = remote.BRIEFLY
    try:
        exchange.fetch(project, branches, patience)
    except Unavailable as error:
        trouble = error
    exchange.take_in(project)
    if exchange.is_shared(project):
        return trouble
    if trouble and exchange.has_no_work(State(project.repo)):
        log.warning(f"{trouble.message} to see whether a team shares {BRANCH} there; going by this clone alone")
    return None


def _push_change(project: Project, message: str, change: Callable[[State], T]) -> T:
    if not exchange.is_shared(project):
        return transact(project.repo, message, change)
    for _ in exchange.tries(project):
        state = State(project.repo)
        value = change(state)
        if not state.written:
            return value
        commit = fast_import.draft(project.repo, state.as_commit(message))
        try:
            if exchange.push(project, commit):
                break
        except Unavailable as error:
            cause = f"{error.message}, which holds the team's state, so this was not confirmed"
            raise Unavailable(cause, "once it is back, see whether it arrived, and try again", error.output) from None
    return value


def _not_done(project: Project, trouble: Unavailable) -> Unavailable:
    cause = f"cannot reach {project.remote}, which holds the team's {BRANCH}, so nothing was changed"
    return Unavailable(cause, "try again when it is back", trouble.output)


def _stays_here(project: Project) -> bool:
    """What a task does on the clone that ticks is pushed with its run."""
    return not project.remote or (_is_in_a_run(project) and sharing.ticks_here(State(project.repo)))


def _is_in_a_run(project: Project) -> bool:
    return runs.find(State(project.repo), enclosing_run()) is not None
