"""A run's private checkout of its commit.

It is a repository of its own that borrows the user's objects and settings. A worktree would not do, since it cannot
be on a branch that the user has checked out, and so `git push` and `git pull` would fail in it.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from runner.core import files, locks
from runner.core.errors import SetupError, UaError
from runner.core.git import remote
from runner.core.git.command import Git, GitError
from runner.core.git.repo import OWNER_FILE, Repo
from runner.core.project.project import Project
from runner.workflows.checkout import contents, rebuildable
from runner.workspace import git_folder, orphans
from runner.workspace.checkout import Checkout
from runner.workspace.git_folder import Head, config_entry

_FOREVER = -1
# An `includeIf` for the user's folder does not apply in this one, so what it usually sets is copied.
_COPIED = ("user.", "gpg.", "commit.gpgsign", "core.sshcommand")


def root(repo: Repo) -> Path:
    return repo.home / "runs"


def reflogs(repo: Repo) -> Iterator[bytes]:
    """Of the checkouts in which a task has moved HEAD or made a tag, also those that are gone."""
    yield from map(_reflog, root(repo).glob("*/*/.git"))
    for saved in saved_reflogs(repo).glob("*"):
        yield files.read(saved) or b""


def _reflog(git_dir: Path) -> bytes:
    return (files.read(git_dir / "logs/HEAD") or b"") + tag_reflogs(git_dir)


def tag_reflogs(git_dir: Path) -> bytes:
    """Each line has its tag's full name put before it."""
    logs = git_dir / "logs"
    lines = []
    for path in logs.glob("refs/tags/**/*"):
        if path.is_file():
            ref = bytes(path.relative_to(logs))
            lines += [ref + b" " + line for line in (files.read(path) or b"").splitlines(keepends=True)]
    return b"".join(lines)


def saved_reflogs(repo: Repo) -> Path:
    return repo.private / "reflogs"


class RunCheckout:
    def __init__(self, project: Project, run_id: str, commit: str, branch: str = "") -> None:
        """With no `branch`, HEAD is detached."""
        self._project = project
        self._repo = project.repo
        self._run_id = run_id
        self._commit = commit
        self._branch = branch
        self._folder = root(self._repo) / run_id
        self.path = self._folder / self._repo.main_checkout.name  # tools such as Compose go by the folder's name
        self._git_folder = self.path / ".git"
        self._records = self._folder / f".{self.path.name}-ua"

    @property
    def exists(self) -> bool:
        """That file is written last. If a power cut has emptied it, the others cannot be relied on."""
        return bool(files.read(self._git_folder / OWNER_FILE))

    @contextmanager
    def in_use(self) -> Iterator[Path]:
        """Make it unless it is there, and keep it from being removed."""
        while True:
            self._records.mkdir(parents=True, exist_ok=True)
            with self._locked(fcntl.LOCK_SH) as is_locked:
                if is_locked:
                    self._make_once()
                    yield self.path
                    return

    def remove_if_unchanged(self, is_finished: bool) -> None:
        """While its run may go on, even a commit that was pushed is a change."""
        with self._locked(fcntl.LOCK_EX | fcntl.LOCK_NB) as is_locked:
            if not is_locked or (self.exists and self._holds_something_new(is_finished)):
                return
            reflog = _reflog(self._git_folder)
            if reflog:
                saved = saved_reflogs(self._repo) / self._run_id
                files.replace(saved, (files.read(saved) or b"") + reflog)
            (self._git_folder / OWNER_FILE).unlink(missing_ok=True)
            files.remove(self.path)
            files.remove(self._records)
            with suppress(OSError):  # a task has written beside the checkout, or another is about to use it
                self._folder.rmdir()

    def drop_rebuildable(self) -> list[str]:
        """Returns the names of what a later task might miss."""
        with self._locked(fcntl.LOCK_EX | fcntl.LOCK_NB) as is_locked:
            if not is_locked or not self.exists:
                return []
            dropped = rebuildable.drop(self._untracked())
            return sorted({path.name for path in dropped}.difference(rebuildable.BYPRODUCTS))

    def _untracked(self) -> Iterator[Path]:
        yield from set(self._folder.iterdir()) - {self.path, self._records}
        for repository in contents.repositories(self.path):
            yield from rebuildable.untracked(repository)

    @contextmanager
    def _locked(self, operation: int) -> Iterator[bool]:
        """False if it is in use, or has been removed."""
        try:
            descriptor = os.open(self._records, os.O_RDONLY)
        except FileNotFoundError:
            yield False
            return
        try:
            is_locked = False
            with suppress(BlockingIOError, FileNotFoundError):
                fcntl.flock(descriptor, operation)
                is_locked = os.path.samestat(os.fstat(descriptor), self._records.stat())
            yield is_locked
        finally:
            os.close(descriptor)

    def _holds_something_new(self, is_finished: bool) -> bool:
        git = Git(self.path, "-c", "core.fsmonitor=false")
        status = git.attempt("status", "--porcelain", "--untracked-files=no", "--ignore-submodules=untracked")
        if status.code or status.text or any(map(rebuildable.holds_a_file, self._untracked())):
            return True
        if not (self._git_folder / "logs").exists():
            return False
        if not is_finished:
            return True
        refs = self._git_folder / "refs"  # those that no task has moved are packed
        moved = [str(path.relative_to(refs)) for path in [*refs.glob("heads/**/*"), refs / "stash"] if path.is_file()]
        return git.ask("rev-list", "-1", "HEAD", *moved, "--not", "--remotes", self._commit, "--") != ""

    def _make_once(self) -> None:
        if self.exists:
            return
        with locks.held(self._records / "lock", patience=_FOREVER):
            if self.exists:
                return
            try:
                self._make()
            except UaError:
                files.remove(self.path)  # or a routine would leave half a checkout at each run
                raise

    def _make(self) -> None:
        repo = self._repo
        require_commit(self._project, self._commit)
        orphans.mark_in_use(repo)
        index = self._records / "index"
        checkout = Checkout(repo, self.path, index)
        checkout.wipe()  # a kill may have left half of one
        try:
            checkout.lay_out_in_empty_folder(self._commit)
        except GitError as error:  # as when Git LFS cannot download a file
            cause = f"git could not check out {self._commit[:12]}"
            raise SetupError(cause, "fix what it reports in the task's log, and retry the run", error.stderr) from None
        git_folder.create(repo, self._git_folder, Head(self._commit, self._branch), self._refs(), self._config())
        index.replace(self._git_folder / "index")
        contents.complete(self.path)
        files.replace(self._git_folder / OWNER_FILE, bytes(repo.root), durable=False)

    def _refs(self) -> dict[str, str]:
        refs = {}
        lines = self._repo.describe_refs(
            "%(refname) %(objectname)", "refs/heads", "refs/remotes", "refs/tags", remote.FETCHED_TAGS
        )
        for line in lines:  # in the order of their names, so a tag of the remote's wins
            ref, commit = line.rsplit(" ", 1)
            refs[ref.replace(remote.FETCHED_TAGS, remote.ALL_TAGS, 1)] = commit
        return refs

    def _config(self) -> str:
        repo = self._repo
        entries = [
            ("core.repositoryformatversion", "1"),
            ("extensions.objectformat", repo.object_format),
            ("include.path", str(repo.common / "config")),
            ("core.bare", "false"),
            ("core.hooksPath", repo.settings.get("core.hookspath", str(repo.common / "hooks"))),
            ("core.logAllRefUpdates", "always"),  # tags too
            ("core.sparseCheckout", "false"),
            ("gc.auto", "0"),
            ("lfs.storage", "lfs"),  # its own, so that `git lfs prune` spares the user's; it reads those as alternates
            *((key, value) for key, value in repo.settings.items() if key.startswith(_COPIED)),
            *self._remote_entries(),
        ]
        return "".join(config_entry(key, value) for key, value in entries)

    def _remote_entries(self) -> Iterator[tuple[str, str]]:
        """A push goes to the project's remote, or with none to the user's repository."""
        repo = self._repo
        name = self._project.remote
        if name:
            url = repo.settings[f"remote.{name}.url"]
            if url.startswith("."):
                yield f"url.{(repo.root / url).resolve()}.insteadOf", url
        else:
            name = "ua-local" if repo.has_remote("origin") else "origin"
            yield f"remote.{name}.url", str(repo.root)
            yield f"remote.{name}.fetch", f"+refs/heads/*:refs/remotes/{name}/*"
            yield f"remote.{name}.receivepack", "git -c receive.denyCurrentBranch=updateInstead receive-pack"
        if self._branch:
            yield f"branch.{self._branch}.remote", name
            upstream = f"branch.{self._branch}.merge"
            if upstream not in repo.settings:  # a second value would be added to the first
                yield upstream, f"refs/heads/{self._branch}"


def require_commit(project: Project, commit: str) -> None:
    """A worker, or a clone that has taken a run over, may have to fetch it."""
    repo = project.repo
    if not repo.commit(commit) and project.remote:
        remote.fetch(repo, project.remote, [commit])
    if not repo.commit(commit):
        cause = f"the run's commit, {commit[:12]}, is not in this clone, and could not be fetched"
        raise SetupError(cause, "push it, and retry the run")
