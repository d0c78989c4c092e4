"""Getting damaged objects back, from what is left of a pack, from the checkout and from the remote."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from runner.core.errors import Unavailable
from runner.core.formats.text import count
from runner.core.git import remote
from runner.core.git.command import Git
from runner.core.git.repo import Repo
from runner.setup import damage
from runner.setup.repair.kept import Kept

_REFETCH = (
    "fetch",
    "--refetch",  # or the remote would leave out what this clone's refs claim to have
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-auto-gc",
    "--refmap=",
    "--no-recurse-submodules",
    "--stdin",
)


@dataclass(frozen=True)
class Refetched:
    """What the remote had to offer."""

    tips: dict[str, str] = field(default_factory=dict)  # by the name that the ref has here
    unreachable: Unavailable | None = None


class ObjectRepair:
    def __init__(self, repo: Repo, kept: Kept) -> None:
        self.refetched = Refetched()
        self._repo = repo
        self._git = damage.tolerant_git(repo)
        self._kept = kept

    def set_damaged_files_aside(self) -> Iterator[str]:
        objects = damage.damaged_objects(self._repo)
        for path in objects:
            self._kept.move_in(path)
        if objects:
            yield f"set aside {count(len(objects), 'damaged object')}"
        for pack in damage.damaged_packs(self._repo):
            yield self._salvage(pack)

    def _salvage(self, pack: Path) -> str:
        for companion in pack.parent.glob(f"{pack.stem}.*"):
            if companion.suffix in (".idx", ".rev", ".bitmap"):
                self._kept.move_in(companion)
        if not self._git.attempt("index-pack", str(pack)).code:
            return f"made a new index for {pack.name}"
        self._git.attempt("unpack-objects", "-q", "-r", input=self._kept.move_in(pack).read_bytes())
        return f"set aside {pack.name}, and took from it what could be read"

    def take_from_checkout(self) -> None:
        """A file that has not changed since it was staged gives its object again, and the index gives the trees."""
        staged = self._git.attempt("ls-files", "--stage", "-z")
        entries = staged.text.split("\0")[:-1]
        paths = {entry.split()[1]: entry.partition("\t")[2] for entry in entries if entry.startswith("100")}
        if not self._repo.is_partial:  # there, asking for an object fetches it
            for blob in damage.missing_objects(self._repo, list(paths)):
                self._git.attempt("hash-object", "-w", "--", paths[blob])
        with tempfile.TemporaryDirectory(prefix="ua-") as folder:  # the person's index takes its trees for written
            git = Git(self._repo.root, env={"GIT_INDEX_FILE": f"{folder}/index"})
            git.attempt("update-index", "-z", "--index-info", input=staged.stdout)
            git.attempt("write-tree")

    def take_from_remote(self, name: str) -> Iterator[str]:
        listed = self._git.attempt("ls-remote", name, "refs/heads/*", "refs/ua/*", timeout=remote.TIMEOUT)
        if listed.code:
            self.refetched = Refetched(unreachable=_unreachable(name, listed.stderr))
            return
        refs = {ref: commit for commit, ref in map(str.split, listed.text.splitlines())}
        if not refs:
            return
        tracking = {ref.replace("refs/heads/", f"refs/remotes/{name}/", 1): commit for ref, commit in refs.items()}
        self.refetched = Refetched(refs | tracking)
        yield f"fetching all that {name} has, which may take as long as a clone"
        fetched = self._git.attempt(*_REFETCH, name, input="\n".join(refs) + "\n")
        # Git may fail at its last check, over a damaged ref here, when the objects have arrived.
        if fetched.code and not damage.is_whole(self._repo, refs.values()):
            self.refetched = Refetched(refs | tracking, _unreachable(name, fetched.stderr))


def _unreachable(name: str, stderr: str) -> Unavailable:
    cause = f"cannot fetch from {name}, which may have what is still missing, so no branch was taken back"
    hint = f"run `ua doctor --repair` again when it answers; if it is gone for good, `git remote remove {name}` first"
    return Unavailable(cause, hint, stderr)
