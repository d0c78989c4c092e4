import click

from runner.cli import deciding, options, show
from runner.review import actions
from runner.review.lessons import remembering
from runner.stable import edits


@click.command("answer", cls=options.UaCommand)
@click.argument("item_id", metavar="ID")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@deciding.remember
@options.here
def command(item_id: str, words: tuple[str, ...], remember: bool) -> None:
    """Answer an agent's question, and open its item again.

    The next prompt has the question and your answer. `ua status` lists the questions.
    """
    stable = options.stable()
    edits.reach(stable)
    text = " ".join(words)
    with deciding.as_shown(stable, [item_id]) as shown, remembering(stable, text if remember else None):
        made = actions.answer(stable, item_id, text, shown.get(item_id.strip()))
    show.say(f"{made.about} is open again, with your answer")
