"""The commands of `ua workflow` that turn a workflow's triggers or tasks off and on."""

import click

from runner.cli import options, show
from runner.pipelines import loader
from runner.pipelines.loader import Definitions
from runner.team import actions
from runner.views.team import only_here
from runner.workflows.loading import catalog


@click.command(cls=options.UaCommand)
@click.argument("name")
@options.here
def pause(name: str) -> None:
    """Keep its triggers from firing. Runs by hand still work."""
    workflow = _set_paused(name, paused=True)
    show.say(f"{workflow} is paused")


@click.command(cls=options.UaCommand)
@click.argument("name")
@options.here
def resume(name: str) -> None:
    """Let its triggers fire again. Nothing is replayed."""
    workflow = _set_paused(name, paused=False)
    show.say(f"{workflow} fires again from now on")


@click.command(cls=options.UaCommand)
@click.argument("name")
@options.here
def mute(name: str) -> None:
    """Record its firings, and run no task."""
    workflow = _set_muted(name, muted=True)
    show.say(f"{workflow} is muted")


@click.command(cls=options.UaCommand)
@click.argument("name")
@options.here
def unmute(name: str) -> None:
    """Let its tasks run again."""
    workflow = _set_muted(name, muted=False)
    show.say(f"{workflow} runs its tasks again")


def _set_paused(name: str, paused: bool) -> str:
    from runner.scheduler import switches

    definitions = loader.load(options.project())
    workflow = _workflow_name(definitions, name)
    if paused:
        switches.pause(definitions, workflow)
    else:
        switches.resume(definitions, workflow)
    _mention_if_only_here(definitions)
    return workflow


def _set_muted(name: str, muted: bool) -> str:
    definitions = loader.load(options.project())
    workflow = _workflow_name(definitions, name)
    actions.mute(definitions.project, workflow, muted)
    _mention_if_only_here(definitions)
    return workflow


def _mention_if_only_here(definitions: Definitions) -> None:
    note = only_here(definitions.project)
    if note:
        show.aside(note)


def _workflow_name(definitions: Definitions, name: str) -> str:
    """A workflow that is only in the checkout can be switched before it is committed."""
    workflow_file = definitions.catalog.get(name)
    if not workflow_file:
        workflow_file = catalog.load(options.checkout())[name]
    return workflow_file.name


COMMANDS = (pause, resume, mute, unmute)
