"""Calling an agent in a folder, and reading how that ended."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from runner.agents.output.reply import UNAVAILABLE, CallOutcome, Reply
from runner.agents.presets import PRESETS
from runner.agents.presets.preset import GATE_PROGRAM, CallRequest, Preset, Trial
from runner.agents.presets.trouble import no_model
from runner.agents.watch import Watch
from runner.core import files
from runner.core.errors import SetupError
from runner.core.process.launch import NOT_RUNNABLE, shell
from runner.core.process.shell.strict import strict_argv
from runner.core.project.config import Agent, Opening
from runner.workspace import environment, places
from runner.workspace.access import Role
from runner.workspace.home import AgentNeeds
from runner.workspace.sandbox import hosts
from runner.workspace.steps import Program, Steps
from runner.workspace.transcript import Step, about_refused

TRY_LATER = 75
_LOG_WIDTH = 400
_FILES_OF_SETTINGS = ("config.toml", "settings.json", "models.json", "opencode.json", "opencode.jsonc", ".env")
_ADDRESS = re.compile(
    r"(?:base[_-]?url|api[_-]base|_ENDPOINT|OLLAMA_HOST)[\s\"':=\\]{1,9}(https?://\S+)", re.IGNORECASE
)
_DOLLARS = re.compile(r"[0-9]{1,9}(\.[0-9]+)?(e-[0-9]+)?")


def needs_of(agent: Agent) -> AgentNeeds:
    """A command of the user's own may call any of the programs."""
    needs = [PRESETS[agent.name].needs] if agent.name in PRESETS else [preset.needs for preset in PRESETS.values()]
    settings = tuple(name for one in needs for name in one.settings)
    return AgentNeeds(
        settings=settings,
        logins=tuple(name for one in needs for name in one.logins),
        shared_login=next((one.shared_login for one in needs if one.shared_login), None),
        hosts=(*(host for one in needs for host in one.hosts), *_own_addresses(agent, settings)),
        needless_hosts=tuple(host for one in needs for host in one.needless_hosts),
    )


def _own_addresses(agent: Agent, settings: Sequence[str]) -> Iterator[str]:
    """Where its variables, its arguments or its files of settings say that its model is."""
    texts = [environment.model_addresses(of_any_name=not agent.preset), agent.line, *agent.args]
    for name in filter(places.exists, settings):
        texts += map(places.text, [name, *(f"{name}/{file}" for file in _FILES_OF_SETTINGS)])
    for url in _ADDRESS.findall("\n".join(texts)):
        yield from hosts.named_in(url)


def call(agent: Agent, request: CallRequest, steps: Steps, env: dict[str, str], extra: Opening) -> tuple[Reply, Step]:
    reply, step = _call(agent, request, steps, env, extra)
    if step.refused and reply.outcome in UNAVAILABLE:  # one of those may be its model's
        reply = replace(reply, message=f"{reply.message}\n{about_refused(step.refused)}")
    return reply, step


def _call(agent: Agent, request: CallRequest, steps: Steps, env: dict[str, str], extra: Opening) -> tuple[Reply, Step]:
    steps.transcript.write("prompt", request.prompt)
    preset = PRESETS.get(agent.name)
    program = _program(agent, preset, request, env, extra)
    if preset and request.read_only and request.confined and _failed_trial(preset, program, steps):
        request = replace(request, read_only=False)  # that mode needs its own sandbox, so ua's must do
        program = _program(agent, preset, request, env, extra)
    if preset:
        _require_trial(preset, program, steps)
    watch = Watch(preset, steps.transcript.cancel)
    step = steps.run(program, watch.write, cancel=watch)
    if step.exit.code in NOT_RUNNABLE:
        raise SetupError("the agent could not be run", _why_not_runnable(request), step.output)
    stdout = str(watch.stdout)
    if not preset:
        return _judged(_command_reply(stdout, step.exit.code), step), step
    reply = _preset_reply(preset, stdout, step)
    if reply:
        cost = preset.cost(stdout, agent.args) if reply.cost is None else reply.cost
        reply = replace(reply, cost=cost, is_on_plan=preset.is_on_plan(stdout) and not reply.overage)
    was_stopped = steps.transcript.stop.is_set() or steps.transcript.cancel.is_set()
    if reply and watch.ended_within(request.timeout) and not was_stopped:
        return reply, step  # however its process ended afterwards
    reply = _judged(reply, step)
    if reply.outcome == CallOutcome.TIMED_OUT:
        reply = preset.retrying(step.output) or reply
    if reply.outcome == CallOutcome.FINISHED and not agent.command:
        _run_sequel(preset.sequel(request, stdout), program, steps)
    return reply, step


def _program(agent: Agent, preset: Preset | None, request: CallRequest, env: dict[str, str], extra: Opening) -> Program:
    # A file, because an open pipe hangs some agents and a long prompt does not fit in an argument.
    request.prompt_file.write_text(request.prompt, encoding="utf-8", errors="replace")
    if request.checks:
        _write_gate_program(request)
    env = {**env, "UA_PROMPT_FILE": str(request.prompt_file), **(preset.env(request) if preset else {})}
    if agent.command or not preset:
        argv = shell(agent.line)
        shown = agent.line
        stdin = request.prompt_file
    else:
        argv = preset.argv(request, agent.args)
        shown = shlex.join(argv)
        stdin = preset.stdin(request)
    return Program("agent", Role.AGENT, argv, request.timeout, shown, env, stdin, request.cwd, extra, (request.folder,))


def _failed_trial(preset: Preset, program: Program, steps: Steps) -> tuple[Trial, Step] | None:
    trial = preset.trial(program.argv)
    if not trial:
        return None
    step = steps.run(replace(program, name="trial", argv=trial.argv, shown=shlex.join(trial.argv), stdin=None))
    if step.exit.ok:
        return None
    return trial, step


def _require_trial(preset: Preset, program: Program, steps: Steps) -> None:
    failed = _failed_trial(preset, program, steps)
    if not failed:
        return
    trial, step = failed
    if re.search(trial.symptom, step.output):
        raise SetupError(trial.fault, trial.hint, step.output)


def _run_sequel(args: Sequence[str], program: Program, steps: Steps) -> None:
    if args:
        argv = [*program.argv, *args]
        steps.run(replace(program, argv=argv, shown=shlex.join(argv)))


def _write_gate_program(request: CallRequest) -> None:
    """One name can be put on an agent's list of commands, whatever quotes and redirections the gate holds."""
    lines = ["#!/bin/sh", f"cd {shlex.quote(str(request.cwd))} || exit"]
    lines += [f"{shlex.join(strict_argv(check))} || exit" for check in request.checks]
    files.replace(request.cwd / GATE_PROGRAM, os.fsencode("\n".join(lines) + "\n"), mode=0o755, durable=False)


def _preset_reply(preset: Preset, stdout: str, step: Step) -> Reply | None:
    """From its events, and from its log where they do not say enough."""
    reply = preset.read(stdout, step.exit.code)
    if reply is None and preset.no_login and preset.no_login in step.output:
        return Reply(CallOutcome.LOGIN, step.output)
    if reply and reply.outcome == CallOutcome.DOWN and preset.no_model:
        _check_log(preset, step)
    return reply


def _check_log(preset: Preset, step: Step) -> None:
    for line in step.output.splitlines():
        is_event = line.startswith("{") or line.endswith("}")  # it may be cut, and may quote the project's own words
        if preset.no_model in line and not is_event:
            raise no_model(line[:_LOG_WIDTH])


def _why_not_runnable(request: CallRequest) -> str:
    hint = "install it, or fix `agent` in .ua/config.yaml"
    if request.confined:
        return f"{hint}; if it needs more than the tools on PATH, list those folders under sandbox.agent.read"
    return hint


def _command_reply(stdout: str, code: int) -> Reply:
    outcome = {0: CallOutcome.FINISHED, TRY_LATER: CallOutcome.DOWN}.get(code, CallOutcome.FAILED)
    reply = Reply(outcome, stdout.strip())
    cost = str((reply.json or {}).get("cost")).removeprefix("$")
    return replace(reply, cost=float(cost)) if _DOLLARS.fullmatch(cost) else reply


def _judged(reply: Reply | None, step: Step) -> Reply:
    """What the agent said, in the light of how its process ended."""
    if step.exit.stopped:
        return replace(reply or Reply(CallOutcome.STOPPED), outcome=CallOutcome.STOPPED)
    if reply is None and step.exit.timed_out:
        return Reply(CallOutcome.DOWN, "it never heard from the model")
    if reply is None:
        hint = "check its version, and `agent` in .ua/config.yaml; this counts against no item"
        raise SetupError(f"the agent {step.exit} before it began", hint, step.output)
    if step.exit.timed_out and reply.outcome not in UNAVAILABLE:
        return replace(reply, outcome=CallOutcome.TIMED_OUT)
    return reply
