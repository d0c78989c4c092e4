"""The work of `ua loop`. It is imported only when there is some."""

import threading
from functools import partial

from runner.cli import digest, options, progress, show, signals
from runner.core.errors import Interrupted
from runner.core.git.repo import Repo
from runner.core.project.project import Project
from runner.loop.records.choose import why_idle
from runner.loop.round.ending import End, Ending
from runner.loop.wake.lock import Held
from runner.loop.wake.run import plan, run_loop
from runner.loop.wake.scheduled import wakes
from runner.loop.wake.wake import WakeOptions
from runner.stable.branch import Stable
from runner.stable.edits import live
from runner.worker.route_agents import execute_job


def run(
    repo: Repo,
    max_rounds: int | None,
    workers: int | None,
    item: str | None,
    wait: bool,
    dry_run: bool,
    scheduled: bool,
) -> None:
    wake_options = WakeOptions(
        max_rounds,
        workers,
        item,
        execute_job=execute_job,
        sync_state=_sync_state,
        sync_forge=_sync_forge,
        report=_report,
    )
    if dry_run:
        _plan(repo, wake_options)
    else:
        _run(repo, wake_options, wait, scheduled)


def _sync_state(project: Project) -> None:
    digest.send_if_due(project)
    if project.remote:
        from runner.team import exchange

        exchange.publish_if_possible(project)


def _sync_forge(stable: Stable, stop: threading.Event) -> None:
    if stable.project.config.forge:
        from runner.forge.exchange.context import ExchangeOptions
        from runner.forge.exchange.run import exchange_if_possible
        from runner.views.review.offer import describe

        exchange_if_possible(stable, ExchangeOptions(describe, partial(show.result, "forge"), stop))


def _report(ending: Ending) -> None:
    show.result(ending.end, f"{ending.item_id}: {ending.detail}")
    for item in ending.follow_ups:
        show.result(End.PROPOSED, f"{item.id}: {item.title}")


def _run(repo: Repo, wake_options: WakeOptions, wait: bool, scheduled: bool) -> None:
    here = options.wants_here()
    signals.handle(wake_options.finish, wake_options.stop, "finishing the round under way")
    signals.enforce(wake_options.stop)
    try:
        with progress.live():
            if scheduled:
                for summary in wakes(repo, here, wake_options):
                    show.say(summary)
            else:
                show.say(run_loop(repo, here, wait, wake_options))
    except Held as held:
        if wake_options.finish.is_set():
            raise Interrupted("stopped while waiting for the lock") from None
        show.say(held.by.left_alone)


def _plan(repo: Repo, wake_options: WakeOptions) -> None:
    stable, items = plan(repo, options.wants_here(), wake_options)
    config = stable.project.config
    where = f"{stable.name}, with no remote"
    if stable.project.remote:
        where = f"{stable.name} on {stable.project.remote}"
    rows = {
        "agent": ", ".join(agent.line for agent in config.agent),
        "reviewer": ", ".join(agent.line for agent in config.reviewer),
        "gate": config.gate,
        "lands on": where,
    }
    show.table(["", ""], [(key, value) for key, value in rows.items() if value])
    show.say()
    if items:
        show.table(["NEXT", "ID", "TITLE"], [(number, item.id, item.title) for number, item in enumerate(items, 1)])
    else:
        show.say(why_idle(live(stable)))
