"""The agent CLIs that ua knows: how each is started, and how its output is read."""

from runner.agents.presets import aider, claude, codex, gemini, opencode
from runner.agents.presets.preset import Preset

PRESETS: dict[str, Preset] = {
    "claude": claude.CLAUDE,
    "codex": codex.CODEX,
    "opencode": opencode.OPENCODE,
    "codebuddy": claude.CODEBUDDY,
    "aider": aider.AIDER,
    "gemini": gemini.GEMINI,
}
