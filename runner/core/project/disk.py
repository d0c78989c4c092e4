"""Noticing a full disk, on which agents and gates fail for no fault of the item's."""

import errno
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from runner.core.errors import Interrupted, UaError
from runner.core.git.repo import Repo

_NO_ROOM = re.compile(r"no space left on device|(disk|disc) quota exceeded|out of diskspace|\bENOSPC\b", re.I)


class DiskFull(UaError):
    def __init__(self, cause: str, output: str = "") -> None:
        super().__init__(cause, "free some space, and run ua again; this counts against no item", output)


@dataclass(frozen=True)
class Room:
    bytes: int
    inodes: int


LEAST = Room(bytes=16 * 2**20, inodes=256)
# A program may fill what is left, and clean up as it fails. With this much free, that is the program's own fault.
AMPLE = Room(bytes=2 * 2**30, inodes=100_000)


def check_room(repo: Repo, failure_output: str = "") -> None:
    """`failure_output` is what a program printed as it failed."""
    cause = shortage(repo, failure_output)
    if cause:
        raise DiskFull(cause, failure_output)


def shortage(repo: Repo, failure_output: str = "") -> str:
    """In words; empty if there is room."""
    for folder in _folders(repo):
        if _lacks_inodes(folder, LEAST):
            return f"the disk that holds {folder} has no inodes left"
        if _lacks_bytes(folder, LEAST):
            return f"the disk that holds {folder} is full"
    if _NO_ROOM.search(failure_output):
        tight = tight_folders(repo)
        if tight:
            return f"the disk that holds {tight[0]} ran out of space or inodes"
    return ""


def tight_folders(repo: Repo) -> list[Path]:
    """Those without ample room, the fullest first."""
    tight = [folder for folder in _folders(repo) if _lacks_bytes(folder, AMPLE) or _lacks_inodes(folder, AMPLE)]
    return sorted(tight, key=lambda folder: shutil.disk_usage(folder).free)


@contextmanager
def explaining(repo: Repo) -> Iterator[None]:
    """An error that comes of a full disk leaves this as `DiskFull`."""
    try:
        yield
    except (DiskFull, Interrupted):
        raise
    except UaError as error:
        check_room(repo, f"{error.message}\n{error.output}")
        raise
    except OSError as error:
        check_room(repo, str(error))
        if error.errno == errno.EFBIG:
            raise DiskFull("a file is larger than this disk, or `ulimit -f`, allows") from None
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        path = Path(os.fsdecode(error.filename)).parent if isinstance(error.filename, str | bytes) else repo.common
        raise DiskFull(f"the disk that holds {path} is full, or your quota on it is used") from None


def _folders(repo: Repo) -> list[Path]:
    """Python passes over a temporary folder that is full, and other programs do not."""
    folders = [repo.common, Path(os.environ.get("TMPDIR") or "/tmp")]
    with suppress(OSError):
        folders.append(Path(tempfile.gettempdir()))
    try:
        folders.append(repo.home)
    except OSError as error:  # it could not be made
        folders.append(Path(error.filename).parent)
    return [folder for folder in folders if folder.is_dir()]


def _lacks_bytes(folder: Path, room: Room) -> bool:
    return shutil.disk_usage(folder).free < room.bytes


def _lacks_inodes(folder: Path, room: Room) -> bool:
    status = os.statvfs(folder)
    has_limit = status.f_files > 0  # Btrfs and others have none
    return has_limit and status.f_favail < room.inodes
