"""What a change's card has no room for: the rest of a long diff, and a file itself."""

import re
from collections.abc import Iterator
from typing import Any

from starlette.responses import Response, StreamingResponse

from runner.core.errors import SetupError
from runner.core.git.repo import Repo
from runner.review.diffs import FileDiff
from runner.views.review import highlight, images
from runner.web.frame.page_request import HEADERS, Handler, PageRequest

_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
# The hunks must be those of the card, whatever the user has configured.
_SETTINGS = ("-c", "diff.suppressBlankEmpty=false", "--no-replace-objects")
_OPTIONS = ("--text", "--no-color", "--no-ext-diff", "--no-textconv", "-U3", "--inter-hunk-context=0")
_ALGORITHM = ("--diff-algorithm=myers", "--indent-heuristic")


def rest_of_diff(request: PageRequest) -> Response:
    """From the character `start` of its hunks."""
    repo = request.project.repo
    old = _require_blob(repo, request["old"] or repo.objects.write(b""))
    new = _require_blob(repo, request["new"] or repo.objects.write(b""))
    hunks = _hunks(repo, old, new)
    rest = highlight.resumed(hunks, request.number("start") or 0)
    file = FileDiff(request["name"], deleted=False, binary=False, hunks=rest, old_blob=old, new_blob=new)
    return request.page("rest_of_diff.html", file=file, skipped=len(hunks) - len(rest))


def _hunks(repo: Repo, old: str, new: str) -> str:
    process: Any
    with repo.git.running(*_SETTINGS, "diff", *_OPTIONS, *_ALGORITHM, old, new) as process:
        patch: bytes = process.stdout.read()
    _header, mark, hunks = patch.partition(b"\n@@")
    return (mark[1:] + hunks).decode(errors="surrogateescape").removesuffix("\n")


def whole_file(request: PageRequest) -> Response:
    """As an image or as text, and never as something that a browser would run."""
    repo = request.project.repo
    blob = _require_blob(repo, request["blob"])
    headers = {**HEADERS, "Content-Security-Policy": "default-src 'none'"}
    media_type = images.media_type(request["name"]) or "text/plain"
    return StreamingResponse(_chunks(repo, blob), headers=headers, media_type=media_type)


def _chunks(repo: Repo, blob: str) -> Iterator[bytes]:
    process: Any
    with repo.git.running("--no-replace-objects", "cat-file", "blob", blob) as process:
        while chunk := process.stdout.read(2**20):
            yield chunk


def _require_blob(repo: Repo, name: str) -> str:
    if not _ID.fullmatch(name) or repo.git.attempt("cat-file", "-t", name).text != "blob":
        raise SetupError("this clone has no such file", "open the review again")
    return name


PAGES: dict[str, Handler] = {"/review/diff": rest_of_diff, "/review/file": whole_file}
ACTIONS: dict[str, Handler] = {}
