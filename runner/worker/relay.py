"""Handing a job to a worker through RQ, and waiting for its answer.

Each try at a job has a token. The coordinator keeps saying which token it wants, and the worker keeps saying
that it is alive. A worker whose token is no longer wanted ends its child, and its answer is never read.
"""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import msgspec

from runner.core.errors import Interrupted, SetupError, UaError, Unavailable
from runner.core.process.pulse import PULSE
from runner.core.project.project import Project
from runner.core.project.secrets import Secrets
from runner.worker.job_names import JobName
from runner.worker.queue_name import queue_name

try:
    import redis
    import rq
    from rq.serializers import JSONSerializer

    from runner.worker.presence import Presence
except ImportError as error:
    raise SetupError("`queue` needs RQ, which is not installed", "install ua with its extra: '.[redis]'") from error

log = logging.getLogger(__name__)
PROTOCOL = 6
BEAT = 0.5  # seconds between signs of life
MOST_DEATHS = 5
_QUIET_WAIT = 3  # seconds before the lack of a worker is mentioned
_ERRORS = {error.exit_code: error for error in (UaError, SetupError, Unavailable)}

T = TypeVar("T")


@dataclass(frozen=True)
class Envelope:
    protocol: int
    kind: str
    name: str  # the same for every try at one job, and for no other job
    token: str
    request: Any
    label: str = ""  # for people


@dataclass(frozen=True)
class RelayedError:
    exit_code: int
    message: str
    hint: str
    output: str = ""


@dataclass(frozen=True)
class RelayReply:
    answer: Any = None
    error: RelayedError | None = None


_receiver: list[Callable[[Envelope], None]] = []  # RQ calls `deliver` by its name, so it cannot be handed one


def deliver(envelope: dict[str, Any]) -> None:
    """What RQ calls on a worker."""
    _receiver[0](msgspec.convert(envelope, Envelope))


def receive_with(receiver: Callable[[Envelope], None]) -> None:
    _receiver[:] = [receiver]


def silence() -> int:
    """Seconds with no sign of life after which the other side counts as dead."""
    return _seconds("UA_WORKER_SILENCE", default=20, least=4)


def patience() -> int:
    """Seconds that a job waits while there is no worker at all."""
    return _seconds("UA_WORKER_PATIENCE", default=600, least=1)


def _seconds(variable: str, default: int, least: int) -> int:
    text = os.environ.get(variable, str(default))
    if not text.isdecimal() or int(text) < least:
        raise SetupError(f"{variable} is {text!r}", f"give a whole number of seconds, {least} or more")
    return int(text)


def relay_for(project: Project) -> "Relay":
    if not project.config.queue:
        raise SetupError(".ua/config.yaml sets no queue", "add a line such as `queue: redis://localhost:6379`")
    url = Secrets(project.config.secrets, project.repo.root).fill(project.config.queue)
    return _relay(url, queue_name(project))


@cache
def _relay(url: str, name: str) -> "Relay":
    return Relay(url, name)


class Relay:
    def __init__(self, url: str, name: str) -> None:
        try:
            self.redis: Any = redis.Redis.from_url(url, socket_connect_timeout=5, socket_timeout=60)
        except ValueError:
            raise SetupError("`queue` is not a Redis URL", "write one such as redis://localhost:6379") from None
        self.queue = rq.Queue(name, self.redis, serializer=JSONSerializer)
        self.silence = silence()
        self.patience = patience()
        self.workers = Presence(self.redis, self._key("present", "workers"), self.silence)
        self.job_refs = Presence(self.redis, self._key("present", "refs"), self.silence)

    @contextmanager
    def reachable(self) -> Iterator[None]:
        try:
            yield
        except redis.RedisError as error:
            hint = "start it, or fix `queue` in .ua/config.yaml; nothing is lost"
            raise Unavailable(f"Redis cannot be reached ({type(error).__name__})", hint) from None

    def count_workers(self) -> int:
        with self.reachable():
            return self.workers.count()

    def call(
        self,
        kind: str,
        name: JobName,
        request: object,
        shape: type[T],
        stops: Sequence[threading.Event],
        before_each_try: Callable[[], None] = lambda: None,
    ) -> T:
        label = name.label
        for _ in range(MOST_DEATHS):
            before_each_try()
            envelope = Envelope(PROTOCOL, kind, name.key, os.urandom(8).hex(), request, label)
            with self.reachable(), self._queued(envelope) as job:
                reply = self._wait_for_reply(envelope, job, stops)
            if reply and reply.error:
                raise _ERRORS[reply.error.exit_code](reply.error.message, reply.error.hint, reply.error.output)
            if reply:
                return msgspec.convert(reply.answer, shape)
            log.warning(f"a worker went silent over {label}; giving it to another")
        raise Unavailable(f"{MOST_DEATHS} workers in a row went silent over {label}", "see their logs; nothing is lost")

    @contextmanager
    def _queued(self, envelope: Envelope) -> Iterator[rq.job.Job]:
        self._say_wanted(envelope)
        options: dict[str, Any] = {"job_timeout": -1, "result_ttl": 0, "failure_ttl": 60, "description": envelope.label}
        job = self.queue.enqueue(deliver, msgspec.to_builtins(envelope), **options)
        try:
            yield job
        finally:
            with suppress(redis.RedisError):
                self.redis.delete(self._key("wanted", envelope.name))
                if self.queue.remove(job):  # no worker has taken it
                    job.delete()

    def _wait_for_reply(
        self, envelope: Envelope, job: rq.job.Job, stops: Sequence[threading.Event]
    ) -> RelayReply | None:
        """None means that the worker went silent."""
        heard_at = time.monotonic()
        worker_seen_at = heard_at
        has_warned = False
        while True:
            PULSE.note()
            found = self.redis.blpop([self._key("reply", envelope.token)], BEAT)
            if found:
                return msgspec.json.decode(found[1], type=RelayReply)
            if any(stop.is_set() for stop in stops):
                raise Interrupted("stopped")
            self._say_wanted(envelope)
            is_waiting = self.queue.get_job_position(job) is not None
            if is_waiting or self.redis.exists(self._key("alive", envelope.token)):
                heard_at = time.monotonic()
            if not is_waiting or self.workers.count():
                worker_seen_at = time.monotonic()
            alone_for = time.monotonic() - worker_seen_at
            if alone_for > self.patience:
                hint = "start `ua worker` in a clone; nothing is lost"
                raise Unavailable(f"no worker has come to the queue {self.queue.name}", hint)
            if alone_for > _QUIET_WAIT and not has_warned:
                log.warning(f"waiting for a worker on the queue {self.queue.name}; start `ua worker`")
                has_warned = True
            if time.monotonic() - heard_at > self.silence / 2:
                return None

    def _say_wanted(self, envelope: Envelope) -> None:
        self.redis.set(self._key("wanted", envelope.name), envelope.token, ex=self.silence)

    @contextmanager
    def attending(self, envelope: Envelope) -> Iterator[threading.Event]:
        """On a worker. Yields an event that is set once the answer is no longer wanted."""
        unwanted = threading.Event()
        done = threading.Event()

        def beat() -> bool:
            self.redis.set(self._key("alive", envelope.token), 1, ex=self.silence // 2)
            return bool(self.redis.get(self._key("wanted", envelope.name)) == envelope.token.encode())

        def keep_beating() -> None:
            with suppress(redis.RedisError):
                while not done.wait(BEAT) and beat():
                    pass
            unwanted.set()

        if not beat():
            unwanted.set()
        threading.Thread(target=keep_beating, daemon=True).start()
        try:
            yield unwanted
        finally:
            done.set()

    def reply(self, envelope: Envelope, reply: RelayReply) -> None:
        key = self._key("reply", envelope.token)
        self.redis.pipeline().rpush(key, msgspec.json.encode(reply)).expire(key, self.silence).execute()

    def _key(self, kind: str, name: str) -> str:
        return f"{self.queue.name}:{kind}:{name}"
