"""Seeing one task through: its condition, its attempts, its branches or elements, and its fallbacks."""

import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from runner.core import files
from runner.core.errors import SetupError
from runner.core.formats import templates
from runner.core.formats.clock import span
from runner.core.formats.documents import load_json
from runner.core.formats.text import count
from runner.core.process.output import MASK
from runner.workflows.definition import conditions
from runner.workflows.definition.graph import Graph, outputs_in, tasks_in
from runner.workflows.definition.model import MAX_WAIT, Task, braced, rollback_id, top_of
from runner.workflows.store.folder import Journal
from runner.workflows.store.runs import Progress, Status
from runner.workflows.tasks.attempt import AttemptResult, ExecuteAttempt, RunContext, TaskJob
from runner.workflows.tasks.scope import MAX_VALUE, RunFacts, Scope

log = logging.getLogger(__name__)
MAX_ELEMENTS = 10_000
_FEEDS_A_PROGRAM = ("local", "remote", "api", "workflow")  # task types


class TaskExecutor:
    """Each task's key is written by one thread alone."""

    def __init__(self, context: RunContext, graph: Graph, journal: Journal, execute: ExecuteAttempt) -> None:
        self._context = context
        self._graph = graph
        self._journal = journal
        self._execute = execute
        self._secrets = tuple(name for name in graph.all_reads if name.startswith("secrets."))
        self._outputs_read = set(outputs_in(graph.all_reads))

    def run(self, task: Task, key: str, facts: RunFacts) -> Progress:
        before = self._journal[key]
        if before.status.over or before.status == Status.WAITING:
            return before
        self._context.check_stop()
        results = {other: self._result_of(other) for other in tasks_in(self._graph.reads(task))}
        facts = replace(facts, tasks=results)
        try:
            after = self._run_by_type(task, key, facts)
        except SetupError as error:
            after = replace(before, status=Status.FAILED, reason=error.told, permanent=True)
        if after.status == Status.FAILED:
            after = self._fall_back(task, key, facts, after)
        return self._journal.note(key, after)

    def _run_by_type(self, task: Task, key: str, facts: RunFacts) -> Progress:
        scope = Scope(facts, self._context.folder, self._context.secrets)
        if task.when and not self._is_wanted(task, scope):
            return Progress(Status.SKIPPED, "its `if` is false")
        self._require_outputs(self._graph.reads(task))
        if task.type == "condition":
            return self._run_branch(task, key, scope)
        self._require_unmasked_inputs(task, scope)
        if task.type == "loop":
            return self._run_loop(task, key, scope)
        return self._run_attempts(task, key, facts)

    def _is_wanted(self, task: Task, scope: Scope) -> bool:
        self._require_outputs(self._graph.expand(task.references_in("when")))
        return conditions.holds(task.when, scope)

    def _result_of(self, task_id: str) -> tuple[str, str]:
        """Its status, and the key of its output."""
        progress = self._journal[task_id]
        status = progress.status
        if status == Status.RETRYING:  # as its fallback sees it
            status = Status.FAILED
        return status.value, progress.stand_in or task_id

    def _require_outputs(self, references: list[str]) -> None:
        for task_id in outputs_in(references):
            self._context.folder.require_output(task_id, self._journal[task_id])

    def _with_output(self, key: str, progress: Progress) -> Progress:
        """Every output is measured. Syncing is slow, and is for those that the run needs in order to go on."""
        folder = self._context.folder
        size = folder.output_size(key)
        if size and self._is_needed(key):
            folder.sync_output(key)
        return replace(progress, output_bytes=size)

    def _is_needed(self, key: str) -> bool:
        is_element = "[" in key  # its loop's output is made from it
        return is_element or key.partition(">")[0] in self._outputs_read

    def _require_unmasked_inputs(self, task: Task, scope: Scope) -> None:
        """A person or an agent can read around a mask. A program would take it for data."""
        masked_outputs = tuple(f"tasks.{other}.output" for other in scope.facts.tasks if self._journal[other].masked)
        if not masked_outputs or not any(inner.type in _FEEDS_A_PROGRAM for inner in task.family):
            return
        keys = [key for key in task.templated if key != "when"]
        for name in self._graph.expand(task.references_in(*keys)):
            if name.startswith(masked_outputs) and not _is_intact(name, scope):
                cause = f"{braced(name)} held a secret's text, which ua has masked"
                raise SetupError(cause, "keep the secret out of that output, or pass the data in a file of your own")

    def _run_attempts(self, task: Task, key: str, facts: RunFacts) -> Progress:
        progress = self._journal[key]
        while _may_try(task, progress):
            progress = replace(progress, status=Status.RUNNING, attempts=progress.attempts + 1, retry_at=0)
            progress = self._journal.note(key, progress)
            started = time.monotonic()
            result = self._attempt(task, key, facts, progress)
            progress = _after_attempt(progress, result, time.monotonic() - started)
            progress = self._with_output(key, progress)
            if result.status != Status.FAILED:
                return progress
            progress = self._journal.note(key, progress)
            if _may_try(task, progress):
                wait = max(task.retry.wait(progress.failures), result.retry_after)
                self._journal.note(key, replace(progress, retry_at=time.time() + wait))
                log.warning(f"{facts.workflow}: {key}: {progress.reason}; trying again in {span(wait)}")
                self._context.stop.wait(wait)
                self._context.check_stop()
        return replace(progress, status=Status.FAILED)

    def _attempt(self, task: Task, key: str, facts: RunFacts, progress: Progress) -> AttemptResult:
        read_as = key.rpartition(">")[0] or key  # a fallback's output is read as that of the task it stands in for
        keys_read = tuple(self._graph.keys_read.get(read_as, ()))
        job = TaskJob(
            task, key, progress.attempts, facts, secrets=self._secrets, keys=keys_read, failures=progress.failures
        )
        job = replace(job, rollbacks=self._journal[rollback_id(top_of(key))].attempts)
        progress_line = {"worker": (facts.run_id, key)}
        log.info(f"{facts.workflow}: {key} is running", extra=progress_line)
        try:
            return self._execute(job, self._context)
        finally:
            log.info("", extra=progress_line)

    def _run_branch(self, task: Task, key: str, scope: Scope) -> Progress:
        holds = conditions.holds(task.condition, scope)
        answer = json.dumps(holds)
        files.replace(self._context.folder.output_file(key), answer, durable=False)
        chosen = task.true_task if holds else task.false_task
        results = []
        if chosen:
            results.append(self.run(chosen, f"{key}.{answer}", scope.facts))
        return self._with_output(key, _combined(results))

    def _run_loop(self, task: Task, key: str, scope: Scope) -> Progress:
        """Elements start in order, and one that fails does not stop the rest."""
        elements = _elements(templates.render(task.items, scope))
        foreign = any(scope.foreign(name) for name in task.references_in("items"))
        sources = scope.sources.outside(task.references_in("items"))
        self._journal.note(key, Progress(Status.RUNNING))

        def run_element(element_key: str, element: Any) -> Progress:
            assert task.task
            local = scope.facts.local | {"item": element}
            facts = replace(scope.facts, local=local, foreign_item=foreign, item_sources=sources)
            return self.run(task.task, element_key, facts)

        keys = [f"{key}[{index}]" for index in range(len(elements))]
        with ThreadPoolExecutor(task.max_parallel) as pool:
            results = dict(zip(keys, pool.map(run_element, keys, elements), strict=True))
        self._write_loop_output(key, results)
        total = self._with_output(key, _combined(list(results.values())))
        failures = [result for result in results.values() if result.status == Status.FAILED]
        if not failures:
            return total
        return replace(total, reason=f"{len(failures)} of {count(len(results), 'element')} failed: {total.reason}")

    def _write_loop_output(self, key: str, results: dict[str, Progress]) -> None:
        """A list of the elements' outputs, with null for one that is over its share of the limit."""
        folder = self._context.folder
        outputs = []
        for element_key, result in results.items():
            folder.require_output(element_key, result)
            text, is_whole = folder.output(result.stand_in or element_key, MAX_VALUE // len(results))
            outputs.append(text if is_whole else None)
        files.replace(folder.output_file(key), json.dumps(outputs, ensure_ascii=False), durable=False)

    def _fall_back(self, task: Task, key: str, facts: RunFacts, failure: Progress) -> Progress:
        """The first fallback that succeeds stands in for the task."""
        error = {"task": key, "reason": failure.reason}
        facts = replace(facts, local=facts.local | {"error": error})
        for name in task.fallback:
            if name not in self._graph.fallbacks:
                continue
            stand_in = f"{key}>{name}"
            result = self.run(self._graph.workflow.by_id[name], stand_in, facts)
            if result.status == Status.SUCCESS:
                reason = f"{failure.reason}; {name} stood in"
                recovered = replace(failure, status=Status.SUCCESS, reason=reason, stand_in=stand_in)
                return replace(recovered, masked=result.masked, output_bytes=result.output_bytes)
            if result.status == Status.WAITING:
                return replace(failure, status=Status.WAITING, reason=result.reason, item="")
        return failure


def _may_try(task: Task, progress: Progress) -> bool:
    return progress.failures < task.retry.max_attempts and not progress.permanent


def _is_intact(reference: str, scope: Scope) -> bool:
    """Does this part of a masked output hold no mask?"""
    if reference.endswith(".output_file"):
        return False
    try:
        return MASK.decode() not in templates.as_text(scope(reference))
    except SetupError:  # a mask may have broken its JSON
        return False


def _after_attempt(progress: Progress, result: AttemptResult, seconds: float) -> Progress:
    after = replace(
        progress,
        status=result.status,
        reason=result.reason,
        permanent=result.permanent,
        seconds=round(progress.seconds + seconds, 3),
        cost=progress.cost + result.cost,
        item=result.item,
        waits_for_merge=result.waits_for_merge,
        masked=result.masked,
    )
    if result.status == Status.FAILED:
        after = replace(after, status=Status.RETRYING, failures=progress.failures + 1)
    if result.retry_after > MAX_WAIT:
        reason = f"{result.reason}, and asks for a wait of {span(result.retry_after)}"
        after = replace(after, reason=reason, permanent=True)
    return after


def _combined(parts: list[Progress]) -> Progress:
    """The result of a task that is made of others. It waits if any of them does, and else fails if any did."""
    waits = [part for part in parts if part.status == Status.WAITING]
    failures = [part for part in parts if part.status == Status.FAILED]
    if waits:
        deciding = waits[0]
    elif failures:
        deciding = failures[0]
    else:
        deciding = Progress(Status.SUCCESS)
    return Progress(
        status=deciding.status,
        reason=deciding.reason,
        attempts=1,
        permanent=bool(failures) and all(part.permanent for part in failures),
        seconds=sum(part.seconds for part in parts),
        masked=any(part.masked for part in parts),
    )


def _elements(items: Any) -> list[Any]:
    if items is None:
        return []
    if isinstance(items, str):
        items = _parse_elements(items)
    if not isinstance(items, list):
        raise SetupError("its items are not a list", "give a list, a JSON list or lines")
    if len(items) > MAX_ELEMENTS:
        raise SetupError(f"it has more than the limit of {MAX_ELEMENTS:,} items", "loop inside one command instead")
    return items


def _parse_elements(text: str) -> Any:
    if not text.lstrip().startswith("["):
        return [line.removesuffix("\r") for line in text.split("\n") if line.strip()]
    try:
        return load_json(text, "items").value
    except SetupError:
        return text.splitlines()
