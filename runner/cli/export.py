from pathlib import Path

import click

from runner.cli import options, show
from runner.core.formats.text import count
from runner.setup.vault import export
from runner.views import obsidian


@click.command("export", cls=options.UaCommand)
@click.option(
    "--obsidian", "vault", required=True, type=click.Path(path_type=Path), metavar="DIR", help="Where to write."
)
@options.here
def command(vault: Path) -> None:
    """Write items, cases and runs as linked Markdown notes.

    It can be repeated. A note that ua did not write, or that you have edited, is left as it is.
    """
    stable = options.stable()
    options.with_fresh_state(stable.project)
    vault = options.folder() / vault.expanduser()
    done = export(vault, obsidian.notes(stable))
    for name in done.kept:
        show.result("kept", f"{name}, which is yours or has your edits; delete it to have it written afresh", width=4)
    show.say(f"{count(done.written, 'note')} written, {done.unchanged:,} unchanged, {len(done.kept)} kept")
