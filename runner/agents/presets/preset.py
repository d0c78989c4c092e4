"""What a preset is made of."""

import json
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from runner.agents.output.reply import Reply
from runner.agents.presets.acts import Act
from runner.core.process.shell.lexer import EXPANSION
from runner.core.process.shell.programs import commands
from runner.workspace.home import AgentNeeds
from runner.workspace.steps import Steps

GATE_PROGRAM = ".git/ua-gate"  # not on PATH, which the login shell of some agents resets
_GIT_READS = ("git status", "git diff", "git log", "git show")
_GIT_WRITES = ("git rm", "git mv")

Options = Mapping[str, Sequence[str]]  # each option, and the words that follow it
Event = dict[str, Any]


@dataclass(frozen=True)
class CallRequest:
    prompt: str
    cwd: Path
    timeout: float
    folder: Path  # for the files that the agent is given
    temp: Path  # its temporary folder
    confined: bool  # in ua's sandbox, so it may run any command
    checks: Sequence[str] = ()  # the gate, and the item's own check
    max_cost: float | None = None
    schema: Mapping[str, Any] | None = None  # the JSON Schema of the object that the answer must end with
    read_only: bool = False

    @classmethod
    def within(
        cls, steps: Steps, prompt: str, timeout: float, checks: Sequence[str], cost: float | None
    ) -> "CallRequest":
        return cls(
            prompt=prompt,
            cwd=steps.checkout.path,
            timeout=timeout,
            folder=steps.folders.given,
            temp=steps.folders.temp,
            confined=steps.is_confined,
            checks=checks,
            max_cost=cost,
        )

    @property
    def prompt_file(self) -> Path:
        return self.folder / "prompt.md"

    @property
    def may_run_anything(self) -> bool:
        return self.confined and not self.read_only

    @property
    def allowed(self) -> list[str]:
        """What it may run otherwise. Agents judge a shell line one simple command at a time."""
        if self.read_only:
            return list(_GIT_READS)
        if not self.checks:
            return []
        allowed = [GATE_PROGRAM, *_GIT_READS, *_GIT_WRITES]
        for check in self.checks:
            for words in commands(check):
                command = shlex.join(word.text for word in words)
                if EXPANSION not in command and command not in allowed:
                    allowed.append(command)
        return allowed


@dataclass(frozen=True)
class Trial:
    """A command that is run before the agent. If it fails with `symptom` in its output, the set-up is at fault."""

    argv: Sequence[str]
    symptom: str  # a regular expression
    fault: str
    hint: str


@dataclass(frozen=True)
class Preset:
    program: Sequence[str]
    options: Callable[[CallRequest], Options]
    read: Callable[[str, int], Reply | None]  # from stdout and the exit code; None if it never began
    needs: AgentNeeds
    acts: Callable[[str], list[Act] | None]  # from any stretch of both streams; None if another program wrote it
    env: Callable[[CallRequest], Mapping[str, str]] = lambda request: {}
    stdin: Callable[[CallRequest], Path] = lambda request: request.prompt_file
    trial: Callable[[Sequence[str]], Trial | None] = lambda argv: None
    check_opening: Callable[[str], None] = lambda stdout: None  # raises if the start of stdout shows a set-up fault
    is_final: Callable[[Event], bool] = lambda event: False
    goes_on: Callable[[Event], bool] = lambda event: False  # after a final one
    background_tasks: Callable[[Event], int | None] = lambda event: None  # which it waits for, and then goes on
    grace: float = 5  # seconds in which it must exit after its final event
    retrying: Callable[[str], Reply | None] = lambda output: None  # from the end of both streams, after a timeout
    no_login: str = ""  # what it prints in place of any event, when it has no login
    no_model: str = ""  # what it logs of an unknown model, where its events do not say
    sequel: Callable[[CallRequest, str], Sequence[str]] = lambda request, stdout: ()  # arguments of a second run
    cost: Callable[[str, Sequence[str]], float | None] = lambda stdout, args: None  # where it reports only tokens
    is_on_plan: Callable[[str], bool] = lambda stdout: False  # does a subscription cover its calls?
    runs_commands: bool = True  # and sees their output
    litter: Sequence[str] = ()  # patterns of the files that it leaves about
    synonyms: Mapping[str, str] = field(default_factory=dict)  # options that take the place of one of its own

    def argv(self, request: CallRequest, args: Sequence[str]) -> list[str]:
        """An option in the user's `args` takes the place of the preset's own."""
        given = {self._name(word) for word in args if word.startswith("-")}
        argv = [*self.program, *args]
        for option, words in self.options(request).items():
            if self._name(option) not in given:
                argv += [option, *words]
        return argv

    def _name(self, option: str) -> str:
        name = option.partition("=")[0].replace("--no-", "--")
        return self.synonyms.get(name, name)


def parse_events(stdout: str) -> list[Event]:
    """The lines that are JSON objects with a type."""
    events = []
    for line in stdout.split("\n"):
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(event, dict) and "type" in event:
            events.append(event)
    return events


def last(events: Sequence[Event], *kinds: str) -> Event:
    """The last event of one of these types, or an empty one."""
    for event in reversed(events):
        if event["type"] in kinds:
            return event
    return {}


def dig(value: Any, *keys: str) -> Any:
    """A nested field, or None: formats move between releases."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def total(numbers: Iterable[Any]) -> Any:
    """The sum of those that were reported, or None."""
    known = [number for number in numbers if isinstance(number, int | float)]
    if not known:
        return None
    return sum(known)


def as_number(value: Any) -> Any:
    """A number that was reported, or None."""
    if isinstance(value, int | float):
        return value
    return None


def as_count(value: Any) -> int:
    return max(int(as_number(value) or 0), 0)
