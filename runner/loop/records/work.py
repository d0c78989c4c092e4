"""A round's work so far, kept under a ref so that a crash or an outage costs no second agent call."""

import hashlib
import json
import logging
from dataclasses import dataclass, field, replace

import msgspec

from runner.agents.job import JobResult, Purpose
from runner.agents.output.report import AgentReport
from runner.agents.presets.preset import total
from runner.backlog.item import OPEN, Item
from runner.backlog.waiting import needs_you
from runner.checks.evidence import Verdict
from runner.core.errors import Damaged
from runner.core.failure import Failure
from runner.core.git import securing
from runner.core.git.repo import Move, Repo
from runner.core.git.scratch_refs import ATTEMPTS, KEPT
from runner.iterations.log import Log
from runner.stable.branch import Stable
from runner.stable.facts import Spent
from runner.workspace import transcript


def with_call(spent: Spent, call: JobResult) -> Spent:
    tokens = total([spent.tokens, call.reply.tokens])
    cost = total([spent.cost, call.reply.cost])
    return Spent(spent.seconds + call.seconds, None if tokens is None else int(tokens), cost)


@dataclass(frozen=True)
class Work:
    item_id: str
    fingerprint: str
    base: str
    tree: str
    due: Purpose | None = Purpose.IMPLEMENT  # of the agent's next call; None once the tree is ready for the gate
    attempt: int = 1
    conflicts: tuple[str, ...] = ()
    failure: Failure | None = None  # what a repair must fix
    spent: Spent = field(default_factory=Spent)
    report: AgentReport = field(default_factory=AgentReport)
    verdict: Verdict | None = None  # the reviewer's, on this tree
    findings: tuple[str, ...] = ()  # the reviewer's last, on this tree or an earlier one
    rounds_logged: int | None = None  # of the item, before this one
    agent: str = ""  # the name of the last one that worked on it
    transcript_id: str = ""  # where the output of `failure` is


def fingerprint(item: Item, log: Log) -> str:
    """Work is good for one wording of an item, and for one round."""
    asked = [item.id, *item.wording, len(log.of(item.id))]
    return hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:16]


def pick_up(stable: Stable, item: Item) -> Work:
    """The work that an earlier wake left, or a fresh start."""
    repo = stable.repo
    tip = stable.tip()
    log = stable.records.log(tip)
    fresh = Work(item.id, fingerprint(item, log), tip, repo.objects.tree(tip), rounds_logged=len(log.of(item.id)))
    try:
        work = _read(repo, _ref(item.id))
    except Damaged as error:
        return _start_again(repo, fresh, error)
    if not work:
        return fresh
    if work.fingerprint != fresh.fingerprint:
        is_in_log = work.rounds_logged != fresh.rounds_logged
        return fresh if is_in_log else replace(fresh, spent=work.spent)
    try:
        _secure(repo, work)
    except Damaged as error:
        return _start_again(repo, replace(fresh, spent=work.spent), error)
    if work.due == Purpose.IMPLEMENT and work.tree == repo.objects.tree(work.base):
        return replace(fresh, spent=work.spent)
    return _with_output(work, transcript.facts(repo, work.transcript_id).get("output", ""))


def _start_again(repo: Repo, fresh: Work, error: Damaged) -> Work:
    logging.getLogger(__name__).warning(f"{fresh.item_id} starts again, since its kept work is lost: {error.message}")
    securing.prepare_to_write_again(repo)
    keep(repo, fresh)
    return fresh


def keep(repo: Repo, work: Work) -> str:
    """Returns the work's commit, which the ref also shields from `git gc`."""
    fields = msgspec.to_builtins(_with_output(work, ""))
    return _put_under(repo, _ref(work.item_id), work, f"candidate\n\n{json.dumps(fields)}")


def shelve(repo: Repo, work: Work, transcript_id: str) -> str:
    """Keep work that will not land, for a person to look at. Returns its ref."""
    ref = f"{ATTEMPTS}/{transcript_id}"
    _put_under(repo, ref, work, f"attempt at {work.item_id}")
    return ref


def _put_under(repo: Repo, ref: str, work: Work, message: str) -> str:
    def write() -> str:
        _secure(repo, work)
        commit = repo.objects.scratch_commit(work.tree, work.base, message=message)
        repo.move([Move(ref, commit)])
        return commit

    return securing.written_again_if_lost(repo, write)


def _secure(repo: Repo, work: Work) -> None:
    securing.secure_tree(repo, work.tree, known=repo.objects.tree(work.base))


def carry_over(stable: Stable, work: Work, item: Item) -> None:
    """Have the item's next round start from this work, whose cost is in the log by now."""
    log = stable.records.log(stable.tip())
    carried = replace(work, fingerprint=fingerprint(item, log), rounds_logged=len(log.of(item.id)), spent=Spent())
    keep(stable.repo, carried)


def forget(repo: Repo, work: Work) -> None:
    keep(repo, replace(work, fingerprint=""))  # deleting a ref needs a lock that updating one does not


def spent_refs(stable: Stable) -> list[str]:
    """The refs of work that no round will pick up again."""
    tip = stable.tip()
    items = stable.backlog(tip).items
    log = stable.records.log(tip)

    def is_wanted(work: Work | None) -> bool:
        if not work or work.item_id not in items:
            return False
        item = items[work.item_id]
        is_left_to_do = item.status == OPEN or needs_you(item) is not None
        return is_left_to_do and work.fingerprint == fingerprint(item, log)

    return [ref for ref in stable.repo.refs(KEPT) if not is_wanted(_read(stable.repo, ref))]


def _ref(item_id: str) -> str:
    name = hashlib.sha256(item_id.encode(errors="replace")).hexdigest()[:16]
    return f"{KEPT}/{name}"


def _read(repo: Repo, ref: str) -> Work | None:
    commit = repo.objects.read(ref)
    if commit is None:
        return None
    last_line = commit.rstrip().rpartition(b"\n")[2]
    return msgspec.convert(json.loads(last_line), Work)  # json, since a file's name may not be valid Unicode


def _with_output(work: Work, output: str) -> Work:
    """A program's output stays out of git."""
    if not work.failure:
        return work
    return replace(work, failure=replace(work.failure, output=output))
