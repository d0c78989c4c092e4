"""Transcripts: all that a round's programs printed. They stay on this machine."""

import json
import os
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from runner.core import files
from runner.core.errors import Interrupted
from runner.core.failure import FailedAt, Failure
from runner.core.formats import clock
from runner.core.formats.text import listing, printable
from runner.core.git.repo import Repo
from runner.core.process import launch, marks
from runner.core.process.launch import Command, Daemons, Exit, Sink
from runner.core.process.output import MaskedLog, Masker, Tail

_MOST_HOSTS = 5
QUOTED = 12_000  # bytes of a step's output that a prompt quotes


@dataclass(frozen=True)
class Step:
    name: str
    exit: Exit
    output: str  # its last part
    refused: tuple[str, ...] = ()  # the hosts that it tried to reach

    @property
    def ending(self) -> str:
        if not self.refused:
            return str(self.exit)
        return f"{self.exit}, and the sandbox refused {listing(self.refused, 3)}"

    def as_failure(self, at: FailedAt) -> Failure:
        return Failure(at, self.ending, self.output)


def about_refused(hosts: Sequence[str]) -> str:
    return f"The sandbox refused a host. A person can allow it in .ua/config.yaml, with `{line_for(hosts)}`"


def line_for(hosts: Sequence[str]) -> str:
    return f"sandbox: {{network: [{', '.join(hosts[:_MOST_HOSTS])}]}}"


def folder(repo: Repo) -> Path:
    return repo.private / "transcripts"


def new_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"


def facts(repo: Repo, transcript_id: str) -> dict[str, Any]:
    """What was noted about a transcript: its item, its result, and the output of its failure."""
    if "/" in transcript_id:  # it may come from a commit's trailer
        return {}
    try:
        return dict(json.loads(files.read(folder(repo) / f"{transcript_id}.json") or b"{}"))
    except (ValueError, TypeError):  # they only add to what git holds, so a damaged file stops nothing
        return {}


@dataclass(frozen=True)
class Transcript:
    repo: Repo
    secrets: Callable[[], Collection[str]] = tuple  # asked only once there is something to mask
    env: Mapping[str, str] = field(default_factory=dict)  # for every step
    stop: threading.Event = field(default_factory=threading.Event)  # ua is being stopped
    cancel: threading.Event = field(default_factory=threading.Event)  # the result is no longer wanted
    id: str = field(default_factory=new_id)
    owner: str = field(default_factory=marks.own_tag)  # of its processes
    file: Path | None = None  # where it goes, if it is not a round's
    refused: set[str] = field(default_factory=set)  # the hosts that its steps tried to reach; its copies share these
    reached: set[str] = field(default_factory=set)

    @property
    def path(self) -> Path:
        return self.file or folder(self.repo) / f"{self.id}.log"

    def of_worker(self, number: int) -> "Transcript":
        return replace(self, env={**self.env, "UA_WORKER": str(number)})

    def note(self, **noted: Any) -> None:
        merged = facts(self.repo, self.id) | noted
        files.replace(self.path.with_suffix(".json"), json.dumps(merged))

    def write(self, heading: str, text: str = "") -> None:
        self.path.parent.mkdir(exist_ok=True)
        masker = Masker(self.secrets())
        with self.path.open("ab") as file:
            file.write(masker.mask_whole(f"\n== {clock.stamp()} {heading}\n{text}"))

    def check_stop(self) -> None:
        if self.stop.is_set():
            raise Interrupted("stopped", "the work so far is kept; `ua loop` goes on from it")

    def record(
        self,
        name: str,
        shown: str,
        command: Command,
        stdout: Sink = len,
        stderr: Sink = len,
        daemons: Daemons | None = None,
    ) -> Step:
        """Run a command with its output in the transcript. `stdout` and `stderr` get their streams too."""
        self.write(f"{name}: {shown}")
        command = replace(command, env={**self.env, **command.env}, owner=self.owner)
        tail = Tail(QUOTED)

        def on_out(data: bytes) -> None:
            tail.write(data)
            stdout(data)

        def on_err(data: bytes) -> None:
            tail.write(data)
            stderr(data)

        with closing(MaskedLog(self.path, self.secrets(), on_out, on_err)) as log:
            ended = launch.run(command, log.out, log.err, [self.stop, self.cancel], daemons)
            log.flush()
        if ended.timed_out:
            self.write(f"{name} {ended}")
        else:
            self.write(f"{name} {ended} after {clock.span(ended.seconds)}")
        return Step(name, ended, printable(str(tail)).strip())
