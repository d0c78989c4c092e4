"""Secrets that nobody has declared: passwords in URLs, and whatever is named like a password, a token or a secret."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from runner.core.process.output import MASK, URL_PASSWORD, hidden

_NAME = re.compile(
    r"PASS(WORD|WD|PHRASE)|SECRET(?!AR)|TOKEN(?!S|IZ)|(API|ACCESS|PRIVATE)[_-]?KEY|.[_-](PWD|PASS)$", re.IGNORECASE
)
_ABOUT_ONE = re.compile(r"[_-](FILE|PATH|DIR|URL|NAME|ID|COUNT|LIMIT|LENGTH|TTL|TYPE)$", re.IGNORECASE)
_TOO_COMMON = re.compile(r".{0,3}|true|false|null|none", re.IGNORECASE | re.DOTALL)  # to look for in other text


def is_named_like_a_secret(name: str) -> bool:
    return bool(_NAME.search(name)) and not _ABOUT_ONE.search(name)


def undeclared(*values: Any) -> list[str]:
    """Those in the environment, and in these JSON values."""
    found = [secret for value in (dict(os.environ), *values) for secret in _secrets_in(value, is_named=False)]
    return [secret for secret in dict.fromkeys(found) if not _TOO_COMMON.fullmatch(secret)]


def concealed(value: Any, declared: Iterable[str]) -> Any:
    """A JSON value as it may go into git or to another machine."""
    return _by_name(hidden(value, [*declared, *undeclared(value)], in_urls=True), is_named=False)


def _secrets_in(value: Any, is_named: bool) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _secrets_in(inner, is_named_like_a_secret(str(name)))
    elif isinstance(value, list):
        for inner in value:
            yield from _secrets_in(inner, is_named)
    elif is_named and value is not None:
        yield str(value)
    elif isinstance(value, str) and "://" in value:
        for found in URL_PASSWORD.finditer(value.encode(errors="replace")):
            yield from (found["password"].decode(), unquote(found["password"]))


def _by_name(value: Any, is_named: bool) -> Any:
    """For those that are too short to look for."""
    if isinstance(value, Mapping):
        return {name: _by_name(inner, is_named_like_a_secret(str(name))) for name, inner in value.items()}
    if isinstance(value, list):
        return [_by_name(inner, is_named) for inner in value]
    is_secret = is_named and value not in (None, "") and not isinstance(value, bool)
    return MASK.decode() if is_secret else value
