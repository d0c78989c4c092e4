"""An agent's job on another machine. Its commits travel under `refs/ua/jobs`, and what comes back is gated here."""

import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from runner.agents.job import AgentJob, JobResult, execute
from runner.agents.keys import known_secrets
from runner.agents.output.reply import CallOutcome, Reply
from runner.checks import secrets
from runner.core import files
from runner.core.errors import Interrupted, SetupError, UaError, Unavailable
from runner.core.failure import FailedAt, Failure
from runner.core.git import remote
from runner.core.git.command import GitResult
from runner.core.git.diff import Diff
from runner.core.git.repo import Move
from runner.core.git.scratch_refs import JOBS
from runner.core.project.project import Project
from runner.core.project.secrets import Secrets
from runner.loop.records.job_refs import drop_ended_jobs, new_job_ref
from runner.worker import job_names
from runner.worker.job_names import JobName
from runner.worker.relay import Relay, relay_for
from runner.workspace import snapshot
from runner.workspace.checkout import Checkout, claim
from runner.workspace.transcript import Transcript

KIND = "agent"
SWEEP_EVERY = 300  # seconds


@dataclass(frozen=True)
class AgentRequest:
    job: AgentJob
    ref: str  # holds the job's base and its start
    env: dict[str, str]


@dataclass(frozen=True)
class AgentAnswer:
    result: JobResult
    ref: str  # holds the result's tree; each try has its own
    transcript: bytes


class _Sweeper:
    """Removes the refs of coordinators that died, also of those in clones that will never wake again."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._due_at = time.monotonic()

    def sweep_if_due(self, project: Project, relay: Relay) -> None:
        with self._turn:
            if time.monotonic() < self._due_at:
                return
            self._due_at = time.monotonic() + SWEEP_EVERY
        with suppress(UaError), relay.reachable():
            drop_ended_jobs(project, relay.job_refs.has_ended)


_sweeper = _Sweeper()


def send(project: Project, job: AgentJob, transcript: Transcript) -> JobResult:
    """On the coordinator. With no remote, it is the workers' remote itself."""
    relay = relay_for(project)
    with job_names.of_agent(project.repo, f"{job.purpose}/{job.item_id}") as name:
        request = AgentRequest(job, new_job_ref(name.key), dict(transcript.env))
        with relay.reachable(), relay.job_refs.announced(request.ref):
            result = _exchange(project, relay, name, request, transcript)
    if not transcript.stop.is_set():
        _sweeper.sweep_if_due(project, relay)
    return result


def _exchange(
    project: Project, relay: Relay, name: JobName, request: AgentRequest, transcript: Transcript
) -> JobResult:
    repo = project.repo
    job = request.job
    commit = repo.objects.scratch_commit(job.start, job.base, message="job")
    refs = [request.ref]

    def publish() -> None:
        """For each try: while this machine slept, another may have taken the job for dead."""
        repo.move([Move(request.ref, commit)])
        _push(project, f"{commit}:{request.ref}")

    try:
        try:
            answer = relay.call(KIND, name, request, AgentAnswer, [transcript.stop, transcript.cancel], publish)
        except Interrupted:
            transcript.check_stop()
            return JobResult(Reply(CallOutcome.STOPPED), job.start, 0, Failure(FailedAt.AGENT, "it was stopped"))
        refs.append(answer.ref)
        _fetch(project, f"+{answer.ref}:{answer.ref}")
        transcript.write("on a worker", answer.transcript.decode(errors="replace"))
        return replace(answer.result, tree=repo.objects.tree(answer.ref))
    finally:
        with suppress(UaError):
            repo.move([Move(ref, None) for ref in refs])
            _push(project, *(f":{ref}" for ref in refs))


def serve(request: AgentRequest, project: Project, transcript: Transcript) -> AgentAnswer:
    """On a worker."""
    repo = project.repo
    job = request.job
    if not project.remote:
        raise SetupError("the worker's clone has no remote", "start `ua worker` in a clone of the project")
    _fetch(project, request.ref)  # into no ref here, which a killed worker would leave behind
    with claim(repo, "work") as workspace:
        result = execute(job, project, workspace, transcript)
        transcript.check_stop()
        result = _without_secrets(result, job, project, workspace)
    result_ref = f"{request.ref}-{os.urandom(4).hex()}"
    commit = repo.objects.scratch_commit(result.tree, job.base, message="result")
    _push(project, f"{commit}:{result_ref}")
    return AgentAnswer(result, result_ref, files.read(transcript.path) or b"")


def _without_secrets(result: JobResult, job: AgentJob, project: Project, workspace: Checkout) -> JobResult:
    """The result is about to be pushed, so a file that holds a secret goes back to what it was."""
    found = secrets.leaks(Diff(project.repo, job.start, result.tree), known_secrets(Secrets.of(project)))
    failure = secrets.objection(found)
    if not failure:
        return result
    tree = snapshot.restored(workspace, [leak.path for leak in found], job.start)
    output = "Your edits to the files that held it were undone. Make them again, without it."
    return replace(result, tree=tree, failure=Failure(FailedAt.SECRETS, failure.cause, output))


def _fetch(project: Project, refspec: str) -> None:
    if project.remote:
        _require(remote.fetch(project.repo, project.remote, [refspec]), "fetch", project.remote)


def _push(project: Project, *refspecs: str) -> None:
    if project.remote:
        _require(remote.push(project.repo, project.remote, refspecs), "push", project.remote)


def _require(result: GitResult, verb: str, name: str) -> None:
    if result.code:
        raise Unavailable(
            f"cannot {verb} {JOBS}/* with {name}", "check access to it; this counts against no item", result.stderr
        )
