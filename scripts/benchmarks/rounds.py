"""What a round costs, with an instant agent and gate."""

import json
import subprocess
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median

from scripts.benchmarks.rig import Figure, Ratio, items, repository, sh, timed

ROUNDS = 20
BY_HAND = """
git checkout -q -B qa/stable
for n in $(seq 0 {rounds}); do
  git checkout -q -B qa/probe qa/stable
  UA_ITEM_ID=item-$n sh -c 'echo x >"$UA_ITEM_ID.txt"'
  sh -c true
  echo >>.ua/backlog.json
  git add -A
  git commit -qm "iter(item-$n): Make change $n"
  echo "$n" >>.ua/iterations.log
  git commit -qam "chore(backlog): record item-$n done"
  git checkout -q qa/stable
  git merge -q --ff-only qa/probe
  echo landed
done
"""


def between_landings(root: Path, *argv: str) -> float:
    """The median time from one landing to the next, which leaves start-up out."""
    with subprocess.Popen(argv, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        landings = [time.perf_counter() for line in process.stdout if line.startswith("landed")]
    assert (process.returncode, len(landings)) == (0, ROUNDS + 1)
    return median(later - earlier for earlier, later in pairwise(landings))


def our_round(root: Path) -> float:
    return between_landings(root, "ua", "loop", "--max-rounds", str(ROUNDS + 1))


def overhead(folder: Path) -> Iterator[Ratio | Figure]:
    for files, target in ((200, 150), (20_000, None)):
        theirs = repository(folder / f"git{files}", files, items(ROUNDS + 1))
        ours = repository(folder / f"ua{files}", files, items(ROUNDS + 1))
        time.sleep(1.1)  # git re-reads files that are as new as the index
        by_hand = between_landings(theirs, "sh", "-ec", BY_HAND.format(rounds=ROUNDS))
        seconds = our_round(ours)
        yield Figure(f"a round at {files:,} files", 1000 * seconds, "ms", at_most=target)
        yield Ratio("the same / plain git", seconds, by_hand)


def large_backlog(folder: Path) -> Iterator[Ratio]:
    """The small backlog has as many items as rounds are timed."""
    line = {"ts": "2026-01-01T00:00:00+00:00", "id": "", "result": "aborted", "commit": "", "summary": "It failed"}
    log = "".join(json.dumps(line | {"id": f"item-{n}"}) + "\n" for n in range(10_000))
    small = our_round(repository(folder / "small", backlog=items(ROUNDS + 1)))
    large = our_round(repository(folder / "large", backlog=items(10_000), log=log))
    root = repository(folder / "bare", backlog=items(10_000), log=log)

    def bare(number: int) -> None:
        backlog_file, log_file = root / ".ua/backlog.json", root / ".ua/iterations.log"
        backlog, lines = json.loads(backlog_file.read_text()), list(map(json.loads, log_file.read_text().splitlines()))
        backlog[number]["status"] = "done"
        backlog_file.write_text(json.dumps(backlog, indent=2, ensure_ascii=False))
        log_file.write_text("".join(json.dumps(one) + "\n" for one in [*lines, line]))
        sh(root, "git commit -qam done")

    rewrite = median(timed(lambda n=n: bare(n)) for n in range(ROUNDS))
    yield Ratio("what 10,000 items and lines add to a round / a bare rewrite", large - small, rewrite, at_most=2)
