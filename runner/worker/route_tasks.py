"""Where a task runs: on a worker if the project has a queue, and otherwise here.

The commands hand this to the scheduler, which knows nothing of Redis.
"""

from runner.workflows import tasks
from runner.workflows.tasks.attempt import AttemptResult, RunContext, TaskJob

_ALWAYS_HERE = ("approval", "backlog", "notification", "workflow")


def execute_attempt(job: TaskJob, context: RunContext) -> AttemptResult:
    if not context.project.config.queue or job.task.pinned or job.task.type in _ALWAYS_HERE:
        return tasks.execute(job, context)
    from runner.worker import task_jobs

    return task_jobs.send(job, context)
