"""Commits of ua's own files through `git fast-import`. It needs no index, so its cost does not grow with the tree."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from runner.core.git.command import GitResult, failure
from runner.core.git.repo import Repo
from runner.core.git.trees import Entry

_NO_BRANCH = "refs/ua/draft"  # it is reset before fast-import ends, and so is never written


@dataclass(frozen=True)
class NewCommit:
    message: str
    files: Mapping[str, bytes | Entry | None]  # None deletes; "" is the top folder
    parents: Sequence[str] = ()  # it starts with the files of the first


def write_to(repo: Repo, ref: str, commit: NewCommit) -> GitResult:
    """Fails unless the ref is still at the commit's parent."""
    return repo.git.attempt("fast-import", "--quiet", "--done", input=_commands(ref, commit) + b"done\n")


def draft(repo: Repo, commit: NewCommit) -> str:
    """Write the commit, and move no ref."""
    script = _commands(_NO_BRANCH, commit) + f"\nget-mark :1\nreset {_NO_BRANCH}\n\ndone\n".encode()
    result = repo.git.attempt("fast-import", "--quiet", "--done", input=script)
    if result.code:
        raise failure("fast-import", result.stderr)
    return result.text


def _commands(ref: str, commit: NewCommit) -> bytes:
    # Without the random line, two writers of the same change would make one commit, and both win.
    message = f"{commit.message}\n\nTransaction: {os.urandom(8).hex()}\n".replace("\0", "")
    parts = [
        f"commit {ref}\nmark :1\n".encode(),
        f"committer ua <ua@localhost> {int(time.time())} +0000\n".encode(),
        _data(message.encode(errors="replace")),
    ]
    for number, parent in enumerate(commit.parents):
        word = "merge" if number else "from"
        parts.append(f"{word} {parent}\n".encode())
    for path, content in commit.files.items():
        parts.append(_file_command(path or '""', content))
    return b"".join(parts)


def _file_command(path: str, content: bytes | Entry | None) -> bytes:
    if content is None:
        return f"D {path}\n".encode()
    if isinstance(content, bytes):
        return f"M 644 inline {path}\n".encode() + _data(content)
    return f"M {content.mode} {content.oid} {path}\n".encode()


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)
