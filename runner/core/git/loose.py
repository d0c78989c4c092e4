"""The files of loose objects, which a power cut can leave empty or cut short."""

import zlib
from contextlib import suppress
from pathlib import Path

_CHUNK = 2**16


class LooseObjects:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, oid: str) -> Path:
        return self._folder / oid[:2] / oid[2:]

    def is_damaged(self, oid: str) -> bool:
        """False if it has no file. Zlib's own checksum tells whether a file is whole."""
        stream = zlib.decompressobj()
        try:
            with self.path(oid).open("rb") as file:
                while chunk := file.read(_CHUNK):
                    stream.decompress(chunk)
        except FileNotFoundError:
            return False
        except zlib.error:
            return True
        return not stream.eof or bool(stream.unused_data)

    def discard_if_damaged(self, oid: str) -> bool:
        """Git never writes an object whose file exists, whatever that holds. True if the file was damaged."""
        if not self.is_damaged(oid):
            return False
        self.path(oid).unlink(missing_ok=True)
        return True

    def discard_empty(self) -> None:
        """Every empty file. None of them holds anything that could be saved."""
        for path in self._folder.glob("[0-9a-f][0-9a-f]/[0-9a-f]*"):
            with suppress(FileNotFoundError):
                if not path.stat().st_size:
                    path.unlink()
