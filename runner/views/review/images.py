"""The images among a change's files."""

from base64 import b64encode
from pathlib import PurePosixPath

from runner.core.git.repo import Repo
from runner.review.diffs import FileDiff

LARGEST_INLINE = 2 * 10**6
# An SVG is text, and may hold a script. It is shown as its lines.
_TYPES = {
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".gif": "image/gif",
    ".ico": "image/x-icon",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".webp": "image/webp",
}


def media_type(path: str) -> str | None:
    return _TYPES.get(PurePosixPath(path).suffix.lower())


def sides(file: FileDiff) -> dict[str, str]:
    """Its blobs by their captions, if it is an image."""
    if not media_type(file.path) or not (file.binary or file.too_large):
        return {}
    blobs = {"Before": file.old_blob, "After": file.new_blob}
    return {caption: blob for caption, blob in blobs.items() if blob}


def inline(repo: Repo, file: FileDiff, blob: str) -> str:
    """An address that holds the image, for a page with no server. It is empty for a large one."""
    if file.size > LARGEST_INLINE:
        return ""
    return f"data:{media_type(file.path)};base64,{b64encode(repo.objects.read(blob) or b'').decode()}"
