"""A command on this machine."""

import signal
from pathlib import Path

from runner.core.process.launch import NOT_RUNNABLE, Command, Exit, Leftovers
from runner.workflows.splice import home
from runner.workflows.tasks import command_line
from runner.workflows.tasks.attempt import Attempt, AttemptResult, failed

_PIPE_CLOSED = 128 + signal.SIGPIPE


def perform(attempt: Attempt) -> AttemptResult:
    line = command_line.build(attempt.task, attempt.config, attempt.scope)
    argv = [_with_home(argument) for argument in line.argv]
    env = {name: _with_home(value) for name, value in line.env.items()}
    command = Command(argv, attempt.cwd, attempt.timeout, attempt.env | env, spares_sessions=True)
    ended = attempt.run(command)
    _tell_of_leftovers(attempt, ended.left_behind)
    return result_of(ended)


def _tell_of_leftovers(attempt: Attempt, leftovers: Leftovers) -> None:
    if leftovers.ended:
        attempt.say(f"ended what the task left running: {leftovers.ended}. To let it live on, start it with setsid")
    for session, names in leftovers.spared.items():
        attempt.context.folder.note_daemon(session)
        attempt.say(f"{names} lives on, in session {session}")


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
