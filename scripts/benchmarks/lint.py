import json
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from scripts.benchmarks.rig import Ratio, peak_megabytes, sh, side_by_side

LINES = 50_000
EPOCH = 1_700_000_000


def measure(folder: Path) -> Iterator[Ratio]:
    def commit(subject: str, at: int) -> str:
        return f"commit refs/heads/main\ncommitter B <b@example.com> {at} +0000\ndata {len(subject)}\n{subject}\n"

    stream = (
        commit(f"iter(item-{n}): Make change {n}", EPOCH + n)
        + commit(f"chore(backlog): record item-{n} done", EPOCH + n)
        for n in range(LINES)
    )
    (root := folder / "repo" / ".ua").mkdir(parents=True)
    root = root.parent
    sh(root, "git init -q -b main && git fast-import --quiet", "".join(stream))
    with (root / ".ua/iterations.log").open("w") as log:
        for n, oid in enumerate(sh(root, "git rev-list --reverse main").split()[::2]):
            ts = datetime.fromtimestamp(EPOCH + n, UTC).isoformat()
            line = {"ts": ts, "id": f"item-{n}", "result": "done", "commit": oid[:12], "summary": f"Make change {n}"}
            log.write(json.dumps(line) + "\n")
    sh(root, "git add .ua && git commit -qm log && git branch qa/stable && git branch ua/record")
    lint = ["ua", "lint-iterations"]
    ours, theirs = side_by_side((root, lint), (root, ["git", "log", "--format=%H %at %s"]), runs=5)
    yield Ratio("lint of 50,000 lines over 100,000 commits / git log", ours, theirs, at_most=3)
    yield Ratio("its memory / the limit", peak_megabytes(root, lint), 300, at_most=1, unit="MB")
