"""The refs under which ua keeps what it can do without. A damaged one fails every `git fetch` and `git gc`."""

import logging
from contextlib import suppress

from runner.core.errors import Damaged
from runner.core.git import damage
from runner.core.git.command import GitError
from runner.core.git.repo import Move, Repo

log = logging.getLogger(__name__)

KEPT = "refs/ua/kept"  # a round's work so far
ATTEMPTS = "refs/ua/attempts"  # work that did not land
GATING = "refs/ua/gating"  # a stack that is being gated
SEEN = "refs/ua/seen"  # when each clone was last at work
# These two are pushed, and are never dropped for being damaged.
JOBS = "refs/ua/jobs"  # work on its way to or from a worker
HELD = "refs/ua/held"  # a change that waits for a person
_FOLDERS = (f"{KEPT}/", f"{ATTEMPTS}/", f"{GATING}/", f"{SEEN}/")


def drop_damaged(repo: Repo) -> bool:
    """Delete those that are broken, or whose commit is. True if there were any."""
    listed = repo.git.attempt("for-each-ref", "--format=%(refname) %(objectname)", *_FOLDERS)
    damaged = [ref for ref in damage.broken_refs(listed.stderr) if ref.startswith(_FOLDERS)]
    for ref, commit in map(str.split, listed.text.splitlines()):
        try:
            repo.objects.read(commit)
        except Damaged:
            repo.objects.loose.discard_if_damaged(commit)
            damaged.append(ref)
    for ref in damaged:
        log.warning(f"{ref} is damaged, and was deleted; it held nothing that has landed")
        repo.move([Move(ref, None)])
    return bool(damaged)


def delete_refs(repo: Repo, refs: list[str]) -> None:
    if refs:
        with suppress(GitError):  # git may be packing refs; the next wake will do it
            repo.move([Move(ref, None) for ref in refs])
