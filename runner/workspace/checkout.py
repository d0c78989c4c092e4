"""Private checkouts: where agents work and gates run.

Each has a `.git` of its own, which ua never trusts: it writes it anew for each job, and does its own work through
the user's repository and an index kept outside. So the user's filters and ignore rules apply, and nothing
that an agent does to refs, hooks or settings reaches the user or the next round.
"""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from runner.core import files, locks
from runner.core.errors import SetupError
from runner.core.files import remove
from runner.core.git.command import Git
from runner.core.git.repo import Repo
from runner.core.process import marks
from runner.workspace import encryption, orphans
from runner.workspace.git_folder import GitFolder, Head
from runner.workspace.sweep import ATTRIBUTES, KEYS_OF_BUILDS, sweep

# An agent's program runs the hooks, plugins and servers that these name.
AGENT_SETTINGS = (
    ".aider*",
    ".claude",
    ".codebuddy",
    ".codex",
    ".gemini",
    ".mcp.json",
    ".opencode",
    "opencode.json*",
)
_PLAIN_SETTINGS = (
    "core.checkStat=default",
    "core.fsmonitor=false",
    "core.fsync=none",  # of all that git writes here, only a snapshot matters, and that is synced as a whole
    f"core.hooksPath={os.devnull}",
    "core.ignoreStat=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.trustCtime=true",
    "core.untrackedCache=false",
    "index.sparse=false",
    "submodule.recurse=false",
)
_GITLINK = 0o160000


class Checkout:
    def __init__(self, repo: Repo, path: Path, index: Path, sealed: bool = False) -> None:
        """A `sealed` one has encrypted files as they are committed, as a clone with no key does."""
        self._sealed = sealed
        self.repo = repo
        self.path = path
        self.borrowed = set(repo.object_folders)  # what its `.git` reads, and its submodules' too
        self.index = index
        self.laid_out = ""
        self._git_folder = GitFolder(repo, path / ".git")
        path.mkdir(parents=True, exist_ok=True)
        self.git = self.git_with(index)

    @property
    def name(self) -> str:
        return self.index.stem

    @property
    def environments(self) -> Path:
        """For the virtual environments that Poetry, Pipenv and Hatch keep outside a project."""
        return self.path.with_name("environments")

    @property
    def caches(self) -> Path:
        """Package managers' downloads. No other checkout's job can write them."""
        return self.repo.home / "caches" / self.name

    @property
    def scratch_prefix(self) -> str:
        """Of its jobs' temporary folders."""
        return f"ua-{hashlib.sha256(bytes(self.path)).hexdigest()[:6]}-"

    def note(self, subject: str) -> Path:
        """A file for a fact about this checkout. No job can write it, and a wipe takes it along."""
        return self.index.with_name(f"{self.index.name}-{subject}")

    def lay_out(self, tree: str, keep: Iterable[str] = ()) -> None:
        """Make the files those of `tree`. Ignored files stay, unless they are an agent's settings; so does `keep`."""
        unignored = [f"!{pattern}{inside}" for pattern in AGENT_SETTINGS for inside in ("", "/**")]
        self._reset(tree, [*unignored, *keep])
        self._lay_out_submodules(list(keep), fresh=False)

    def lay_out_fresh(self, tree: str, keep: Iterable[str] = ()) -> None:
        """Make the files those of a fresh clone of `tree`, and the paths that match `keep`."""
        self._reset(tree, keep, "-x")
        noted = sorted(sweep(bytes(self.path)))
        self._write_anew([path for path in noted if path.name in KEYS_OF_BUILDS])
        texts = (bytes(path) + b"\0" + path.read_bytes() for path in noted if path.name == ATTRIBUTES)
        attributes = hashlib.sha256(b"".join(texts)).digest()
        laid_out_with = files.read(self.note("attributes"))
        if laid_out_with not in (None, attributes):  # git rewrites only the files whose content changed
            self.wipe()
            self._reset(tree, keep, "-x")
        if laid_out_with != attributes:
            files.replace(self.note("attributes"), attributes, durable=False)
        self._lay_out_submodules(list(keep), fresh=True)

    def lay_out_in_empty_folder(self, tree: str) -> None:
        self.laid_out = tree
        self.git("read-tree", "--reset", "-u", tree)
        self._lay_out_submodules([], fresh=False)

    def swap(self, paths: Sequence[str], tree: str, file_time: float) -> None:
        """Make these files those of `tree`, and leave all else that a job has made or edited."""
        listed = nul_separated(f":(literal){path}" for path in paths)
        from_stdin = ("--pathspec-from-file=-", "--pathspec-file-nul")
        self.git("restore", f"--source={tree}", "--staged", "--worktree", *from_stdin, input=listed)
        for file in self.plain_files(paths):
            os.utime(file, (file_time, file_time))

    def plain_files(self, paths: Iterable[str]) -> list[Path]:
        """A job may have left a link to what it cannot reach itself, or a pipe that never ends."""
        files_here = (self.path.resolve() / path for path in paths)
        return [file for file in files_here if file.is_file() and file.resolve() == file]

    def empty_caches(self) -> None:
        remove(self.caches)

    def clear_environments(self) -> None:
        remove(self.environments)
        self.environments.mkdir()

    def clear_surroundings(self) -> None:
        """Tools look into the folder above their own, as Node does for `../node_modules`."""
        for neighbour in self.path.parent.iterdir():
            if neighbour not in (self.path, self.environments):
                remove(neighbour)
        self.environments.mkdir(exist_ok=True)

    def _reset(self, tree: str, keep: Iterable[str], *options: str) -> None:
        self.laid_out = tree
        reset = ["read-tree", "--reset", "-u", tree]
        clean = ["clean", "-ffdq", *options, *(f"--exclude={pattern}" for pattern in keep)]
        if self.path.is_symlink() or any(self.git.attempt(*command).code for command in (reset, clean)):
            self.wipe()  # it was deleted, a killed git left its lock, or a job left what git cannot remove
            self.git(*reset)

    @property
    def intact(self) -> bool:
        return self.path.is_dir() and not self.path.is_symlink() and any(self.path.iterdir()) and self.index.exists()

    def wipe(self) -> None:
        remove(self.path)
        self.path.mkdir(parents=True)
        self.empty_caches()  # since the note that they are not to be trusted goes too
        for leftover in self.index.parent.glob(f"{self.index.name}*"):
            leftover.unlink()

    def show(self, head: Head) -> None:
        """Write the `.git` that jobs see, with the laid-out files staged."""
        self._git_folder.write(head, self.index)

    def untracked(self, *options: str) -> list[str]:
        return self.git.paths("ls-files", "--others", "--directory", "-z", *options)

    def _write_anew(self, paths: list[Path]) -> None:
        if paths:
            for path in paths:
                os.utime(path)
            self.git.attempt("checkout-index", "--force", "--index", "--quiet", "--", *map(str, paths))

    def git_with(self, index: Path) -> Git:
        env = {"GIT_DIR": str(self.repo.git_dir), "GIT_WORK_TREE": str(self.path), "GIT_INDEX_FILE": str(index)}
        settings = [*_PLAIN_SETTINGS, *(encryption.switched_off(self.repo) if self._sealed else ())]
        options = [word for setting in settings for word in ("-c", setting)]
        return Git(self.path, *options, env=env | marks.variable(marks.own_tag()))

    def submodules(self) -> dict[str, str]:
        if _GITLINK.to_bytes(4) not in self.index.read_bytes():  # spares most repositories a process
            return {}
        return gitlinks(self.git)

    def _lay_out_submodules(self, keep: list[str], fresh: bool) -> None:
        """Those that the user has checked out are laid out from the user's own copies."""
        for path, commit in self.submodules().items():
            if not (self.repo.root / path / ".git").exists():
                remove(self.path / path)  # `git clean` does not look inside
                (self.path / path).mkdir()
                continue
            source = Repo(self.repo.root / path)
            if not source.commit(commit):
                source.git.attempt("fetch", "--quiet", timeout=600)
            if not source.commit(commit):
                raise SetupError(f"the submodule {path} lacks {commit[:12]}", f"run `git -C {path} fetch`")
            inner = Checkout(source, self.path / path, self.note(path.encode().hex()[:100]), self._sealed)
            if fresh:
                inner.lay_out_fresh(commit, keep)
            else:
                inner.lay_out(commit, keep)
            inner.show(Head(commit, origin=source.settings.get("remote.origin.url", "")))
            self.borrowed |= inner.borrowed


def gitlinks(git: Git) -> dict[str, str]:
    """The commit of each submodule, by its path."""
    entries = (entry.split("\t", 1) for entry in git.paths("ls-files", "--stage", "-z"))
    return {path: details.split()[1] for details, path in entries if details.startswith(f"{_GITLINK:o}")}


def nul_separated(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


@contextmanager
def claim(repo: Repo, kind: str) -> Iterator[Checkout]:
    """A checkout that no other ua is using: not even a replaced loop that wakes up late."""
    orphans.mark_in_use(repo)
    folder = repo.private / "checkouts"
    folder.mkdir(exist_ok=True)
    for number in count(1):
        name = f"{kind}-{number}"
        with locks.held(folder / f"{name}.lock") as mine:
            if not mine:
                continue
            checkout = Checkout(
                repo, repo.home / name / _own_name(repo, name), repo.home / f"{name}.index", sealed=True
            )
            user = folder / f"{name}.user"
            _clear_up_after(files.read(user), checkout)
            files.replace(user, marks.own_tag(), durable=False)
            yield checkout
            user.unlink(missing_ok=True)
            return


@contextmanager
def claim_number(repo: Repo) -> Iterator[int]:
    """A value for `UA_WORKER` that no other job of this repository has, in any process."""
    folder = repo.private / "checkouts"
    folder.mkdir(exist_ok=True)
    for number in count(1):
        with locks.held(folder / f"number-{number}.lock") as mine:
            if mine:
                yield number
                return


def _own_name(repo: Repo, name: str) -> str:
    """Docker Compose names a project after its folder, so no two checkouts on a machine share one."""
    return f"{repo.home.name}-{name}"


def _clear_up_after(killed_tag: bytes | None, checkout: Checkout) -> None:
    if killed_tag:
        marks.end_owned(killed_tag.decode())
        for scratch in Path(tempfile.gettempdir()).glob(f"{checkout.scratch_prefix}*"):
            remove(scratch)
