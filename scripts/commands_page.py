"""The command reference, as Markdown."""

import inspect
from collections.abc import Iterator

import click

from runner.cli.main import ua

HEAD = """# Commands

<!-- Written by scripts/reference from the commands' own help. -->

Every command works from any subfolder, and takes `-C DIR` and `--help`. Where it is shown, `--json` prints JSON, and
`--here` reads definitions from the checkout instead of the base branch. Results go to stdout, and progress and errors
to stderr. The [exit codes](limits.md#exit-codes) are the same for all.
"""
SHARED = ("--json", "--here")


def sections(command: click.Command, context: click.Context) -> Iterator[str]:
    options = {one.opts[-1]: one.get_help_record(context) for one in command.params if isinstance(one, click.Option)}
    usage = [*command.collect_usage_pieces(context)[1:], *(f"[{name}]" for name in SHARED if name in options)]
    if context.parent:
        yield f"{'#' * len(context.command_path.split())} {context.command_path}"
        if usage and not isinstance(command, click.Group):
            yield f"`{context.command_path} {' '.join(usage)}`"
        yield inspect.cleandoc(command.help or "")
        if rows := [record for name, record in options.items() if record and name not in (*SHARED, "-C")]:
            yield "\n".join(f"- `{flags}`{': ' * bool(about)}{about}" for flags, about in rows)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        inner = command.get_command(context, name)
        yield from sections(inner, click.Context(inner, context, name))


def page() -> str:
    return "\n\n".join([HEAD.rstrip(), *sections(ua, click.Context(ua, info_name="ua"))]) + "\n"


if __name__ == "__main__":
    print(page(), end="")
