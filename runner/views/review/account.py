"""One account of all that has happened since the last merge, for the terminal, the pull request and the pages."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from operator import attrgetter

from runner.backlog.backlog import Backlog
from runner.backlog.comments import revises, starts_from
from runner.backlog.item import BLOCKED, OPEN, Item
from runner.backlog.waiting import NeedKind, NeedsYou, needs_you
from runner.core.errors import Interrupted, UaError
from runner.core.formats.text import count, listing
from runner.core.git.state import LocalState
from runner.iterations import log
from runner.loop.records import choose, held, journal
from runner.loop.records.merges import failed_merges, held_merge
from runner.review.landings import listed_as
from runner.review.pending import ChangeKind, Pending, PendingChange, pending
from runner.stable import edits
from runner.stable.branch import Stable
from runner.stable.changes import CommittedChange, history, message_of
from runner.stable.edits.held import with_held_edits
from runner.stable.facts import facts_of
from runner.stable.replay import Replayed
from runner.views.review.entries import CONTEXT, ReviewedChange, reviewed
from runner.workspace import transcript

_EXPLAINS = re.compile(r"error|fail|assert|panick|exception|not ok|^E {2,}|[✖✗●]", re.IGNORECASE)
_ROUTINE = re.compile(r"\[INFO\] |-- Performing Test ")  # as Maven and CMake print, with "Errors: 0" or "Failed"
_MOST_EXPLAINING_LINES = 8
_LAST_LINES = 4


@dataclass(frozen=True)
class WaitingItem:
    item: Item
    need: NeedsYou

    @property
    def command(self) -> str:
        return self.need.command(self.item.id)


@dataclass(frozen=True)
class FailedItem:
    item: Item
    cause: str
    rounds: int  # that failed since the last merge
    transcript_id: str
    output: list[str]  # the lines that explain it; for this machine only

    @property
    def state(self) -> str:
        then = "blocked" if self.item.status == BLOCKED else "it will be tried again"
        return f"failed {count(self.rounds, 'round')}; {then}"


@dataclass(frozen=True)
class Account:
    stable: str
    base: str
    gate: str
    notices: list[str]  # of what holds up the loop as a whole
    waiting: list[WaitingItem]
    failures: list[FailedItem]
    entries: list[ReviewedChange]  # riskiest first
    rejected: list[str]
    cost: float
    pending: Pending
    revising: Sequence[str] = ()  # the items whose held change a person has commented on

    @property
    def reverts_of_merged(self) -> list[ReviewedChange]:
        return [entry for entry in self.entries if entry.change.reverts]

    @property
    def needs_you(self) -> bool:
        return bool(self.notices or self.waiting or self.failures)

    @property
    def summary(self) -> str:
        cost = [f"${self.cost:.2f}"] if self.cost else []
        held_changes = sum(one.need.kind == NeedKind.APPROVAL for one in self.waiting)
        if not self.entries and held_changes:
            return ", ".join([f"{count(held_changes, 'held change')} to review, and none on {self.stable}", *cost])
        if not self.entries:
            return ", ".join([f"Nothing to review: {self.stable} has no change that {self.base} lacks", *cost])
        added = sum(map(attrgetter("added"), self.entries))
        removed = sum(map(attrgetter("removed"), self.entries))
        totals = [f"+{added:,} -{removed:,}", *cost]
        flagged = sum(1 for entry in self.entries if entry.flags)
        if flagged:
            totals.append(f"{flagged} flagged")
        return f"{self.stable} has {count(len(self.entries), 'change')} that {self.base} lacks ({', '.join(totals)})"


@lru_cache(maxsize=1)
def _changes(stable: Stable, _tip: str, _base: str) -> tuple[Pending, list[ReviewedChange]]:
    """A server is asked again and again while the branches stay."""
    found = pending(stable)
    entries = reviewed(stable, found.changes, context=0)
    return found, sorted(entries, key=attrgetter("risk"), reverse=True)


def account(stable: Stable) -> Account:
    found, entries = _changes(stable, stable.tip(), stable.base())
    backlog = with_held_edits(stable, stable.backlog(found.tip))  # an answer may wait for the remote
    blocked = [item for item in backlog.items.values() if item.status == BLOCKED]
    return Account(
        stable=stable.name,
        base=stable.branches.base,
        gate=stable.project.config.gate,
        notices=_notices(stable, found),
        waiting=[WaitingItem(item, need) for item in blocked if (need := needs_you(item))],
        failures=_failures(stable, backlog, found.aborted),
        entries=entries,
        rejected=list(found.rejected),
        cost=journal.whole_cost(stable.repo, found.since, found.cost),
        pending=found,
        revising=[item.id for item in backlog.items.values() if _awaits_revision_unlanded(item)],
    )


def _awaits_revision_unlanded(item: Item) -> bool:
    return item.status == OPEN and bool(starts_from(item)) and not revises(item)


def only(review: Account, names: Collection[str]) -> Account:
    """Of these changes, and of nothing else."""
    entries = [entry for entry in review.entries if entry.name in names]
    cost = sum(entry.cost or 0 for entry in entries)
    return replace(review, entries=entries, notices=[], waiting=[], failures=[], rejected=[], revising=[], cost=cost)


def named(stable: Stable, name: str) -> list[ReviewedChange]:
    """An item's changes that await review, or else its latest; or a commit's. Each has its whole diff."""
    name = name.strip()
    item = stable.backlog().items.get(name)
    if item and (held.commit_of(item) or _awaits_revision_unlanded(item)):
        return reviewed(stable, [held_source(stable, item)], CONTEXT)
    merge = held_merge(stable, name)
    if merge:
        return [held_resolution(stable, merge.held)]
    need = needs_you(item) if item else None
    if item and need and not revises(item):
        raise UaError(f"{name} has no change to show, and waits for you; {need}", f"run {need.choices(name)}")
    listed = listed_as(pending(stable), name)
    if listed:
        return reviewed(stable, listed, CONTEXT)
    landed = [line.commit for line in stable.records.log(stable.tip()).of(name) if line.result == log.DONE]
    revision = landed[-1] if landed else name
    is_commit = revision.isalnum() and len(revision) >= 7 and stable.repo.commit(f"{revision}^")
    if not is_commit:
        unlanded = edits.live(stable)[name]
        raise UaError(f"{unlanded.id} has landed no change", f"see its rounds with `ua log {name}`")
    return [commit_change(stable, revision, name if landed else None)]


def what_waits(stable: Stable, name: str) -> list[str]:
    """Why the change of this item or branch is held, and what a person can do; nothing if it is not held."""
    merge = held_merge(stable, name)
    if merge:
        return [f"The merge stopped at {merge.why}"]
    item = stable.backlog().items.get(name.strip())
    need = needs_you(item) if item else None
    if not need:
        return []
    return [f"{name}: {need}", f"Run {need.choices(name)}."]


def commit_change(stable: Stable, revision: str, item_id: str | None = None) -> ReviewedChange:
    """Against its parent, whether or not it awaits review."""
    (change,) = history(stable.repo, "-1", revision)
    return reviewed(stable, [_as_it_stands(change, item_id)], CONTEXT)[0]


def held_resolution(stable: Stable, commit: str) -> ReviewedChange:
    """Against the base's side of each conflict, so that whatever it undoes of that shows."""
    (change,) = history(stable.repo, "-1", commit)
    without = change.parents[-1]
    source = PendingChange(ChangeKind.RESOLUTION, None, change, without, Replayed(without, commit, {}))
    return reviewed(stable, [source], CONTEXT)[0]


def held_source(stable: Stable, item: Item) -> PendingChange:
    """Raises if it is kept on another machine."""
    return _as_it_stands(held.read(stable, item), item.id)


def explaining(output: str) -> list[str]:
    """The lines of a program's output that name an error, and its last ones."""
    lines = [line.rstrip()[:300] for line in output.split("\n") if line.strip()]
    naming = [number for number, line in enumerate(lines) if _EXPLAINS.search(line) and not _ROUTINE.match(line)]
    wanted = sorted({*naming[:_MOST_EXPLAINING_LINES], *range(len(lines))[-_LAST_LINES:]})
    shown: list[str] = []
    for previous, number in zip([-1, *wanted], wanted, strict=False):
        if shown and number > previous + 1:
            shown.append("…")
        shown.append(lines[number])
    return shown


def _as_it_stands(change: CommittedChange, item_id: str | None) -> PendingChange:
    kind = ChangeKind.ITEM if item_id else ChangeKind.COMMIT
    return PendingChange(kind, item_id, change, change.parents[0], Replayed(change.parents[0], change.commit, {}))


def _notices(stable: Stable, found: Pending) -> list[str]:
    merges = failed_merges(LocalState(stable.repo))
    notices = [f"The new commits on {name} could not be merged, at {merge.why}" for name, merge in merges.items()]
    if found.conflicts and not merges:
        conflict = f"{stable.name} conflicts with new commits on {stable.branches.base} in {listing(found.conflicts)}"
        notices.append(f"{conflict}; the next wake merges them")
    wake = journal.last(stable.repo)
    if wake and wake.exit_code not in (None, 0, Interrupted.exit_code) and not merges:
        notices.append(f"The last wake stopped: {wake.reason}")
    return notices


def _failures(stable: Stable, backlog: Backlog, aborted: Sequence[log.Line]) -> list[FailedItem]:
    """Items whose last round failed, and that are still to be done."""
    logged = stable.records.log(stable.tip())
    failures = []
    for item_id, lines in _by_item(aborted).items():
        item = backlog.items.get(item_id)
        if not item or item.status not in (OPEN, BLOCKED) or needs_you(item) or logged.of(item_id)[-1] != lines[-1]:
            continue
        rounds = [facts_of(message_of(stable.repo, line.commit)) for line in lines]
        failed = [facts for facts in rounds if not facts.is_wait]
        if item.status == BLOCKED or choose.failures(item, logged):
            name = failed[-1].transcript if failed else ""
            output = explaining(transcript.facts(stable.repo, name).get("output", ""))
            failures.append(FailedItem(item, lines[-1].summary, len(failed), name, output))
    return failures


def _by_item(lines: Sequence[log.Line]) -> dict[str, list[log.Line]]:
    grouped: dict[str, list[log.Line]] = {}
    for line in lines:
        grouped.setdefault(line.id, []).append(line)
    return grouped
