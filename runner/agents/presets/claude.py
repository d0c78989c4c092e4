"""Claude Code, and CodeBuddy, which speaks the same events."""

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from runner.agents.output.reply import CallOutcome, Reply
from runner.agents.presets import providers
from runner.agents.presets.acts import Act, ActKind, Told, ToolResult, acts_in_events, tool_call
from runner.agents.presets.preset import CallRequest, Event, Options, Preset, as_number, dig, last, parse_events, total
from runner.agents.presets.trouble import trouble
from runner.workspace import places
from runner.workspace.home import AgentNeeds
from runner.workspace.logins import SharedLogin

_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
_MODEL_TOKENS = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens")
_SYNONYMS = {"--allowedTools": "--allowed-tools", "--dangerously-skip-permissions": "--permission-mode"}
_OUTPUT_TOOL = "StructuredOutput"
_PAID_WITH_NO_KEY = (
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_VERTEX",
)
_STATUS_OF = {"authentication_failed": 401, "billing_error": 402, "rate_limit": 429}


def _shared_options(request: CallRequest) -> Options:
    options = {"--output-format": ["stream-json"], "--verbose": []}
    if request.schema:
        options["--json-schema"] = [json.dumps(request.schema)]
    if settings := _settings(request):
        options["--settings"] = [json.dumps(settings)]
    if request.may_run_anything:
        options["--permission-mode"] = ["bypassPermissions"]
        return options
    options["--permission-mode"] = ["plan" if request.read_only else "acceptEdits"]
    if request.allowed:
        options["--allowedTools"] = _bash_rules(request.allowed)
    return options


def _settings(request: CallRequest) -> dict[str, object]:
    settings: dict[str, object] = {}
    if request.confined:
        settings["sandbox"] = {"enabled": False}  # its own cannot start inside ours
    if request.read_only:
        settings["useAutoModeDuringPlan"] = False  # where that check is not to be had, one refusal fails the call
    return settings


def _bash_rules(commands: list[str]) -> list[str]:
    rules = []
    for command in commands:
        rules.append(f"Bash({command})")
        rules.append(f"Bash({command} *)")
    return rules


def _claude_options(request: CallRequest) -> Options:
    options = _shared_options(request)
    if request.max_cost is None:
        return options
    budget = max(request.max_cost, 0.01)
    return {"--max-budget-usd": [f"{budget:.2f}"], **options}


def _claude_env(request: CallRequest) -> dict[str, str]:
    env = {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}  # it is kept by folder, so one item's notes would reach the next
    if request.confined:
        env["IS_SANDBOX"] = "1"  # without which root may not skip the questions
        env["CLAUDE_CODE_TMPDIR"] = str(request.temp)
    return env


def _codebuddy_env(request: CallRequest) -> dict[str, str]:
    if request.confined:
        return {"CODEBUDDY_IS_SANDBOX": "1"}
    return {}


def read(stdout: str, _code: int) -> Reply | None:
    events = parse_events(stdout)
    if not events:
        return None
    result = last(events, "result")
    reply = replace(_ending(events, result), tokens=_tokens(result), cost=as_number(result.get("total_cost_usd")))
    limit = last(events, "rate_limit_event").get("rate_limit_info")
    if dig(limit, "isUsingOverage"):
        return replace(reply, overage=True, resets_at=reply.resets_at or as_number(dig(limit, "resetsAt")))
    return reply


def _is_on_plan(stdout: str) -> bool:
    """Its first event says where its key comes from. A cloud's account and a gateway's token are no key to it."""
    start = next((event for event in parse_events(stdout) if event.get("subtype") == "init"), {})
    settings = places.text(".claude/settings.json")  # which may set variables too
    is_paid = any(os.environ.get(name) or name in settings for name in _PAID_WITH_NO_KEY)
    return start.get("apiKeySource") == "none" and not is_paid


def _tokens(result: Event) -> Any:
    """`usage` leaves out what subagents used."""
    by_model = result.get("modelUsage")
    models = by_model.values() if isinstance(by_model, dict) else ()
    of_all = total(dig(model, kind) for model in models for kind in _MODEL_TOKENS)
    return of_all or total(dig(result, "usage", kind) for kind in _TOKENS)


def _ending(events: list[Event], result: Event) -> Reply:
    message = _message(result)
    subtype = result.get("subtype", "success")
    if result and subtype == "success" and not result.get("is_error"):
        return Reply(CallOutcome.FINISHED, _answer(events, result))
    if _missed_the_schema(result):  # the work is done all the same
        return Reply(CallOutcome.FINISHED, _closing_words(events))
    if subtype == "error_max_budget_usd":
        return Reply(CallOutcome.CAPPED, message)
    if subtype == "error_max_turns":
        return Reply(CallOutcome.FAILED, message)
    return _failure(events, result, message)


def _failure(events: list[Event], result: Event, message: str) -> Reply:
    status = _http_status(events, result)
    limit = last(events, "rate_limit_event").get("rate_limit_info")
    is_over_limit = dig(limit, "status") == "rejected" and not dig(limit, "isUsingOverage")
    if is_over_limit and status in (None, 429):
        return trouble(message, 429, resets_at=as_number(dig(limit, "resetsAt")))
    if status or result.get("subtype") == "success":  # which is how a failure of the API is labelled
        return trouble(message, status)
    final = events[-1]
    if final.get("subtype") == "api_retry":
        return trouble(str(final.get("error")), final.get("error_status"))
    guess = trouble(message)
    if guess.outcome in (CallOutcome.LOGIN, CallOutcome.LIMITED):
        return guess
    return Reply(CallOutcome.FAILED, message)


def _is_final(event: Event) -> bool:
    return bool(event["type"] == "result")


def _goes_on(event: Event) -> bool:
    return event["type"] in ("assistant", "user") or event.get("subtype") == "init"


def _background_tasks(event: Event) -> int | None:
    if event.get("subtype") == "background_tasks_changed":
        return len(event.get("tasks") or ())
    return None


def _missed_the_schema(result: Event) -> bool:
    if result.get("subtype") == "error_max_structured_output_retries":
        return True
    return bool(result.get("is_error")) and _message(result).startswith("Structured output failed")  # CodeBuddy


def _answer(events: list[Event], result: Event) -> str:
    if isinstance(result.get("structured_output"), dict):
        return json.dumps(result["structured_output"], ensure_ascii=False)
    has_schema = any(_OUTPUT_TOOL in (event.get("tools") or ()) for event in events)
    if has_schema:
        return _closing_words(events) or _message(result)
    return _message(result)


def _closing_words(events: list[Event]) -> str:
    """All that it said after its last piece of work. One that answers in text is told to use the tool, and says more."""
    said: list[str] = []
    for block in _own_blocks(events):
        if dig(block, "name") == _OUTPUT_TOOL:
            said.append(json.dumps(dig(block, "input"), ensure_ascii=False))
        elif dig(block, "type") == "tool_use":
            said.clear()
        elif dig(block, "type") == "text":
            said.append(str(dig(block, "text")))
    return "\n\n".join(words for words, _repeats in groupby(said))


def _own_blocks(events: list[Event]) -> Iterator[Any]:
    """The parts of the model's messages, without those of its subagents."""
    for event in events:
        if event["type"] == "assistant" and not event.get("parent_tool_use_id"):
            yield from dig(event, "message", "content") or ()


def _message(result: Event) -> str:
    if result.get("result"):
        return str(result["result"])
    errors = "\n".join(str(error) for error in result.get("errors") or ())
    if errors:
        return errors
    return str(dig(_last_error_info(result), "details") or "")


def _http_status(events: list[Event], result: Event) -> object:
    status = result.get("api_error_status") or dig(_last_error_info(result), "status")
    if status:
        return status
    error = result.get("error") or last(events, "assistant").get("error")
    return _STATUS_OF.get(str(error))


def _last_error_info(result: Event) -> Any:
    infos = result.get("errors_info")
    return infos[-1] if infos else None


def _acts(output: str) -> list[Act] | None:
    return acts_in_events(output, _told)


def _told(event: Any) -> Told:
    match event:
        case {"type": "assistant", "message": {"content": list(blocks)}}:
            return [act for block in blocks if (act := _act_of(block))]
        case {"type": "user", "message": {"content": list(blocks)}}:
            return [_result_of(block) for block in blocks if dig(block, "type") == "tool_result"]
        case {"type": "system", "subtype": "api_retry"}:
            return [Act(ActKind.ERROR, f"{event.get('error')}; it tries again")]
        case {"type": "result", "is_error": True}:
            return [Act(ActKind.ERROR, _message(event) or str(event.get("subtype")))]
        case {"type": "result" | "system", "subtype": _}:
            return []
        case {"type": "user" | "rate_limit_event" | "file-history-snapshot" | "tool_progress"}:
            return []
    return None


def _act_of(block: Any) -> Act | None:
    match block:
        case {"type": "text", "text": str(text)}:
            return Act(ActKind.SAID, text)
        case {"type": "thinking", "thinking": str(text)}:
            return Act(ActKind.THOUGHT, text)
        case {"type": "tool_use", "name": str(name), "input": dict(given)}:
            return tool_call(name, given, str(block.get("id")))
    return None


def _result_of(block: Event) -> ToolResult:
    content = block.get("content") or ""
    if isinstance(content, list):
        content = "\n".join(str(dig(part, "text") or "") for part in content)
    return ToolResult(str(block.get("tool_use_id")), str(content), bool(block.get("is_error")))


CLAUDE = Preset(
    program=["claude", "-p"],
    options=_claude_options,
    read=read,
    acts=_acts,
    needs=AgentNeeds(
        settings=(".claude", ".claude.json"),
        logins=("Library/Keychains",),
        shared_login=SharedLogin(".claude/.credentials.json", "CLAUDE_SECURESTORAGE_CONFIG_DIR", ".oauth_refresh.lock"),
        hosts=providers.ANTHROPIC,
        needless_hosts=(
            "*.anthropic.com",
            "*.claude.ai",
            "*.datadoghq.com",
            "*.sentry.io",
            "raw.githubusercontent.com",
        ),
    ),
    env=_claude_env,
    is_on_plan=_is_on_plan,
    is_final=_is_final,
    goes_on=_goes_on,
    background_tasks=_background_tasks,
    synonyms=_SYNONYMS,
)
CODEBUDDY = Preset(
    program=["codebuddy", "-p"],
    options=_shared_options,
    read=read,
    acts=_acts,
    needs=AgentNeeds(
        settings=(".codebuddy",),
        logins=(".local/share/CodeBuddyExtension", "Library/Application Support/CodeBuddyExtension"),
        hosts=("www.codebuddy.ai", "www.codebuddy.cn", "copilot.tencent.com"),
        needless_hosts=("*.qq.com", "*.tencent.com", "*.myqcloud.com"),
    ),
    env=_codebuddy_env,
    is_final=_is_final,
    goes_on=_goes_on,
    background_tasks=_background_tasks,
    synonyms=_SYNONYMS,
)
