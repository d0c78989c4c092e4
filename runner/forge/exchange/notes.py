"""What spares an exchange its requests. It is on the remote, for fresh clones; without it nothing is done twice."""

import logging
from dataclasses import dataclass, field

import msgspec

from runner.core.git import remote
from runner.core.git.repo import Move, Repo

REF = "refs/ua/forge"


@dataclass
class Notes:
    of: str = ""  # the repository and the label
    since: int = 0  # all that is older has been read
    seen: dict[int, int] = field(default_factory=dict)  # when each newer thread had changed, as it was read
    said: dict[str, str] = field(default_factory=dict)  # a digest of each text that ua has posted
    offers: str = ""  # a digest of all that the pull requests were last made from
    waits: dict[str, str] = field(default_factory=dict)  # by id: why its pull request is missing or behind


def load(repo: Repo, of: str) -> Notes:
    try:
        notes = msgspec.json.decode((repo.objects.read(REF) or b"").partition(b"\n\n")[2], type=Notes)
    except msgspec.MsgspecError:
        return Notes(of)
    return notes if notes.of == of else Notes(of)


def save(repo: Repo, remote_name: str, notes: Notes) -> None:
    if notes == load(repo, notes.of):
        return
    commit = repo.objects.scratch_commit(repo.objects.write(b"", "tree"), message=msgspec.json.encode(notes).decode())
    repo.move([Move(REF, commit)])
    if remote.push(repo, remote_name, [f"+{commit}:{REF}"]).code:
        logging.getLogger(__name__).warning(f"{REF} could not be pushed, so the next exchange reads more than it needs")
