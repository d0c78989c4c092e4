"""This clone's own copies of the loop's branches. A person may have one checked out, or may have committed to it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from runner.core.git.command import Git
from runner.core.git.repo import Move, Repo
from runner.core.project.config import RECORD

_COLUMNS = "%(refname:lstrip=2)%00%(objectname)%00%(worktreepath)"
_FAST_FORWARD = ("merge", "--ff-only", "--quiet", "--no-autostash", "--no-overwrite-ignore")


class LocalBranch(NamedTuple):
    commit: str = ""  # empty if the branch does not exist
    checkout: str = ""  # the worktree that has the branch checked out


class LocalBranches:
    def __init__(
        self,
        repo: Repo,
        stable: str,
        probe: str,
        reaches: Callable[[str, str], bool],
        warn: Callable[[str], None],
    ) -> None:
        self._repo = repo
        self._stable = stable
        self._names = [RECORD, stable, probe]
        self._reaches = reaches
        self._warn = warn

    def read(self) -> dict[str, LocalBranch]:
        return read(self._repo, self._names)

    def follow(self, new: str, local: dict[str, LocalBranch], known: str | None = None) -> bool:
        """Move them to `new`, a descendant of `known`, where that loses nothing. False if git moved none."""
        moves = []
        worktrees_to_pull = []
        for name, (commit, checkout) in local.items():
            is_forward = not commit or commit == known or self._reaches(new, commit)
            if not is_forward:
                self._warn(f"your {name} has commits that the loop has not taken in, so it stays where it is")
            elif not checkout:
                moves.append(Move(f"refs/heads/{name}", new, old=commit))
            elif name == self._stable and commit != new:
                worktrees_to_pull.append(Path(checkout))
            elif commit != new:
                self._warn(f"{name} is checked out in {checkout}, so it stays where it is")
        if moves and not self._repo.move(moves):
            return False
        for worktree in worktrees_to_pull:
            self._pull(worktree, new)
        return True

    def _pull(self, worktree: Path, new: str) -> None:
        if fast_forward(worktree, self._stable, new) is None:
            return
        self._warn(
            f"{self._stable} is checked out in {worktree} and stays behind, since git would not move it; "
            f"finish your work there, then run `git merge --ff-only {RECORD}`"
        )


def read(repo: Repo, names: Sequence[str]) -> dict[str, LocalBranch]:
    local = dict.fromkeys(names, LocalBranch())
    refs = [f"refs/heads/{name}" for name in local]
    for row in repo.describe_refs(_COLUMNS, *refs):
        name, commit, checkout = row.split("\0")
        if name in local:
            local[name] = LocalBranch(commit, checkout or _worktree_rebasing(repo, name))
    return local


def fast_forward(worktree: Path, name: str, new: str) -> str | None:
    """Move a branch that is checked out, and its files. Returns the reason if git would not."""
    git = Git(worktree)
    if git.ask("symbolic-ref", "--quiet", "HEAD") != f"refs/heads/{name}":
        return f"{name} is being rebased"
    result = git.attempt(*_FAST_FORWARD, new)
    return result.stderr if result.code else None


def _worktree_rebasing(repo: Repo, name: str) -> str:
    """A rebase detaches HEAD, yet expects to find its branch where it was."""
    for git_dir in [repo.common, *repo.common.glob("worktrees/*")]:
        if _is_rebasing(git_dir, name):
            return str(_worktree_of(repo, git_dir))
    return ""


def _worktree_of(repo: Repo, git_dir: Path) -> Path:
    link = git_dir / "gitdir"
    if link.exists():
        return Path(link.read_text().strip()).parent
    return repo.main_checkout


def _is_rebasing(git_dir: Path, name: str) -> bool:
    for folder in ("rebase-merge", "rebase-apply"):
        marker = git_dir / folder / "head-name"
        if marker.exists() and marker.read_bytes().strip() == f"refs/heads/{name}".encode():
            return True
    return False
