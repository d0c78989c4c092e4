"""The user's repository: where its parts are, and its refs."""

import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from runner.core import files
from runner.core.errors import Damaged, SetupError
from runner.core.git import damage
from runner.core.git.command import Git, GitError, failure, forget_inherited_repository
from runner.core.git.long_lived import LongLivedGit
from runner.core.git.objects import Objects
from runner.core.git.ref_files import RefFiles
from runner.core.git.ref_locks import outwait_lock

OWNER_FILE = "ua-repository"  # in the git folder of a run's checkout; it names the user's checkout
_LEAST_TO_PACK = 4096  # KiB
_MOVE_RETRIES = 50  # each after waiting for a lock; one move may meet a stale lock on each of its refs


@dataclass(frozen=True)
class Move:
    """A ref's move. `old` is the value that it must have: "" for absent, None for any."""

    ref: str
    new: str | None  # None deletes the ref
    old: str | None = None


def _locate(start: Path) -> list[str]:
    """The checkout around `start`, its git folder, the folder that its worktrees share, and its object format."""
    found = Git(start).attempt(
        "rev-parse",
        "--path-format=absolute",
        "--show-toplevel",
        "--git-dir",
        "--git-common-dir",
        "--show-object-format",
    )
    if not found.code:
        return found.text.split("\n")
    if "not a git repository" in found.stderr:
        raise SetupError(f"{start} is not in a git repository", "run `git init`, or pass -C DIR")
    raise SetupError(found.stderr.removeprefix("fatal: "), "run ua in a checkout, or pass -C DIR")


def _instruction(move: Move) -> str:
    """The move as a line for `git update-ref --stdin`."""
    if move.old == "":
        return f"create {move.ref} {move.new}\n"
    expected = f" {move.old}" if move.old else ""
    if move.new:
        return f"update {move.ref} {move.new}{expected}\n"
    return f"delete {move.ref}{expected}\n"


class Repo:
    def __init__(self, start: Path) -> None:
        forget_inherited_repository()
        root, git_dir, common, object_format = _locate(start)
        self.checkout = Path(root)  # where the command was given: `root`, or a run's private checkout
        owner = files.read(Path(git_dir, OWNER_FILE))
        if owner:
            root, git_dir, common, object_format = _locate(Path(os.fsdecode(owner)))
        self.root = Path(root)
        self.git_dir = Path(git_dir)
        self.common = Path(common)
        self.object_format = object_format
        self.git = Git(self.root)
        self.objects = Objects(self.git, self.common, self.object_format)
        self.ref_files = RefFiles(self.common)
        self._mover = LongLivedGit(self.git, "update-ref", "-m", "ua", "--stdin")

    @cached_property
    def main_checkout(self) -> Path:
        """The checkout that all worktrees agree on."""
        if self.git_dir == self.common:
            return self.root
        return self.worktrees[0]

    @cached_property
    def worktrees(self) -> list[Path]:
        """The person's checkouts, the main one first."""
        if self.git_dir == self.common and not (self.common / "worktrees").exists():
            return [self.root]
        fields = self.git.paths("worktree", "list", "--porcelain", "-z")
        listed = [Path(field.removeprefix("worktree ")) for field in fields if field.startswith("worktree ")]
        return list(dict.fromkeys([*listed, self.root]))

    @property
    def object_folders(self) -> list[Path]:
        """Where git finds this repository's objects, large files among them."""
        folders = [self.common / "objects"]
        for folder in folders:
            lines = os.fsdecode(files.read(folder / "info/alternates") or b"").splitlines()
            borrowed = [(folder / line).resolve() for line in lines if line and not line.startswith("#")]
            folders += [path for path in borrowed if path not in folders]
        return [*folders, self.lfs_objects]

    @property
    def lfs_objects(self) -> Path:
        return self.common / self.settings.get("lfs.storage", "lfs") / "objects"

    @cached_property
    def private(self) -> Path:
        """Where transcripts, journals and caches go: never pushed, and for this user alone."""
        folder = self.common / "ua"
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder

    @cached_property
    def home(self) -> Path:
        """Where this repository's disposable checkouts go."""
        from platformdirs import user_state_path

        home = Path(os.environ.get("UA_HOME") or user_state_path("ua")).expanduser().resolve()
        name = re.sub(r"[^\w.-]+", "-", self.main_checkout.name)  # a job's HOME is in there, and few scripts quote it
        path_hash = hashlib.sha256(bytes(self.common)).hexdigest()[:8]
        folder = home / f"{name}-{path_hash}"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder

    @cached_property
    def all_settings(self) -> list[tuple[str, str]]:
        """Git's configuration, in the order that git reads it."""
        settings = []
        for entry in self.git.paths("config", "--list", "-z"):
            key, separator, value = entry.partition("\n")
            if not separator:
                value = "true"  # as git reads a key that stands alone
            settings.append((key, value))
        return settings

    @cached_property
    def settings(self) -> dict[str, str]:
        """The last value of each key."""
        return dict(self.all_settings)

    @property
    def actor(self) -> str:
        """Who a record names for what this process does."""
        return os.environ.get("UA_ACTOR") or self.settings.get("user.email") or "someone"

    def enabled(self, key: str, default: bool = False) -> bool:
        return self.settings.get(key, str(default)).lower() in ("true", "yes", "on", "1")

    @property
    def shallow(self) -> bool:
        return (self.common / "shallow").exists()

    @property
    def is_partial(self) -> bool:
        return any(key.endswith(".partialclonefilter") for key in self.settings)

    def blob_id(self, data: bytes) -> str:
        return self.objects.hash(data)

    @property
    def has_remotes(self) -> bool:
        return any(key.startswith("remote.") for key in self.settings)

    def has_remote(self, name: str) -> bool:
        return f"remote.{name}.url" in self.settings

    def commit(self, name: str) -> str | None:
        return self.objects.id(f"{name}^{{commit}}")

    def as_meant_here(self, name: str) -> str:
        """For a revision that was typed: in a run's private checkout, `HEAD` and the branches are that checkout's."""
        if self.checkout == self.root:
            return name
        commit = Git(self.checkout).ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
        if commit and not self.commit(commit):  # a task has made it
            self.git("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", str(self.checkout), commit)
        return commit or name

    def require_commit(self, name: str) -> str:
        commit = self.commit(name)
        if commit is not None:
            return commit
        if name == "HEAD":
            raise SetupError("this repository has no commits yet", "make one: git add --all && git commit")
        raise SetupError(f"{name!r} names no commit", "see the branches with `git branch --all`")

    def merge_base(self, one: str, other: str) -> str | None:
        """None if they share no history."""
        if one == other:
            return one
        result = self.git.attempt("merge-base", one, other)
        if not result.code:
            return result.text
        if result.code == 1 and not damage.reported(result.stderr):
            return None
        for name in (one, other):
            if not self.commit(name):
                raise damage.missing(name)
        raise failure("merge-base", result.stderr)

    def contains(self, descendant: str, ancestor: str) -> bool:
        return self.merge_base(descendant, ancestor) == ancestor

    def refs(self, prefix: str) -> dict[str, str]:
        lines = self.describe_refs("%(refname) %(objectname)", prefix)
        return dict(line.rsplit(" ", 1) for line in lines)

    def describe_refs(self, line_format: str, *prefixes: str) -> list[str]:
        """A line for each ref. Git itself would pass over a broken one with a warning."""
        result = self.git.attempt("for-each-ref", f"--format={line_format}", *prefixes)
        if result.code:
            raise failure("for-each-ref", result.stderr)
        folders = tuple(f"{prefix.removesuffix('/')}/" for prefix in prefixes)
        for ref in damage.broken_refs(result.stderr):
            if f"{ref}/".startswith(folders):
                raise damage.broken(ref)
        return result.text.splitlines()

    def pack(self) -> None:
        """Plumbing never starts this by itself. Git would go by the number of loose objects, and ua's are large."""
        counted = dict(line.split(": ", 1) for line in (self.git.ask("count-objects", "-v") or "").splitlines())
        is_mostly_loose = int(counted.get("size", 0)) > max(int(counted.get("size-pack", 0)), _LEAST_TO_PACK)
        when = [] if is_mostly_loose and self.settings.get("gc.auto") != "0" else ["--auto"]
        # Without cruft packs, ua's scratch objects would stay loose.
        self.git.attempt("-c", "gc.cruftPacks=true", "-c", "gc.autoDetach=false", "gc", *when, "--quiet")

    def move(self, moves: Iterable[Move]) -> bool:
        """Move all the refs or none. False means that one did not have its expected value."""
        moves = list(moves)
        instructions = "".join(_instruction(move) for move in moves)
        script = os.fsencode(f"start\n{instructions}commit")
        for _ in range(_MOVE_RETRIES):
            try:
                return self._try_move(moves, script)
            except GitError as error:
                if not outwait_lock(error.stderr):
                    raise
            except Damaged as error:
                if not self._discard_broken(moves, error.output):
                    raise
        return self._try_move(moves, script)

    def _try_move(self, moves: list[Move], script: bytes) -> bool:
        try:
            with self._mover.say(script) as answer:
                answer.line()  # start: ok
                answer.line()  # commit: ok
        except GitError:
            if all(self._is_as_expected(move) for move in moves):
                raise
            return False
        self.ref_files.sync(move.ref for move in moves)
        return True

    def _discard_broken(self, moves: list[Move], stderr: str) -> bool:
        """A move that takes any old value also takes one that cannot be read."""
        overwritten = {move.ref for move in moves if move.old is None}
        broken = overwritten.intersection(damage.broken_refs(stderr))
        for ref in broken:
            self.ref_files.discard(ref)
        return bool(broken)

    def _is_as_expected(self, move: Move) -> bool:
        if move.old is None:
            return True
        current = self.objects.id(move.ref) or ""
        return current == move.old
