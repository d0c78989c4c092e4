"""What a schema cannot tell: whether names lead anywhere, the graph has no cycle, and commands are safe."""

from runner.core.formats.documents import Document, refuse
from runner.core.project.config import Config
from runner.workflows.definition.model import Workflow
from runner.workflows.validation import order, settings, tasks
from runner.workflows.validation.checked_file import CheckedFile


def check(document: Document, workflow: Workflow, config: Config, has_fired: bool = False) -> list[str]:
    """Raises all the faults at once, and returns the warnings. A run that `has_fired` is not stopped for a dead task."""
    checked = CheckedFile(document, workflow, config)
    settings.check_env(checked)
    refuse(checked.faults)  # or each task that gets it would repeat the fault
    settings.check_settings(checked)
    tasks.check_tasks(checked)
    refuse(checked.faults)
    order.check_variable_order(checked)
    order.check_task_order(checked)
    order.check_finally(checked)
    order.check_rollbacks(checked)
    if not has_fired:
        order.check_no_clean_up_by_condition(checked)
    refuse(checked.faults)
    return checked.warnings
