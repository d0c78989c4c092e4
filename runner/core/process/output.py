"""Where a child's output goes: with secrets masked, and in bounded memory and disk."""

import json
import re
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

MASK = b"***"
URL_PASSWORD = re.compile(rb"(?P<user>://[^/\s:@]{0,256}:)(?P<password>[^/\s@\"']{1,512})(?=@)")
_START_OF_URL = re.compile(rb":(/(/[^/\s@]{0,768})?)?\Z")


class Masker:
    """Hides secrets in a stream, also where one is split across two reads."""

    def __init__(self, secrets: Iterable[str], in_urls: bool = False) -> None:
        """With `in_urls`, also any password in a URL."""
        self._in_urls = in_urls
        all_forms: set[bytes] = set()
        for secret in secrets:
            if secret:
                all_forms |= forms(secret)
        self._secrets = sorted(all_forms, key=len, reverse=True)
        self._pattern = re.compile(b"|".join(map(re.escape, self._secrets)) or b"(?!)")
        self._held = b""
        self.hits = 0

    def feed(self, data: bytes) -> bytes:
        if not self._secrets and not self._in_urls:
            return data
        data = self._held + data
        cut = self._unfinished_from(data)
        if self._in_urls:
            cut = self._before_any_url(data, cut)
        for match in self._pattern.finditer(data):
            if match.start() < cut < match.end():
                cut = match.start()
        self._held = data[cut:]
        return self._hide(data[:cut])

    def flush(self) -> bytes:
        if not self._held:
            return b""
        held = self._held
        self._held = b""
        return self._hide(held)

    def mask_whole(self, text: str) -> bytes:
        """For a text that nothing follows."""
        return self.feed(text.encode(errors="replace")) + self.flush()

    def _hide(self, data: bytes) -> bytes:
        data, hits = self._pattern.subn(MASK, data)
        self.hits += hits
        if self._in_urls:
            data, hits = URL_PASSWORD.subn(rb"\g<user>" + MASK, data)
            self.hits += hits
        return data

    def _before_any_url(self, data: bytes, cut: int) -> int:
        """One whose `@` may be yet to come."""
        started = _START_OF_URL.search(data, max(0, cut - 1024), cut)
        return started.start() if started else cut

    def _unfinished_from(self, data: bytes) -> int:
        """The start of the longest ending that the next read could complete into a secret."""
        longest = len(self._secrets[0]) if self._secrets else 0
        earliest = max(0, len(data) - longest + 1)
        for start in range(earliest, len(data)):
            if any(secret.startswith(data[start:]) for secret in self._secrets):
                return start
        return len(data)


@lru_cache(maxsize=256)
def forms(secret: str) -> frozenset[bytes]:
    """As it is, and as it stands in JSON or a URL."""
    spellings = {secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]}
    spellings |= _url_spellings(secret.encode(errors="replace"))
    return frozenset(spelling.encode(errors="replace") for spelling in spellings)


def _url_spellings(data: bytes) -> set[str]:
    """Encoders differ in how they write a space, in what they leave alone, and in the case of their escapes."""
    spellings = set()
    for encode in (quote, quote_plus):
        for safe in ("", "/", "!*'()"):
            encoded = encode(data, safe)
            spellings.add(encoded)
            spellings.add(re.sub("%..", lambda escape: escape[0].lower(), encoded))
    return spellings


def masked(text: str, secrets: Iterable[str], in_urls: bool = False) -> str:
    return Masker(secrets, in_urls).mask_whole(text).decode(errors="replace")


def hidden(value: Any, secrets: Iterable[str], in_urls: bool = False) -> Any:
    """A JSON value with the secrets in it masked."""
    masker = Masker(secrets, in_urls)

    def hide(inner: Any) -> Any:
        if isinstance(inner, dict):
            return {hide(key): hide(part) for key, part in inner.items()}
        if isinstance(inner, list):
            return [hide(part) for part in inner]
        hits_before = masker.hits
        data = masker.mask_whole(str(inner))
        if masker.hits == hits_before:
            return inner
        return data.decode(errors="replace")

    return hide(value)


class Tail:
    """The last `limit` bytes of a stream."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._data = bytearray()
        self.dropped = 0

    def write(self, data: bytes) -> None:
        self._data += data
        extra = len(self._data) - self._limit
        if extra > 0:
            del self._data[:extra]
            self.dropped += extra

    def __bytes__(self) -> bytes:
        return bytes(self._data)

    def __str__(self) -> str:
        return self._data.decode(errors="replace")


class Printed:
    """The end of each of a command's two streams. They are kept apart, since their pieces are not whole lines."""

    LIMIT = 32 * 2**20

    def __init__(self) -> None:
        self.out = Tail(self.LIMIT)
        self.err = Tail(self.LIMIT)

    def __str__(self) -> str:
        return f"{self.out}\n{self.err}"


class LogFile:
    """Appends one command's output to a file. Of a flood, the start and the end are kept."""

    HEAD = 8 * 2**20
    END = 2**20

    def __init__(self, path: Path) -> None:
        self._file = path.open("ab", buffering=0)
        self._room = self.HEAD
        self._end = Tail(self.END)

    def write(self, data: bytes) -> None:
        self._file.write(data[: self._room])
        self._end.write(data[self._room :])
        self._room = max(0, self._room - len(data))

    def close(self) -> None:
        with self._file:
            if self._end.dropped:
                self._file.write(f"\n[ua left out {self._end.dropped:,} bytes]\n".encode())
            self._file.write(bytes(self._end))


class MaskedLog:
    """Masks a command's two streams, appends both to one file, and hands each on to its own listener.

    Each stream has its own masker, since the other's output may come between the halves of a secret.
    The file is opened only once there is something to write.
    """

    def __init__(
        self,
        path: Path,
        secrets: Collection[str],
        on_out: Callable[[bytes], object],
        on_err: Callable[[bytes], object] | None = None,
        in_file_only: Collection[str] = (),
    ) -> None:
        """The listeners get what is `in_file_only`, and passwords in URLs, as they are."""
        self._path = path
        self._file: LogFile | None = None
        self._out = Masker(secrets)
        self._err = Masker(secrets)
        self._out_to_file = Masker(in_file_only, in_urls=True)
        self._err_to_file = Masker(in_file_only, in_urls=True)
        self._on_out = on_out
        self._on_err = on_err

    @property
    def out_was_masked(self) -> bool:
        return self._out.hits > 0

    def out(self, data: bytes) -> None:
        self._keep(self._out.feed(data), self._out_to_file, self._on_out)

    def err(self, data: bytes) -> None:
        self._keep(self._err.feed(data), self._err_to_file, self._on_err)

    def flush(self) -> None:
        """The streams have ended, so let out what was held back as the possible start of a secret."""
        self._keep(self._out.flush(), self._out_to_file, self._on_out)
        self._keep(self._err.flush(), self._err_to_file, self._on_err)
        self._write(self._out_to_file.flush() + self._err_to_file.flush())

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _keep(self, data: bytes, to_file: Masker, listener: Callable[[bytes], object] | None) -> None:
        self._write(to_file.feed(data))
        if listener:
            listener(data)

    def _write(self, data: bytes) -> None:
        if data:
            if self._file is None:
                self._file = LogFile(self._path)
            self._file.write(data)
