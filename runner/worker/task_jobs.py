"""An attempt on another machine. The outputs that it reads go with it, and its own output and log come back."""

from dataclasses import dataclass, replace
from pathlib import Path

from runner.core import files
from runner.core.errors import SetupError
from runner.core.process.output import hidden
from runner.core.project.secrets import PREFIX
from runner.worker import job_names
from runner.worker.relay import relay_for
from runner.workflows import tasks
from runner.workflows.tasks.attempt import AttemptResult, RunContext, TaskJob, failed

KIND = "task"
MAX_OUTPUT = 64 * 2**20


@dataclass(frozen=True)
class TaskRequest:
    job: TaskJob
    outputs: dict[str, bytes]


@dataclass(frozen=True)
class TaskAnswer:
    outcome: AttemptResult
    output: bytes
    log: bytes
    masked_output: bytes = b""


def send(job: TaskJob, context: RunContext) -> AttemptResult:
    """On the coordinator."""
    context.secrets.add(name.removeprefix(PREFIX) for name in job.secrets)
    _require_no_secret_in_inputs(job, context)
    outputs = {key: _read_output(context, key) for _, key in job.facts.tasks.values()}
    relay = relay_for(context.project)
    name = job_names.of_task(context.project.repo, f"{job.facts.run_id}/{job.key}")
    answer = relay.call(KIND, name, TaskRequest(job, outputs), TaskAnswer, [context.stop])
    _store(context.folder.output_file(job.key), answer.output)
    _store(context.folder.masked_output_file(job.key), answer.masked_output)
    log_file = context.folder.log_file(job.key)
    earlier_log = files.read(log_file) or b""
    _store(log_file, earlier_log + answer.log)
    return answer.outcome


def serve(request: TaskRequest, context: RunContext) -> TaskAnswer:
    """On a worker."""
    for key, data in request.outputs.items():
        files.replace(context.folder.output_file(key), data)
    job = request.job
    outcome = tasks.execute(job, context)
    log = files.read(context.folder.log_file(job.key)) or b""
    try:
        output = _read_output(context, job.key)
    except SetupError as error:
        output = b""
        outcome = replace(failed(error.told, permanent=True), cost=outcome.cost)
    masked_output = files.read(context.folder.masked_output_file(job.key)) or b""
    return TaskAnswer(outcome, output, log, masked_output)


def _require_no_secret_in_inputs(job: TaskJob, context: RunContext) -> None:
    given = job.facts.given
    if given and hidden(given, context.secrets.all_values().values()) != given:
        raise SetupError("an input holds a secret, which may not cross Redis", "write {{secrets.NAME}} in the task")


def _store(path: Path, data: bytes) -> None:
    """As on this machine, a task that prints nothing gets no file."""
    if data or path.exists():
        files.replace(path, data)


def _read_output(context: RunContext, key: str) -> bytes:
    data = files.head(context.folder.output_file(key), MAX_OUTPUT + 1)
    if len(data) > MAX_OUTPUT:
        cause = f"the output of {key} is over the {MAX_OUTPUT // 2**20} MB that may cross Redis"
        raise SetupError(cause, "set `pinned: true` on the tasks that write and read it")
    return data
