"""A whole log, as text that a browser takes for nothing else."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from starlette.responses import Response, StreamingResponse

from runner.web.frame.page_request import HEADERS


def plain_text(path: Path) -> Response:
    headers = {**HEADERS, "Content-Security-Policy": "default-src 'none'"}
    return StreamingResponse(_chunks(path), headers=headers, media_type="text/plain")


def _chunks(path: Path) -> Iterator[bytes]:
    with suppress(FileNotFoundError), path.open("rb") as file:
        while chunk := file.read(2**20):
            yield chunk
