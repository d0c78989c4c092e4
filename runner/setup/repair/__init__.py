"""`ua doctor --repair`: `objects` gets damaged objects back, and `refs` goes back to whole commits where that fails."""

from collections.abc import Iterator

from runner.core.errors import SetupError, Unavailable
from runner.core.git.repo import Repo
from runner.setup import damage
from runner.setup.repair.kept import Kept
from runner.setup.repair.objects import ObjectRepair
from runner.setup.repair.refs import RefRepair


def repair(repo: Repo) -> Iterator[str]:
    """Yields what it does, line by line."""
    if not damage.find(repo):
        yield "nothing needs repair"
        return
    kept = Kept(repo)
    objects = ObjectRepair(repo, kept)
    refs = RefRepair(repo, kept)
    yield from objects.set_damaged_files_aside()
    objects.take_from_checkout()
    owned = damage.ownership(repo)
    if owned.remote and refs.faulty():
        yield from objects.take_from_remote(owned.remote)
    refusals = []
    for ref, tip in refs.faulty().items():
        try:
            yield from refs.restore(ref, tip, owned.includes(ref), objects.refetched)
        except (SetupError, Unavailable) as refusal:
            refusals.append(refusal)
    if not refusals:
        refs.drop_stale_reflog_entries()
    if kept.folder.exists():
        yield f"what was replaced is kept in {kept.folder}"
    if refusals:
        raise refusals[0]
