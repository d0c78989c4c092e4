"""What the sandbox adds to a process, its proxy to an install, and the secret scan to a round."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from scripts.benchmarks.rig import Figure, Ratio, items, repository, sh, timed
from scripts.benchmarks.rounds import ROUNDS, our_round

PROCESSES_IN_A_ROUND = 2  # the agent and the gate
TURNS = 3
PACKAGES = "httpx mypy pytest rich ruff"
CERTIFICATES = {name: value for name, value in os.environ.items() if "CERT" in name}  # before the rig clears them


def lived_in_home(home: Path) -> None:
    """An empty home would leave the sandbox little to do."""
    stores = [".ssh", ".gnupg", ".aws", ".docker", ".kube", ".config/gh", ".mozilla", ".claude", ".codex", ".cargo/bin"]
    others = [f"{parent}thing{n}" for parent in (".", ".config/", ".local/share/") for n in range(30)]
    for name in [*stores, *others]:
        (home / name).mkdir(parents=True)
    (home / ".npmrc").write_text("//example.com/:_authToken=made-up\n")


def sandbox(folder: Path) -> Iterator[Figure]:
    """Whole rounds, so that making the job's home folder and its policy counts too."""
    lived_in_home(folder)
    rounds: dict[str, list[float]] = {"off": [], "bubblewrap": [], "landlock": []}
    for turn in range(TURNS):
        for mode, times in rounds.items():
            os.environ["UA_SANDBOX"] = mode
            times.append(our_round(repository(folder / "code" / f"{mode}{turn}", backlog=items(ROUNDS + 1))))
    for mode, target in (("bubblewrap", 15), ("landlock", 60)):
        added = (median(rounds[mode]) - median(rounds["off"])) / PROCESSES_IN_A_ROUND
        yield Figure(f"what {mode} adds to a process", added * 1000, "ms", at_most=target)


def proxy(folder: Path) -> Iterator[Ratio]:
    """The one group that needs the network. Nothing is cached or compiled, so downloading is most of the work."""
    os.environ.update(CERTIFICATES)
    install = (
        f"{shlex.quote(sys.executable)} -m pip install -q --no-cache-dir --no-compile --target $TMPDIR/in {PACKAGES}"
    )
    gate = f"TIMEFORMAT='took %R'; time {install}"
    roots = [
        repository(folder / name, backlog=items(2 * TURNS), gate=gate, sandbox={"network": hosts})
        for name, hosts in (("listed", []), ("open", "open"))
    ]
    times = [[_time_in_gate(root, f"item-{turn}") for root in roots] for turn in range(2 * TURNS)]
    through_proxy, direct = map(median, zip(*times, strict=True))
    yield Ratio("pip install through the proxy / with an open network", through_proxy, direct, at_most=1.15)


def _time_in_gate(root: Path, item_id: str) -> float:
    transcript = sh(root, f"ua loop --item {item_id} && ua log {item_id}")
    return float(re.findall(r"took ([\d.]+)", transcript)[0])


def scan(folder: Path) -> Iterator[Figure]:
    """The changes are real code: the modules of Python's own library, in turn."""
    from runner.checks import scanner, secrets
    from runner.core.git.diff import Diff
    from runner.core.git.repo import Repo

    known = {os.urandom(16).hex(): f"the secret S{n}" for n in range(5)}
    modules = sorted(Path(os.__file__).parent.glob("*.py"))
    root = repository(folder / "repo")
    repo = Repo(root)
    yield Figure("loading the scanner, the first time on a machine", timed(lambda: scanner.suspects(b"")), "s")
    for count, target in ((5, 30), (100, None)):
        times = []
        for turn in range(9):
            for module in modules[turn * 5 : turn * 5 + count]:
                (root / f"{count}-{turn}-{module.name}").write_bytes(module.read_bytes())
            sh(root, "git add -A && git commit -qm change")
            times.append(timed(lambda: secrets.leaks(Diff(repo, "HEAD^", "HEAD"), known)))
        yield Figure(f"the secret scan of a change to {count} files", median(times) * 1000, "ms", at_most=target)
