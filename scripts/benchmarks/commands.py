"""Every command that does not wait for an agent, on a usual project and on one ten times its size."""

from collections.abc import Iterator
from pathlib import Path

from scripts.benchmarks.rig import Ratio, sh, side_by_side
from scripts.benchmarks.stock import define, sheet
from scripts.benchmarks.ticks import yearly
from scripts.benchmarks.views import last_run, lived_in

# $$ is new in each run, so that a command always has something to do.
LINES = (
    *("init", "validate", "doctor", "status", "log", "log item-5", "report", "lint-iterations --rev qa/stable"),
    *("review", "review item-5", "review --format markdown", "review --html ../page.html", "review --branch pr-$$"),
    *("backlog list", "backlog list --all", "backlog show item-5", "backlog add More", "backlog apply"),
    *("backlog close next-1 --reason $$", "backlog reopen next-1 --reason $$", "backlog import --dry-run SHEET"),
    *("loop --dry-run", "loop --max-rounds 1", "pause", "resume"),
    *(
        "workflow list",
        "workflow show w",
        "workflow run w",
        "workflow logs w",
        "workflow logs RUN",
        "workflow instances",
    ),
    *(
        "workflow pause w1",
        "workflow resume w1",
        "workflow mute w1",
        "workflow unmute w1",
        "workflow register watchdog",
    ),
    *("routines", "tick", "emit ping", "schedule --print", "pipeline list", "pipeline show p"),
    *("case list", "case show p/case-5", "case why p/case-5", "case log p/case-5", "case add p $$"),
    *(
        "case edit p/case-5 --set n=$$",
        "case split p/case-6 c$$",
        "case lease p/case-7 --for 0",
        "case link p/case-8 --run RUN",
    ),
    *("export --obsidian ../vault-NAME", "export --obsidian ../vault-$$", "completion bash"),
)


def measure(folder: Path) -> Iterator[Ratio]:
    """Usual is 200 unreviewed rounds, 2,000 runs, 200 cases and 20 workflows. The slowest comes first."""
    sides = []
    for size in (10, 1):
        root = define(lived_in(folder / f"x{size}", 200 * size, 2000 * size, 200 * size), **yearly(20 * size))
        sh(root, "ua loop --max-rounds 1")
        sides.append(
            (root, {"RUN": last_run(root), "SHEET": str(sheet(folder / f"{size}.csv", 200 * size)), "NAME": root.name})
        )

    def command(line: str, words: dict[str, str]) -> list[str]:
        return [
            "sh",
            "-c",
            "exec ua " + " ".join(words.get(word, word.replace("NAME", words["NAME"])) for word in line.split()),
        ]

    found = [
        Ratio(f"ua {line}", *side_by_side(*((root, command(line, words)) for root, words in sides), runs=3))
        for line in LINES
    ]
    yield from sorted(found, key=lambda ratio: -ratio.ours)
