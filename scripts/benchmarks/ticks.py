"""The scheduler: idle, under webhooks, over a long life, and keeping the loop busy."""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from statistics import quantiles

import httpx
import psutil

from scripts.benchmarks.rig import Figure, Ratio, items, repository, sh, side_by_side, timed
from scripts.benchmarks.stock import define, one_task, past_runs, served

HOOKED = one_task(triggers=[{"type": "webhook", "secret": "{{secrets.HOOK}}"}])


def yearly(count: int) -> dict[str, object]:
    return {
        f"w{n}": one_task(triggers=[{"type": "schedule", "cron": f"{n % 60} {n // 60} 29 2 *"}]) for n in range(count)
    }


def idle(folder: Path) -> Iterator[Ratio]:
    one, many = (define(repository(folder / str(count)), **yearly(count)) for count in (1, 200))
    past_runs(many, "w0", 100_000)
    sh(many, "git gc -q")
    times = side_by_side((many, ["ua", "tick"]), (one, ["ua", "tick"]))
    yield Ratio("an idle tick: 200 workflows and 100,000 runs / 1 workflow", *times, at_most=2)


def deliver(client: httpx.Client, key: object) -> float:
    headers = {"Authorization": "Bearer hook", "Idempotency-Key": str(key)}
    return timed(lambda: client.post("/hooks/hooked", headers=headers).raise_for_status())


def wait_until_idle(root: Path) -> None:
    while json.loads(sh(root, "ua workflow instances --json")):
        time.sleep(1)


def serving(folder: Path) -> Iterator[Ratio | Figure]:
    minutely = one_task(
        f"python3 -c 'import time; print(time.time() % 60)' >>{folder}/late",
        triggers=[{"type": "schedule", "cron": "* * * * *"}],
    )
    root = define(repository(folder / "repo"), hooked=HOOKED, minutely=minutely, **yearly(200))

    def megabytes(process: psutil.Process) -> float:
        return process.memory_info().rss / 2**20

    with served(root, HOOK="hook") as (client, process):
        sizes = []
        for batch in range(20):
            for number in range(500):
                deliver(client, (batch, number))
            wait_until_idle(root)
            sizes.append(megabytes(process))
    yield Ratio("serve's memory after 10,000 runs / after 1,000", sizes[-1], sizes[1], at_most=1.1, unit="MB")
    yield Figure(
        "from a slot to its task under that load, at worst",
        max(map(float, (folder / "late").read_text().split())),
        "s",
        at_most=1,
    )


def webhooks(folder: Path) -> Iterator[Figure]:
    root = define(repository(folder / "repo"), hooked=HOOKED)
    with served(root, HOOK="hook") as (client, _), ThreadPoolExecutor(4) as senders:
        latencies: list[float] = []
        took = timed(lambda: latencies.extend(senders.map(lambda n: deliver(client, n % 500), range(1000))))
        wait_until_idle(root)
    assert len(json.loads(sh(root, "ua workflow logs hooked --limit 1000 --json"))) == 500
    yield Figure("1,000 deliveries from 4 senders, half of them repeats", 1000 / took, "a second")
    yield Figure("their 99th percentile latency", 1000 * quantiles(latencies, n=100)[-1], "ms")


def continuous(folder: Path) -> Iterator[Figure]:
    """The budget ends a wake after every round, which is the worst case."""
    notes = folder / "times"
    notes.touch()
    noted = f"python3 -c 'import sys, time; print(sys.argv[1], time.time())' >>{notes}"
    root = repository(
        folder / "repo",
        backlog=items(6),
        agent={"command": f'{noted} agent; sleep 15; echo x >"$UA_ITEM_ID.txt"'},
        gate=f"sleep 5; {noted} gate",
        sandbox={"write": [str(notes)]},
        schedule="continuous",
        budget=1,
    )
    sh(root, "ua tick")
    steps, stamps = zip(*map(str.split, notes.read_text().splitlines()), strict=True)
    times = list(map(float, stamps))
    # A round runs from its agent's start to the end of its last gate. Between rounds, the next note is an agent's.
    working = sum(end - start for step, (start, end) in zip(steps[1:], pairwise(times), strict=True) if step == "gate")
    yield Figure("a continuous loop's time in rounds of 20 s", 100 * working / (times[-1] - times[0]), "%", at_least=98)
