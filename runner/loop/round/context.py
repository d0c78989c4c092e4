"""What the rounds of one wake share."""

import logging
import math
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from runner.agents.job import AgentJob, ExecuteJob, JobResult, execute
from runner.agents.keys import known_secrets, recover_logins
from runner.agents.output.reply import UNAVAILABLE, CallOutcome, Reply
from runner.agents.presets.preset import total
from runner.checks import scanner, secrets
from runner.core.errors import SetupError
from runner.core.failure import FailedAt, Failure
from runner.core.project import disk
from runner.core.project.secrets import Secrets
from runner.landing.gates.pool import GatePool
from runner.landing.queue import LandingQueue
from runner.loop.records import payments
from runner.loop.records.cost import CostMeter
from runner.loop.round.activity import Activities
from runner.loop.round.roster import Roster
from runner.loop.round.workers import Workers
from runner.stable import lessons
from runner.stable.branch import Stable
from runner.workspace.checkout import Checkout
from runner.workspace.transcript import Transcript

log = logging.getLogger(__name__)


class LoopContext:
    def __init__(
        self, stable: Stable, stop: threading.Event | None = None, execute_job: ExecuteJob = execute, workers: int = 1
    ) -> None:
        self.stable = stable
        self.project = stable.project
        self.repo = stable.repo
        payments.catch_up(self.repo)
        recover_logins(self.repo.home.parent)
        self.config = stable.project.config
        self.stop = stop or threading.Event()
        self.activities = Activities(self.repo)
        self.workers = Workers(self.repo, workers)
        self.gates = GatePool(stable, workers, number=self.workers.numbers[0] if workers == 1 else None)
        self.queue = LandingQueue(stable, self.gates)
        self.meter = CostMeter(self.project)
        self.agents = list(self.config.places("agent"))
        self._roster = Roster(self.project)
        self._execute_job = execute_job
        self._secrets = Secrets.of(self.project)
        self._secrets_seen: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.queue.close()
        self.gates.close()
        self.workers.close()

    def transcript(self, **env: str) -> Transcript:
        return Transcript(self.repo, self.known_secrets, env, self.stop)

    def known_secrets(self) -> dict[str, str]:
        known = known_secrets(self._secrets)
        for name, source in self.config.secrets.items():
            if name not in self._secrets_seen and "command" not in source:  # a command has warned of itself
                self._secrets_seen.add(name)
                self._warn_if_empty(name)
        return known

    def redact(self, text: str) -> str:
        return secrets.redacted(text, self.known_secrets())

    def _warn_if_empty(self, name: str) -> None:
        try:
            self._secrets.get(name)
        except SetupError as error:
            log.warning(f"{error.message}, so it cannot be masked or looked for; {error.hint}")

    def call_agent(self, job: AgentJob, places: Sequence[str], transcript: Transcript) -> JobResult:
        """Calls the agents at `places` until one is available. Each goes on from what the one before it left."""
        scanner.load_in_background()
        job = replace(job, prompt=self._lessons() + job.prompt)
        with self.workers.take() as number, self.gates.turns.agent():
            transcript.check_stop()
            if transcript.cancel.is_set():
                return _not_called(job, Reply(CallOutcome.STOPPED))
            if not self.meter.allows():  # it may have been used up during the wait for a worker
                return _not_called(job, Reply(CallOutcome.CAPPED))
            return self._call_in_order(job, places, self.workers.workspace(number), transcript.of_worker(number))

    def _lessons(self) -> str:
        text = self.stable.records.lessons(self.stable.tip())
        if not text:
            return ""
        lessons.within_limit(text, f"{self.stable.name}:{lessons.PATH}")
        return f"# What this repository's people have asked every agent to remember\n\n{text}\n\n"

    def _call_in_order(
        self, job: AgentJob, places: Sequence[str], workspace: Checkout, transcript: Transcript
    ) -> JobResult:
        results: list[JobResult] = []
        for place in places:
            result = self._call_one(replace(job, agent=place), workspace, transcript)
            results.append(result)
            if result.reply.outcome not in UNAVAILABLE:
                return _with_totals(result, results)
            if not self.meter.allows():
                break
            if place != places[-1] and result.seconds:
                log.warning(f"{result.agent} ({place}) is {result.reply.outcome.state}, so the next agent takes over")
            job = replace(job, start=result.tree)
        back_first = min(results, key=lambda result: result.reply.resets_at or math.inf)
        return _with_totals(replace(back_first, tree=results[-1].tree), results)

    def _call_one(self, job: AgentJob, workspace: Checkout, transcript: Transcript) -> JobResult:
        agent = self.config.agent_at(job.agent)
        absence = self._roster.absence(agent)
        if absence:
            return _not_called(job, replace(absence.reply, tokens=None, cost=None), agent.name)
        result = self._execute_job(replace(job, max_cost=self.meter.left), self.project, workspace, transcript)
        self.meter.add(result.reply)
        if result.reply.cost:
            payments.record(self.repo, result.reply.cost, result.reply.is_on_plan)
        if result.disk_shortage:
            raise disk.DiskFull(result.disk_shortage)
        if result.failure:
            disk.check_room(self.repo, result.failure.output)
        self._roster.hear(agent, result.reply)
        return replace(result, agent=agent.name)


def _not_called(job: AgentJob, reply: Reply, agent: str = "") -> JobResult:
    return JobResult(reply, job.start, 0, Failure(FailedAt.NO_AGENT, f"it is {reply.outcome.state}"), agent)


def _with_totals(result: JobResult, calls: Sequence[JobResult]) -> JobResult:
    reply = replace(
        result.reply,
        tokens=total(call.reply.tokens for call in calls),
        cost=total(call.reply.cost for call in calls),
    )
    return replace(result, reply=reply, seconds=sum(call.seconds for call in calls))
