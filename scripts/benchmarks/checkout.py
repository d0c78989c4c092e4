"""What a private checkout adds to a triggered run."""

import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from runner.core.git.repo import Repo
from runner.core.project.project import Project, open_project
from runner.workflows.checkout.run_checkout import RunCheckout
from scripts.benchmarks.rig import Ratio, repository, timed

ROUNDS = 9


def measure(folder: Path) -> Iterator[Ratio]:
    for files in (200, 5000):
        project = open_project(Repo(repository(folder / str(files), files)))
        rounds = [[*ours(project, number), *plain(project.repo.root, folder / "plain")] for number in range(ROUNDS + 1)]
        make, remove, add, drop = (median(column) for column in zip(*rounds[1:], strict=True))
        yield Ratio(f"a run's checkout of {files:,} files / git worktree add", make, add, at_most=1.5)
        yield Ratio("  with its check and removal / with git worktree remove", make + remove, add + drop, at_most=1.5)


def ours(project: Project, number: int) -> tuple[float, float]:
    checkout = RunCheckout(project, f"{number:016x}", project.repo.require_commit("main"), "main")

    def make() -> None:
        with checkout.in_use():
            assert checkout.exists

    times = timed(make), timed(lambda: checkout.remove_if_unchanged(is_finished=True))
    assert not checkout.path.exists()
    return times


def plain(root: Path, path: Path) -> tuple[float, float]:
    def worktree(*arguments: str) -> float:
        return timed(lambda: subprocess.run(["git", "worktree", *arguments], cwd=root, check=True))

    return worktree("add", "--quiet", "--detach", str(path), "main"), worktree("remove", str(path))
