"""The agent CLIs that ua knows: how each is started, and how its output is read.

To add one:

1. Write a module here with a `Preset`, whose `needs` name its settings, its login and its hosts, and whose `acts`
   make its transcript readable. List it in `PRESETS` below, and under `preset` in `schemas/config.schema.json`.
2. Add the settings that it reads from a repository to `AGENT_SETTINGS` in `workspace/checkout.py`, which protects them.
3. Add its folder in the home to `KEY_STORES` in `workspace/places.py`, and a variable that moves it to `MOVED_BY`.
4. If its key's variable has a new prefix, add that to `_OF_A_MODEL` in `workspace/environment.py`.
5. If it reads a file of conventions with a new name, add that to `CONVENTIONS` in `loop/round/prompt.py`.
"""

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
