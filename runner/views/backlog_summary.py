"""What the backlog and the log come to. It is worked out once for each state of the branches."""

import time
from collections import Counter
from dataclasses import dataclass, field, replace

import msgspec

from runner.backlog.backlog import PATH, Backlog
from runner.backlog.filing import SPLIT_FROM
from runner.backlog.item import BLOCKED, DONE, OPEN, Item, as_id
from runner.backlog.links import link_of
from runner.backlog.waiting import NeedsYou, needs_you
from runner.core import files
from runner.core.cache import CacheEntry
from runner.core.errors import SetupError
from runner.core.formats import clock
from runner.core.formats.text import printable
from runner.core.git.state import State, digest
from runner.loop.records import choose, journal
from runner.stable import edits
from runner.stable.branch import Stable
from runner.stable.unmerged import unmerged
from runner.views.report import Tally, report

DAYS = 14
LISTED = 5
MOST_IDS = 100


@dataclass(frozen=True)
class BacklogSummary:
    statuses: dict[str, int] = field(default_factory=dict)
    ready: int = 0
    next: list[tuple[str, str]] = field(default_factory=list)  # ids and titles
    blocked: list[str] = field(default_factory=list)
    waiting: dict[str, NeedsYou] = field(default_factory=dict)  # by id
    unreviewed: int = 0
    links: dict[str, dict[str, str]] = field(default_factory=dict)  # by id, of those that are not over
    unseen: list[str] = field(default_factory=list)  # items with edits that the loop cannot see
    moved_at: float = 0  # when code last landed on stable
    still_seconds: int = 0  # since then
    days: dict[str, Tally] = field(default_factory=dict)
    error: str = ""


def backlog_summary(stable: Stable) -> BacklogSummary:
    summary = _remembered(stable)
    if not summary.moved_at:
        return summary
    return replace(summary, still_seconds=max(0, int(time.time() - summary.moved_at)))


def _remembered(stable: Stable) -> BacklogSummary:
    if not stable.repo.commit(stable.project.base_ref):
        return BacklogSummary()
    cache = CacheEntry(stable.repo.private / "glance", _cache_key(stable))
    cached = cache.read()
    if cached:
        return msgspec.json.decode(cached, type=BacklogSummary)
    try:
        summary = _work_out(stable)
    except SetupError as error:
        return BacklogSummary(error=error.told)
    cache.write(msgspec.json.encode(summary))
    return summary


def _cache_key(stable: Stable) -> str:
    repo = stable.repo
    spent = State(repo).id(journal.SPENT)
    local = (repo.commit("HEAD"), files.stamp(repo.root / PATH), spent)
    today = clock.stamp(stable.project.config.timezone)[:10]
    return digest(edits.live_sources(stable), local, today)


def _work_out(stable: Stable) -> BacklogSummary:
    backlog = edits.live(stable)
    ready = choose.in_order(backlog, stable.records.log(stable.tip()))
    needs = {item.id: needs_you(item) for item in backlog.items.values() if item.status == BLOCKED}
    blocked = [item_id for item_id, need in needs.items() if not need]
    return BacklogSummary(
        statuses=dict(Counter(item.status for item in backlog.items.values())),
        ready=len(ready),
        next=[(printable(item.id), printable(item.title)) for item in ready[:LISTED]],
        blocked=[printable(item_id) for item_id in blocked[:MOST_IDS]],
        waiting={
            printable(item_id): replace(need, text=printable(need.text)) for item_id, need in needs.items() if need
        },
        unreviewed=_count_unreviewed(stable, backlog),
        links={printable(item.id): link_of(item).urls for item in backlog.items.values() if _is_on_the_forge(item)},
        unseen=[printable(item_id) for item_id in edits.unseen(stable)[:MOST_IDS]],
        moved_at=_moved_at(stable),
        days=report(stable, DAYS * 86400).days,
    )


def _is_on_the_forge(item: Item) -> bool:
    link = link_of(item)
    return bool(link.pull or (link.issue and item.status in (OPEN, BLOCKED)))


def _count_unreviewed(stable: Stable, backlog: Backlog) -> int:
    on_base = set(stable.records.log(stable.base()).lines)
    last_landings = {line.id: line for line in stable.records.log(stable.tip()).lines if line.result == DONE}
    pending = [item_id for item_id, line in last_landings.items() if line not in on_base and item_id in backlog.items]
    pending = _less_those_merged_singly(stable, {item_id: last_landings[item_id].commit for item_id in pending})
    wholes = {as_id(item.fields[SPLIT_FROM]) for item in backlog.items.values() if SPLIT_FROM in item.fields}
    return sum(backlog.items[item_id].status == DONE and item_id not in wholes for item_id in pending)


def _less_those_merged_singly(stable: Stable, commits: dict[str, str]) -> list[str]:
    """A part of the review reaches the base with no line of the log. `commits` is by id."""
    oldest = next(filter(None, map(stable.repo.commit, filter(str.isalnum, commits.values()))), None)
    if not oldest or stable.contains(oldest, stable.base()):
        return list(commits)
    lacking = {change.commit[:7] for change in unmerged(stable, stable.tip(), stable.base()).commits}
    return [item_id for item_id, commit in commits.items() if commit[:7] in lacking]


def _moved_at(stable: Stable) -> float:
    """Notes of failures and backlog edits move stable too, but they are no result."""
    options = ("-1", "--first-parent", "--no-show-signature", "--format=%ct")
    return int(stable.repo.git("log", *options, stable.tip(), "--", ":/", ":(top,exclude).ua") or 0)
