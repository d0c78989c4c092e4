"""One exchange with the forge, for `ua sync` and for the start and the end of a wake."""

import logging

from runner.core import locks
from runner.core.errors import Interrupted, UaError, Unavailable
from runner.core.project import disk
from runner.core.project.notify import notify_once, settled
from runner.forge.api.connect import connect
from runner.forge.exchange import ci, notes
from runner.forge.exchange.context import Context, ExchangeOptions
from runner.forge.exchange.listening import listen
from runner.forge.exchange.offering import offer
from runner.forge.exchange.speaking import speak
from runner.loop.records import journal
from runner.review.pending import pending
from runner.stable.branch import Stable

_MOST_PASSES = 3


def exchange(stable: Stable, options: ExchangeOptions) -> None:
    project = stable.project
    with connect(project) as forge, locks.held(stable.repo.private / "forge.lock", patience=60) as is_mine:
        if not is_mine:
            raise Unavailable("another ua is exchanging news with the forge", "try again once it has ended")
        settings = project.config.forge
        assert settings
        assert project.remote
        context = Context(stable, forge, settings, project.remote, options, notes.Notes())
        context.fetch()
        context.notes = notes.load(stable.repo, f"{forge.page} {settings.label}")
        _until_quiet(context)
        if not options.dry_run:
            notes.save(stable.repo, project.remote, context.notes)
    if context.errors:
        raise context.errors[0]
    if not options.dry_run:
        journal.note_forge_trouble(stable.repo, "")
        settled(project, "forge")


def _until_quiet(context: Context) -> None:
    """What ua does changes its threads too. Reading those now keeps the next exchange short."""
    for number in range(_MOST_PASSES):
        context.has_acted = False
        read_up_to = listen(context)
        since = context.notes.since
        offer(context, pending(context.stable))
        if number == 0:
            ci.watch(context)
        speak(context, pending(context.stable))
        if not context.has_acted or context.errors:
            break
    if context.notes.since == since:  # or a pull request was found that has to be read from its start
        context.notes.since = max(since, read_up_to)


def exchange_if_possible(stable: Stable, options: ExchangeOptions) -> None:
    """Trouble with the forge never stops the loop. An outage shows in `ua status` alone."""
    try:
        exchange(stable, options)
    except (Interrupted, disk.DiskFull):
        raise
    except UaError as error:
        logging.getLogger(__name__).warning(f"the exchange with the forge was cut short: {error.told}")
        journal.note_forge_trouble(stable.repo, error.message)
        if not isinstance(error, Unavailable):
            notify_once(stable.project, "forge", f"The exchange with the forge fails: {error.told}", error.message)
