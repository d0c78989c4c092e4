"""Items landed in a time, against the limit of any runner that takes one at a time; and the review of them."""

from collections.abc import Iterator
from pathlib import Path

from scripts.benchmarks.rig import Ratio, items, repository, sh, side_by_side, timed

AGENT, GATE = 2, 1  # seconds
WRITES = 'echo x >"$UA_ITEM_ID.txt"'
ONE_IN_FIVE = 'case "$UA_ITEM_ID/$UA_ATTEMPT" in *[27]/1) touch broken;; *) rm -f broken;; esac'


def workers(folder: Path) -> Iterator[Ratio]:
    for failing in (False, True):
        for count, target in ((4, 3.3), (8, 6)):
            agent = f"sleep {AGENT}; {WRITES}; {ONE_IN_FIVE if failing else ''}"
            settings = {"agent": {"command": agent}, "gate": f"sleep {GATE}; test ! -e broken", "workers": count}
            root = repository(folder / f"{count}-{failing}", backlog=items(4 * count), **settings)
            took = timed(lambda root=root: sh(root, "ua loop"))
            assert sh(root, "git log --format=%s qa/stable").count("iter(") == 4 * count
            name = f"serial limit / {count} workers, {4 * count} items{', one in five repaired' * failing}"
            yield Ratio(name, 4 * count * (AGENT + GATE), took, at_least=None if failing else target)


def review(folder: Path) -> Iterator[Ratio]:
    agent = 'seq 40 >"src/$UA_ITEM_ID.txt"; echo "$UA_ITEM_ID" >>src/part0/file1.txt'
    root = repository(folder / "repo", backlog=items(200), agent={"command": agent})
    empty = repository(folder / "empty")
    sh(root, "ua loop")
    commands = (root, ["ua", "review"]), (empty, ["ua", "review"]), (root, ["git", "log", "--stat", "main..qa/stable"])
    whole, start_up, git = side_by_side(*commands)
    yield Ratio("ua review of 200 items, less start-up / git log --stat", whole - start_up, git, at_most=3)
