import click

from runner.cli import options, show
from runner.team import actions
from runner.views.team import only_here


@click.command("pause", cls=options.UaCommand)
@click.option(
    "--now", is_flag=True, help="Stop the agents at work too. Their work is kept, and counts against no item."
)
def command(now: bool) -> None:
    """Let the rounds under way finish, and start no more until `ua resume`.

    After `ua share` it holds for every clone, and until then for this one.
    """
    project = options.project_even_if_broken()
    actions.pause_loop(project, now)
    under_way = "the agents are being stopped, with their work kept" if now else "a round under way finishes"
    show.say(f"the loop is paused; {under_way}, and `ua resume` lets it go on")
    note = only_here(project)
    if note:
        show.aside(note)
