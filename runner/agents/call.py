"""Calling an agent in a folder, and reading how that ended."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from runner.agents.reply import Outcome, Reply
from runner.agents.transcript import Step, Transcript
from runner.core.config import Agent
from runner.core.errors import SetupError
from runner.core.output import Tail
from runner.core.process import Command, Exit, shell

MAX_STDOUT = 64 * 2**20  # the end of it is what is read
TRY_LATER = 75
NOT_RUNNABLE = (126, 127)


def call(
    agent: Agent, prompt: str, cwd: Path, timeout: float, transcript: Transcript, env: Mapping[str, str]
) -> tuple[Reply, Step]:
    transcript.write("prompt", prompt)
    stdout = Tail(MAX_STDOUT)
    with TemporaryDirectory(prefix="ua-") as folder:
        # A file, because an open pipe hangs some agents and a long prompt does not fit in an argument.
        prompt_file = Path(folder, "prompt.md")
        prompt_file.write_text(prompt, encoding="utf-8", errors="replace")
        env = {**env, "UA_PROMPT_FILE": str(prompt_file)}
        command = Command(shell(agent.command or agent.name), cwd, timeout, env, stdin=prompt_file)
        step = transcript.record("agent", command, stdout.write)
    if step.exit.code in NOT_RUNNABLE:
        raise SetupError("the agent could not be run", "install it, or mend `agent` in .ua/config.yaml", step.output)
    reply = _command_reply(str(stdout), step.exit)
    if step.exit.stopped:
        return replace(reply, outcome=Outcome.STOPPED), step
    if step.exit.timed_out:
        return replace(reply, outcome=Outcome.TIMED_OUT), step
    return reply, step


def _command_reply(stdout: str, ended: Exit) -> Reply:
    outcome = {0: Outcome.FINISHED, TRY_LATER: Outcome.DOWN}.get(ended.code, Outcome.FAILED)
    return Reply(outcome, stdout.strip())
