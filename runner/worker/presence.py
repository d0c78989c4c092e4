"""Who has lately said that it is alive, by Redis's clock.

RQ's own list of workers will not do: it drops one that is busy for seven minutes, and never takes it back.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import redis

from runner.core.project.retention import KEEP_DAYS

_BEATS_IN_A_SILENCE = 8


class Presence:
    def __init__(self, connection: Any, key: str, silence: int) -> None:
        self._redis = connection
        self._key = key  # of a sorted set, in which a name's score is when it was last heard
        self._silence = silence

    @contextmanager
    def announced(self, name: str) -> Iterator[None]:
        """Keep saying that `name` is alive, also to a Redis that has restarted."""
        done = threading.Event()

        def keep_beating() -> None:
            while not done.wait(self._silence / _BEATS_IN_A_SILENCE):
                with suppress(redis.RedisError):
                    self._redis.zadd(self._key, {name: self._now()})

        now = self._now()
        self._redis.zremrangebyscore(self._key, "-inf", now - KEEP_DAYS * 86400)
        self._redis.zadd(self._key, {name: now})
        heart = threading.Thread(target=keep_beating, daemon=True)
        heart.start()
        try:
            yield
        finally:
            done.set()
            heart.join()
            with suppress(redis.RedisError):
                self._redis.zadd(self._key, {name: self._now() - self._silence})

    def count(self) -> int:
        return int(self._redis.zcount(self._key, f"({self._now() - self._silence}", "+inf"))

    def has_ended(self, name: str) -> bool:
        """False for a name that was never heard here: it may be alive on another Redis."""
        heard_at = self._redis.zscore(self._key, name)
        return heard_at is not None and bool(heard_at <= self._now() - self._silence)

    def _now(self) -> float:
        seconds, microseconds = self._redis.time()
        return float(seconds + microseconds / 1e6)
