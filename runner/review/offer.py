"""The chosen changes as commits on the base: for `ua merge`, a branch or a pull request."""

import logging
import threading
from contextlib import closing
from dataclasses import replace
from functools import partial

from runner.agents.keys import known_secrets
from runner.core.errors import SetupError
from runner.core.failure import Failure
from runner.core.formats.text import listing
from runner.core.git import securing
from runner.core.git.repo import Move
from runner.core.project.secrets import Secrets
from runner.iterations import log
from runner.landing.gates.pool import GatePool
from runner.review.choosing import Choice
from runner.review.pending import ChangeKind, PendingChange
from runner.stable.absorbed import ancestor
from runner.stable.branch import Stable
from runner.stable.committer import Committer
from runner.stable.intake import Incoming, merged_backlog
from runner.stable.trailers import TAKES, with_more
from runner.workspace.transcript import Transcript


def make_branch(stable: Stable, choice: Choice, name: str) -> str:
    _require_free_name(stable, name)
    commit = on_the_base(stable, choice)
    stable.repo.move([Move(f"refs/heads/{name}", commit, old="")])
    return commit


def on_the_base(stable: Stable, choice: Choice) -> str:
    """A commit for each change; and if none is left out, a last one with the records."""
    committer = Committer(stable)
    found = choice.pending
    head = code_on_the_base(stable, choice)
    tree = head if choice.left else _with_merged_records(stable, head, found.tip, found.base)
    if stable.repo.objects.tree(tree) != stable.repo.objects.tree(head):
        head = committer.commit(tree, [head], committer.subject("backlog", f"from {stable.name}", "take records"))
    securing.secure_commits(stable.repo, head, known=[found.base])
    return head


def code_on_the_base(stable: Stable, choice: Choice) -> str:
    committer = Committer(stable)
    committer.check_identity()
    head = choice.pending.base
    takes: list[str] = []
    for change in choice.changes:
        takes += change.commits
        if change.replayed.edits:  # or a conflict has cost it every line, and the resolution takes it along
            head = _copy(committer, change, takes, head)
            takes = []
    return head


def failure_on_the_base(stable: Stable, choice: Choice, head: str, stop: threading.Event) -> tuple[Failure | None, str]:
    """What the gate says of `head`, and the id of its transcript. It runs unless it has seen that code."""
    transcript = Transcript(stable.repo, partial(known_secrets, Secrets.of(stable.project)), stop=stop)
    why = f"running the gate on {stable.branches.base} with {listing(choice.names)}"
    with closing(GatePool(stable)) as gates:
        if not gates.results.known(head):
            logging.getLogger(__name__).info(why)
        failure = gates.result(head, transcript, why).failure
    if failure:
        transcript.note(item=stable.branches.base, result="failed", summary=str(failure))
    return failure, transcript.id


def _require_free_name(stable: Stable, name: str) -> None:
    ref = f"refs/heads/{name}"
    is_reserved = name.startswith(("-", "ua/")) or name in vars(stable.branches).values()
    if is_reserved or stable.repo.git.ask("check-ref-format", ref) is None:
        raise SetupError(f"{name!r} cannot be the branch's name", "try one such as review/monday")
    if stable.repo.objects.id(ref):
        raise SetupError(f"the branch {name} exists", "choose another name; ua moves no branch of yours")


def _copy(committer: Committer, pending: PendingChange, takes: list[str], parent: str) -> str:
    """It keeps its author, date and message, by which lint knows a copy."""
    edits = pending.replayed.edits
    change = pending.change
    if pending.kind == ChangeKind.RESOLUTION:
        subject = f"chore(sync): {change.subject[0].lower()}{change.subject[1:]}"
        change = replace(change, message=subject + "\n" + change.message.partition("\n")[2])
    tree = committer.stable.repo.objects.edit(parent, {path: edit.new for path, edit in edits.items()})
    change = replace(change, message=with_more(change.message, TAKES, takes))
    return committer.copy(change, tree, parent)


def _with_merged_records(stable: Stable, code: str, tip: str, base: str) -> str:
    records = stable.records
    backlog = merged_backlog(stable, tip, Incoming(stable.branches.base, base))
    united = log.parse(log.union(records.log(base).data, records.log(tip).data))
    code = records.with_lessons_merged(code, ancestor(stable, tip, base), tip, base)
    if records.backlog_blob(tip):
        return records.tree_with(code, backlog=backlog, log=united)
    return records.tree_with(code, log=united)
