"""Finding what a power cut leaves in a repository: files that are empty or cut short, and objects that are gone.

Nothing here goes through ua's usual readers, which stop at the first damage.
"""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from runner.core import files
from runner.core.errors import UaError
from runner.core.formats.text import count, listing
from runner.core.git.command import Git
from runner.core.git.repo import Repo
from runner.core.project import config
from runner.core.project.project import open_project, short

RECENT_COMMITS = 1000  # a power cut harms only what was just written, and a long history takes minutes to walk
_REF_FOLDERS = ("refs/heads", "refs/remotes", "refs/ua")


@dataclass(frozen=True)
class Ownership:
    """Which refs are ua's, and where they are pushed."""

    branches: tuple[str, ...]
    remote: str | None

    def includes(self, ref: str) -> bool:
        return ref.startswith(("refs/ua/", "refs/heads/ua/")) or ref.removeprefix("refs/heads/") in self.branches


def ownership(repo: Repo) -> Ownership:
    """By the base branch's configuration; or the checkout's, if that one is damaged; or else the defaults."""
    for here in (False, True):
        with suppress(UaError):
            project = open_project(Repo(repo.root), here)
            return _ownership(project.config, project.remote)
    defaults = config.build({"branches": {"base": "main"}})
    return _ownership(defaults, defaults.remote if repo.has_remote(defaults.remote) else None)


def _ownership(settings: config.Config, remote: str | None) -> Ownership:
    return Ownership((settings.branches.stable, settings.branches.probe), remote)


def find(repo: Repo) -> str:
    """What is damaged, in a sentence; empty if nothing is."""
    faults = []
    objects = damaged_objects(repo)
    if objects:
        names = [(path.parent.name + path.name)[:12] for path in objects]
        faults.append(f"{count(len(objects), 'object')} that git cannot read ({listing(names)})")
    packs = damaged_packs(repo)
    if packs:
        faults.append(f"{count(len(packs), 'pack')} cut short ({listing([path.name for path in packs])})")
    unreadable = unreadable_refs(repo)
    if unreadable:
        faults.append(f"{count(len(unreadable), 'ref')} with no value ({listing(map(short, unreadable))})")
    incomplete = _recently_incomplete(repo)
    if incomplete:
        faults.append(f"objects are lacking from {listing(map(short, incomplete))}")
    return "; ".join(faults)


def damaged_objects(repo: Repo) -> list[Path]:
    """Even one that nothing points to does harm, since git never writes an object whose file exists."""
    loose = sorted((repo.common / "objects").glob("[0-9a-f][0-9a-f]/*"))
    ids = {path: path.parent.name + path.name for path in loose}
    return [path for path, oid in ids.items() if is_object_id(repo, oid) and repo.objects.loose.is_damaged(oid)]


def is_object_id(repo: Repo, text: str) -> bool:
    return len(text) == 2 * _hash_size(repo) and bool(re.fullmatch("[0-9a-f]+", text)) and bool(text.strip("0"))


def _hash_size(repo: Repo) -> int:
    return hashlib.new(repo.object_format).digest_size


def damaged_packs(repo: Repo) -> list[Path]:
    """A pack ends in its checksum. Its index ends in the same one, and then its own."""
    size = _hash_size(repo)
    found = []
    for index in sorted((repo.common / "objects/pack").glob("pack-*.idx")):
        pack = index.with_suffix(".pack")
        checksum = files.tail(pack, size)
        is_sound = bool(checksum) and files.tail(index, 2 * size)[:size] == checksum
        if not is_sound and pack.exists():
            found.append(pack)
    return found


def unreadable_refs(repo: Repo) -> list[str]:
    found = []
    for folder in _REF_FOLDERS:
        for path in sorted((repo.common / folder).rglob("*")):
            content = files.read(path) if path.is_file() and path.suffix != ".lock" else None
            if content is None or content.startswith(b"ref: refs/"):
                continue
            if not is_object_id(repo, content.decode(errors="replace").strip()):
                found.append(path.relative_to(repo.common).as_posix())
    return found


def tips(repo: Repo) -> dict[str, str]:
    """What each readable ref points to, whether or not that object is there."""
    rows = repo.git("for-each-ref", "--format=%(refname) %(objectname) %(symref)", *_REF_FOLDERS).splitlines()
    return {fields[0]: fields[1] for fields in map(str.split, rows) if len(fields) == 2}


def tolerant_git(repo: Repo) -> Git:
    """One that passes over damaged refs, and does not take the commit graph's word that a commit is there."""
    return Git(repo.root, "-c", "core.commitGraph=false", env={"GIT_REF_PARANOIA": "0"})


def is_whole(repo: Repo, revisions: Iterable[str], *limits: str) -> bool:
    """Is every object there that these lead to? Of a file's content, git checks only that it exists."""
    options = ["--objects", "--quiet", *limits]
    if repo.is_partial:
        options.append("--missing=allow-promisor")
    listed = "".join(f"{revision}\n" for revision in revisions)
    return not listed or not tolerant_git(repo).attempt("rev-list", *options, "--stdin", input=listed).code


def missing_objects(repo: Repo, objects: list[str]) -> list[str]:
    answers = tolerant_git(repo).attempt("cat-file", "--batch-check", input="\n".join(objects)).text.splitlines()
    return [answer.split()[0] for answer in answers if answer.endswith(" missing")]


def _recently_incomplete(repo: Repo) -> list[str]:
    """Among the latest commits of all branches, and the tips of ua's own however old they are."""
    everything = tips(repo)
    owned = ownership(repo)
    own_tips = [commit for ref, commit in everything.items() if owned.includes(ref)]
    recent = f"--max-count={RECENT_COMMITS}"
    if is_whole(repo, everything.values(), recent) and is_whole(repo, own_tips, "--no-walk"):
        return []
    incomplete = {commit for commit in set(everything.values()) if not is_whole(repo, [commit], recent)}
    return [ref for ref, commit in everything.items() if commit in incomplete]
