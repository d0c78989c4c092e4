"""`ua merge`: the one way in which ua writes the base branch."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.core.errors import UaError
from runner.core.formats.text import listing
from runner.core.git import remote
from runner.core.git.repo import Move
from runner.review.choosing import Choice, choose
from runner.review.offer import failure_on_the_base, on_the_base
from runner.review.pending import Pending, pending
from runner.review.people import require_person
from runner.stable import local_branches
from runner.stable.branch import Stable

_TRIES = 5


class PushRefused(UaError):
    """A pull request may still be possible."""


@dataclass(frozen=True)
class Merged:
    choice: Choice
    said: str


def merge(stable: Stable, names: Sequence[str], stop: threading.Event, found: Pending | None = None) -> Merged:
    """`names` are ids or commits. It works while the loop runs."""
    require_person("`ua merge`")
    stable.project.config.require_gate()
    choice = choose(stable, found or pending(stable), names)
    versions = list({change.name: change.change.commit for change in choice.changes}.values())
    for _ in range(_TRIES):
        head = on_the_base(stable, choice)
        _require_gate_passed(stable, choice, head, stop)
        if _move_base(stable, choice.pending.base, head):
            return Merged(choice, _in_words(stable, choice))
        choice = choose(stable, pending(stable), versions)
    raise UaError(f"{stable.branches.base} moved each of {_TRIES} times, so nothing was merged", "try again")


def _require_gate_passed(stable: Stable, choice: Choice, head: str, stop: threading.Event) -> None:
    failure, transcript_id = failure_on_the_base(stable, choice, head, stop)
    if not failure:
        return
    cause = f"nothing was merged: with {listing(choice.names)}, {stable.branches.base} would fail at {failure}"
    earlier = _left_out_before(choice)
    if earlier:
        cause += f". These landed earlier, and may be needed: {listing(earlier, 20)}"
    raise UaError(cause, f"see `ua log {transcript_id}`", failure.output)


def _left_out_before(choice: Choice) -> list[str]:
    names = [change.name for change in choice.pending.changes]
    last = max(place for place, name in enumerate(names) if name in choice.names)
    return [name for name in choice.left if name in names[:last]]


def _move_base(stable: Stable, base: str, head: str) -> bool:
    """False means that someone else moved it first."""
    if stable.project.remote:
        return _push(stable, stable.project.remote, base, head)
    name = stable.branches.base
    branch = local_branches.read(stable.repo, [name])[name]
    if branch.commit != base:
        return False
    if not branch.checkout:
        return stable.repo.move([Move(f"refs/heads/{name}", head, old=base)])
    refusal = local_branches.fast_forward(Path(branch.checkout), name, head)
    if refusal is not None:
        cause = f"nothing was merged: {name} is checked out in {branch.checkout}, and git would not move it"
        raise UaError(cause, "commit or stash your edits there, and try again", refusal)
    return True


def _push(stable: Stable, remote_name: str, base: str, head: str) -> bool:
    name = stable.branches.base
    result = remote.push(stable.repo, remote_name, [f"{head}:refs/heads/{name}"])
    stable.fetch()
    if stable.contains(stable.base(), head) or not result.code:  # the answer may have been lost
        return True
    if stable.base() != base:
        return False
    cause = f"nothing was merged: {remote_name} refused the push to {name}, which may be protected"
    raise PushRefused(cause, "open a pull request, with `ua review --pr [ID…]`", result.stderr)


def _in_words(stable: Stable, choice: Choice) -> str:
    said = f"merged into {stable.branches.base}: {listing(choice.names, 20)}"
    if choice.left:
        said += f"; still up for review: {listing(choice.left, 20)}"
    return said
