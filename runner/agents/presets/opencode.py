"""OpenCode."""

import json
import os
import time
from dataclasses import replace
from typing import Any

from runner.agents.output.reply import CallOutcome, Reply
from runner.agents.presets import providers
from runner.agents.presets.acts import Act, ActKind, Told, ToolResult, acts_in_events, tool_call
from runner.agents.presets.preset import CallRequest, Event, Options, Preset, dig, last, parse_events, total
from runner.agents.presets.trouble import trouble
from runner.workspace.home import AgentNeeds


def _options(request: CallRequest) -> Options:
    return {"--format": ["json"], "--dir": [str(request.cwd)], "--print-logs": [], "--log-level": ["ERROR"]}


def _env(request: CallRequest) -> dict[str, str]:
    users_own = os.environ.get("OPENCODE_PERMISSION")
    return {"OPENCODE_PERMISSION": users_own or json.dumps(_permissions(request))}


def _permissions(request: CallRequest) -> dict[str, object]:
    """No rule may be `ask`, which would end the run halfway, with exit 0."""
    always_denied = {"webfetch": "deny", "websearch": "deny", "doom_loop": "deny"}
    if request.read_only:
        always_denied["edit"] = "deny"
    if request.may_run_anything:
        return {"bash": "allow", "external_directory": "allow", **always_denied}
    bash = {"*": "deny"}
    for command in request.allowed:
        bash[command] = "allow"
        bash[f"{command} *"] = "allow"
    return {"bash": bash, "external_directory": "deny", **always_denied}


def read(stdout: str, code: int) -> Reply | None:
    events = parse_events(stdout)
    if not events:
        return None
    steps = [event.get("part") for event in events if event["type"] == "step_finish"]
    tokens = total(_tokens(step) for step in steps)
    cost = total(dig(step, "cost") for step in steps)
    return replace(_ending(events, code), tokens=tokens, cost=cost)


def _tokens(step: Any) -> Any:
    used = dig(step, "tokens")
    parts = [
        dig(used, "input"),
        dig(used, "output"),
        dig(used, "reasoning"),
        dig(used, "cache", "read"),
        dig(used, "cache", "write"),
    ]
    return dig(used, "total") or total(parts)


def _ending(events: list[Event], code: int) -> Reply:
    final = events[-1]
    if final["type"] == "error":
        return _failure(final.get("error"))
    message = dig(last(events, "text"), "part", "text") or ""
    finish_reason = dig(last(events, "step_finish"), "part", "reason")
    if finish_reason == "stop" and (code == 0 or _is_final(final)):
        return Reply(CallOutcome.FINISHED, message)
    if final["type"] == "step_finish" and code != 0:  # it sits out a Retry-After of any length, in silence
        return Reply(CallOutcome.DOWN, "it was cut off while it waited for the model")
    return Reply(CallOutcome.FAILED, message)


def _is_final(event: Event) -> bool:
    return bool(event["type"] == "step_finish" and dig(event, "part", "reason") == "stop")


def _failure(error: Any) -> Reply:
    data = dig(error, "data")
    retry_after = str(dig(data, "responseHeaders", "retry-after"))
    resets_at = None
    if retry_after.isdecimal():
        resets_at = time.time() + int(retry_after)
    return trouble(_error_text(error), dig(data, "statusCode"), resets_at)


def _error_text(error: Any) -> str:
    return f"{dig(error, 'name')}: {dig(error, 'data', 'message')}"


def _acts(output: str) -> list[Act] | None:
    return acts_in_events(output, _told)


def _told(event: Any) -> Told:
    match event:
        case {"type": "text", "part": {"text": str(text)}}:
            return [Act(ActKind.SAID, text)]
        case {"type": "reasoning", "part": {"text": str(text)}}:
            return [Act(ActKind.THOUGHT, text)]
        case {"type": "tool_use", "part": {"tool": str(name), "id": str(call), "state": {"input": dict(given)}}}:
            return [tool_call(name, given, call), _result_of(call, event["part"]["state"])]
        case {"type": "error", "error": dict(error), "sessionID": _}:
            return [Act(ActKind.ERROR, _error_text(error))]
        case {"type": "step_start" | "step_finish"}:
            return []
    return None


def _result_of(call: str, state: Event) -> ToolResult:
    failed = state.get("status") == "error" or bool(dig(state, "metadata", "exit"))
    return ToolResult(call, str(state.get("output") or state.get("error") or ""), failed)


OPENCODE = Preset(
    program=["opencode", "run"],
    options=_options,
    read=read,
    acts=_acts,
    needs=AgentNeeds(
        settings=(".config/opencode", ".local/share/opencode", ".local/state/opencode"),
        logins=(".local/share/opencode/auth.json",),
        hosts=(*providers.USUAL, "opencode.ai"),
        needless_hosts=("models.opencode.ai", "models.dev"),
    ),
    env=_env,
    is_final=_is_final,
    goes_on=lambda event: event["type"] in ("step_start", "error"),
    no_model="ProviderModelNotFoundError",
    grace=60,  # a summary of a long conversation ends with the same event, and then it asks the model again
)
