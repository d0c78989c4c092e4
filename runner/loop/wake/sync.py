"""Sync: bring stable up to date with the remote, the base branch and people's edits."""

import hashlib
import logging
import time
from dataclasses import dataclass

from runner.core.failure import FailedAt
from runner.core.git.state import LocalState, transact_locally
from runner.core.project.notify import notify_once, settled
from runner.landing.entries import Change
from runner.loop.records.merges import FAILED_MERGES, FailedMerge, failed_merges
from runner.loop.round.candidate import Gated
from runner.loop.round.context import LoopContext
from runner.loop.round.errand import Done, Errand, carry_out
from runner.stable.absorbed import ancestor
from runner.stable.committer import Committer
from runner.stable.edits import deliver_pending
from runner.stable.intake import Incoming, incoming, merge_commit, merged_backlog, take_backlog
from runner.stable.rewritten import code_ancestor, dropped, former_base
from runner.workspace.transcript import Transcript

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MergeLanding:
    branch: Incoming

    def commit(self, committer: Committer, gated: Gated) -> str | None:
        if committer.stable.contains(gated.tip, self.branch.commit) and not self.branch.former:
            return None
        return merge_commit(committer, gated.tip, gated.tree, self.branch, gated.trailers)


class Sync:
    def __init__(self, context: LoopContext, may_call_agent: bool = True) -> None:
        self._may_call_agent = may_call_agent
        self._context = context
        self._stable = context.stable
        self.heads_seen: tuple[str, str | None] | None = None
        self.trouble: dict[str, str] = {}  # by branch: why its code is not on stable

    def run(self) -> None:
        stable = self._stable
        transcript = self._context.transcript()
        heads = stable.heads()
        if heads != self.heads_seen:
            self.trouble = {}
            for branch in self._incoming():
                self._take_in(branch, transcript)
            if not self.trouble:
                transact_locally(stable.repo, "synced", lambda state: state.delete(FAILED_MERGES))
                settled(stable.project, "sync")
            self.heads_seen = heads
        stable.align()
        deliver_pending(Committer(stable, transcript))

    def _incoming(self) -> list[Incoming]:
        stable = self._stable
        tip = stable.tip()
        branches = {branch.name: branch for branch in incoming(stable, tip)}
        base = stable.base()
        former = former_base(stable, tip, base)
        if former and dropped(stable, former, base):
            branches[stable.branches.base] = Incoming(stable.branches.base, base, former)
        return list(branches.values())

    def _take_in(self, branch: Incoming, transcript: Transcript) -> None:
        stable = self._stable
        merged_backlog(stable, stable.tip(), branch)  # raises for a broken backlog, before anything is paid
        why = self._earlier_failure(branch) or self._try_merge(branch, transcript)
        if not why:
            return
        trouble = f"the new commits on {branch.name} could not be merged, at {why}"
        self.trouble[branch.name] = trouble
        log.warning(f"{trouble}; only its backlog edits are taken")
        if self._may_call_agent:
            notify_once(stable.project, "sync", trouble)
        take_backlog(Committer(stable, transcript), branch)

    def _earlier_failure(self, branch: Incoming) -> str:
        earlier = failed_merges(LocalState(self._stable.repo)).get(branch.name)
        if earlier and earlier.code == self._code_of(branch) and not earlier.is_due_again:
            return earlier.why
        return ""

    def _try_merge(self, branch: Incoming, transcript: Transcript) -> str:
        """Returns why it failed, or nothing."""
        done = self._merge(branch, transcript)
        failure = done.failure
        if transcript.path.exists():
            result = "failed" if failure else "merged"
            transcript.note(item=branch.name, result=result, summary=str(failure or f"merged into {self._stable.name}"))
        if not failure:
            return ""
        why = str(failure)
        if transcript.path.exists():
            why += f" (transcript {transcript.id})"
        if done.held:
            choices = f"see `ua review {branch.name}`, then run `ua accept {branch.name}` or `ua reject {branch.name}`"
            why = f"the agent's resolution of a conflict, which is held for {why}; {choices}"
        if self._may_call_agent and failure.step != FailedAt.NO_AGENT:
            self._remember(branch, FailedMerge(self._code_of(branch), why, done.held, branch, time.time()))
        return why

    def _merge(self, branch: Incoming, transcript: Transcript) -> Done:
        stable = self._stable
        find_ancestor = code_ancestor if branch.name == stable.branches.base else ancestor
        errand = Errand(
            name=branch.name,
            subject=f"the new commits on {branch.name}",
            situation=f"`{branch.name}` is being merged into `{stable.name}`.",
            change=Change(find_ancestor(stable, stable.tip(), branch.commit), branch.commit),
            landing=MergeLanding(branch),
            may_resolve=self._may_call_agent,
        )
        done = carry_out(self._context, errand, transcript)
        if done.landed:
            log.info(f"took in the new commits on {branch.name}")
        if done.landed and branch.former:
            log.warning(
                f"undid the commits that {branch.name} has dropped; the history of {stable.name} still holds them"
            )
        return done

    def _remember(self, branch: Incoming, merge: FailedMerge) -> None:
        failed = {branch.name: merge}
        transact_locally(
            self._stable.repo, "sync failed", lambda state: state.put(FAILED_MERGES, failed_merges(state) | failed)
        )

    def _code_of(self, branch: Incoming) -> str:
        records = self._stable.records
        config = self._context.config
        parts = [records.code(self._stable.tip()), records.code(branch.commit), config.gate, config.setup]
        return hashlib.sha256("\0".join(parts).encode()).hexdigest()
