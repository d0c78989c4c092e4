"""Saving an automation's output as its case's documents.

This is the one way that a task's output enters git. Later tasks read its undeclared secrets, so they are masked here.
"""

from dataclasses import replace

from runner.core import files
from runner.core.formats.text import listing
from runner.core.git.state import State
from runner.core.process.output import masked
from runner.core.project.masks import undeclared
from runner.pipelines import cases, content, rules
from runner.pipelines.case_transaction import CaseTransaction
from runner.pipelines.cases import AUTOMATION_STARTED, EDITED, Automation, Case, Hold
from runner.pipelines.model import Stage
from runner.workflows.store.folder import RunFolder
from runner.workflows.store.runs import Run, Status


def save_outputs(
    transaction: CaseTransaction, case: Case, stage: Stage, automation: Automation, run: Run
) -> Hold | None:
    """Saves all the documents, or none and returns why."""
    edited = _edited_meanwhile(transaction.state, case, stage, run)
    if edited:
        return Hold("not_saved", f"{listing(edited)} changed while run {run.id} was at work", rules.retry_hint(case))
    documents = _read_outputs(RunFolder(transaction.state.repo, run.id), run, case, stage)
    if isinstance(documents, Hold):
        return documents
    case = cases.put(transaction.state, replace(case, automation=replace(automation, saved=True)))
    content.change(transaction, case, fields={}, documents=documents, kind="saved")
    transaction.touch(case.address)
    return None


def _read_outputs(folder: RunFolder, run: Run, case: Case, stage: Stage) -> dict[str, str] | Hold:
    documents = {}
    for name, task in stage.on_enter.save.items():
        progress = run.tasks.get(task)
        source = task
        if progress and progress.stand_in:
            source = progress.stand_in
        text, is_whole = folder.output(source, content.MAX_CONTENT)
        if not is_whole:
            return _unusable_output(task, "is over 1 MB")
        if not progress:
            return _unusable_output(task, "is missing")
        if not folder.journal.exists():
            return _unusable_output(task, "is not on this machine")
        if folder.has_lost_output(task, progress):
            return Hold("not_saved", f"the output of {task} is damaged or gone", rules.retry_hint(case))
        if progress.status == Status.SUCCESS:
            documents[name] = _without_secrets(folder, source, text)
    return documents


def _without_secrets(folder: RunFolder, task: str, output: str) -> str:
    by_its_task = files.read(folder.masked_output_file(task))
    text = by_its_task.decode() if by_its_task else output
    return masked(text, undeclared(), in_urls=True)


def _unusable_output(task: str, problem: str) -> Hold:
    return Hold("not_saved", f"the output of {task} {problem}", "fix the workflow, and run `ua case retry`")


def _edited_meanwhile(state: State, case: Case, stage: Stage, run: Run) -> list[str]:
    """What others have changed of all that the run was given, or would write over."""
    given = run.cause.case
    assert given
    used_fields = set(given.fields)
    used_documents = {*given.documents, *stage.on_enter.save}
    edited: set[str] = set()
    for entry in reversed(cases.history(state, case.address)):
        if entry.kind == AUTOMATION_STARTED:
            break
        if entry.kind == EDITED and entry.detail.get("run") != run.id:
            edited |= used_fields.intersection(entry.detail.get("fields", ()))
            edited |= used_documents.intersection(entry.detail.get("documents", ()))
    return sorted(edited)
