"""What the names in a task's templates stand for."""

import os
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from runner.core.errors import SetupError
from runner.core.formats import templates
from runner.core.formats.documents import load_json
from runner.core.project.secrets import PREFIX, Secrets
from runner.workflows.definition import dates, inputs
from runner.workflows.definition.graph import variable_of
from runner.workflows.definition.model import Input, braced, references_within
from runner.workflows.definition.sources import UNKNOWN_ITEM, Sources
from runner.workflows.store.causes import Cause
from runner.workflows.store.folder import RunFolder
from runner.workflows.store.runs import Place

MAX_VALUE = 16 * 2**20


@dataclass(frozen=True)
class RunFacts:
    """All but `env` and `secrets`, which are read on the machine where the task runs."""

    run_id: str
    workflow: str
    cause: Cause
    moment: str
    variables: dict[str, Any]
    inputs: dict[str, Input]
    given: dict[str, Any]
    created_at: float = 0  # runs in two repositories may have one id, and differ in this
    origin: str = ""  # so do two projects in this, which is the same in all of a project's clones
    status: str = "running"  # for the tasks under `finally`, how the run ends
    place: Place = field(default_factory=Place)
    local: dict[str, Any] = field(default_factory=dict)  # `item` and `error`
    foreign_item: bool = False
    item_sources: tuple[str, ...] = UNKNOWN_ITEM  # what its loop's list reads from outside the file
    tasks: dict[str, tuple[str, str]] = field(default_factory=dict)  # each one's status, and the key of its output


class Scope:
    def __init__(self, facts: RunFacts, folder: RunFolder, secrets: Secrets) -> None:
        self.facts = facts
        self._folder = folder
        self._secrets = secrets
        self._declared = {*facts.local, *facts.inputs, *facts.variables}
        self._rendered: dict[str, Any] = {}

    def fill(self, template: str) -> str:
        return templates.fill(template, self)

    def __call__(self, name: str) -> Any:
        if name in self._declared:
            return self._declared_value(name)
        space, _, rest = name.partition(".")
        match space:
            case "env" if rest not in os.environ:
                raise SetupError(f"the environment variable {rest} is not set", "set it wherever ua runs")
            case "env":
                return os.environ[rest]
            case "secrets":
                return self._secrets.get(name.removeprefix(PREFIX))
            case "date":
                return dates.written(datetime.fromisoformat(self.facts.moment), rest or "Y-m-d")
            case "tasks":
                return self._task_value(name, *rest.split(".", 2))
        return _dig(name, self._structure(space), rest)

    @property
    def sources(self) -> Sources:
        return Sources(self.facts.variables, {*self.facts.inputs, *self.facts.given}, self.facts.item_sources)

    def foreign(self, name: str) -> bool:
        """Did this value come from an event or a webhook?"""
        facts = self.facts
        variable = variable_of(name, self._declared)
        if variable in facts.local:
            return variable == "item" and facts.foreign_item
        if variable == "event":
            return True
        if variable in facts.given:
            return facts.cause.foreign
        return any(self.foreign(inner) for inner in references_within(facts.variables.get(variable)))

    def _declared_value(self, name: str) -> Any:
        if name in self.facts.local:
            return self.facts.local[name]
        if name in self.facts.given:
            return self.facts.given[name]
        if name not in self._rendered:
            self._rendered[name] = self._default_value(name)
        return self._rendered[name]

    def _default_value(self, name: str) -> Any:
        """The variable of this name, or else the input's default."""
        if name in self.facts.variables:
            value = templates.render(self.facts.variables[name], self)
        else:
            value = self.facts.inputs[name].default
        if len(templates.as_text(value)) > MAX_VALUE:
            raise SetupError(f"the variable {name} is over the limit of {MAX_VALUE // 2**20} MB", "use a file")
        if name in self.facts.inputs and value is not None:
            return inputs.typed(name, self.facts.inputs[name], value)
        return value

    def _structure(self, space: str) -> Any:
        """What the first part of a dotted name stands for."""
        cause = self.facts.cause
        if space == "run":
            return {"id": self.facts.run_id, "status": self.facts.status}
        if space == "event":
            if cause.event is None:
                raise SetupError("this run has no event to read", "fire it with `ua emit`, or run it with --commit")
            return cause.event
        if space == "case":
            if not cause.case:
                raise SetupError("this run has no case to read", "let a stage's on_enter start it")
            return {**vars(cause.case), "context": cause.case.context}
        if space not in self._declared:
            raise SetupError(f"this run has no {space} to read")
        return self._declared_value(space)

    def _task_value(self, name: str, task_id: str, part: str, path: str = "") -> Any:
        status, key = self.facts.tasks[task_id]
        if part == "status":
            return status
        if part == "output_file":
            output_file = self._folder.output_file(key)
            output_file.touch()
            return str(output_file)
        text = self._whole_output(task_id, key)
        if not path:
            return text
        try:
            value = load_json(text.removeprefix("\ufeff"), task_id).value
        except SetupError:
            raise SetupError(f"the output of {task_id} is not JSON, so {braced(name)} cannot be read") from None
        return _dig(name, value, path)

    def _whole_output(self, task_id: str, key: str) -> str:
        text, is_whole = self._folder.output(key, MAX_VALUE)
        if not is_whole:
            cause = f"the output of {task_id} is over the limit of {MAX_VALUE // 2**20} MB"
            output_file = braced(f"tasks.{task_id}.output_file")
            raise SetupError(cause, f"read it from {output_file}")
        return text


def _dig(name: str, value: Any, path: str) -> Any:
    if not path:
        return value
    try:
        return templates.dig(value, path)
    except KeyError:
        raise SetupError(f"{braced(name)} names a key that is not there", "check its spelling") from None
