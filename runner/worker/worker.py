"""`ua worker`: taking jobs from the project's queue, one at a time."""

import logging
import signal
from typing import Any

from runner.core.git.repo import Repo
from runner.core.project.project import open_project
from runner.worker.jobs import JobHandler
from runner.worker.relay import receive_with, relay_for

log = logging.getLogger(__name__)
LONGEST_JOB = 7 * 86400  # seconds


def work(repo: Repo, here: bool, burst: bool) -> None:
    """Until it is told to stop or, in a `burst`, the queue is empty."""
    from rq import SimpleWorker  # after `relay`, which says what to do if RQ is missing
    from rq.serializers import JSONSerializer

    relay = relay_for(open_project(repo, here))
    handler = JobHandler(repo, here, relay)

    class QueueWorker(SimpleWorker):
        """It does not fork: a job's process could outlive a killed worker, and go on saying that it is alive."""

        def request_stop(self, number: int, frame: Any) -> None:
            if number != signal.SIGINT:  # a first Ctrl-C lets the job finish; otherwise it goes to another worker
                handler.stop.set()
            super().request_stop(number, frame)  # type: ignore[no-untyped-call]

        def subscribe(self) -> None:
            """ua sends none of RQ's commands, and the thread that listens for them can take a minute to end."""

        def get_heartbeat_ttl(self, *_: Any, **__: Any) -> int:
            """RQ hears nothing during a job. After this long, it has another worker fail the job as abandoned."""
            return LONGEST_JOB

    relay.count_workers()  # fails now if Redis is away
    receive_with(handler.handle)
    log.info(f"taking jobs for {repo.root} from the queue {relay.queue.name}")
    with relay.reachable():
        worker = QueueWorker([relay.queue], connection=relay.redis, serializer=JSONSerializer, worker_ttl=40)
        with relay.workers.announced(worker.name):
            worker.work(burst=burst, logging_level="WARNING")
