"""A person's yes or no to what waits. A held change that is accepted passes the gate like any other."""

import threading
from dataclasses import dataclass, replace

from runner.agents.job import ExecuteJob
from runner.backlog.comments import finished
from runner.backlog.item import Item
from runner.checks.evidence import evidence_of
from runner.core.errors import UaError
from runner.core.failure import FailedAt, Failure
from runner.core.formats.text import listing, one_line
from runner.core.git.diff import Diff
from runner.core.git.state import digest
from runner.landing.entries import Change
from runner.loop.records import held
from runner.loop.records.merges import forget_merge, held_merge
from runner.loop.round.candidate import Gated, Landing
from runner.loop.round.context import LoopContext
from runner.loop.round.errand import Errand, carry_out
from runner.loop.wake.sync import MergeLanding, Sync
from runner.review import actions
from runner.review.reject import Conflicts
from runner.stable import edits
from runner.stable.branch import Stable
from runner.stable.changes import history
from runner.stable.committer import Committer


@dataclass(frozen=True)
class HeldLanding:
    item: Item
    summary: str

    def commit(self, committer: Committer, gated: Gated) -> str | None:
        stable = committer.stable
        backlog = stable.backlog(gated.tip)
        if backlog.items.get(self.item.id) != self.item:
            return None
        done = finished(self.item)
        tree = stable.records.tree_with(gated.tree, backlog.put(done))
        return committer.land(gated.tip, tree, self.item, done.title, gated.trailers, self.summary)


def accept(
    stable: Stable, name: str, resolve: bool, stop: threading.Event, execute_job: ExecuteJob, shown: str | None = None
) -> Item | None:
    """Returns the item, unless there was a held change, which has then landed.

    `name` is an item's id, or a branch whose merge is held. `shown` is the item's version, or that merge's commit.
    """
    if held_merge(stable, name) or held.commit_of(edits.live(stable)[name]):
        land_held(stable, name, resolve, stop, execute_job, shown, stable.repo.actor)
        return None
    return actions.accept(stable, name, shown).after[name]


def decline(stable: Stable, item_id: str, reason: str | None, close: bool, shown: str | None = None) -> Item:
    made = actions.decline(stable, item_id, reason, close, shown)
    item = made.after[item_id]
    if held.commit_of(made.before[item_id]):
        held.drop(stable, item.id)
    return item


def land_held(
    stable: Stable, name: str, resolve: bool, stop: threading.Event, execute_job: ExecuteJob, shown: str | None, by: str
) -> None:
    """It needs no lock, so it works while the loop runs."""
    stable.project.config.require_gate()
    Committer(stable).check_identity()
    with LoopContext(stable, stop, execute_job) as context:
        merge = held_merge(stable, name)
        if merge and merge.branch:
            if shown not in (None, merge.held):
                raise actions.ItemChanged(name)
            _land(context, _errand(stable, name, merge.held, MergeLanding(merge.branch), resolve, by))
            forget_merge(stable, name)
            return
        Sync(context, may_call_agent=False).run()
        item = stable.backlog()[name]
        actions.require_as_shown(item, shown)
        change = held.read(stable, item)
        _require_still_asked(stable, item, change.trailers.get(held.WORDING))
        errand = replace(
            _errand(stable, item.id, change.commit, HeldLanding(item, change.body), resolve, by),
            item_check=item.check,
            own_paths=Diff(stable.repo, change.parents[0], change.commit).present_paths,
            failure_if_empty=Failure(FailedAt.AGENT, "its change has landed by another way"),
        )
        _land(context, errand)
        held.drop(stable, item.id)


def _require_still_asked(stable: Stable, item: Item, wording: str | None) -> None:
    if wording != digest(item.wording):
        hint = f"`ua reject {item.id}` has it done again"
        raise UaError(f"{item.id} was reworded after its change was made", hint)
    unfinished = stable.backlog().waits_for(item)
    if unfinished:
        raise UaError(f"{item.id} depends on {listing(unfinished)}", "accept it once that is done")


def _errand(stable: Stable, name: str, commit: str, landing: Landing, resolve: bool, by: str) -> Errand:
    (change,) = history(stable.repo, "-1", commit)
    return Errand(
        name=name,
        subject=name,
        situation=f"The accepted change for `{name}` is being landed on later work.",
        change=Change(change.parents[0], commit),
        landing=landing,
        may_resolve=resolve,
        facts=change.facts,
        evidence=replace(evidence_of(change.message), accepted_by=one_line(by)),
    )


def _land(context: LoopContext, errand: Errand) -> None:
    transcript = context.transcript(UA_ITEM_ID=errand.name)
    transcript.write(f"landing what was held for {errand.name}")
    done = carry_out(context, errand, transcript)
    transcript.note(item=errand.name, result="accepted" if done.landed else "failed", summary=str(done.failure or ""))
    if not done.landed:
        raise _refusal(errand.name, done.failure, transcript.id)


def _refusal(name: str, failure: Failure | None, transcript_id: str) -> UaError:
    if not failure:
        return UaError(f"{name} has changed meanwhile, so nothing landed", "see `ua status`")
    cause = f"{name} is still held: on today's code it fails at {failure}"
    otherwise = f"or have it done again, with `ua reject {name}`"
    if failure.step == FailedAt.MERGE:
        return Conflicts(cause, f"let the agent resolve it, with --resolve; {otherwise}")
    return UaError(cause, f"see `ua log {transcript_id}`; {otherwise}", failure.output)
