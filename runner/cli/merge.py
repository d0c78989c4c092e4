import threading

import click

from runner.cli import deciding, options, progress, show, signals
from runner.cli.review import show_all
from runner.core.errors import UaError
from runner.core.formats.text import listing
from runner.loop.wake.run import fetched
from runner.review import versions
from runner.review.choosing import names_of, that_stand_alone
from runner.review.merge import merge
from runner.review.pending import Pending, pending
from runner.review.people import require_person
from runner.stable import unpushed
from runner.stable.branch import Stable
from runner.views.review.account import account


@click.command("merge", cls=options.UaCommand)
@click.argument("ids", metavar="[ID]...", nargs=-1)
@options.here
def command(ids: tuple[str, ...]) -> None:
    """Put changes on the base branch, with one commit for each. The rest stays up for review.

    With no ID it takes what `ua review` last showed, less any change that awaits a revision. The result has passed the
    gate, which runs now if it has not seen that code. With a remote it is pushed. Without one the base branch moves, as
    with `git pull --ff-only`.
    """
    require_person("`ua merge`")
    stable = fetched(options.repo(), options.wants_here())
    unpushed.mention(stable)
    found = pending(stable)
    names = [name.strip() for name in ids] or _as_reviewed(stable, found)
    newest = {change.name: change.change.commit for change in found.changes}
    stop = threading.Event()
    with deciding.as_shown(stable, ids, versions.of_change), progress.live(), signals.handled(stop):
        merged = merge(stable, [newest.get(name, name) for name in names], stop, found)
    base = stable.branches.base
    show.result("merged", f"into {base}: {listing(merged.choice.names, 20)}")
    _say_what_is_left(stable, found, merged.choice.left)
    if stable.project.remote:
        show.say(f"{base} is pushed to {stable.project.remote}; `git pull` brings it into your checkout")


def _as_reviewed(stable: Stable, found: Pending) -> list[str]:
    unseen = versions.unseen(stable, found)
    left_out = {*unseen, *versions.awaiting_revision(stable, found)}
    names = that_stand_alone(stable, found, [name for name in names_of(found.changes) if name not in left_out])
    if names or not found.changes:
        return names
    if not unseen:
        cause = "each change awaits a revision, or needs one that does, so nothing was merged"
        raise UaError(cause, "run `ua loop`, or name the changes to merge as they are")
    show_all(stable, account(stable))
    cause = f"nothing was merged, since you have not seen {listing(unseen)} as it is now"
    raise UaError(cause, "the review is above; if your decision stands, run the command again")


def _say_what_is_left(stable: Stable, found: Pending, left: list[str]) -> None:
    revising = versions.awaiting_revision(stable, found)
    unseen = versions.unseen(stable, found)
    groups = {
        "awaiting a revision": [name for name in left if name in revising],
        "landed since your last review": [name for name in left if name in unseen and name not in revising],
        "still up for review": [name for name in left if name not in (*revising, *unseen)],
    }
    for words, names in groups.items():
        if names:
            show.say(f"{words}: {listing(names, 20)}")
