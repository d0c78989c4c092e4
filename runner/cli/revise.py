import click

from runner.backlog.comments import comments
from runner.cli import deciding, options, show
from runner.core.formats.text import count
from runner.review import versions
from runner.review.lessons import remembering
from runner.review.people import require_person
from runner.review.revise import revise
from runner.stable import edits


@click.command("revise", cls=options.UaCommand)
@click.argument("item_id", metavar="ID")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--at", metavar="PATH:LINE", help="The line that the comment is on.")
@deciding.remember
@options.here
def command(item_id: str, words: tuple[str, ...], at: str | None, remember: bool) -> None:
    """Comment on a change that is nearly right, landed or held.

    The change stays. The next round goes on with it, before any other item, and gets all your comments. To call the
    revision off, run `ua backlog close ID`.
    """
    require_person("`ua revise`")
    stable = options.stable()
    edits.reach(stable)
    text = " ".join(words)
    with (
        deciding.as_shown(stable, [item_id], versions.of_change) as shown,
        remembering(stable, text if remember else None),
    ):
        item = revise(stable, item_id, text, at, shown.get(item_id.strip()))
    waiting = sum(not comment.is_done for comment in comments(item))
    show.say(f"{item.id} awaits a revision, with {count(waiting, 'comment')}; the loop's next round makes it")
