"""Rejecting a change: it is reverted through the gate, and its item is open again with the reason."""

import logging
import shlex
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from runner.agents.job import ExecuteJob
from runner.backlog.backlog import Backlog
from runner.backlog.comments import revises, settled
from runner.backlog.filing import with_wholes_reopened
from runner.backlog.item import CANCELLED, DONE, OPEN
from runner.backlog.waiting import released
from runner.core.errors import SetupError, UaError
from runner.core.failure import FailedAt, Failure
from runner.core.formats.text import listing, one_line
from runner.landing.entries import Change
from runner.loop.round.candidate import Gated
from runner.loop.round.context import LoopContext
from runner.loop.round.errand import Errand, carry_out
from runner.loop.wake import preflight
from runner.loop.wake.sync import Sync
from runner.review.landings import Landed, Landings, LaterItems
from runner.stable.branch import Stable
from runner.stable.changes import history
from runner.stable.committer import Committer
from runner.stable.trailers import REVERTS
from runner.stable.weave import Weave
from runner.workspace.access import Role

log = logging.getLogger(__name__)


class Conflicts(UaError):
    """The agent may be able to resolve it."""


class BuiltOn(UaError):
    """Later items need the change. `names` are those that can be rejected together."""

    def __init__(self, cause: str, names: list[str], other_hint: str = "", output: str = "") -> None:
        together = f"reject them together: `ua reject {shlex.join(names)} --reason …`"
        super().__init__(cause, "; or ".join(filter(None, [together, other_hint])), output)
        self.names = names


class ConflictsWithLaterItems(Conflicts, BuiltOn):
    """Either way out may do."""


@dataclass(frozen=True)
class Rejection:
    reason: str
    resolve: bool = False  # let the agent settle a conflict
    close: bool = False  # cancel the item, so that it is not done again


@dataclass(frozen=True)
class RevertLanding:
    landed: Landed
    rejection: Rejection

    def commit(self, committer: Committer, gated: Gated) -> str:
        tip = gated.tip
        stable = committer.stable
        landed = self.landed
        if Landings(stable).was_reverted(landed.commit):
            raise UaError(f"{landed.name} has been rejected meanwhile", "see `ua review`")
        subject = committer.subject("revert", landed.name, title=landed.title)
        trailers = {REVERTS: landed.commits, "Reason": one_line(self.rejection.reason), **gated.trailers}
        tree = gated.tree
        if landed.item_ids:
            tree = stable.records.tree_with(tree, self._with_items_noted(stable.backlog(tip)))
        return committer.commit(tree, [tip], subject, trailers)

    def _with_items_noted(self, backlog: Backlog) -> Backlog:
        note = f"rejected in review: {self.rejection.reason}"
        if not self.landed.is_item:
            note = f"some of its lines were lost to a conflict, whose resolution was {note}"
        for item in (backlog.items[item_id] for item_id in self.landed.item_ids if item_id in backlog.items):
            if self.rejection.close:
                item = settled(released(item, CANCELLED))
            elif (item.status == DONE or revises(item)) and not self.landed.is_superseded:
                item = settled(released(item, OPEN))
            backlog = backlog.put(item.noting(note))
            if item.status != DONE:
                backlog = with_wholes_reopened(backlog, item)
        return backlog


def reject(
    stable: Stable, names: Sequence[str], rejection: Rejection, stop: threading.Event, execute_job: ExecuteJob
) -> Iterator[Landed]:
    """`names` are ids or commits. Yields each once it is out, newest first. It works while the loop runs."""
    if not rejection.reason.strip():
        raise SetupError("the reason is empty", "say what the next agent must do differently")
    rejection = replace(rejection, reason=stable.without_secrets(rejection.reason.strip()))
    stable.project.config.require_gate()
    Committer(stable).check_identity()
    with LoopContext(stable, stop, execute_job) as context:
        Sync(context, may_call_agent=False).run()
        preflight.check_installed(stable.project, stable.tip(), Role.GATE, context.config.gate)
        landings = Landings(stable)
        chosen = landings.newest_first(
            [landed for name in names for landed in landings.with_parts(landings.find(name))]
        )
        _require_no_dependents(landings, chosen)
        last_parts = {landed.name: landed for landed in chosen}
        for landed in chosen:
            _revert(context, RevertLanding(landed, rejection))
            if landed is last_parts[landed.name] or landed.is_superseded:
                yield landed


def outcome(stable: Stable, landed: Landed) -> str:
    """In words, once it has been rejected."""
    items = [item for item in map(stable.backlog().items.get, landed.item_ids) if item]
    said = f"reverted on {stable.name}"
    (revert,) = history(stable.repo, "-1", f"--grep=^Ua-{REVERTS}: {landed.commit}$", stable.tip(), with_edits=True)
    if revert.facts.resolved and not revert.edits:
        said = "rejected with no line taken out, since the agent's resolution keeps the later work as it is"
    for item in items:
        status = "open again" if item.status == OPEN else item.status
        said += f", and {status}" if landed.is_item else f"; {item.id} is {status}"
    return said


def _require_no_dependents(landings: Landings, chosen: list[Landed]) -> None:
    """A gate that passes without an item does not show that what was built on it still does its job."""
    ids = list(dict.fromkeys(landed.name for landed in chosen if landed.is_item and not landed.is_superseded))
    dependents = landings.dependents(ids)
    if dependents:
        cause = f"{listing(ids)} was not rejected. These build on it: {listing(dependents, 20)}"
        raise BuiltOn(cause, [*ids, *dependents])


def _revert(context: LoopContext, revert: RevertLanding) -> None:
    stable = context.stable
    landed = revert.landed
    transcript = context.transcript(UA_ITEM_ID=landed.name)
    errand = Errand(
        name=landed.name,
        subject=f"reverting {landed.name}",
        situation=f"The change `{one_line(landed.title)}` ({landed.commit}) is being reverted, and the later work is to stay.",
        change=_undoing(stable, landed, revert.rejection.resolve),
        landing=revert,
        may_resolve=revert.rejection.resolve,
        undoes_tests=True,
    )
    failure = carry_out(context, errand, transcript).failure
    later = Landings(stable).later_items(landed)
    if failure:
        transcript.note(item=landed.name, result="failed", summary=str(failure))
        raise _refusal(stable, landed, failure, later, transcript.id)
    transcript.note(item=landed.name, result="rejected", summary=revert.rejection.reason)
    if later.related:
        log.warning(f"{listing(later.related)} came later, and may build on {landed.name}; the gate passes without it")


def _undoing(stable: Stable, landed: Landed, may_resolve: bool) -> Change:
    """Later lines that only touch the change's own are no conflict."""
    objects = stable.repo.objects
    tip = stable.tip()
    first = landed.commits[0]
    as_git_would = Change(landed.commit, landed.without)
    if not landed.is_item or (may_resolve and not landed.revised):
        return as_git_would
    weave = Weave(stable.repo, tip, f"{first}^")
    if weave.paths([first]) and not weave.built_on(landed.commits):
        return Change(tip, objects.scratch_commit(weave.without(landed.commits), tip))
    if not landed.revised:
        return as_git_would
    between = stable.repo.git("rev-list", "--first-parent", landed.commit, f"^{first}").split()
    alone = Weave(stable.repo, landed.commit, f"{first}^").without(set(between) - set(landed.commits))
    whole = objects.scratch_commit(alone)
    return Change(whole, objects.scratch_commit(objects.tree(f"{first}^"), whole))


def _refusal(stable: Stable, landed: Landed, failure: Failure, later: LaterItems, transcript_id: str) -> UaError:
    cause = f"{landed.name} was not rejected, and {stable.name} is unchanged: reverting it failed at {failure}"
    is_conflict = failure.step == FailedAt.MERGE
    hint = "let the agent resolve it, with --resolve" if is_conflict else f"see `ua log {transcript_id}`"
    if later.related:
        cause += f". These build on it: {listing(later.related, 20)}"
        refusal = ConflictsWithLaterItems if is_conflict else BuiltOn
        return refusal(cause, [landed.name, *later.related], hint, failure.output)
    if later.all:
        cause += f". These came later, and may build on it: {listing(later.all, 20)}"
    return (Conflicts if is_conflict else UaError)(cause, hint, failure.output)
