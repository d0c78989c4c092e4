"""Which task needs which: those that it names, and those whose results it reads."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from graphlib import TopologicalSorter

from runner.workflows.definition.model import Task, Workflow, references_within


def variable_of(name: str, variables: Iterable[str]) -> str:
    """`{{server.port}}` reads the variable `server`, unless there is one of the whole name."""
    if name in variables:
        return name
    return name.partition(".")[0]


class Graph:
    def __init__(self, workflow: Workflow) -> None:
        self.workflow = workflow
        named_as_fallback = {workflow.on_error.fallback_task}
        for task in workflow.all_tasks:
            named_as_fallback.update(task.fallback)
        self.fallbacks = named_as_fallback & workflow.by_id.keys()
        self.finals = [task_id for task_id in workflow.final_ids if task_id in workflow.by_id]
        self.rollbacks = {task.undoes: task.id for task in workflow.tasks if task.undoes}
        self._reads: dict[int, list[str]] = {}

    def expand(self, names: Iterable[str]) -> list[str]:
        """The references, and those of the variables among them."""
        variables = self.workflow.variables
        found = _unique(names)
        for name in found:  # it grows on the way
            value = variables.get(variable_of(name, variables))
            for inner in references_within(value):
                if inner not in found:
                    found.append(inner)
        return found

    def reads(self, task: Task) -> list[str]:
        if id(task) not in self._reads:
            self._reads[id(task)] = self.expand(task.references_in(*task.templated))
        return self._reads[id(task)]

    @cached_property
    def needs(self) -> dict[str, list[str]]:
        """For each task that is no fallback, no rollback and not under `finally`, what must have ended first."""
        needs = {}
        for task in self.workflow.tasks:
            if task.id not in self.fallbacks and task.id not in self.finals and not task.undoes:
                needs[task.id] = self.needs_of(task)
        return needs

    def needs_of(self, task: Task) -> list[str]:
        """That includes what its fallbacks need."""
        return _unique(self._named_by(task) + self._needed_by_fallbacks(task))

    def built_on(self, task_id: str) -> set[str]:
        """The task, and all that need it."""
        found = {task_id}
        for layer in self.layers:
            found.update(other for other in layer if found.intersection(self.needs[other]))
        return found

    def outputs_needed_by(self, top: Task) -> list[str]:
        """The other tasks whose output it reads, or its fallbacks do."""
        readers = list(top.family)
        for task in top.family:
            for fallback_id in self.fallbacks.intersection(task.fallback):
                readers += self.workflow.by_id[fallback_id].family
        read = outputs_in(name for task in readers for name in self.reads(task))
        return [task_id for task_id in self.needs_of(top) if task_id in read]

    def _named_by(self, top: Task) -> list[str]:
        task_ids: list[str] = []
        for task in top.family:
            task_ids += task.depends_on
            task_ids += tasks_in(self.reads(task))
        return task_ids

    def _needed_by_fallbacks(self, top: Task) -> list[str]:
        task_ids = []
        for task in top.family:
            for fallback_id in task.fallback:
                if fallback_id in self.fallbacks:
                    task_ids += self._named_by(self.workflow.by_id[fallback_id])
        return [task_id for task_id in task_ids if task_id != top.id and task_id not in self.fallbacks]

    def decides_on(self, task: Task) -> list[str]:
        """The tasks whose status its `if` reads. It may run whatever became of them."""
        if not task.when:
            return []
        names = self.expand(task.references_in("when"))
        return tasks_in(name for name in names if name.split(".")[2:] == ["status"])

    @cached_property
    def all_reads(self) -> list[str]:
        names = []
        for task in self.workflow.all_tasks:
            names += self.reads(task)
        return _unique(names)

    @cached_property
    def keys_read(self) -> dict[str, list[str]]:
        """For each task, the keys of its output that others read."""
        keys: dict[str, list[str]] = defaultdict(list)
        for name in self.all_reads:
            match name.split("."):
                case ["tasks", task_id, "output", key, *_]:
                    keys[task_id].append(key)
        return {task_id: _unique(own_keys) for task_id, own_keys in keys.items()}

    @cached_property
    def layers(self) -> list[list[str]]:
        """The tasks, each as early as its needs allow. Raises CycleError."""
        position = {task_id: index for index, task_id in enumerate(self.needs)}
        sorter = TopologicalSorter(self.needs)
        sorter.prepare()
        layers = []
        while sorter.is_active():
            ready = sorter.get_ready()
            layers.append(sorted(ready, key=lambda task_id: position[task_id]))
            sorter.done(*ready)
        return layers


def _unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def tasks_in(references: Iterable[str]) -> list[str]:
    return [name.split(".")[1] for name in references if name.startswith("tasks.")]


def outputs_in(references: Iterable[str]) -> list[str]:
    """The tasks whose output is read, as text or as a file."""
    return tasks_in(name for name in references if name.split(".")[2:] != ["status"])
