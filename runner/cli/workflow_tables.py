"""How the commands of `ua workflow` show tasks."""

from runner.cli import show
from runner.core.formats import clock
from runner.core.project.project import Project
from runner.views import runs as views
from runner.workflows.definition.model import Task
from runner.workflows.store.folder import RunFolder
from runner.workflows.store.runs import Run

_RESULT_SIZE = 200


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
    result = progress.reason or folder.output(row.source, _RESULT_SIZE)[0]
    if not progress.reason and folder.has_lost_output(row.source, progress):
        result = "(its output is not on this machine, or is damaged)"
    return show.Verbatim(name), row.state, progress.attempts or "", took, result
