"""Finding cases without reading them all each time: those that wait for a person, and those that hold some words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import msgspec

from runner.core.cache import CacheEntry
from runner.core.errors import Damaged
from runner.core.formats.templates import as_text
from runner.core.git.command import GitError
from runner.core.git.repo import Repo
from runner.core.git.state import State
from runner.pipelines import cases
from runner.pipelines.cases import Case
from runner.workflows.lifecycle import approving
from runner.workflows.store import runs

MOST_READ_SINGLY = 500


@dataclass(frozen=True)
class Listed:
    """Where a case is on its board."""

    pipeline: str
    key: str
    stage: str
    place: int
    suggested: str = ""  # the stage that a pending suggestion names

    @property
    def address(self) -> str:
        return f"{self.pipeline}/{self.key}"


@dataclass(frozen=True)
class _Remembered:
    tree: str = ""  # of all cases
    waiting: dict[str, Listed] = field(default_factory=dict)  # by address


def waiting(state: State) -> list[Listed]:
    """The cases that are held or have a pending suggestion. Only those that changed since the last call are read."""
    tree = state.id("cases")
    if not tree:
        return []
    cache = CacheEntry(state.repo.private / "waiting-cases.json")
    known = msgspec.json.decode(cache.read() or b"{}", type=_Remembered)
    if known.tree != tree:
        known = _brought_up_to_date(state, known, tree)
        cache.write(msgspec.json.encode(known))
    return list(known.waiting.values())


def awaiting_my_approval(state: State) -> list[Listed]:
    """The cases whose automation, or a workflow that it has called, asks for a yes that this person may give."""
    found = {}
    for request in approving.requests(state):
        run = request.run
        while run.cause.caller:
            run = runs.get(state, run.cause.caller)
        if run.cause.case and request.approval.may_come_from(state.repo.actor):
            found[run.cause.case.address] = _listed(cases.get(state, run.cause.case.address))
    return list(found.values())


def _brought_up_to_date(state: State, known: _Remembered, tree: str) -> _Remembered:
    found = dict(known.waiting)
    changed = _changed(state, known.tree, tree)
    if changed is None:
        found.clear()
        changed = cases.everything(state)
    for case in changed:
        found.pop(case.address, None)
        if (case.suggestion or case.held) and not case.retired:
            found[case.address] = _listed(case)
    return _Remembered(tree, found)


def _changed(state: State, old_tree: str, new_tree: str) -> list[Case] | None:
    """None if all have to be read."""
    if not old_tree:
        return None
    try:
        paths = state.repo.git.paths("diff-tree", "-rz", "--name-only", old_tree, new_tree)
    except (GitError, Damaged):  # the old tree is gone
        return None
    if len(paths) > MOST_READ_SINGLY:
        return None
    changed = []
    for path in paths:
        case = state.load(f"cases/{path}", Case)
        if not case:  # the state was put back
            return None
        changed.append(case)
    return changed


def _listed(case: Case) -> Listed:
    suggested = case.suggestion.stage if case.suggestion else ""
    return Listed(case.pipeline, case.key, case.stage, case.place, suggested)


def search(state: State, pipeline: str, query: str) -> Sequence[Listed]:
    """The cases with each of the words in their key or fields, in any letter case."""
    found = _texts(state.repo, cases.tree_of(state, pipeline))
    for word in query.casefold().split():
        found = [(listed, text) for listed, text in found if word in text]
    return [listed for listed, _text in found]


@lru_cache(maxsize=4)
def _texts(repo: Repo, tree: str | None) -> list[tuple[Listed, str]]:
    if not tree:
        return []
    texts = []
    for data in repo.objects.read_all(tree):
        case = msgspec.json.decode(data, type=Case)
        if not case.retired:
            text = " ".join([case.key, *map(as_text, case.fields.values())])
            texts.append((_listed(case), text.casefold()))
    return texts
