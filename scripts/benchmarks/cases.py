from collections.abc import Iterator
from pathlib import Path
from statistics import median

from scripts.benchmarks.rig import Ratio, repository, sh, side_by_side, timed
from scripts.benchmarks.stock import PIPELINE, define, sheet


def stocked(root: Path, count: int) -> Path:
    define(repository(root), "pipeline", p=PIPELINE)
    sh(root, f"ua case add p --from {sheet(root.with_suffix('.csv'), count)} && git gc -q")
    return root


def measure(folder: Path) -> Iterator[Ratio]:
    few, some, many = (stocked(folder / str(count), count) for count in (100, 10_000, 100_000))
    there_and_back = ["sh", "-c", "ua case move p/case-50 spare && ua case move p/case-50 draft"]
    times = side_by_side((many, there_and_back), (few, there_and_back))
    yield Ratio("a move among 100,000 cases / among 100", *(time / 2 for time in times), at_most=1.5)
    times = side_by_side((some, ["ua", "case", "list", "p"]), (some, ["ua", "case", "show", "p/case-50"]))
    yield Ratio("listing 10,000 cases / ua case show", *times, at_most=3)
    bulk, single = [], []
    for turn in range(5):
        root, rows = stocked(folder / f"adding-{turn}", 1), sheet(folder / "new.csv", 10_000, "new")
        single.append(timed(lambda root=root: sh(root, "ua case add p one --set title=x")))
        bulk.append(timed(lambda root=root, rows=rows: sh(root, f"ua case add p --from {rows}")))
    yield Ratio("adding 10,000 cases from a file / adding one", median(bulk), median(single), at_most=10)
