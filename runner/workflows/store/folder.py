"""A run's own folder: its lock, its journal, and its tasks' logs and outputs. None of it leaves this machine."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from runner.core import files, locks
from runner.core.errors import SetupError
from runner.core.formats.text import printable, slug
from runner.core.git.repo import Repo
from runner.core.git.state import digest
from runner.workflows.store.runs import Progress, Run, Status

log = logging.getLogger(__name__)


def root(repo: Repo) -> Path:
    return repo.private / "runs"


class RunFolder:
    def __init__(self, repo: Repo, run_id: str) -> None:
        self.path = root(repo) / run_id[:2] / run_id
        self.journal = self.path / "journal.jsonl"
        self.dropped = self.path / "dropped"  # names what was removed from its checkout

    @contextmanager
    def owned(self) -> Iterator[bool]:
        """Whoever holds the lock executes the run. False means that another does."""
        self.path.mkdir(parents=True, exist_ok=True)
        with locks.held(self.path / "lock") as mine:
            yield mine

    @property
    def has_owner(self) -> bool:
        return locks.is_held(self.path / "lock")

    def payload(self, name: str) -> Path:
        return self.path / f"payload-{name}.json"

    def note_daemon(self, session: int) -> None:
        (self.path / f"daemon-{session}").touch()

    @property
    def daemons(self) -> list[int]:
        """The sessions that its successful tasks have left running."""
        return [int(path.name.removeprefix("daemon-")) for path in self.path.glob("daemon-*")]

    def request_file(self, key: str) -> Path:
        """An approval's message, with the outputs that are kept out of git."""
        return self.output_file(key).with_suffix(".request")

    def output_file(self, key: str) -> Path:
        return self.path / f"{slug(key, 20)}-{digest(key)[:8]}.out"

    def masked_output_file(self, key: str) -> Path:
        """An automation's output as its case may keep it. There is one only if that differs."""
        return self.output_file(key).with_suffix(".masked")

    def log_file(self, key: str) -> Path:
        return self.output_file(key).with_suffix(".log")

    def output(self, key: str, limit: int) -> tuple[str, bool]:
        """A task's output less its final newline, and whether that is the whole of it."""
        data = files.head(self.output_file(key), limit + 1)
        text = data[:limit].decode(errors="surrogateescape")
        is_whole = len(data) <= limit
        if text.endswith("\r\n"):
            return text.removesuffix("\r\n"), is_whole
        return text.removesuffix("\n"), is_whole

    def output_size(self, key: str) -> int:
        try:
            return self.output_file(key).stat().st_size
        except FileNotFoundError:  # a task that prints nothing gets no file
            return 0

    def has_lost_output(self, key: str, progress: Progress) -> bool:
        """Is the task's output no longer what it was when the task ended?"""
        if progress.output_bytes is None:
            return False
        return self.output_size(progress.stand_in or key) != progress.output_bytes

    def require_output(self, key: str, progress: Progress) -> None:
        if self.has_lost_output(key, progress):
            size = f"{progress.output_bytes:,} bytes"
            cause = f"the output of {key} is damaged or gone: it is no longer the {size} it was"
            raise SetupError(cause, "a retry cannot bring it back, so start a new run")

    def sync_output(self, key: str) -> None:
        files.sync(self.output_file(key))

    def log(self, key: str, limit: int) -> str:
        """The end of a task's log."""
        return printable(files.tail(self.log_file(key), limit).decode(errors="replace"))

    def progress(self) -> dict[str, Progress]:
        found = {}
        journal = files.read(self.journal) or b""
        for line in journal.split(b"\n"):
            with suppress(msgspec.DecodeError):  # a kill may have cut it short
                key, progress = msgspec.json.decode(line, type=tuple[str, Progress])
                found[key] = progress
        return found


class Journal:
    """Progress between a run's commits, so that neither a kill nor a power cut repeats a task that had ended."""

    def __init__(self, folder: RunFolder, run: Run) -> None:
        self._path = folder.journal
        self._turn = run.turn
        self._lock = threading.Lock()
        self.tasks = _latest(folder, run)
        was_interrupted = run.status == Status.RUNNING
        last_byte = files.tail(folder.journal, 1)
        self.is_lost = was_interrupted and not last_byte  # so nobody knows which tasks have run
        if was_interrupted and last_byte not in b"]\n":
            log.warning(f"{run.workflow}: the journal of run {run.id} is cut short, so a task may run a second time")
        self._file = folder.journal.open("ab", buffering=0)
        if not was_interrupted and not last_byte:
            self._begin(folder)

    def _begin(self, folder: RunFolder) -> None:
        """It is on disk, and not empty, before git says that the run has started."""
        self._file.write(b"\n")
        for path in (folder.journal, folder.path, *folder.path.parents[:2]):
            files.sync(path)

    def __getitem__(self, key: str) -> Progress:
        return self.tasks.get(key) or Progress()

    def note(self, key: str, progress: Progress) -> Progress:
        if self._turn:
            progress = replace(progress, turn=self._turn)
        with self._lock:
            self._file.write(b"\n" + msgspec.json.encode((key, progress)))
            self.tasks[key] = progress
        if progress.status in (Status.SUCCESS, Status.FAILED):
            files.sync(self._path)
        return progress

    def close(self) -> None:
        self._file.close()


def _latest(folder: RunFolder, run: Run) -> dict[str, Progress]:
    """The journal; but what git says has ended stays ended, whatever became of the journal."""
    tasks = {key: as_of(run, progress) for key, progress in folder.progress().items()}
    for key, recorded in run.tasks.items():
        progress = as_of(run, recorded)
        is_unmeasured = progress.status == Status.SUCCESS and progress.output_bytes is None
        if key not in tasks and is_unmeasured:
            log.warning(f"{run.workflow}: {key} runs again, since its output may have gone with the run's journal")
        elif key not in tasks or progress.status.over:
            tasks[key] = progress
    return tasks


def as_of(run: Run, progress: Progress) -> Progress:
    """What did not succeed in an earlier turn, or was rolled back, is due again."""
    if progress.turn != run.turn and progress.is_undone:
        return Progress(cost=progress.cost)
    if progress.turn == run.turn or progress.status == Status.SUCCESS:
        return progress
    return Progress(attempts=progress.attempts, cost=progress.cost, item=progress.item)
