"""A command on another machine, through ssh. The script and its values travel on standard input."""

import os
import re
import shlex

from runner.core.errors import SetupError
from runner.core.process.launch import Command
from runner.core.process.output import Tail
from runner.workflows.splice import home
from runner.workflows.tasks import command_line, local
from runner.workflows.tasks.attempt import Attempt, AttemptResult, failed

SSH_FAILED = 255
# A shared connection would outlive this ssh, and the remote command with it.
_OPTIONS = ("BatchMode=yes", "StrictHostKeyChecking=yes", "ControlPath=none", "ServerAliveInterval=30")
_REFUSALS = {
    "Host key verification failed": "the host's key is unknown or has changed; connect once by hand to check it",
    "Permission denied": "the host refused the login; give ssh a key that needs no prompt",
}
# With no terminal, sshd tells a command nothing when the connection ends. So a watcher ends it.
_SCRIPT = """{{
{exports}
{cd} || exit 126
(while kill -0 "$PPID"; do sleep 1; done; trap '' TERM; kill -TERM 0; sleep 3; kill -KILL 0) >/dev/null 2>&1 &
watcher=$!
{command}
code=$?
kill "$watcher"
exit "$code"
}} </dev/null
"""


def perform(attempt: Attempt) -> AttemptResult:
    host = attempt.scope.fill(attempt.task.host).strip()
    line = command_line.build(attempt.task, attempt.config, attempt.scope)
    ssh = _ssh_arguments(host)
    script = _script(attempt, line)
    said = Tail(4096)

    def on_err(data: bytes) -> None:
        said.write(data)
        attempt.err(data)

    root = attempt.context.project.repo.root
    ended = attempt.run(Command(ssh, root, attempt.timeout, attempt.env, stdin=os.fsencode(script)), on_err)
    if ended.code == SSH_FAILED and not ended.timed_out:
        return _ssh_failure(str(said))
    return local.result_of(ended)


def _ssh_arguments(host: str) -> list[str]:
    if not re.fullmatch(r"[\w\[][\w.@:/%\[\]+-]*", host):
        raise SetupError("its host is not a name that ssh takes", "write an alias, user@host or ssh://user@host:port")
    if re.fullmatch(r"[^:]+:\d+", host):  # ssh takes a port only in a URL
        host = f"ssh://{host}"
    arguments = ["ssh", "-T"]
    for option in _OPTIONS:
        arguments += ["-o", option]
    return [*arguments, "--", host, "exec sh -s"]


def _script(attempt: Attempt, line: command_line.CommandLine) -> str:
    cwd = home.marked(attempt.scope.fill(attempt.task.cwd)) or "."
    variables = attempt.identity | line.env
    exports = [f"export {name}={_quoted(value)}" for name, value in variables.items()]
    command = " ".join(_quoted(argument) for argument in line.argv)
    return _SCRIPT.format(exports="\n".join(exports), cd=f"cd -- {_quoted(cwd)}", command=command)


def _quoted(text: str) -> str:
    """One word for the other machine's shell, which puts in its own home folder."""
    return '"$HOME"'.join(shlex.quote(piece) for piece in text.split(home.MARK))


def _ssh_failure(stderr: str) -> AttemptResult:
    for words, reason in _REFUSALS.items():
        if words in stderr:
            return failed(reason, permanent=True)
    return failed("ssh could not reach the host, or lost it")
