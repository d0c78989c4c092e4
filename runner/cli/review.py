import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import click

from runner.cli import options, show
from runner.core.formats.text import count, one_line
from runner.stable import edits, unpushed
from runner.stable.branch import Stable
from runner.team import commands
from runner.views.review import markdown, terminal
from runner.views.review.account import Account, account, named, what_waits
from runner.views.review.entries import with_diffs
from runner.views.review.held_changes import held_changes, held_resolutions

PR_BRANCH = "ua/review"
_NEXT_STEPS = [
    ("ua review ID", "its diff"),
    ("ua reject ID --reason TEXT", "take it out, and have it done again"),
    ("ua review --pr", "open or update the pull request"),
    ("ua review --branch NAME", "or make a branch, to merge yourself"),
]


@click.command("review", cls=options.UaCommand)
@click.argument("name", metavar="[ID]", required=False)
@click.option("--format", "style", type=click.Choice(["text", "markdown", "json"]), default="text")
@click.option("--html", "page", type=click.Path(dir_okay=False, path_type=Path), help="Write one self-contained page.")
@click.option("--branch", metavar="NAME", help="Make a branch for the pull request.")
@click.option(
    "--pr", is_flag=True, help=f"Push that branch, {PR_BRANCH} by default, and open or update its pull request."
)
@options.as_json
@options.here
def command(name: str | None, style: str, page: Path | None, branch: str | None, pr: bool, as_json: bool) -> None:
    """Show all that has happened since you last merged: what needs you, and then each change, riskiest first.

    With an item's id or a commit, show its diff. --format markdown is a pull request's body. --branch makes its head,
    which stays still while the loop goes on, and merges, squashes or rebases cleanly. --json lists the changes, oldest
    first.
    """
    if name and (branch or pr):
        raise click.UsageError("--branch and --pr take all that awaits review, so give no ID with them")
    stable = options.stable()
    edits.reach(stable)
    commands.read_as_fetched(stable.project)
    if as_json:
        style = "json"
    if name:
        _show_named(stable, name, style, page)
        return
    unpushed.mention(stable)
    found = account(stable)
    if pr:
        _publish(stable, found, branch or PR_BRANCH)
    elif branch:
        _make_branch(stable, found, branch)
    if page:
        _write_page(stable, replace(found, entries=with_diffs(stable, found.entries)), page)
    if style == "json":
        by_commit = {entry.change.commit: entry for entry in found.entries}
        show.as_json([by_commit[change.change.commit].as_json() for change in found.pending.changes])
    elif style == "markdown":
        show.say(markdown.body(found))
    elif page or branch or pr:
        show.say(found.summary)
    else:
        _show_all(found)


def _show_named(stable: Stable, name: str, style: str, page: Path | None) -> None:
    entries = named(stable, name)
    if page:
        alone = replace(account(stable), entries=entries, notices=[], waiting=[], failures=[], rejected=[], cost=0)
        _write_page(stable, alone, page)
    if style == "json":
        show.as_json([entry.as_json() for entry in entries])
    elif style == "markdown":
        show.say("\n\n".join(map(markdown.alone, entries)))
    elif not page:
        waits = what_waits(stable, name)
        for entry in entries:
            show.styled(terminal.change_lines(entry.less_why_held if waits else entry, _width()))
        for text in waits:
            show.styled([("", ""), (text, "yellow")])


def _show_all(found: Account) -> None:
    show.styled(terminal.account_lines(found, _width()))
    if found.entries:
        show.say()
        show.table(["", ""], _NEXT_STEPS)


def _width() -> int:
    return max(40, shutil.get_terminal_size().columns) if sys.stdout.isatty() else 0


def _make_branch(stable: Stable, found: Account, branch: str) -> None:
    from runner.review.snapshot import make_branch

    make_branch(stable, found.pending, branch)
    message = f"made the branch {branch}"
    if stable.project.remote:
        message += f"; publish it with `git push {stable.project.remote} {shlex.quote(branch)}`"
    show.aside(message)


def _publish(stable: Stable, found: Account, branch: str) -> None:
    from runner.forge import publish
    from runner.review.snapshot import review_commit

    commit = review_commit(stable, found.pending)
    title = f"{count(len(found.entries), 'change')} from {stable.name}"
    if len(found.entries) == 1:
        title = one_line(found.entries[0].title)
    show.aside(publish(stable, commit, branch, title, markdown.body(found)))


def _write_page(stable: Stable, found: Account, page: Path) -> None:
    from runner.views.html import render

    html = render(
        "review.html",
        repository=stable.repo.main_checkout.name,
        repo=stable.repo,
        review=found,
        held=held_changes(stable, found.waiting),
        resolutions=held_resolutions(stable),
    )
    (options.folder() / page).write_text(html, encoding="utf-8")
    show.aside(f"wrote {page}")
