"""What the commands would warn of, for the top of every page. No check here grows with the project's past."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache

from runner.backlog import backlog
from runner.core import files
from runner.core.errors import UaError
from runner.core.formats.text import count, listing
from runner.core.git.state import LocalState, State
from runner.core.project import config, definition_files
from runner.core.project.config import RECORD
from runner.core.project.project import open_project, short
from runner.pipelines import loader
from runner.pipelines.loader import Definitions
from runner.stable import edits
from runner.stable.branch import Stable
from runner.team import commands, exchange, synchronizer

Check = Callable[[Definitions, Stable], Iterator[str]]


def notices(definitions: Definitions, stable: Stable) -> list[str]:
    """A check that cannot be made says why."""
    checks: list[Check] = [_configuration, _definitions, _backlog, _held_edits, _uncommitted, _old_state]
    found: list[str] = []
    for check in checks:
        try:
            found.extend(check(definitions, stable))
        except UaError as error:
            found.append(error.told)
        except OSError as error:
            found.append(str(error))
    return list(dict.fromkeys(found))


def _configuration(definitions: Definitions, _stable: Stable) -> Iterator[str]:
    project = definitions.project
    try:
        open_project(project.repo, project.here)
    except UaError as error:
        yield f"The configuration is broken, so this server goes by the last good one: {error.told}"


def _definitions(definitions: Definitions, _stable: Stable) -> Iterator[str]:
    for path, error in definitions.catalog.errors.items():
        yield f"{path} does nothing until it is fixed: {error.told}"
    for error in loader.lost_pipelines(definitions, State(definitions.project.repo)):
        yield error.told
    for pipeline in definitions.pipelines.values():
        errors, warnings = loader.mismatches(definitions, pipeline)
        yield from (error.told for error in errors)
        yield from warnings


def _backlog(_definitions: Definitions, stable: Stable) -> Iterator[str]:
    """Only a person can break the backlog, so a landing has it read again only if something was wrong."""
    repo = stable.repo
    project = stable.project
    if not repo.commit(project.base_ref):
        return
    tip = stable.tip()
    is_recorded = tip == repo.commit(project.ref(RECORD))
    by_people = (stable.heads(), is_recorded or tip, repo.commit("HEAD"), files.stamp(repo.root / backlog.PATH))
    if _backlog_trouble(stable, by_people):
        trouble = _backlog_trouble(stable, (by_people, tip, LocalState(repo).id("backlog")))
        if trouble:
            yield trouble


@lru_cache(maxsize=4)
def _backlog_trouble(stable: Stable, _cache_key: object) -> str:
    try:
        edits.live(stable)
        unseen = edits.unseen(stable)
    except UaError as error:
        return f"The backlog cannot be read: {error.told}"
    if unseen:
        return f"Your checkout has backlog edits that the loop cannot see ({listing(unseen)}); run `ua backlog apply`."
    return ""


def _held_edits(_definitions: Definitions, stable: Stable) -> Iterator[str]:
    held = LocalState(stable.repo).names(edits.PENDING)
    if held:
        yield f"Waiting for the remote: {count(len(held), 'backlog edit')}, to go out with the next wake or edit."


def _old_state(definitions: Definitions, _stable: Stable) -> Iterator[str]:
    project = definitions.project
    exchange.take_in(project)
    if exchange.is_shared(project) and (exchange.seconds_since_heard(project.repo) or 0) > synchronizer.FRESH:
        yield f"This server {commands.staleness(project)}."


def _uncommitted(definitions: Definitions, _stable: Stable) -> Iterator[str]:
    project = definitions.project
    source = project.workflows_source
    if not source:
        return
    differing = []
    if project.name_of(config.PATH) != config.PATH:
        differing.append(config.PATH)
    used = {file.path: file.data for file in definitions.catalog.sources}
    for file in definition_files.sources(replace(project, source=None, here=True)):
        if file.path not in used or file.data.splitlines() != used[file.path].splitlines():
            differing.append(file.path)
    if differing:
        publish = "commit and push" if project.remote else "commit"
        yield (
            f"Your checkout's {listing(differing)} is passed over, since definitions come from {short(source)}; "
            f"{publish} there, or run `ua serve --here`."
        )
