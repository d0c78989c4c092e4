import re
from dataclasses import asdict

import click

from runner.backlog.item import Item
from runner.cli import options, show
from runner.core.errors import SetupError
from runner.core.git.repo import Repo
from runner.core.git.scratch_refs import ATTEMPTS
from runner.core.project.retention import KEEP_DAYS
from runner.stable import edits
from runner.stable.branch import Stable
from runner.views.rounds import RoundRow, rounds
from runner.views.transcript_lines import readable
from runner.views.transcript_text import read_whole
from runner.workspace.transcript import folder

_WHERE = f"transcripts stay on the machine that ran the round, for {KEEP_DAYS} days"


@click.command("log", cls=options.UaCommand)
@click.argument("name", metavar="[ID]", required=False)
@click.option("--limit", type=click.IntRange(min=1), default=20, metavar="N", help="How many rounds to list.")
@click.option("--raw", is_flag=True, help="Show a transcript as the programs printed it.")
@options.as_json
@options.here
def command(name: str | None, limit: int, raw: bool, as_json: bool) -> None:
    """Show rounds and their transcripts.

    With an item's id, shows its rounds and the transcript of the last. With a transcript's id, shows that.
    A preset's events are shown as what the agent said, ran and edited.
    """
    stable = options.stable()
    if name and re.fullmatch(r"\d{8}-\d{6}-\w{6}", name):
        _show_transcript(stable.repo, name, raw, as_json)
        return
    edits.reach(stable)
    found = rounds(stable, name, limit)
    if name and not found:
        _require_item(stable, name)
    if as_json:
        show.as_json([_as_json(row) for row in found])
    elif not found:
        show.say("no rounds yet")
    else:
        show.table(["TIME", "ITEM", "RESULT", "TRANSCRIPT", "SUMMARY"], [_cells(row) for row in found])
        if name and found[-1].transcript:
            text = _transcript(stable.repo, found[-1].transcript, raw) or f"Its transcript is not here: {_WHERE}."
            show.say(f"\n{text}")


def _require_item(stable: Stable, item_id: str) -> Item:
    return edits.live(stable)[item_id]


def _as_json(row: RoundRow) -> dict[str, object]:
    return {key: value for key, value in asdict(row).items() if key != "time"}


def _cells(row: RoundRow) -> tuple[str, ...]:
    return row.ts[:16].replace("T", " "), row.id, row.result, row.transcript, row.summary


def _show_transcript(repo: Repo, name: str, raw: bool, as_json: bool) -> None:
    text = _transcript(repo, name, raw or as_json)
    if text is None:
        raise SetupError(f"there is no transcript {name}", _WHERE)
    if as_json:
        show.as_json({"transcript": name, "text": text})
    else:
        show.say(text)


def _transcript(repo: Repo, name: str, raw: bool) -> str | None:
    path = folder(repo) / f"{name}.log"
    if not path.exists():
        return None
    text = path.read_text(encoding="utf-8", errors="replace").strip() if raw else readable(read_whole(path))
    if repo.commit(f"{ATTEMPTS}/{name}"):
        text += f"\n\nThe change that did not land: git show {ATTEMPTS}/{name}"
    return text
