"""A round that revises a change. What it leaves is measured as a whole, against the code without the item."""

import logging
from dataclasses import replace

from runner.agents.job import Purpose
from runner.agents.output.report import AgentReport, Claim
from runner.backlog.comments import is_revising, revises, starts_from
from runner.backlog.item import Item
from runner.checks import criteria
from runner.checks.evidence import evidence_of
from runner.core.errors import UaError
from runner.core.git.diff import Diff
from runner.landing.gates.results import GateResults
from runner.loop.records import held
from runner.loop.records.work import Work
from runner.stable.branch import Stable
from runner.stable.changes import CommittedChange, with_earlier_versions
from runner.stable.unmerged import unmerged
from runner.stable.weave import Weave
from runner.testsuite.change import SuiteChange

log = logging.getLogger(__name__)


class Revision:
    """For an item that is not being revised, each answer is what was given."""

    def __init__(self, stable: Stable, item: Item | None = None) -> None:
        self._stable = stable
        self._item = item
        self._landed = _landed(stable, item) if item else []
        self._held = _held(stable, item) if item else None
        self._without: dict[str, str] = {}

    @property
    def latest(self) -> CommittedChange | None:
        """The version that the comments are on."""
        return self._held or (self._landed[-1] if self._landed else None)

    @property
    def summary(self) -> str:
        return self.latest.body if self.latest else ""

    def start(self, work: Work) -> Work:
        """From fresh work. What the agent does not claim or declare again still stands."""
        if not self._item or not is_revising(self._item) or work.due != Purpose.IMPLEMENT:
            return work
        work = replace(work, due=Purpose.REVISE, report=self._earlier_report(self._item))
        if not self._held:
            return work
        return replace(work, base=self._held.parents[0], tree=self._stable.repo.objects.tree(self._held.commit))

    def without_item(self, commit: str) -> str:
        if self._landed and commit not in self._without:
            self._without[commit] = self._stable.repo.objects.scratch_commit(self._tree_without(commit), commit)
        return self._without.get(commit, commit)

    def with_old_tests(self, commit: str, results: GateResults) -> str:
        """A commit whose tests are those that are not the item's own. Later items may need its code."""
        without = self.without_item(commit)
        if without == commit:
            return commit
        known = results.known(without)
        if known and not known.failure:
            return without
        return self._stable.repo.objects.scratch_commit(self._tests(without, commit).with_old_tests, commit)

    def _tree_without(self, commit: str) -> str:
        """A file in which another item's tests are tangled with these stays whole, so that those are still guarded."""
        objects = self._stable.repo.objects
        commits = [change.commit for change in self._landed]
        weave = Weave(self._stable.repo, commit, f"{commits[0]}^")
        tree = weave.without(commits)
        tangled = weave.built_on(commits).keys() & {file.path for file in self._tests(tree, commit).files}
        return objects.edit(tree, {path: objects.entry_at(commit, path) for path in tangled})

    def _tests(self, old: str, new: str) -> SuiteChange:
        return SuiteChange(Diff(self._stable.repo, old, new), self._stable.project.config.tests)

    def _earlier_report(self, item: Item) -> AgentReport:
        if not self.latest:
            return AgentReport()
        evidence = evidence_of(self.latest.message)
        tests = {criterion.text: criterion.test for criterion in evidence.criteria}
        named = [tests.get(criteria.brief(text)) for text in item.texts("acceptance")]
        claims = tuple(Claim(number, test) for number, test in enumerate(named, 1) if test)
        return AgentReport(tests_changed=evidence.tests_changed, shown_by=claims)


def _landed(stable: Stable, item: Item) -> list[CommittedChange]:
    """Less what a person has merged meanwhile."""
    if not revises(item) or not stable.repo.commit(revises(item)):
        return []
    lacking = {change.commit for change in unmerged(stable, stable.tip(), stable.base()).commits}
    return [change for change in with_earlier_versions(stable.repo, revises(item)) if change.commit in lacking]


def _held(stable: Stable, item: Item) -> CommittedChange | None:
    if not starts_from(item):
        return None
    try:
        return held.read(stable, item)
    except UaError as error:
        log.warning(f"{error.message}, so the agent starts without it")
        return None
