"""A person's yes or no to what waits. A held change that is accepted passes the gate like any other."""

import threading
from dataclasses import dataclass

from runner.agents.failure import FailedAt, Failure
from runner.agents.job import ExecuteJob
from runner.backlog import filing
from runner.backlog.item import DONE, Item
from runner.backlog.waiting import released
from runner.core.errors import UaError
from runner.core.formats.text import listing, one_line
from runner.core.git.diff import Diff
from runner.core.git.state import digest
from runner.loop import held
from runner.loop.context import LoopContext
from runner.loop.evidence import evidence_of
from runner.loop.gates.results import REFUSED
from runner.loop.landing.entries import Change
from runner.loop.landing.submission import Decision, Gated, Landing, Submission
from runner.loop.reject import Conflicts
from runner.loop.resolve import Resolver, Situation
from runner.loop.sync import MergeLanding, Sync, forget_merge, held_merge
from runner.stable import actions, edits
from runner.stable.branch import Stable
from runner.stable.changes import CommittedChange, history, words_in
from runner.stable.committer import Committer, Trailers, Words


@dataclass(frozen=True)
class HeldLanding:
    item: Item
    summary: str

    @property
    def item_check(self) -> str:
        return self.item.check

    @property
    def failure_if_empty(self) -> Failure:
        return Failure(FailedAt.AGENT, "its change has landed by another way")

    def commit(self, committer: Committer, tip: str, gated: Gated) -> str | None:
        stable = committer.stable
        backlog = stable.backlog(tip)
        if backlog.items.get(self.item.id) != self.item:
            return None
        done = released(self.item, DONE).without(filing.SPLIT_INTO)
        tree = stable.records.tree_with(gated.tree, backlog.put(done))
        trailers = {**gated.trailers, "Gate": stable.project.config.gate_hash, "Gate-Seconds": f"{gated.seconds:.1f}"}
        return committer.land(tip, tree, done, done.title, trailers, self.summary)


def accept(
    stable: Stable, name: str, resolve: bool, stop: threading.Event, execute_job: ExecuteJob, shown: str | None = None
) -> Item | None:
    """Returns the item, unless there was a held change, which has then landed.

    `name` is an item's id, or a branch whose merge is held. `shown` is the item's version, or that merge's commit.
    """
    if held_merge(stable, name) or held.commit_of(edits.live(stable)[name]):
        _land_held(stable, name, resolve, stop, execute_job, shown)
        return None
    return actions.accept(stable, name, shown).after[name]


def decline(stable: Stable, item_id: str, reason: str | None, close: bool, shown: str | None = None) -> Item:
    made = actions.decline(stable, item_id, reason, close, shown)
    item = made.after[item_id]
    if held.commit_of(made.before[item_id]):
        held.drop(stable, item.id)
    return item


def _land_held(
    stable: Stable, name: str, resolve: bool, stop: threading.Event, execute_job: ExecuteJob, shown: str | None
) -> None:
    """It needs no lock, so it works while the loop runs."""
    stable.project.config.require_gate()
    Committer(stable).check_identity()
    with LoopContext(stable, stop, execute_job) as context:
        merge = held_merge(stable, name)
        if merge and merge.branch:
            if shown not in (None, merge.held):
                raise actions.ItemChanged(name)
            _land(context, name, merge.held, MergeLanding(merge.branch), resolve)
            forget_merge(stable, name)
            return
        Sync(context, may_call_agent=False).run()
        item = stable.backlog()[name]
        actions.require_as_shown(item, shown)
        change = held.read(stable, item)
        _require_still_asked(stable, item, change.trailers.get(held.WORDING))
        _land(context, item.id, change.commit, HeldLanding(item, change.body), resolve)
        held.drop(stable, item.id)


def _require_still_asked(stable: Stable, item: Item, wording: str | None) -> None:
    if wording != digest(item.wording):
        hint = f"`ua reject {item.id}` has it done again"
        raise UaError(f"{item.id} was reworded after its change was made", hint)
    unfinished = stable.backlog().waits_for(item)
    if unfinished:
        raise UaError(f"{item.id} depends on {listing(unfinished)}", "accept it once that is done")


def _land(context: LoopContext, name: str, commit: str, landing: Landing, resolve: bool) -> None:
    repo = context.repo
    transcript = context.transcript(UA_ITEM_ID=name)
    transcript.write(f"landing what was held for {name}")
    change = Change(repo.require_commit(f"{commit}^"), commit)
    (held_change,) = history(repo, "-1", commit)
    trailers = {**_trailers(held_change), "Accepted-By": one_line(repo.actor)}
    own_paths = Diff(repo, change.base, commit).present_paths if isinstance(landing, HeldLanding) else ()
    with context.activities.line(name) as show, context.queue.place() as place:
        submission = Submission(change, landing, transcript, show, trailers, own_paths)
        decision = place.decide(submission)
        if decision.stack.conflicts and resolve:
            situation = Situation(name, f"The accepted change for `{name}` is being landed on later work.")
            decision = Resolver(context, situation, submission).try_again(place, decision)
    transcript.note(item=name, result="accepted" if decision.landed else "failed", summary=str(decision.failure or ""))
    if not decision.landed:
        raise _refusal(name, decision, transcript.id)


def _trailers(held_change: CommittedChange) -> Trailers:
    facts = {key: value for key, value in held_change.trailers.items() if key != held.WORDING}
    resolution = Words(words_in(held_change.message, "Resolution"))
    refused = Words(words_in(held_change.message, REFUSED))
    return {**facts, "Resolution": resolution, REFUSED: refused, **evidence_of(held_change).trailers}


def _refusal(name: str, decision: Decision, transcript_id: str) -> UaError:
    if not decision.failure:
        return UaError(f"{name} has changed meanwhile, so nothing landed", "see `ua status`")
    cause = f"{name} is still held: on today's code it fails at {decision.failure}"
    otherwise = f"or have it done again, with `ua reject {name}`"
    if decision.failure.step == FailedAt.MERGE:
        return Conflicts(cause, f"let the agent resolve it, with --resolve; {otherwise}")
    return UaError(cause, f"see `ua log {transcript_id}`; {otherwise}", decision.failure.output)
