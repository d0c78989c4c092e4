"""A tick's chores: leaving a sign of life, fetching, and keeping disk use bounded."""

import time
from dataclasses import dataclass
from pathlib import Path

import msgspec

from runner.core import files
from runner.core.git import remote
from runner.core.git.repo import Repo
from runner.core.git.state import State
from runner.core.project import retention
from runner.core.project.config import RECORD
from runner.pipelines.loader import Definitions
from runner.scheduler import watching
from runner.team import exchange
from runner.workflows.lifecycle import checkouts
from runner.workflows.store import events, folder, payloads, runs
from runner.workspace import orphans

LOG_BYTES = 2**20
PACK_EVERY = 600
SWEEP_EVERY = 86400
FIRST_TICK_WITHIN = 90  # seconds
SILENT_AFTER = 600  # seconds without a tick


@dataclass(frozen=True)
class Fetch:
    names: set[str]  # as `watched_branches` gives them
    at: float


def log_file(repo: Repo) -> Path:
    """Where a scheduled tick's output goes."""
    return repo.private / "tick.log"


def note_tick(repo: Repo) -> None:
    _stamp_file(repo, "tick").touch()


def last_tick(repo: Repo) -> float | None:
    try:
        return _stamp_file(repo, "tick").stat().st_mtime
    except FileNotFoundError:
        return None


def expect_first_tick(repo: Repo) -> None:
    _stamp_file(repo, "installed").touch()


def first_tick_is_coming(repo: Repo) -> bool:
    """A scheduler was installed a moment ago, and has not had its minute yet."""
    stamp = _stamp_file(repo, "installed")
    return stamp.exists() and abs(time.time() - stamp.stat().st_mtime) < FIRST_TICK_WITHIN


def seconds_since_tick(repo: Repo) -> float | None:
    last = last_tick(repo)
    return None if last is None else time.time() - last


def fetch(definitions: Definitions, at_most_every: float = 0, patience: float = remote.TIMEOUT) -> None:
    project = definitions.project
    if not project.remote or not _claim_if_due(project.repo, "fetch", at_most_every):
        return
    names = watched_branches(definitions)
    started_at = time.time()
    exchange.fetch(project, names, patience)
    files.replace(
        _stamp_file(project.repo, "fetched"), msgspec.json.encode(Fetch(set(names), started_at)), durable=False
    )


def last_fetch(repo: Repo) -> Fetch:
    """The last that succeeded."""
    try:
        return msgspec.json.decode(files.read(_stamp_file(repo, "fetched")) or b"", type=Fetch)
    except msgspec.DecodeError:
        return Fetch(set(), 0)


def tidy(repo: Repo) -> None:
    if _claim_if_due(repo, "pack", PACK_EVERY):
        repo.pack()
        _trim_log(repo)
    if _claim_if_due(repo, "sweep", SWEEP_EVERY):
        unfinished = set(runs.unfinished(State(repo)))
        run_folders = folder.root(repo).glob("*/*")
        finished = [path for path in run_folders if path.name not in unfinished]
        expiry = retention.expiry(repo)
        retention.remove_old(finished, expiry)
        checkouts.sweep(repo, expiry)
        orphans.sweep(repo, expiry)
        payloads.sweep(repo)
        retention.remove_old(events.withheld_folder(repo).glob("*"), expiry)


def watched_branches(definitions: Definitions) -> list[str]:
    configured = definitions.project.config.branches
    branches = {configured.base, configured.stable, RECORD}
    for workflow_file in definitions.catalog.workflows.values():
        for trigger in workflow_file.workflow.triggered_by("change"):
            branches.update(map(watching.to_fetch, watching.patterns(definitions.project, trigger)))
    return sorted(branches)


def _trim_log(repo: Repo) -> None:
    """Once it has grown to twice its size."""
    recent = files.tail(log_file(repo), 2 * LOG_BYTES)
    if len(recent) == 2 * LOG_BYTES:
        log_file(repo).write_bytes(recent[LOG_BYTES:])


def _claim_if_due(repo: Repo, chore: str, every: float) -> bool:
    """True if the chore is due. It then counts as done, for other ticks too."""
    stamp = _stamp_file(repo, chore)
    if stamp.exists() and abs(time.time() - stamp.stat().st_mtime) < every:
        return False
    stamp.touch()
    return True


def _stamp_file(repo: Repo, chore: str) -> Path:
    return repo.private / f"{chore}.stamp"
