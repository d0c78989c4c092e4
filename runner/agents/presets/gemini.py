"""Gemini CLI. It reports tokens and no cost."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from runner.agents.output.prices import Usage, price
from runner.agents.output.reply import CallOutcome, Reply
from runner.agents.presets import providers
from runner.agents.presets.acts import Act, ActKind, Told, ToolResult, acts_in_events, tool_call
from runner.agents.presets.preset import (
    CallRequest,
    Event,
    Options,
    Preset,
    as_count,
    as_number,
    dig,
    last,
    parse_events,
)
from runner.agents.presets.trouble import trouble
from runner.core import files
from runner.workspace import places
from runner.workspace.home import AgentNeeds

_USUAL_MODEL = "gemini-2.5-pro"
_EXIT_NO_LOGIN = 41
_EXIT_TURN_LIMIT = 53
_OWN_ERRORS = ("FatalTurn", "FatalTool", "FatalCancel")  # which do not come from the model's service
_POLICY = """\
[[rule]]
toolName = "run_shell_command"
commandPrefix = {prefixes}
decision = "allow"
priority = 1
"""
# Unattended, it may leave its plan mode at will, and may then run anything.
_STAY_IN_PLAN_MODE = """\
[[rule]]
toolName = "exit_plan_mode"
decision = "deny"
priority = 999
"""
_RETRY_OR_EVENT = re.compile(r'^(?:(?P<retry>Attempt \d+ failed\b.*)|\{"type":"(?!result))', re.MULTILINE)


def _options(request: CallRequest) -> Options:
    options = {"--output-format": ["stream-json"], "--skip-trust": []}
    if request.may_run_anything:
        options["--approval-mode"] = ["yolo"]
        return options
    options["--approval-mode"] = ["plan" if request.read_only else "auto_edit"]
    if request.allowed:
        users_policies = places.real(".gemini/policies")  # named too, since the option replaces this folder
        options["--policy"] = [f"{users_policies},{_write_policy(request)}"]
    return options


def _write_policy(request: CallRequest) -> Path:
    path = request.folder / "policy.toml"
    prefixes = json.dumps(request.allowed, ensure_ascii=False)
    policy = _POLICY.format(prefixes=prefixes)
    if request.read_only:
        policy += _STAY_IN_PLAN_MODE
    files.replace(path, policy)
    return path


def _env(request: CallRequest) -> dict[str, str]:
    if request.confined:
        return {"GEMINI_SANDBOX": "false"}  # its own needs Docker, or Seatbelt inside Seatbelt
    return {}


def read(stdout: str, code: int) -> Reply | None:
    events = parse_events(stdout)
    result = last(events, "result")
    if code == _EXIT_NO_LOGIN:
        return Reply(CallOutcome.LOGIN, _error(result))
    if not events:
        return None
    tokens = as_number(dig(result, "stats", "total_tokens"))
    return replace(_ending(events, result, code), tokens=tokens)


def _cost(stdout: str, _args: Sequence[str]) -> float | None:
    stats = last(parse_events(stdout), "result").get("stats")
    if not isinstance(stats, dict):
        return None
    by_model = stats.get("models")
    if not isinstance(by_model, dict) or not by_model:
        by_model = {_USUAL_MODEL: stats}
    return sum(price(_usage(model, used), _USUAL_MODEL) for model, used in by_model.items())


def _usage(model: str, used: object) -> Usage:
    """The total also has the model's thinking, which is paid for as output."""
    sent = as_count(dig(used, "input_tokens"))
    received = max(as_count(dig(used, "total_tokens")) - sent, as_count(dig(used, "output_tokens")))
    return Usage(model, sent, as_count(dig(used, "cached")), received)


def _is_on_plan(_stdout: str) -> bool:
    return '"oauth-personal"' in places.text(".gemini/settings.json")


def _ending(events: list[Event], result: Event, code: int) -> Reply:
    error = _error(result)
    if error and code != _EXIT_TURN_LIMIT and not error.startswith(_OWN_ERRORS):
        return trouble(error)
    message = error or _closing_words(events)
    if result.get("status") == "success":
        return Reply(CallOutcome.FINISHED, message)
    return Reply(CallOutcome.FAILED, message)


def _retrying(output: str) -> Reply | None:
    """It tries again for four minutes, and says so only on stderr."""
    lines = list(_RETRY_OR_EVENT.finditer(output))
    if not lines or not lines[-1]["retry"]:
        return None
    return trouble(lines[-1]["retry"])


def _error(result: Event) -> str:
    parts = [dig(result, "error", "type"), dig(result, "error", "message")]
    return ": ".join(str(part) for part in parts if part)


def _closing_words(events: list[Event]) -> str:
    """What the model said after its last use of a tool. It comes in pieces."""
    pieces = []
    for event in reversed(events):
        if event["type"].startswith("tool_"):
            break
        if event.get("role") == "assistant":
            pieces.append(str(event.get("content", "")))
    return "".join(reversed(pieces))


def _acts(output: str) -> list[Act] | None:
    return acts_in_events(output, _told)


def _told(event: Any) -> Told:
    match event:
        case {"type": "message", "role": "assistant", "content": str(text)}:
            return [Act(ActKind.SAID, text, is_piece=True)]
        case {"type": "tool_use", "tool_name": str(name), "parameters": dict(given)}:
            return [tool_call(name, given, str(event.get("tool_id")))]
        case {"type": "tool_result", "tool_id": str(call)}:
            output = event.get("output") or dig(event, "error", "message") or ""
            return [ToolResult(call, str(output), event.get("status") == "error")]
        case {"type": "error", "message": str(text), "timestamp": _}:
            return [Act(ActKind.ERROR, text)]
        case {"type": "result", "status": "error"}:
            return [Act(ActKind.ERROR, _error(event))]
        case {"type": "init" | "message" | "result", "timestamp": _}:
            return []
    return None


GEMINI = Preset(
    program=["gemini"],
    options=_options,
    read=read,
    acts=_acts,
    needs=AgentNeeds(
        settings=(".gemini", ".env"),
        logins=(".gemini/oauth_creds.json", ".gemini/gemini-credentials.json"),
        hosts=providers.GOOGLE,
        needless_hosts=("play.googleapis.com",),
    ),
    env=_env,
    cost=_cost,
    is_on_plan=_is_on_plan,
    is_final=lambda event: event["type"] == "result",
    no_model="ModelNotFoundError",
    retrying=_retrying,
    synonyms={"-y": "--approval-mode", "--yolo": "--approval-mode"},
)
