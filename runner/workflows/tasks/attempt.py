"""One attempt at a task. Its job and its outcome are plain values, so that another machine can make it."""

import os
import shlex
import signal
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any, TypeVar

from runner.core import files
from runner.core.errors import Interrupted, SetupError
from runner.core.formats import clock, templates
from runner.core.git.command import added_setting
from runner.core.git.state import digest
from runner.core.process import launch
from runner.core.process.output import MaskedLog, masked
from runner.core.project.masks import undeclared
from runner.core.project.project import Project
from runner.core.project.secrets import PREFIX, Secrets
from runner.workflows.definition.model import TIMEOUT, Task, braced
from runner.workflows.lifecycle import checkouts
from runner.workflows.store.causes import MAX_DOCUMENT
from runner.workflows.store.folder import RunFolder
from runner.workflows.store.runs import Run, Status
from runner.workflows.tasks.scope import RunFacts, Scope

REFLOG_MARK = "ua run"
_TERMINATED = (-signal.SIGTERM, 128 + signal.SIGTERM)
_SIGNAL_LAG = 1  # seconds; a signal for all of ua's processes may reach a task first, and that is not its failure
T = TypeVar("T")


@dataclass(frozen=True)
class TaskJob:
    task: Task
    key: str  # its place in the run: `build`, `each[2]`, `check.true`
    attempt: int
    facts: RunFacts
    secrets: tuple[str, ...] = ()  # the references of those that the workflow names
    keys: tuple[str, ...] = ()  # of its output, that later tasks read
    failures: int = 0  # in this turn of the run
    rollbacks: int = 0  # after one, doing it again is no repeat


@dataclass(frozen=True)
class AttemptResult:
    status: Status = Status.SUCCESS
    reason: str = ""
    permanent: bool = False
    retry_after: float = 0
    cost: float = 0
    item: str = ""
    waits_for_merge: bool = False
    masked: bool = False


def failed(reason: str, permanent: bool = False, retry_after: float = 0) -> AttemptResult:
    return AttemptResult(Status.FAILED, reason, permanent=permanent, retry_after=retry_after)


def run_tag(run_id: str, created_at: float) -> str:
    return f"run_{digest(run_id, created_at)}"


@dataclass(frozen=True)
class RunContext:
    """Where a run's attempts are made."""

    project: Project
    folder: RunFolder
    stop: threading.Event
    env: Mapping[str, str] = field(default_factory=dict)  # for every process
    advance: Callable[[str], Run | None] | None = None  # executes a run that this one calls; a worker has none

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets.of(self.project)

    @cached_property
    def own_program(self) -> Path:
        """A script that runs this very ua: cron's PATH has none, or Ubuntu's own."""
        shim = self.project.repo.private / "bin" / digest(launch.UA) / "ua"
        script = os.fsencode(f'#!/bin/sh\nexec {shlex.join(launch.UA)} "$@"\n')
        if files.read(shim) != script or not os.access(shim, os.X_OK):  # an emptied one would do nothing, and exit 0
            files.replace(shim, script, mode=0o700)
        return shim

    @cached_property
    def path(self) -> str:
        return os.pathsep.join([str(self.own_program.parent), os.environ.get("PATH", os.defpath)])

    def check_stop(self) -> None:
        if self.stop.is_set():
            raise Interrupted("stopped")


ExecuteAttempt = Callable[[TaskJob, RunContext], AttemptResult]


class Attempt:
    """What a task type works with. Files are made only for a task that prints something."""

    def __init__(self, job: TaskJob, context: RunContext) -> None:
        self.job = job
        self.task = job.task
        self.context = context
        self.config = context.project.config
        self.scope = Scope(job.facts, context.folder, context.secrets)
        context.secrets.add(name.removeprefix(PREFIX) for name in job.secrets)
        declared = list(context.secrets.all_values().values())
        self._undeclared = undeclared(job.facts.given, job.facts.cause.event, self._settings())
        self.masks = [*declared, *self._undeclared]
        self.idempotency_key = (
            f"{job.facts.run_id}-{digest(job.key, job.facts.origin, *filter(None, [job.rollbacks]))[:8]}"
        )
        self._log = MaskedLog(
            context.folder.log_file(job.key), declared, self._write_output, in_file_only=self._undeclared
        )
        self._output: IO[bytes] | None = None
        self._closed = False
        self._held = ExitStack()
        self._writing = threading.RLock()
        context.folder.output_file(job.key).unlink(missing_ok=True)
        context.folder.masked_output_file(job.key).unlink(missing_ok=True)
        if job.attempt > 1:
            self.say(f"attempt {job.attempt}, at {clock.stamp()}")

    def _settings(self) -> dict[str, Any]:
        """The variables, the inputs and its `env`, as far as they can be had now."""
        facts = self.job.facts
        written = {name: braced(name) for name in (*facts.variables, *facts.inputs)} | self.task.env
        values = {}
        for name, template in written.items():
            with suppress(SetupError, KeyError):  # it reads a task that this one does not wait for
                values[name] = templates.render(template, self.scope)
        return values

    def without_secrets(self, text: str) -> str:
        return masked(text, self.masks, in_urls=True)

    @property
    def timeout(self) -> float:
        return self.task.time_limit(self.config.agent_timeout) or TIMEOUT

    @property
    def identity(self) -> dict[str, str]:
        """The variables that tell a task which run and which attempt it is part of."""
        facts = self.job.facts
        variables = {
            "UA_RUN_ID": facts.run_id,
            "UA_WORKFLOW": facts.workflow,
            "UA_TASK_ID": self.job.key,
            "UA_ATTEMPT": str(self.job.attempt),
            "UA_IDEMPOTENCY_KEY": self.idempotency_key,
        }
        if facts.cause.case:
            variables["UA_CASE"] = facts.cause.case.address
        return variables

    @property
    def owner(self) -> str:
        """The tag by which its processes are ended, if the run's ua is killed."""
        return run_tag(self.job.facts.run_id, self.job.facts.created_at)

    @property
    def env(self) -> dict[str, str]:
        """For a process on this machine."""
        facts = self.job.facts
        env = self.identity
        env["PATH"] = self.context.path
        # The reflog then tells a change trigger which run made a commit or a tag.
        env["GIT_REFLOG_ACTION"] = f"{REFLOG_MARK} {facts.run_id}"
        if not facts.place.checkout and (facts.cause.kind == "change" or facts.cause.caller):
            env.update(added_setting("core.logAllRefUpdates", "always"))  # as a private checkout has it, for tags
        if facts.cause.case:
            case_file = self.context.folder.path / "case.md"
            files.replace(case_file, facts.cause.case.context, durable=False)
            env["UA_CASE_FILE"] = str(case_file)
        env.update(self.context.env)
        return env

    @cached_property
    def root(self) -> Path:
        """The top of the run's files. A private checkout is made when a task first asks for this."""
        project = self.context.project
        place = self.job.facts.place
        if not place.checkout:
            return project.repo.root
        return self._held.enter_context(checkouts.of(project, place).in_use())

    @property
    def cwd(self) -> Path:
        folder = files.expand_home(self.scope.fill(self.task.cwd))
        if not folder.is_absolute():
            folder = self.root / folder
        if self.task.cwd and not folder.is_dir():
            raise SetupError(f"its cwd, {self.task.cwd}, is not a folder", "make it first, or fix `cwd`")
        return folder

    @property
    def output_was_masked(self) -> bool:
        return self._log.out_was_masked

    def out(self, data: bytes) -> None:
        with self._writing:
            self._require_open()
            self._log.out(data)

    def err(self, data: bytes) -> None:
        with self._writing:
            self._require_open()
            self._log.err(data)

    def say(self, text: str) -> None:
        self.err(f"[ua] {text}\n".encode(errors="replace"))

    def run(self, command: launch.Command, err: launch.Sink | None = None) -> launch.Exit:
        ended = launch.run(replace(command, owner=self.owner), self.out, err or self.err, [self.context.stop])
        was_terminated = ended.code in _TERMINATED and not ended.timed_out
        if ended.stopped or (was_terminated and self.context.stop.wait(_SIGNAL_LAG)):
            raise Interrupted("stopped")
        return ended

    def within_time(self, call: Callable[[], T]) -> T:
        """For a library's blocking call, which can be left behind but not ended. Raises TimeoutError."""
        future: Future[T] = Future()

        def make() -> None:
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=make, daemon=True).start()
        deadline = time.monotonic() + self.timeout
        while not wait([future], 0.05).done:
            self.context.check_stop()
            if time.monotonic() > deadline:
                raise TimeoutError
        return future.result()

    def close(self) -> None:
        self._held.close()
        with self._writing:
            self._log.flush()
            self._closed = True
            self._log.close()
            if self._output:
                self._output.close()
                self._mask_output_for_case()

    def _mask_output_for_case(self) -> None:
        """Whoever saves it later does not know this task's `env`."""
        if not self.job.facts.cause.case:
            return
        folder = self.context.folder
        text, is_whole = folder.output(self.job.key, MAX_DOCUMENT)
        without_secrets = self.without_secrets(text)
        if is_whole and without_secrets != text:
            files.replace(folder.masked_output_file(self.job.key), without_secrets)

    def _require_open(self) -> None:
        if self._closed:
            raise Interrupted("stopped")  # ends a call that was left behind

    def _write_output(self, data: bytes) -> None:
        if not data:
            return
        if self._output is None:
            self._output = self.context.folder.output_file(self.job.key).open("wb")
        self._output.write(data)
