"""The command reference, as Markdown."""

from collections.abc import Iterator

import click

from runner.cli.main import COMMANDS, ua

HEAD = """# Commands

<!-- Written by scripts/reference from the commands' own help. -->

`ua COMMAND --help` explains each one and its options. Every command works from any subfolder, and takes `-C DIR`. `--json` prints
JSON, and `--here` reads definitions from the checkout instead of the base branch. Results go to stdout, and progress and errors
to stderr. The [exit codes](limits.md#exit-codes) are the same for all.
"""


def entries(command: click.Command, context: click.Context) -> Iterator[str]:
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            inner = command.get_command(context, name)
            yield from entries(inner, click.Context(inner, context, name))
        return
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)[1:]])
    options = [one.opts[-1] for one in command.params if isinstance(one, click.Option) and not one.hidden]
    named = ", ".join(f"`{option}`" for option in options if option != "-C")
    yield f"- `{usage}`: {command.get_short_help_str(limit=200)} {named}".rstrip()


def page() -> str:
    top = click.Context(ua, info_name="ua")
    parts = [HEAD.rstrip()]
    for title, names in COMMANDS.items():
        commands = {name: ua.get_command(top, name) for name in names}
        lines = [line for name, one in commands.items() for line in entries(one, click.Context(one, top, name))]
        parts += [f"## {title}", "\n".join(lines)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(page(), end="")
