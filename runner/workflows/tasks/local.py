"""A command on this machine."""

import signal
from pathlib import Path

from runner.core.process.launch import NOT_RUNNABLE, Command, Exit
from runner.workflows import splice
from runner.workflows.splice import home
from runner.workflows.tasks import command_line
from runner.workflows.tasks.attempt import Attempt, AttemptResult, failed

_PIPE_CLOSED = 128 + signal.SIGPIPE


def perform(attempt: Attempt) -> AttemptResult:
    shell = splice.shell_of(attempt.task, attempt.config)
    line = command_line.build(attempt.task, shell, attempt.scope)
    argv = [_with_home(argument) for argument in line.argv]
    env = {name: _with_home(value) for name, value in line.env.items()}
    command = Command(argv, attempt.cwd, attempt.timeout, attempt.env | env)
    return result_of(attempt.run(command))


def _with_home(text: str) -> str:
    if home.MARK not in text:
        return text
    return text.replace(home.MARK, str(Path.home()))


def result_of(ended: Exit) -> AttemptResult:
    if ended.ok:
        return AttemptResult()
    if ended.code in NOT_RUNNABLE and not ended.timed_out:
        return failed(f"{ended}: a program is missing, or cannot be run", permanent=True)
    if ended.code == _PIPE_CLOSED and not ended.timed_out:
        return failed(f"{ended}: a pipe was closed early, as by head; if that is meant, `set +o pipefail` before it")
    return failed(str(ended))
