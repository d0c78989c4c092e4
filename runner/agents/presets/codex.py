"""Codex. It reports tokens and no cost, and its errors are text."""

from dataclasses import replace

from runner.agents.presets.preset import Options, Preset, dig, events, last, total
from runner.agents.presets.trouble import trouble
from runner.agents.reply import Outcome, Reply

# Without the sandbox option it refuses every edit, and exits 0.
_OPTIONS: Options = {"--json": [], "--ephemeral": [], "--sandbox": ["workspace-write"], "-": []}


def read(stdout: str, _: int) -> Reply | None:
    if not (found := events(stdout)):
        return None
    said = [dig(event, "item", "text") for event in found if dig(event, "item", "type") == "agent_message"]
    final = next((event for event in reversed(found) if event["type"] in ("turn.completed", "turn.failed")), found[-1])
    if final["type"] in ("turn.failed", "error"):  # it ends on an error when it is cut off while reconnecting
        reply = trouble(str(dig(final, "error", "message") or final.get("message")))
    else:
        reply = Reply(
            Outcome.FINISHED if final["type"] == "turn.completed" else Outcome.FAILED, said[-1] if said else ""
        )
    usage = last(found, "turn.completed").get("usage")
    return replace(reply, tokens=total(dig(usage, "input_tokens"), dig(usage, "output_tokens")))


CODEX = Preset(["codex", "exec"], lambda *_: _OPTIONS, read)
