"""The values that must never leave this machine: the project's secrets, and the keys and logins of agents."""

from collections.abc import Iterator
from pathlib import Path

from runner.agents.presets import PRESETS
from runner.core.project.secrets import MIN_LENGTH, Secrets
from runner.workspace import environment, logins, places


def known_secrets(secrets: Secrets) -> dict[str, str]:
    """Each value, with the words that name it in a message."""
    known = {value: "an agent's login" for value in _logins() if len(value) >= MIN_LENGTH}
    for name, value in environment.model_keys().items():
        if len(value) >= MIN_LENGTH:
            known[value] = f"the key in {name}"
    return known | {value: f"the secret {name}" for name, value in secrets.all_values().items()}


def recover_logins(ua_home: Path) -> None:
    """A job may have renewed one just before ua was killed."""
    for preset in PRESETS.values():
        if preset.needs.shared_login:
            logins.LoginFolder(preset.needs.shared_login, ua_home).reconcile()


def _logins() -> Iterator[str]:
    for preset in PRESETS.values():
        for name in filter(places.exists, preset.needs.all_logins):
            found = logins.fields(places.text(name).encode())
            yield from (str(value) for key, value in found if logins.is_token(key, value))
