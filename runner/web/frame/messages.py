"""What an action has to say on the next page: how it went, and the warnings that were logged meanwhile."""

import logging
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

MOST_UNREAD = 100


@dataclass(frozen=True)
class Message:
    text: str
    is_warning: bool = False
    link: str = ""  # to another site, such as a forge


class Mailbox:
    """Hands out each action's messages once, so that a reload does not show them again."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._unread: dict[str, list[Message]] = {}

    def leave(self, messages: list[Message]) -> str:
        key = secrets.token_urlsafe(6)
        with self._lock:
            self._unread[key] = messages
            if len(self._unread) > MOST_UNREAD:
                del self._unread[next(iter(self._unread))]
        return key

    def take(self, key: str) -> list[Message]:
        with self._lock:
            return list(self._unread.pop(key, ()))


class _Collector(logging.Handler):
    def __init__(self, messages: list[Message]) -> None:
        super().__init__(logging.WARNING)
        self._messages = messages
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        message = Message(record.getMessage(), is_warning=True)
        if record.thread == self._thread and message not in self._messages:
            self._messages.append(message)


@contextmanager
def collecting_warnings(messages: list[Message]) -> Iterator[None]:
    """Adds those of this thread. Other threads serve other requests, and the scheduler."""
    logger = logging.getLogger("runner")
    collector = _Collector(messages)
    logger.addHandler(collector)
    try:
        yield
    finally:
        logger.removeHandler(collector)
