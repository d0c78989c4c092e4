"""A person's or a task's change to cases."""

import logging
from collections.abc import Callable
from functools import cache
from typing import TypeVar

from runner.core.formats.text import listing
from runner.core.git.state import State
from runner.core.project.project import open_project
from runner.pipelines import cases, shown
from runner.pipelines.case_transaction import CaseTransaction
from runner.pipelines.cases import Case
from runner.pipelines.commit import begin, close
from runner.pipelines.loader import Definitions, load
from runner.team import commands
from runner.workflows.store.runs import Run

log = logging.getLogger(__name__)

T = TypeVar("T")


def change_cases(
    definitions: Definitions,
    action: str,
    change: Callable[[CaseTransaction], T],
    token: str = "",
    expected: int | None = None,
) -> tuple[T, list[Run]]:
    """Returns what `change` did, and the runs that now need an owner."""
    project = definitions.project
    loaded_from = project.repo.commit(project.base_ref)

    @cache
    def current() -> Definitions:
        """The fetch may have brought new rules, such as other approvers."""
        if project.repo.commit(project.base_ref) == loaded_from:
            return definitions
        return load(open_project(project.repo, project.here))

    def in_transaction(state: State) -> tuple[T, CaseTransaction, list[tuple[Case, Case]]]:
        transaction = begin(state, current(), token, expected)
        result = change(transaction)
        own_changes = [(before, cases.get(state, address)) for address, before in transaction.taken.items()]
        close(transaction)
        return result, transaction, own_changes

    branches = [project.config.branches.base]
    result, transaction, own_changes = commands.decide(project, f"case: {action}", in_transaction, branches)
    shown.follow(project.repo, own_changes)
    if transaction.masked:
        names = listing(sorted(transaction.masked))
        log.warning(
            f"a case is kept in git, so what looks like a secret in {names} was stored as ***; "
            "give a workflow its secrets as {{secrets.NAME}}"
        )
    return result, transaction.fired
