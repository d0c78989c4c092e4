"""A person's push to a pull request. It is taken into stable as a revision of the item, and never overwritten."""

from collections.abc import Set
from dataclasses import dataclass

from runner.backlog.comments import REVISES
from runner.backlog.item import DONE, OPEN, Item
from runner.backlog.links import Message, having_handled, link_of, with_message
from runner.checks.evidence import evidence_of
from runner.core.failure import FailedAt, Failure
from runner.core.formats.text import escaped, listing
from runner.core.git import remote
from runner.forge.exchange.context import Context
from runner.forge.pushing import marker_of
from runner.landing.entries import Change
from runner.loop.round.candidate import Gated
from runner.loop.round.context import LoopContext
from runner.loop.round.errand import Done, Errand, carry_out
from runner.loop.wake.sync import Sync
from runner.review.landings import listed_as
from runner.review.pending import pending
from runner.stable.absorbed import merge_base
from runner.stable.branch import Stable
from runner.stable.changes import CommittedChange, history
from runner.stable.committer import Committer
from runner.stable.conflicts import decided
from runner.stable.facts import Facts

PUSH = "push"  # the kind of event

_TAKEN_ALREADY = Failure(FailedAt.AGENT, "it changes nothing")


@dataclass(frozen=True)
class PushLanding:
    item: Item
    latest: CommittedChange
    event: str
    credit: str

    def commit(self, committer: Committer, gated: Gated) -> str | None:
        backlog = committer.stable.backlog(gated.tip)
        if backlog.items.get(self.item.id) != self.item:
            return None
        tree = committer.stable.records.tree_with(gated.tree, backlog.put(having_handled(self.item, self.event)))
        revising = self.item.with_(status=OPEN, **{REVISES: self.latest.commit})
        body = f"{self.latest.body}\n\n{self.credit}".strip()
        return committer.land(gated.tip, tree, revising, self.item.title, gated.trailers, body)


def take_all(context: Context, closed: Set[int]) -> None:
    """One to an item that awaits a revision is taken after that."""
    for number, items in context.pulls().items():
        item = items[-1]
        link = link_of(item)
        head = context.head(link.branch)
        is_new = head and head != context.last_push(link.branch) and f"refused-{head}" not in link.handled
        if is_new and number not in closed and item.status == DONE:
            with context.step():
                if context.will(f"#{number}: take the push to {link.branch} into {context.stable.name}"):
                    _take(context, item, head)


def _take(context: Context, item: Item, head: str) -> None:
    link = link_of(item)
    event = f"{PUSH}-{head}"
    if event not in link.handled:
        done = _land(context, item.id, head, event)
        if done.failure and done.failure != _TAKEN_ALREADY:
            context.change([item.id], lambda item: _refused(context, item, head, done))
            return
        if not done.landed and not done.failure:  # the item has changed meanwhile
            return
        if not done.landed:
            context.change([item.id], lambda item: having_handled(item, event))
    remote.push(context.stable.repo, context.remote, [f"+{head}:{marker_of(link.branch)}"])
    context.fetch()


def _land(context: Context, item_id: str, head: str, event: str) -> Done:
    stable = context.stable
    with LoopContext(stable, context.options.stop) as loop:
        Sync(loop, may_call_agent=False).run()
        item = stable.backlog()[item_id]
        listed = listed_as(pending(stable), item.id)
        if not listed:
            return Done(failure=_TAKEN_ALREADY)
        latest = listed[-1].change
        known = context.last_push(link_of(item).branch) or stable.base()
        authors = listing(
            dict.fromkeys(one.author for one in history(stable.repo, head, f"^{known}", f"^{stable.base()}"))
        )
        credit = f"{authors or 'A person'} pushed {head[:12]} to its pull request. Of the checks, only the gate has run since."
        errand = Errand(
            name=item.id,
            subject=f"the push to {link_of(item).branch}",
            situation="",
            change=Change(_without_push(stable, known, head), head),
            landing=PushLanding(item, latest, event, credit),
            may_resolve=False,
            failure_if_empty=_TAKEN_ALREADY,
            facts=Facts(agent=latest.facts.agent),
            evidence=evidence_of(latest.message),
        )
        transcript = loop.transcript(UA_ITEM_ID=item.id)
        transcript.write(errand.subject)
        done = carry_out(loop, errand, transcript)
    transcript.note(item=item.id, result="merged" if done.landed else "failed", summary=str(done.failure or credit))
    return done


def _without_push(stable: Stable, known: str, head: str) -> str:
    """What ua knew of the branch, with as much of the base as the person has merged or rebased it onto."""
    fork = merge_base(stable, head, stable.base())
    merged = stable.records.merge_code(merge_base(stable, known, fork), known, fork)
    return stable.repo.objects.scratch_commit(decided(stable.repo.objects, merged, "theirs", fork))


def _refused(context: Context, item: Item, head: str, done: Done) -> Item:
    text = (
        f"{head[:12]} could not be taken into `{context.stable.name}`: it fails at {escaped(str(done.failure))}. "
        "ua leaves this branch alone until a push that passes. You can still merge it."
    )
    event = f"refused-{head}"
    return with_message(having_handled(item, event), Message(link_of(item).pull, event, text))
