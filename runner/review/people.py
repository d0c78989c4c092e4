"""What only a person may do."""

import os

from runner.core.errors import SetupError


def require_person(action: str) -> None:
    """The sandbox keeps a job from the repository too, but it may be off."""
    if "UA_RESULTS" in os.environ:  # which every agent, gate and hook has
        raise SetupError(f"{action} is for people, and this is an agent or a gate", "run it in your own terminal")
