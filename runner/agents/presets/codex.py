"""Codex. It reports tokens and no cost, and its errors are text."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from runner.agents.output.prices import Usage, price
from runner.agents.output.reply import CallOutcome, Reply
from runner.agents.presets import providers
from runner.agents.presets.acts import Act, ActKind, Told, acts_in_events
from runner.agents.presets.preset import (
    CallRequest,
    Event,
    Options,
    Preset,
    Trial,
    as_count,
    dig,
    last,
    parse_events,
    total,
)
from runner.agents.presets.trouble import trouble
from runner.core import files
from runner.workspace import places
from runner.workspace.home import AgentNeeds

_NO_SANDBOX = ("danger-full-access", "--dangerously-bypass-approvals-and-sandbox", "--yolo")
_USUAL_MODEL = "gpt-5-codex"
_MODEL_OPTION = re.compile(r"""(?:^| )(?:-m[ =]|--model[ =]|model=["']?)([^\s"']+)""")
_MODEL_SETTING = re.compile(r"""^model *= *["'](.+?)["']""", re.MULTILINE)
_PROVIDER_SETTING = re.compile(r"""^model_provider *= *["'](?!openai["'])""", re.MULTILINE)


def _options(request: CallRequest) -> Options:
    options = {
        "--json": [],
        "--ephemeral": [],
        "--skip-git-repo-check": [],
        "--sandbox": [_mode(request)],
    }
    if request.schema:
        path = request.folder / "schema.json"
        files.replace(path, json.dumps(request.schema))
        options["--output-schema"] = [str(path)]
    options["-"] = []  # the prompt is on stdin
    return options


def _mode(request: CallRequest) -> str:
    """Its own sandbox cannot start inside Landlock or Seatbelt, and forbids loopback. With no mode, it refuses edits."""
    if request.read_only:
        return "read-only"
    return "danger-full-access" if request.confined else "workspace-write"


def _trial(argv: Sequence[str]) -> Trial | None:
    """When its own sandbox cannot start, every command fails, and yet it reports none of that and exits 0."""
    if any(word.endswith(_NO_SANDBOX) for word in argv):
        return None
    return Trial(
        argv=["codex", "sandbox", "--", "true"],
        symptom="bwrap|bubblewrap",
        fault="Codex's own sandbox cannot start here",
        hint="let ua's sandbox take its place: leave that on, and give Codex no --sandbox under `args`",
    )


def read(stdout: str, _code: int) -> Reply | None:
    events = parse_events(stdout)
    if not events:
        return None
    usage = last(events, "turn.completed").get("usage")
    tokens = total([dig(usage, "input_tokens"), dig(usage, "output_tokens")])
    return replace(_ending(events), tokens=tokens)


def _cost(stdout: str, args: Sequence[str]) -> float | None:
    """Its events do not name the model."""
    used = last(parse_events(stdout), "turn.completed").get("usage")
    if not used:
        return None
    named = _MODEL_OPTION.search(" ".join(args)) or _MODEL_SETTING.search(places.text(".codex/config.toml"))
    counts = [as_count(dig(used, key)) for key in ("input_tokens", "cached_input_tokens", "output_tokens")]
    return price(Usage(named[1] if named else _USUAL_MODEL, *counts), _USUAL_MODEL)


def _is_on_plan(_stdout: str) -> bool:
    has_other_provider = _PROVIDER_SETTING.search(places.text(".codex/config.toml"))
    is_signed_in = re.search(r'"refresh_token"\s*:\s*"\w', places.text(".codex/auth.json"))
    return bool(is_signed_in) and not has_other_provider and not os.environ.get("CODEX_API_KEY")


def _ending(events: list[Event]) -> Reply:
    final = last(events, "turn.completed", "turn.failed") or events[-1]
    if final["type"] in ("turn.failed", "error"):  # it ends on an error when it is cut off while reconnecting
        error = dig(final, "error", "message") or final.get("message")
        return trouble(str(error))
    if final["type"] == "turn.completed":
        return Reply(CallOutcome.FINISHED, _last_message(events))
    return Reply(CallOutcome.FAILED, _last_message(events))


def _last_message(events: list[Event]) -> str:
    for event in reversed(events):
        if dig(event, "item", "type") == "agent_message":
            text: str = dig(event, "item", "text")
            return text
    return ""


def _acts(output: str) -> list[Act] | None:
    return acts_in_events(output, _told)


def _told(event: Any) -> Told:
    match event:
        case {"type": "item.started" | "item.updated" | "item.completed", "item": dict(item)}:
            return [replace(_act_of(item), call=str(item.get("id", "")), failed=_has_failed(item))]
        case {"type": "error", "message": str(text)} if "timestamp" not in event:  # Gemini's has one
            return [Act(ActKind.ERROR, text)]
        case {"type": "turn.failed", "error": {"message": str(text)}}:
            return [Act(ActKind.ERROR, text)]
        case {"type": "thread.started" | "turn.started" | "turn.completed"}:
            return []
    return None


def _act_of(item: Event) -> Act:
    match item:
        case {"type": "agent_message", "text": str(text)}:
            return Act(ActKind.SAID, text)
        case {"type": "reasoning", "text": str(text)}:
            return Act(ActKind.THOUGHT, text)
        case {"type": "command_execution", "command": str(command)}:
            return Act(ActKind.RAN, _without_shell(command), str(item.get("aggregated_output") or ""))
        case {"type": "file_change", "changes": list(changes)}:
            return Act(ActKind.EDITED, "\n".join(str(dig(change, "path")) for change in changes))
        case {"type": "error", "message": str(text)}:  # a warning: the turn goes on
            return Act(ActKind.PRINTED, text)
    return Act(ActKind.USED, str(item.get("type")), json.dumps(item, indent=2, ensure_ascii=False))


def _has_failed(item: Event) -> bool:
    return bool(item.get("exit_code")) or item.get("status") in ("failed", "declined")


def _without_shell(command: str) -> str:
    """It reports `/bin/bash -lc 'make test'` for `make test`."""
    with suppress(ValueError):
        match shlex.split(command):
            case [_, "-c" | "-lc", line]:
                return line
    return command


CODEX = Preset(
    program=["codex", "exec"],
    options=_options,
    read=read,
    acts=_acts,
    needs=AgentNeeds(
        settings=(".codex",),
        logins=(".codex/auth.json",),
        hosts=providers.OPENAI,
        needless_hosts=("github.com", "api.github.com", "*.chatgpt.com"),
    ),
    trial=_trial,
    cost=_cost,
    is_on_plan=_is_on_plan,
    no_login="Not logged in",
    is_final=lambda event: event["type"] in ("turn.completed", "turn.failed"),
    goes_on=lambda event: event["type"] == "turn.started",
    synonyms={
        "-s": "--sandbox",
        "--approve-for-me": "--sandbox",
        "--dangerously-bypass-approvals-and-sandbox": "--sandbox",
        "--full-auto": "--sandbox",
        "--yolo": "--sandbox",
    },
)
