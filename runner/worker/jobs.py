"""What a worker does with a job."""

import logging
import shutil
import threading
import time
from functools import partial

import msgspec

from runner.agents.keys import known_secrets
from runner.core.errors import Interrupted, SetupError, UaError
from runner.core.git.repo import Repo
from runner.core.git.state import digest
from runner.core.process import marks
from runner.core.project.project import Project, open_project
from runner.core.project.secrets import Secrets
from runner.loop.wake.run import fetched
from runner.worker import agent_jobs, task_jobs
from runner.worker.relay import PROTOCOL, Envelope, Relay, RelayedError, RelayReply
from runner.workflows.lifecycle import checkouts
from runner.workflows.store.folder import RunFolder
from runner.workflows.tasks.attempt import RunContext
from runner.workspace.transcript import Transcript

log = logging.getLogger(__name__)
FETCH_EVERY = 60  # seconds


class JobHandler:
    def __init__(self, repo: Repo, here: bool, relay: Relay) -> None:
        self._repo = repo
        self._here = here
        self._relay = relay
        self._fetched_at = float("-inf")
        self.stop = threading.Event()  # ends the job in hand

    def handle(self, envelope: Envelope) -> None:
        with self._relay.attending(envelope) as self.stop:
            if self.stop.is_set():
                return
            log.info(f"working on {envelope.label}")
            try:
                reply = RelayReply(self._answer(envelope))
            except Interrupted:
                log.info(f"gave up {envelope.label}")
                return
            except UaError as error:
                message = f"on a worker: {error.message}"
                reply = RelayReply(error=RelayedError(error.exit_code, message, error.hint, error.output))
            except Exception as error:
                log.exception(f"{envelope.label} met an error")
                message = f"a worker met an error ({type(error).__name__})"
                reply = RelayReply(error=RelayedError(UaError.exit_code, message, "see its log"))
            self._relay.reply(envelope, reply)

    def _answer(self, envelope: Envelope) -> object:
        if envelope.protocol != PROTOCOL:
            raise SetupError("its ua is of another version", "install the same on all machines")
        tag = f"job_{digest(self._relay.queue.name, envelope.name)}"
        marks.end_owned(tag)  # a killed worker on this machine may have left its try at this job running
        env = marks.variable(tag) | {"UA_ON_WORKER": "1"}
        if envelope.kind == agent_jobs.KIND:
            return self._agent_job(envelope, tag, env)
        return self._task_job(envelope, env)

    def _agent_job(self, envelope: Envelope, tag: str, env: dict[str, str]) -> agent_jobs.AgentAnswer:
        project = self._project(must_fetch=True)
        request = msgspec.convert(envelope.request, agent_jobs.AgentRequest)
        masks = partial(known_secrets, Secrets.of(project))
        transcript = Transcript(self._repo, masks, request.env | env, stop=self.stop, owner=tag)
        return agent_jobs.serve(request, project, transcript)

    def _task_job(self, envelope: Envelope, env: dict[str, str]) -> task_jobs.TaskAnswer:
        project = self._project(must_fetch=False)
        request = msgspec.convert(envelope.request, task_jobs.TaskRequest)
        folder = RunFolder(self._repo, envelope.token)
        folder.path.mkdir(parents=True)
        try:
            return task_jobs.serve(request, RunContext(project, folder, self.stop, env))
        finally:
            shutil.rmtree(folder.path, ignore_errors=True)
            checkouts.release_on_worker(project, request.job.facts.place)

    def _project(self, must_fetch: bool) -> Project:
        """Its configuration is its own clone's, kept up to date."""
        if must_fetch or time.monotonic() - self._fetched_at > FETCH_EVERY:
            self._fetched_at = time.monotonic()
            return fetched(self._repo, self._here).project
        return open_project(self._repo, self._here)
