"""Scratch repositories, stopwatches, and the row that each measure prints."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median


@dataclass(frozen=True)
class Ratio:
    name: str
    ours: float
    theirs: float
    at_most: float | None = None
    at_least: float | None = None
    unit: str = "s"

    def __str__(self) -> str:
        ratio = self.ours / self.theirs
        target = _verdict(ratio, self, "x")
        return f"{self.name:<62} {self.ours:>8.3f} / {self.theirs:>8.3f} {self.unit:<3} = {ratio:5.2f}x  {target}"


@dataclass(frozen=True)
class Figure:
    """A measure that has nothing to stand beside."""

    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    def __str__(self) -> str:
        return f"{self.name:<62} {self.value:>8.3f} {self.unit:<23} {_verdict(self.value, self, '')}"


def _verdict(value: float, row: Ratio | Figure, unit: str) -> str:
    if row.at_most is not None:
        return f"at most {row.at_most:g}{unit}: {'met' if value <= row.at_most else 'MISSED'}"
    return f"at least {row.at_least:g}{unit}: {'met' if value >= row.at_least else 'MISSED'}" if row.at_least else ""


def isolate(folder: Path) -> None:
    (folder / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n[gc]\nautoDetach = false\n")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ.clear()
    os.environ.update(HOME=str(folder), PATH=path, GIT_CONFIG_NOSYSTEM="1", LANG="C.UTF-8")


def sh(cwd: Path, line: str, input: str | None = None) -> str:
    done = subprocess.run(line, shell=True, cwd=cwd, input=input, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"`{line}` failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def items(count: int, status: str = "open", prefix: str = "item") -> list[dict[str, object]]:
    return [
        {"id": f"{prefix}-{n}", "title": f"Make change {n}", "status": status, "acceptance": ["It works", "有测试"]}
        for n in range(count)
    ]


def repository(
    root: Path,
    files: int = 200,
    backlog: object = (),
    log: str = "",
    more: dict[str, str] | None = None,
    **config: object,
) -> Path:
    contents = {f"src/part{n // 100}/file{n}.txt": f"line {n}\n" * 20 for n in range(files)}
    contents |= more or {}
    settings = {"gate": "true", "agent": {"command": 'echo x >"$UA_ITEM_ID.txt"'}, **config}
    contents[".ua/config.yaml"] = json.dumps(settings)
    contents[".ua/backlog.json"] = json.dumps(backlog, indent=2, ensure_ascii=False)
    contents[".ua/iterations.log"] = log
    for name, text in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    sh(root, "git init -q -b main && git add -A && git commit -qm start && git gc -q")
    return root


def timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def side_by_side(*commands: tuple[Path, list[str]], runs: int = 9) -> list[float]:
    """The median time of each whole process. They take turns, after one run each to warm up."""

    def once(cwd: Path, argv: list[str]) -> float:
        return timed(
            lambda: subprocess.run(argv, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        )

    times = [[once(*command) for command in commands] for _ in range(runs + 1)]
    return [median(column) for column in zip(*times[1:], strict=True)]


def peak_megabytes(cwd: Path, argv: list[str]) -> float:
    """Of the largest process that the command starts. A small parent keeps this one's size out of it."""
    probe = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL, check=True)"
    report = "; print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    peak = subprocess.run([sys.executable, "-c", probe + report, *argv], cwd=cwd, capture_output=True, check=True)
    return int(peak.stdout) / (2**20 if sys.platform == "darwin" else 2**10)
