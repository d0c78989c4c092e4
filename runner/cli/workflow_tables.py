"""How the commands of `ua workflow` show tasks."""

from runner.cli import show
from runner.core import files
from runner.core.formats import clock
from runner.core.project.project import Project
from runner.views import runs as views
from runner.workflows.definition.model import Task
from runner.workflows.store.folder import RunFolder
from runner.workflows.store.runs import Run

_RESULT_SIZE = 200
_LOG_SIZE = 2**16


def with_condition(task: Task, action: str) -> str:
    if task.when:
        return f"if {task.when}: {action}"
    return action


def show_tasks(project: Project, run: Run) -> None:
    folder = RunFolder(project.repo, run.id)
    rows = [_task_cells(folder, row) for row in views.task_rows(project, run)]
    show.table(["TASK", "STATUS", "TRIES", "TIME", "RESULT"], rows)


def _task_cells(folder: RunFolder, row: views.TaskRow) -> tuple[object, ...]:
    progress = row.progress
    name = row.key if row.top else f"  {row.key}"
    took = clock.span(progress.seconds) if progress.attempts else ""
    result = progress.reason or _start_of_output(folder, row.source)
    if not progress.reason and folder.has_lost_output(row.source, progress):
        result = "(its output is not on this machine, or is damaged)"
    return show.Verbatim(name), row.state, progress.attempts or "", took, result


def _start_of_output(folder: RunFolder, key: str) -> str:
    """An output keeps undeclared secrets for later tasks, so the log stands in wherever it differs."""
    output, _is_whole = folder.output(key, _RESULT_SIZE)
    logged = files.head(folder.log_file(key), _LOG_SIZE).decode(errors="surrogateescape")
    return output if output in logged else logged[:_RESULT_SIZE]
