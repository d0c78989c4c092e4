"""Which version of each thing this clone last showed to its person. A decision is for that version."""

import json
from collections.abc import Mapping
from contextlib import suppress

from runner.core import files, locks
from runner.core.git.repo import Repo

_FILE = "seen.json"


def versions(repo: Repo) -> dict[str, str]:
    found: dict[str, str] = json.loads(files.read(repo.private / _FILE) or b"{}")
    return found


def note(repo: Repo, shown: Mapping[str, str]) -> None:
    """A repository that can only be read can still be looked at."""
    if shown.items() <= versions(repo).items():
        return
    with suppress(OSError), locks.held(repo.private / "seen.lock", patience=10):
        files.replace(repo.private / _FILE, json.dumps({**versions(repo), **shown}))


def is_outdated(repo: Repo, key: str, version: str) -> bool:
    """What was never shown is not."""
    return versions(repo).get(key, version) != version


def follow(repo: Repo, before: Mapping[str, str], after: Mapping[str, str]) -> None:
    """A person's own edit of what they have seen counts as seen."""
    known = versions(repo)
    note(repo, {key: after[key] for key, version in before.items() if key in after and known.get(key) == version})
