"""Items landed in a time, against the limit of a runner that waits for whole batches; what is wasted; the review."""

import random
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from scripts.benchmarks.rig import Figure, Ratio, items, repository, sh, side_by_side, timed

ITEMS = 64
AGENTS = 8
GATE = 1  # second
# Each item adds a function and its test. Where $PORT is set, the test needs that file's lock, as it might a port.
WRITES = """name=$(echo "$UA_ITEM_ID" | tr - _)
printf 'def grown(size):\\n    return size + 1\\n' >"$name.py"
cat >"test_$name.py" <<END
import fcntl, os, unittest
from $name import grown
class Test(unittest.TestCase):
    def test_grown(self):
        if "PORT" in os.environ:
            with open(os.environ["PORT"], "w") as port:
                fcntl.flock(port, fcntl.LOCK_EX | fcntl.LOCK_NB)
        self.assertEqual(grown(1), 2)
END
true"""
FIRST_TEST = (
    "import unittest\nclass Test(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(1 + 1, 2)\n"
)
ONE_IN_FIVE = 'case "$UA_ITEM_ID/$UA_ATTEMPT" in *[27]/1) touch broken;; *) rm -f broken;; esac'
PYTHON = f"{shlex.quote(sys.executable)} -S -c"
TESTS = f"{shlex.quote(sys.executable)} -S -m unittest"
NEEDS_THE_CPU = f"{PYTHON} 'import time\nwhile time.process_time() < 1: pass'"


def batch_limit(seconds: list[float]) -> float:
    """Each batch takes as long as its slowest agent, with the gate inside that agent's time."""
    return sum(max(seconds[start : start + AGENTS]) + GATE for start in range(0, len(seconds), AGENTS))


def _with_tests(root: Path, gate: str, **settings: object) -> Path:
    """`gate` stands for the rest of the suite, and the items' own tests follow it."""
    more = {"test_first.py": FIRST_TEST, ".gitignore": "__pycache__\n"}
    return repository(root, more=more, gate=f"{gate}\n{TESTS}", **settings)


def workers(folder: Path) -> Iterator[Ratio]:
    uneven = [0.5, 1, 1.5, 5] * (ITEMS // 4)
    random.Random(1).shuffle(uneven)
    even = [2.0] * ITEMS
    sh(repository(folder / "warm-up", backlog=items(1)), "ua loop")  # the scanner compiles its rules once on a machine
    yield _race(folder / "uneven", "agents of 0.5 to 5 s", uneven, "", at_least=1.85)
    yield _race(folder / "even", "agents of 2 s", even, "", at_least=1.15)
    yield _race(folder / "repaired", "agents of 2 s, one in five repaired", even, ONE_IN_FIVE, at_least=0.69)


def _race(root: Path, name: str, seconds: list[float], mistakes: str, at_least: float) -> Ratio:
    sleeps = "".join(f"item-{number}) sleep {one};; " for number, one in enumerate(seconds))
    agent = {"command": f"case $UA_ITEM_ID in {sleeps}esac; {WRITES}; {mistakes}"}
    _with_tests(root, f"sleep {GATE}; test ! -e broken", backlog=items(ITEMS), agent=agent, workers=AGENTS)
    took = timed(lambda: sh(root, "ua loop"))
    assert sh(root, "git log --format=%B qa/stable").count("Ua-Proof: proved\nUa-Mutants-Caught: 2") == ITEMS
    return Ratio(f"batch limit / ua, {name}", batch_limit(seconds), took, at_least=at_least)


@dataclass(frozen=True)
class Night:
    calls: int
    gate_runs: int
    aborted: int


def _night(folder: Path, count: int, gate: str, agent: str = WRITES, **settings: object) -> Night:
    """Agents take a second. `$NOTES` is a folder that all jobs share."""
    notes = folder / "notes"
    notes.mkdir(parents=True)
    shared = f"NOTES={shlex.quote(str(notes))}"
    root = _with_tests(
        folder / "repo",
        backlog=items(count),
        agent={"command": f'{shared}; echo >>"$NOTES/calls"; sleep 1; {agent}'},
        gate=f'{shared}; [ -z "${{UA_CANDIDATE-}}" ] || echo >>"$NOTES/gates"\n{gate}',
        sandbox={"write": [str(notes)]},
        **settings,
    )
    sh(root, "ua loop")
    log = sh(root, "git show qa/stable:.ua/iterations.log")
    assert log.count('"done"') == count
    return Night(len((notes / "calls").read_text()), len((notes / "gates").read_text()), log.count('"aborted"'))


def waste(folder: Path) -> Iterator[Figure]:
    exclusive = 'export PORT="$NOTES/port"; flock --nonblock "$PORT" sleep 0.5'
    for name, agent in (("one port", WRITES), ("one port, agents run it too", f"{WRITES}; {exclusive} || true")):
        night = _night(folder / name, 16, exclusive, agent, workers=4)
        yield Figure(f"16 items, 4 workers, {name}", night.calls, "agent calls", at_most=16)
        yield Figure("", night.aborted, "aborted rounds", at_most=0)
        yield Figure("", night.gate_runs, "gate runs")
    night = _night(folder / "cpu", 16, NEEDS_THE_CPU, workers=16, gate_timeout=4)
    yield Figure("16 items, 16 workers, a gate that needs the CPU", night.calls, "agent calls", at_most=16)
    yield Figure("", night.gate_runs, "gate runs", at_most=32)
    night = _night(folder / "flaky", 32, "sleep 0.5; [ $((RANDOM % 100)) -ge 15 ]", workers=AGENTS)
    yield Figure("32 items, a gate that fails 15% of the time", night.calls, "agent calls", at_most=34)
    night = _night(folder / "changelog", 32, "sleep 0.5", 'echo "- $UA_ITEM_ID" >>CHANGELOG.md', workers=AGENTS)
    yield Figure("32 items that each add a line to CHANGELOG.md", night.calls, "agent calls", at_most=35)
    night = _night(folder / "bad", 32, f"sleep {GATE}; test ! -e broken", f"{WRITES}; {ONE_IN_FIVE}", workers=32)
    yield Figure("32 items, 32 workers, one in five bad", night.gate_runs, "gate runs", at_most=96)
    yield Figure("one flake while the base is merged", _wakes_to_merge(folder / "merge"), "wakes", at_most=1)


def _wakes_to_merge(folder: Path) -> int:
    notes = folder / "notes"
    notes.mkdir(parents=True)
    once = f"[ ! -e person.txt ] || ! mkdir {shlex.quote(str(notes))}/flaked"
    root = repository(folder / "repo", backlog=items(1), gate=once, sandbox={"write": [str(notes)]})
    sh(root, "ua loop && touch person.txt && git add person.txt && git commit -qm person")
    wakes = 0
    while wakes < 5 and not sh(root, "git ls-tree qa/stable person.txt"):
        sh(root, "ua loop || true")
        wakes += 1
    return wakes


def review(folder: Path) -> Iterator[Ratio]:
    agent = 'seq 40 >"src/$UA_ITEM_ID.txt"; echo "$UA_ITEM_ID" >>src/part0/file1.txt'
    root = repository(folder / "repo", backlog=items(200), agent={"command": agent})
    empty = repository(folder / "empty")
    sh(root, "ua loop")
    commands = (root, ["ua", "review"]), (empty, ["ua", "review"]), (root, ["git", "log", "--stat", "main..qa/stable"])
    whole, start_up, git = side_by_side(*commands)
    yield Ratio("ua review of 200 items, less start-up / git log --stat", whole - start_up, git, at_most=3)
