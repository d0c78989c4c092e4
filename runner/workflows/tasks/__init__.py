"""The task types that do something. `condition` and `loop` only arrange other tasks, in `run/execute_task.py`.

To add a task type:

1. Write a module here with `perform(attempt: Attempt) -> AttemptResult`, and give it a case in `_performer` below.
2. In `schemas/workflow.schema.json`, add its name to a task's `type`, and a rule that lists the keys it takes.
3. In `definition/model.py`, add its new keys to `Task`, and to `_TEMPLATES` those that may hold `{{…}}`.
4. Check what the schema cannot in `_check_by_type`, in `validation/tasks.py`.
5. If it hands values to a program, add it to `_FEEDS_A_PROGRAM` in `run/execute_task.py`.
6. See that `worker/route_tasks.py` runs it on the right machine, and that `views/runs.py` shows it in a dry run.
"""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from runner.core.errors import SetupError
from runner.core.formats.clock import span
from runner.workflows.tasks.attempt import Attempt, AttemptResult, RunContext, TaskJob, failed


def execute(job: TaskJob, context: RunContext) -> AttemptResult:
    with closing(Attempt(job, context)) as attempt:
        try:
            perform = _performer(job.task.type)
            result = perform(attempt)
        except SetupError as error:
            attempt.say(str(error))
            result = failed(attempt.without_secrets(error.told), permanent=True)
        except TimeoutError:
            result = failed(f"timed out after {span(attempt.timeout)}")
    return replace(result, masked=attempt.output_was_masked)


def _performer(task_type: str) -> Callable[[Attempt], AttemptResult]:
    """A type is imported on first use, so that a run of shell commands does not load the agents or the backlog."""
    match task_type:
        case "api":
            from runner.workflows.tasks.api import perform
        case "approval":
            from runner.workflows.tasks.approval import perform
        case "backlog":
            from runner.workflows.tasks.backlog import perform
        case "local":
            from runner.workflows.tasks.local import perform
        case "notification":
            from runner.workflows.tasks.notification import perform
        case "remote":
            from runner.workflows.tasks.remote import perform
        case "subagent":
            from runner.workflows.tasks.subagent import perform
        case "workflow":
            from runner.workflows.tasks.workflow import perform
        case _:
            raise ValueError(f"no module performs tasks of the type {task_type!r}")
    return perform
