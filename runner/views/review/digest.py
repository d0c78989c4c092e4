"""`digest`: a short review, sent to `notify` after each of its slots."""

import time

import msgspec

from runner.core.formats.text import one_line, shortened
from runner.core.git.state import State, transact
from runner.core.project.notify import notify_once
from runner.core.project.project import Project
from runner.scheduler import slots
from runner.stable.branch import Stable
from runner.views.review.account import Account, account

_LOOKED = "loop/digest.json"
_A_YEAR = 366 * 24 * 3600
_MOST_LINES = 10  # of each kind
_LONGEST_LINE = 200


class Looked(msgspec.Struct):
    slot: float = 0
    rounds: int = 0  # that the log had by then


def send_if_due(project: Project) -> None:
    config = project.config
    if not config.digest or not config.notify:
        return
    last = State(project.repo).load(_LOOKED, Looked) or Looked()
    now = time.time()
    after = last.slot if last.slot <= now else 0  # the clock may have gone back
    due = slots.latest(config.digest, config.timezone, max(after, now - _A_YEAR), now, most=1)
    if not due:
        return
    stable = Stable(project)
    looked = Looked(due[0], len(stable.records.log(stable.tip()).lines))
    if looked.rounds != last.rounds:
        review = account(stable)
        has_news = bool(review.entries or review.needs_you)
        if has_news and not notify_once(project, "digest", text(review), occasion=str(looked.slot)):
            return
    transact(project.repo, "digest", lambda state: state.put(_LOOKED, looked))


def text(review: Account) -> str:
    """It holds no program's output."""
    needs = [
        *review.notices,
        *(f"{one.item.id}: {one.need}" for one in review.waiting),
        *(f"{one.item.id}: {one.state}" for one in review.failures),
    ]
    changes = [f"{entry.name}: {entry.title}{' (flagged)' if entry.flags else ''}" for entry in review.entries]
    parts = [f"{review.summary}.", _listed("Needs you", needs), _listed("Landed", changes), "See `ua review`."]
    return "\n\n".join(filter(None, parts))


def _listed(heading: str, texts: list[str]) -> str:
    lines = [f"- {shortened(one_line(one), _LONGEST_LINE)}" for one in texts[:_MOST_LINES]]
    if len(texts) > _MOST_LINES:
        lines.append(f"- and {len(texts) - _MOST_LINES} more")
    return "\n".join([f"{heading}:", *lines]) if lines else ""
