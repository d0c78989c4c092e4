"""The `ua` command: which commands there are, and the one place where errors are shown."""

import gc
import importlib
import os
import sys
from typing import TYPE_CHECKING

import click

import runner
from runner.cli.options import UaGroup
from runner.core.errors import UaError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# A command's module is imported only when it is called, so its one-line summary stands here.
COMMANDS = {
    "Get started": {
        "demo": "Watch the loop work in a scratch repository.",
        "init": "Set up this repository.",
        "validate": "Check the configuration, the backlog and workflows/.",
        "doctor": "Check all that an unattended loop needs.",
        "status": "Show what is happening, and what needs you.",
    },
    "The loop": {
        "backlog": "List and change the work to do.",
        "plan": "Have the agent propose items for a goal.",
        "loop": "Work through the backlog, landing what passes the gate.",
        "log": "Show rounds and their transcripts.",
        "lint-iterations": "Prove the log against git.",
        "pause": "Stop the loop, at a round's end or now.",
        "resume": "Let a paused loop go on.",
    },
    "Review": {
        "review": "Show what has landed since you last merged.",
        "answer": "Answer an agent's question.",
        "accept": "Land a held change, or say yes to an item that waits.",
        "revise": "Comment on a change, and have the agent go on with it.",
        "reject": "Take a landed or held change out, and open its item again.",
        "merge": "Put the changes that you have read on the base branch.",
        "sync": "Exchange news with the forge's issues and pull requests.",
        "report": "Count what the loop did, and what it cost.",
    },
    "Workflows and routines": {
        "workflow": "Run and inspect task graphs.",
        "routines": "List all that fires by itself.",
        "schedule": "Have this machine tick every minute.",
        "tick": "Fire what is due, and wait for it.",
        "serve": "Tick without end, with webhooks and pages.",
        "emit": "Record an event, and run what it fires.",
    },
    "Pipelines": {
        "pipeline": "Show pipelines and their stages.",
        "case": "Add, change, review and move cases.",
    },
    "More": {
        "share": "Give every clone the same runs, cases and pauses.",
        "export": "Write items, cases and runs as Obsidian notes.",
        "worker": "Take work from the Redis queue.",
        "completion": "Print the script for your shell's completion.",
    },
}


def _summaries() -> dict[str, str]:
    summaries: dict[str, str] = {}
    for section in COMMANDS.values():
        summaries.update(section)
    return summaries


class Commands(UaGroup):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_summaries())

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"runner.cli.{name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        completions = []
        for name, summary in _summaries().items():
            if name.startswith(incomplete):
                completions.append(CompletionItem(name, help=summary))
        # Not Group's own method, which would import every command for its summary.
        return completions + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for title, section in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in section.items()])


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(runner.__version__, message="ua %(version)s")
def ua() -> None:
    """Let a coding agent work through your backlog, and land only what passes your check."""


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":  # or a title could not be put in a path, a command or a variable
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    gc.set_threshold(50_000)  # at the default, the collector takes a third of the time to read a long log
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(_run())


def _run() -> int:
    try:
        return ua.main(prog_name="ua", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        return 130
    except UaError as error:
        return _fail(error)
    except OSError as error:
        return _fail(UaError(_describe_os_error(error), "fix that and run ua again; nothing is lost"))
    except Exception as error:
        return _fail(UaError(f"this is a bug in ua: {error!r}", f"please report it with {_crash_log()}"))


def _describe_os_error(error: OSError) -> str:
    cause = error.strerror or str(error)
    if isinstance(error.filename, str | bytes):
        return f"{os.fsdecode(error.filename)}: {cause}"
    return cause


def _fail(error: UaError) -> int:
    from runner.core.formats.text import printable

    label = click.style("error:", fg="red", bold=True)
    click.echo(f"{label} {printable(str(error))}", err=True)
    return error.exit_code


def _crash_log() -> str:
    import tempfile
    import traceback

    with tempfile.NamedTemporaryFile("w", prefix="ua-crash-", suffix=".log", delete=False, errors="replace") as file:
        file.write(f"Python {sys.version}\n{traceback.format_exc()}")
    return file.name
