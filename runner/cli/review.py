import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from runner.cli import deciding, options, show
from runner.core.formats.text import listing
from runner.core.git.state import LocalState
from runner.loop.records.merges import failed_merges
from runner.review import versions
from runner.review.choosing import choose, names_of, that_stand_alone
from runner.stable import edits, unpushed
from runner.stable.branch import Stable
from runner.team import commands
from runner.views.review import markdown, terminal
from runner.views.review.account import Account, account, named, only
from runner.views.review.entries import with_diffs
from runner.views.review.held_changes import held_changes, held_resolutions

_NEXT_STEPS = [
    ("ua review ID", "its diff"),
    ("ua revise ID TEXT", "keep it, and have the agent change it"),
    ("ua reject ID --reason TEXT", "take it out, and have it done again"),
    ("ua merge [ID…]", "put these, or all, on the base branch"),
    ("ua review --pr [ID…]", "or open a pull request"),
]


@click.command("review", cls=options.UaCommand)
@click.argument("names", metavar="[ID]...", nargs=-1)
@click.option("--format", "style", type=click.Choice(["text", "markdown", "json"]), default="text")
@click.option("--html", "page", type=click.Path(dir_okay=False, path_type=Path), help="Write one self-contained page.")
@click.option("--branch", metavar="NAME", help="Make a branch with the commits that `ua merge` would make.")
@click.option("--pr", is_flag=True, help="Push that branch, ua/review by default, and open or update its pull request.")
@options.as_json
@options.here
def command(names: tuple[str, ...], style: str, page: Path | None, branch: str | None, pr: bool, as_json: bool) -> None:
    """Show all that has happened since you last merged: what needs you, and then each change, riskiest first.

    With items' ids or commits, show their diffs; with --branch or --pr, take only those. The branch stays still while
    the loop goes on, and merges, squashes or rebases cleanly. --format markdown is a pull request's body. --json lists
    the changes, oldest first.
    """
    stable = options.stable()
    edits.reach(stable)
    commands.read_as_fetched(stable.project)
    if as_json:
        style = "json"
    if names and not (branch or pr):
        _show_named(stable, names, style, page)
        return
    unpushed.mention(stable)
    found = account(stable)
    if branch or pr:
        found = _offer(stable, found, names or None, branch, pr)
    if page:
        _write_page(stable, replace(found, entries=with_diffs(stable, found.entries)), page)
    if style == "json":
        places = {change.change.commit: place for place, change in enumerate(found.pending.changes)}
        oldest_first = sorted(found.entries, key=lambda entry: places[entry.sources[0].change.commit])
        show.as_json([entry.as_json() for entry in oldest_first])
    elif style == "markdown":
        show.say(markdown.body(found))
    elif page or branch or pr:
        show.say(found.summary)
    else:
        show_all(stable, found)
    if not (branch or pr):
        _note_shown(stable, found)


def _show_named(stable: Stable, names: Sequence[str], style: str, page: Path | None) -> None:
    if page or style != "text":
        entries = [entry for name in names for entry in named(stable, name)]
    if page:
        _write_page(stable, replace(only(account(stable), []), entries=entries), page)
    if style == "json":
        show.as_json([entry.as_json() for entry in entries])
    elif style == "markdown":
        show.say("\n\n".join(map(markdown.alone, entries)))
    for name in names:
        if style == "text" and not page:
            deciding.show_change(stable, name)
        deciding.note_shown(stable, name)


def show_all(stable: Stable, found: Account) -> None:
    show.styled(terminal.account_lines(found, deciding.width()))
    _note_shown(stable, found)
    if found.entries:
        show.say()
        show.table(["", ""], _NEXT_STEPS)


def _note_shown(stable: Stable, found: Account) -> None:
    waiting = [one.item for one in found.waiting]
    versions.note_review(stable, found.pending, waiting, failed_merges(LocalState(stable.repo)))


def _offer(stable: Stable, found: Account, names: Sequence[str] | None, branch: str | None, pr: bool) -> Account:
    """Returns the account of what was offered."""
    from runner.review.offer import make_branch
    from runner.views.review import offer

    if names is None and (revising := versions.awaiting_revision(stable, found.pending)):
        others = [name for name in names_of(found.pending.changes) if name not in revising]
        names = that_stand_alone(stable, found.pending, others)
        show.aside(f"left out, as awaiting a revision: {listing(revising, 20)}")
    choice = choose(stable, found.pending, names)
    if pr:
        show.aside(offer.open_pull_request(stable, names, branch or offer.BRANCH))
    elif branch:
        make_branch(stable, choice, branch)
        remote = stable.project.remote
        how = f"; publish it with `git push {remote} {shlex.quote(branch)}`" if remote else ""
        show.aside(f"made the branch {branch}{how}")
    return offer.of_choice(found, choice)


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
