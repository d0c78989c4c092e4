"""The file that is being checked, and what has been found in it so far."""

from collections.abc import Iterator
from contextlib import contextmanager

from runner.core.errors import SetupError
from runner.core.formats.documents import Document, Place
from runner.core.formats.text import suggest
from runner.core.process.shell.syntax import Unreadable
from runner.core.project.config import Config
from runner.workflows.definition.graph import Graph
from runner.workflows.definition.model import Workflow
from runner.workflows.definition.sources import Sources

_MOST_SUGGESTIONS = 10  # each one searches all of the ids


class CheckedFile:
    def __init__(self, document: Document, workflow: Workflow, config: Config) -> None:
        self.document = document
        self.workflow = workflow
        self.config = config
        self.graph = Graph(workflow)
        self.sources = Sources(workflow.variables, workflow.inputs)
        self.faults: list[SetupError] = []
        self.warnings: list[str] = []
        self.places: dict[str, Place] = {}  # by task id

    def fault(self, place: Place, message: str, hint: str) -> None:
        self.faults.append(self.document.fault(("workflow", *place), message, hint))

    def warn(self, place: Place, message: str) -> None:
        self.warnings.append(self.document.fault(("workflow", *place), message).message)

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        """Note an error that is raised inside as a fault at this place, and go on."""
        try:
            yield
        except Unreadable as error:  # it may be meant for another machine's shell
            self.warn(place, f"{error.message}; {error.hint}")
        except SetupError as error:
            self.fault(place, error.message, error.hint)

    def nearest(self, task_id: str) -> str:
        if len(self.faults) >= _MOST_SUGGESTIONS:
            return ""
        return suggest(task_id, self.workflow.by_id, "give a task that id")
