"""What an ordinary change costs: one that adds a function, and a test to a file that has others."""

import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from scripts.benchmarks.rig import Figure, Ratio, items, repository, sh, timed

SETUP = 4  # seconds
TEST_FILES = 40
SECONDS_FOR_A_FILE = 0.2
RUNS = 3
TEST_FILE = (
    f"import time\n\nimport shop\n\n\ndef test_slow():\n    time.sleep({SECONDS_FOR_A_FILE})\n    assert shop.NAME\n"
)
AGENT = """name=$(echo "$UA_ITEM_ID" | tr - _)
printf 'def %s(size):\\n    if size > 9:\\n        return size - 9\\n    return size + 1\\n' "$name" >>shop.py
printf 'def test_%s():\\n    assert (shop.%s(1), shop.%s(10)) == (2, 1)\\n' "$name" "$name" "$name" >>tests/test_0.py
"""


def measure(folder: Path) -> Iterator[Ratio | Figure]:
    notes = folder / "notes"
    notes.mkdir()
    setup = f"echo >>{shlex.quote(str(notes))}/setups; sleep {SETUP}"
    gate = f"echo >>{shlex.quote(str(notes))}/suites; {shlex.quote(sys.executable)} -m pytest -q"
    files = {f"tests/test_{number}.py": TEST_FILE for number in range(TEST_FILES)}
    files |= {"shop.py": 'NAME = "shop"\n', ".gitignore": "__pycache__\n.pytest_cache\n"}
    settings = {"setup": setup, "gate": gate, "agent": {"command": AGENT}, "sandbox": {"write": [str(notes)]}}
    root = repository(folder / "repo", backlog=items(RUNS + 1), more=files, **settings)
    sh(root, "ua loop --max-rounds 1")  # which also sets up the agent's workspace, and runs stable's tests
    ours = []
    fresh = []
    for number in range(RUNS):
        fresh.append(timed(lambda: sh(folder, f"rm -rf fresh; git clone -q repo fresh; cd fresh; {setup}; {gate}")))
        sh(notes, ": >setups; : >suites")
        ours.append(timed(lambda: sh(root, "ua loop --max-rounds 1")))
        assert sh(root, "git log --format=%B qa/stable").count("Ua-Mutants-Caught: 4") == number + 2
    yield Ratio("a whole wake with one such item / clone, setup and suite", median(ours), median(fresh), at_most=1.4)
    yield Figure("", len((notes / "setups").read_text()), "runs of setup", at_most=1)
    yield Figure("", len((notes / "suites").read_text()), "whole suites", at_most=1)
