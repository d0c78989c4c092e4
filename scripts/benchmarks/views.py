"""`ua status` and the pages, with a long past and with a short one."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import httpx

from scripts.benchmarks.rig import Ratio, repository, sh, side_by_side, timed
from scripts.benchmarks.stock import PIPELINE, define, one_task, past_rounds, past_runs, served, sheet


def lived_in(root: Path, rounds: int, runs: int, cases: int) -> Path:
    define(repository(root), "pipeline", p=PIPELINE)
    define(root, w=one_task(triggers=[{"type": "schedule", "cron": "0 0 29 2 *"}]))
    past_rounds(root, rounds)
    past_runs(root, "w", runs)
    sh(root, f"ua case add p --from {sheet(root.with_suffix('.csv'), cases)} && git gc -q")
    return root


def last_run(root: Path) -> str:
    return json.loads(sh(root, "ua workflow logs w --limit 1 --json"))[0]["id"]


def fetch(client: httpx.Client, page: str) -> float:
    return timed(lambda: client.get(page).raise_for_status())


def measure(folder: Path) -> Iterator[Ratio]:
    roots = lived_in(folder / "large", 10_000, 100_000, 10_000), lived_in(folder / "small", 10, 10, 10)
    yield Ratio(
        "ua status: a long past / ten of each", *side_by_side(*((root, ["ua", "status"]) for root in roots)), at_most=2
    )
    afresh = ["sh", "-c", "rm .git/ua/glance; ua status"]
    yield Ratio("  the first time after a landing", *side_by_side(*((root, afresh) for root in roots)))
    pages = (
        "/",
        "/review",
        "/backlog",
        "/backlog?status=done",
        "/routines",
        "/workflow?name=w",
        "/runs/RUN",
        "/pipelines",
        "/case?case=p/case-5",
    )
    with served(roots[0]) as (large, _), served(roots[1]) as (small, _):
        sides = [(client, last_run(root)) for client, root in zip((large, small), roots, strict=True)]
        for page in pages:
            turns = [[fetch(client, page.replace("RUN", run)) for client, run in sides] for _ in range(41)]
            yield Ratio(
                f"the page {page}",
                *(1000 * median(side) for side in zip(*turns[1:], strict=True)),
                at_most=2,
                unit="ms",
            )
            if page in ("/review", "/backlog"):
                yield Ratio("  the first time after a landing", *(1000 * time for time in turns[0]), unit="ms")
