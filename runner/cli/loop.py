import click

from runner.cli import options, show
from runner.core.git.repo import Repo
from runner.core.project.project import open_project
from runner.loop.records import lockfile


@click.command("loop", cls=options.UaCommand)
@click.option("--max-rounds", type=click.IntRange(min=1), metavar="N", help="Stop after N rounds.")
@click.option("--workers", type=click.IntRange(1, 64), metavar="N", help="Let N agents work at once.")
@click.option("--item", metavar="ID", help="Work on this item alone.")
@click.option("--wait", is_flag=True, help="If another loop is alive, start the moment that it ends.")
@click.option("--dry-run", is_flag=True, help="Check the set-up and show what would be worked on.")
@click.option("--scheduled", is_flag=True, hidden=True)
@options.here
def command(
    max_rounds: int | None, workers: int | None, item: str | None, wait: bool, dry_run: bool, scheduled: bool
) -> None:
    """Work through the backlog, landing what passes the gate.

    One call of this command is a wake, and has many rounds. A round gives one item to the agent in a private
    workspace, and runs the gate (your check) on the result. What passes lands on qa/stable. Your checkout is not
    touched.

    Exits 0 when there is nothing more to do, the time or money is used, or another loop is running; 1 when an item
    keeps failing, qa/stable fails the gate, or the base branch cannot be merged; 2 on bad set-up; 75 when the agent
    or the remote is unavailable.
    """
    repo = options.repo()
    if not (wait or dry_run or scheduled):
        holder = _living_holder(repo)
        if holder:
            show.say(holder.left_alone)
            return
    from runner.cli import loop_wakes

    loop_wakes.run(repo, max_rounds, workers, item, wait, dry_run, scheduled)


def _living_holder(repo: Repo) -> lockfile.Holder | None:
    holder = lockfile.holder(repo)
    if holder and holder.alive(open_project(repo, options.wants_here()).config.lock_stale_after):
        return holder
    return None
