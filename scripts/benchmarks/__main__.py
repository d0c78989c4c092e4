import os
import platform
import sys
import tempfile
from pathlib import Path

from scripts.benchmarks import (
    cases,
    checkout,
    commands,
    evidence,
    lint,
    rounds,
    safety,
    startup,
    syncing,
    team,
    throughput,
    ticks,
    views,
    workflows,
)
from scripts.benchmarks.rig import isolate, sh

GROUPS = {
    "startup": startup.measure,
    "round": rounds.overhead,
    "backlog": rounds.large_backlog,
    "sandbox": safety.sandbox,
    "proxy": safety.proxy,
    "scan": safety.scan,
    "lint": lint.measure,
    "evidence": evidence.measure,
    "workers": throughput.workers,
    "waste": throughput.waste,
    "review": throughput.review,
    "branch": views.review_branch,
    "tasks": workflows.tasks,
    "elements": workflows.elements,
    "checkout": checkout.measure,
    "sync": syncing.measure,
    "history": workflows.history,
    "tick": ticks.idle,
    "serve": ticks.serving,
    "webhooks": ticks.webhooks,
    "continuous": ticks.continuous,
    "cases": cases.measure,
    "team": team.measure,
    "pages": views.measure,
    "commands": commands.private,
    "commands-shared": commands.shared,
}


def main() -> None:
    names = sys.argv[1:] or list(GROUPS)
    if unknown := set(names) - set(GROUPS):
        sys.exit(f"no such group: {', '.join(unknown)}; the groups are {', '.join(GROUPS)}")
    git = sh(Path.cwd(), "git --version").strip()
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {git}\n")
    for name in names:
        with tempfile.TemporaryDirectory(prefix="ua-bench-") as folder:
            isolate(Path(folder))
            for ratio in GROUPS[name](Path(folder)):
                print(ratio, flush=True)


main()
