"""Before a ref is given new objects: making sure that all of them are there, whole, and on disk.

Git checks only the commit that a ref names. What that leads to may have been pruned, or may be a file that a power
cut emptied, which git takes for the object and does not write again.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from runner.core import files
from runner.core.errors import Damaged
from runner.core.git import damage, pruning
from runner.core.git.command import GitError
from runner.core.git.repo import Repo
from runner.core.git.trees import FOLDER, SUBMODULE

T = TypeVar("T")
_RETRIES = 2


def secure_commits(repo: Repo, new: str, known: Iterable[str]) -> None:
    """All that `new` has and the `known` commits lack."""
    pruning.outwait(repo.common)
    options = ("--objects", "--no-object-names", "--missing=allow-promisor")
    try:
        listed = repo.git("rev-list", *options, new, "--not", *known, "--")
    except GitError:
        repo.objects.tree(new)  # which says so, if it is the commit itself that is gone
        raise
    _secure_loose(repo, listed.split())


def secure_tree(repo: Repo, new: str, known: str) -> None:
    """All that the tree `new` has and the tree `known` lacks. This seldom needs a process."""
    not_loose = _secure_loose(repo, _added(repo, new, known))
    if not not_loose:
        return
    # A long-lived git would go on finding them in a pack that has been deleted.
    answers = repo.git("cat-file", "--batch-check=%(objectname)", input="\n".join(not_loose))
    for answer in answers.splitlines():
        oid, _, trouble = answer.partition(" ")
        if trouble:
            raise damage.missing(oid)


def written_again_if_lost(repo: Repo, write: Callable[[], T]) -> T:
    """`write` makes objects and secures them. What was pruned or emptied under it comes back if it runs again."""
    for _ in range(_RETRIES):
        try:
            return write()
        except Damaged:
            prepare_to_write_again(repo)
    return write()


def prepare_to_write_again(repo: Repo) -> None:
    pruning.outwait(repo.common)
    repo.objects.loose.discard_empty()
    repo.objects.restart()


def _added(repo: Repo, new: str, known: str | None) -> Iterator[str]:
    """Each id comes before its object is read."""
    if new == known:
        return
    yield new
    before = repo.objects.entries(known) if known else {}
    for name, entry in repo.objects.entries(new).items():
        old = before.get(name)
        if entry.mode == FOLDER:
            yield from _added(repo, entry.oid, old.oid if old and old.mode == FOLDER else None)
        elif entry.mode != SUBMODULE and entry != old:
            yield entry.oid


def _secure_loose(repo: Repo, oids: Iterable[str]) -> list[str]:
    """Returns those that have no file of their own. A damaged file is deleted, so that it can be written again."""
    loose = repo.objects.loose
    damaged = []
    not_loose = []
    folders = set()
    for oid in oids:
        if loose.discard_if_damaged(oid):
            damaged.append(oid)
        elif files.sync(loose.path(oid)):
            folders.add(loose.path(oid).parent)
        else:
            not_loose.append(oid)
    if damaged:
        raise damage.unreadable(damaged[0])
    for folder in folders:
        files.sync(folder)
    return not_loose
