import click

from runner.cli import options, show
from runner.review import actions


@click.command("answer", cls=options.UaCommand)
@click.argument("item_id", metavar="ID")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@options.here
def command(item_id: str, words: tuple[str, ...]) -> None:
    """Answer an agent's question, and open its item again.

    The next prompt has the question and your answer. `ua status` lists the questions.
    """
    made = actions.answer(options.stable(), item_id, " ".join(words))
    show.say(f"{made.about} is open again, with your answer")
