"""What `ua init` would write."""

import shlex
from dataclasses import dataclass, field, replace

from runner.core.project.config import Opening


@dataclass(frozen=True)
class SideCheck:
    """A build, a linter or a type check. It is left out if it fails already."""

    command: str
    installs: tuple[str, ...] = ()  # the words that `setup` needs at its end for it


@dataclass(frozen=True)
class Proposal:
    source: str  # the file that it comes from
    tests: str
    install: str = ""
    checks: tuple[SideCheck, ...] = ()
    prepare: str = ""  # ends `setup`, once all is installed
    cache: tuple[str, ...] = ()
    activate: str = ""  # goes before a command that calls the installed tools by their bare names
    runner: str = ""  # a plain call of the test runner, where `tests` hides it
    run_tests: str = ""  # once it has been seen to work
    opening: Opening = field(default_factory=Opening)  # that it was found to need of the sandbox
    sandbox: str = ""  # the same, as a line of the configuration

    @property
    def setup(self) -> str:
        return " && ".join(filter(None, [self.whole_install, self.prepare]))

    @property
    def whole_install(self) -> str:
        """With what the side checks need."""
        additions = dict.fromkeys(check.installs for check in self.checks if check.installs)
        words = [shlex.join(words) for words in additions]
        return " ".join([self.install, *(text for text in words if f" {text} " not in f"{self.install} ")])

    @property
    def gate(self) -> str:
        commands = [*(check.command for check in self.checks), self.tests]
        parts = [part for command in commands for part in command.split(" && ")]
        return " && ".join(dict.fromkeys(parts)) if self.checks else self.tests

    def keeping(self, commands: list[str]) -> "Proposal":
        """With these as side checks too."""
        own = [self.tests, *(check.command for check in self.checks)]
        kept = [SideCheck(command) for command in dict.fromkeys(commands) if command not in own]
        return replace(self, checks=(*kept, *self.checks))
