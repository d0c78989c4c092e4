"""Gemini CLI. It reports tokens and no cost."""

from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from runner.agents.presets.preset import Options, Preset, Request, dig, events, last, total
from runner.agents.presets.trouble import trouble
from runner.agents.reply import Outcome, Reply

_NO_LOGIN, _TURN_LIMIT = 41, 53


def _options(request: Request, _: Path) -> Options:
    rules = [f"run_shell_command({line})" for line in request.allowed]
    options: Options = {"--output-format": ["stream-json"], "--approval-mode": ["auto_edit"], "--skip-trust": []}
    return {**options, **({"--allowed-tools": rules} if rules else {})}


def read(stdout: str, code: int) -> Reply | None:
    found = events(stdout)
    result = last(found, "result")
    error = ": ".join(str(part) for key in ("type", "message") if (part := dig(result, "error", key)))
    if code == _NO_LOGIN:
        return Reply(Outcome.LOGIN, error)
    if not found:
        return None
    if error and code != _TURN_LIMIT and not error.startswith(("FatalTurn", "FatalTool", "FatalCancel")):
        reply = trouble(error)
    else:
        closing = list(takewhile(lambda event: not event["type"].startswith("tool_"), reversed(found)))
        message = "".join(str(event.get("content", "")) for event in closing[::-1] if event.get("role") == "assistant")
        reply = Reply(Outcome.FINISHED if result.get("status") == "success" else Outcome.FAILED, error or message)
    return replace(reply, tokens=total(dig(result, "stats", "total_tokens")))


GEMINI = Preset(["gemini"], _options, read)
