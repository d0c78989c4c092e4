"""What runs a task's script: its `#!` line, its `shell`, the configuration's, or else bash where there is one."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from runner.core.project.config import Config
from runner.workflows.definition.model import Task

DEFAULT = ""  # which only the machine that runs the task can name


@dataclass(frozen=True)
class Interpreter:
    program: str = DEFAULT
    options: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return PurePosixPath(self.program).name

    @property
    def is_powershell(self) -> bool:
        return self.name in ("pwsh", "powershell")

    @property
    def is_shell(self) -> bool:
        """One whose scripts ua can read."""
        return self.is_powershell or self.name in (DEFAULT, "sh", "bash", "dash")


def interpreter_of(task: Task, config: Config) -> Interpreter:
    """The configuration's shell is this machine's, so it is not a remote task's."""
    if isinstance(task.command, str) and task.command.startswith("#!"):
        words = task.command[2:].partition("\n")[0].split()
        if words[1:] and PurePosixPath(words[0]).name == "env":
            words = words[2:] if words[1] == "-S" else words[1:]
        if words:
            return Interpreter(words[0], tuple(words[1:]))
    return Interpreter(task.shell or (config.shell if task.type == "local" else DEFAULT))
