"""What all commands share: `-C`, `--here`, `--json`, and the repository that they point to."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from runner.core.project import Project
    from runner.core.repo import Repo
    from runner.stable.branch import Stable

F = TypeVar("F", bound=Callable[..., Any])


def _change_folder(ctx: click.Context, _: click.Parameter, values: tuple[str, ...]) -> None:
    for value in values:
        ctx.meta["folder"] = target = (ctx.meta.get("folder", Path.cwd()) / value).resolve()
        if not target.is_dir():
            raise click.BadParameter(f"{value} is not a folder")


def _folder_option() -> click.Option:
    about = "Run as if started in DIR."
    return click.Option(["-C"], metavar="DIR", multiple=True, expose_value=False, callback=_change_folder, help=about)


class Command(click.Command):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.append(_folder_option())

    def invoke(self, ctx: click.Context) -> Any:
        from runner.cli import progress

        progress.show_plainly()
        return super().invoke(ctx)


class Group(click.Group):
    command_class = Command

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.append(_folder_option())

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if not self.get_command(ctx, args[0]) and not ctx.resilient_parsing:
            from runner.core.text import suggest

            ctx.fail(f"No such command {args[0]!r}. {suggest(args[0], self.list_commands(ctx)).capitalize()}")
        return super().resolve_command(ctx, args)


class Duration(click.ParamType[float]):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        from runner.core.clock import seconds

        try:
            return seconds(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


def here(function: F) -> F:
    def remember(ctx: click.Context, _: click.Parameter, value: bool) -> None:
        ctx.meta["here"] = value

    about = "Read definitions from the checkout, not from the base branch."
    return click.option("--here", is_flag=True, expose_value=False, callback=remember, help=about)(function)


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def folder() -> Path:
    start: Path = click.get_current_context().meta.get("folder") or Path.cwd()
    return start


def wants_here() -> bool:
    return bool(click.get_current_context().meta.get("here"))


def repo() -> "Repo":
    from runner.core.repo import Repo

    return Repo(folder())


def project() -> "Project":
    from runner.core import config
    from runner.core.project import open_project

    opened = open_project(repo(), wants_here())
    opened.mention_passed_over(config.PATH)
    return opened


def stable() -> "Stable":
    from runner.stable.branch import Stable

    return Stable(project())
