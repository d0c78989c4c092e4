"""What all commands share: `-C`, `--here`, `--json`, and the repository that they point to."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from runner.core.git.repo import Repo
    from runner.core.project.project import Project
    from runner.stable.branch import Stable


def _change_folder(ctx: click.Context, _: click.Parameter, values: tuple[str, ...]) -> None:
    for value in values:
        start = ctx.meta.get("folder", Path.cwd())
        target = (start / value).resolve()
        ctx.meta["folder"] = target
        if not target.is_dir():
            raise click.BadParameter(f"{value} is not a folder")


def _folder_option() -> click.Option:
    return click.Option(
        ["-C"],
        metavar="DIR",
        multiple=True,
        expose_value=False,
        callback=_change_folder,
        help="Run as if started in DIR.",
    )


class UaCommand(click.Command):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.append(_folder_option())

    def invoke(self, ctx: click.Context) -> Any:
        from runner.cli import progress

        progress.show_plainly()
        return super().invoke(ctx)


class UaGroup(click.Group):
    command_class = UaCommand

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.append(_folder_option())

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name = args[0]
        if not self.get_command(ctx, name) and not ctx.resilient_parsing:
            from runner.core.formats.text import suggest

            hint = suggest(name, self.list_commands(ctx))
            ctx.fail(f"No such command {name!r}. {hint.capitalize()}")
        return super().resolve_command(ctx, args)


class Duration(click.ParamType[float]):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        from runner.core.formats.clock import seconds

        try:
            return seconds(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


class Pair(click.ParamType[tuple[str, str]]):
    def __init__(self, name: str = "NAME=VALUE") -> None:
        self.name = name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[str, str]:
        name, equals, text = str(value).partition("=")
        if not equals or not name.strip():
            self.fail(f"write {self.name}", param, ctx)
        return name.strip(), text


def _remember(ctx: click.Context, param: click.Parameter, value: object) -> None:
    ctx.meta[str(param.name)] = value


def remembered(name: str) -> Any:
    return click.get_current_context().meta.get(name)


REMEMBERED: dict[str, Any] = {"expose_value": False, "callback": _remember}  # for an option that helpers read
here = click.option(
    "--here", is_flag=True, help="Read definitions from the checkout, not the base branch.", **REMEMBERED
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def folder() -> Path:
    start: Path = click.get_current_context().meta.get("folder") or Path.cwd()
    return start


def read(name: str) -> bytes:
    """A file that the user names, or standard input for `-`. The loader refuses one that is too large."""
    from runner.core.errors import SetupError
    from runner.core.formats.documents import MAX_BYTES

    if name == "-":
        return sys.stdin.buffer.read(MAX_BYTES + 1)
    path = folder() / name
    if not path.exists() or path.is_dir():
        raise SetupError(f"there is no file {name}", "name one, or - for standard input")
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def wants_here() -> bool:
    return bool(remembered("here"))


def repo() -> "Repo":
    from runner.core.git.repo import Repo

    return Repo(folder())


def project() -> "Project":
    from runner.core.project import config
    from runner.core.project.project import open_project

    opened = open_project(repo(), wants_here())
    opened.mention_passed_over(config.PATH)
    return opened


def project_for_runs(here: bool = False) -> "Project":
    """Runs and cases can be seen to while the configuration is broken."""
    from runner.core.project import config
    from runner.core.project.project import open_project

    opened = open_project(repo(), here or wants_here(), or_last_good=True)
    opened.mention_fault()
    opened.mention_passed_over(config.PATH)
    return opened


def with_fresh_state(opened: "Project") -> "Project":
    """For a command that shows runs, cases or pauses."""
    from runner.team import commands

    commands.read(opened)
    return opened


def project_even_if_broken() -> "Project":
    """With the default configuration, if the real one cannot be read."""
    from runner.core.errors import SetupError
    from runner.core.project.project import open_project, with_defaults

    try:
        return open_project(repo())
    except SetupError:
        return with_defaults(repo())


def checkout() -> "Project":
    from runner.core.project.project import open_project

    return open_project(repo(), here=True)


def stable() -> "Stable":
    from runner.stable.branch import Stable

    return Stable(project())
