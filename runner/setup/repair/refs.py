"""Taking refs back to whole commits, where their objects could not be got back."""

import shlex
import shutil
from collections.abc import Iterator

from runner.core import files
from runner.core.errors import SetupError
from runner.core.git import state_format
from runner.core.git.repo import Repo
from runner.core.git.scratch_refs import SEEN
from runner.core.project.project import short
from runner.setup import damage
from runner.setup.repair.kept import Kept
from runner.setup.repair.objects import Refetched
from runner.stable.edits import PENDING

_MOST_LISTED = 20


class RefRepair:
    def __init__(self, repo: Repo, kept: Kept) -> None:
        self._repo = repo
        self._git = damage.tolerant_git(repo)
        self._kept = kept
        self._whole: set[str] = set()  # commits with all their history

    def faulty(self) -> dict[str, str]:
        """With what each points to; nothing, if it cannot be read."""
        faulty = dict.fromkeys(damage.unreadable_refs(self._repo), "")
        tips = damage.tips(self._repo)
        if damage.is_whole(self._repo, tips.values()):
            self._whole.update(tips.values())
        return faulty | {ref: tip for ref, tip in tips.items() if not self._is_whole(tip)}

    def _is_whole(self, commit: str) -> bool:
        if commit not in self._whole:
            known = [f"^{whole}" for whole in self._whole]
            if damage.is_whole(self._repo, [commit, *known]):
                self._whole.add(commit)
        return commit in self._whole

    def restore(self, ref: str, tip: str, is_ours: bool, refetched: Refetched) -> Iterator[str]:
        earlier = self._values(ref, tip, refetched.tips.get(ref, ""))
        whole = next(filter(self._is_whole, earlier), "")
        if whole and whole == earlier[0]:
            self._move(ref, tip, whole)
            yield f"{short(ref)} points to {self._described(whole)} again"
            return
        if ref == state_format.LOCAL_REF:
            yield from self._rebuild_local(tip)
            return
        if refetched.unreachable:
            raise refetched.unreachable
        if not is_ours and not ref.startswith("refs/remotes/"):
            raise _left_to_the_person(self._repo, ref, tip, whole)
        if not earlier and ref.startswith("refs/heads/"):
            raise _left_to_the_person(self._repo, ref, tip, whole)
        yield from self._go_back(ref, tip, earlier, whole)

    def _rebuild_local(self, tip: str) -> Iterator[str]:
        """It has no history and no copy, so the files that can be read are all that there is."""
        ref = state_format.LOCAL_REF
        tree = self._header(tip).get("tree", "")
        lost: list[str] = []
        rest = self._readable_part(tree, "", lost)
        if not rest or state_format.FORMAT_FILE in lost:
            self._keep_readable([tip], "")
            self._move(ref, tip, "")
            yield f"{short(ref)} is removed, since it leads to no whole commit"
            lost = [PENDING]
        else:
            self._move(ref, tip, Repo(self._repo.root).objects.scratch_commit(rest, message="repair"))
            yield f"{short(ref)} keeps what could be read"
            yield from (f"  lost: {path}" for path in lost)
        if any(path.startswith(PENDING) or PENDING.startswith(path) for path in lost):
            yield "  make again any edit to the backlog that was waiting for the remote; see `ua backlog list`"

    def _readable_part(self, tree: str, folder: str, lost: list[str]) -> str:
        """A tree without the paths that this adds to `lost`; empty if none of it can be read."""
        listed = self._git.attempt("ls-tree", "-z", tree)
        if listed.code:
            return ""
        entries = []
        for entry in listed.text.split("\0")[:-1]:
            mode, kind, oid, name = entry.split(maxsplit=3)
            if kind == "tree":
                oid = self._readable_part(oid, f"{folder}{name}/", lost)
            if oid and not damage.missing_objects(self._repo, [oid]):
                entries.append(f"{mode} {kind} {oid}\t{name}\0")
            else:
                lost.append(folder + name)
        return self._git("mktree", "-z", input="".join(entries)).strip()

    def _values(self, ref: str, tip: str, on_remote: str) -> list[str]:
        """Those that the ref has had or should have, the best first."""
        values = [tip, *self._reflog(ref)]
        if ref == state_format.REF:  # each of its commits is a whole transaction, so any will do
            newest = next(filter(None, values), "")
            values += self._git.attempt("rev-list", "--first-parent", newest).text.split()
        values = [value for value in values if value]
        if values and self._is_remote_newer(ref, on_remote, values[0]):
            values.insert(0, on_remote)
        return [value for value in dict.fromkeys([*values, on_remote]) if value]

    def _is_remote_newer(self, ref: str, on_remote: str, newest: str) -> bool:
        """A reflog may have lost its last lines too."""
        if not on_remote:
            return False
        if ref.startswith("refs/remotes/"):
            return True
        is_ahead = not self._git.attempt("merge-base", "--is-ancestor", newest, on_remote).code
        return is_ahead and ref.startswith("refs/heads/ua/")

    def _reflog(self, ref: str) -> list[str]:
        """Newest first. Git shows no reflog of a damaged ref, so its file is read where there is one."""
        stored = files.read(self._repo.common / "logs" / ref)
        if stored is None:
            return self._git.attempt("rev-list", "--walk-reflogs", ref, "--").text.split()
        values = []
        for line in stored.decode(errors="replace").splitlines():
            values += line.split()[:2]  # before the move, and after it
        return [value for value in reversed(values) if damage.is_object_id(self._repo, value)]

    def _go_back(self, ref: str, tip: str, earlier: list[str], whole: str) -> Iterator[str]:
        lost = earlier[: earlier.index(whole)] if whole else earlier
        self._keep_readable(lost, whole)
        target = whole
        if ref == state_format.REF:
            target, lost = self._with_newest_files(whole, lost)
        self._move(ref, tip, target)
        if not target:
            yield f"{short(ref)} is removed, since it leads to no whole commit"
        elif lost:
            yield f"{short(ref)} went back to {self._described(target)}"
        else:
            yield f"{short(ref)} has all its files; only some of its history is lost"
        for commit in lost[:_MOST_LISTED]:
            yield f"  lost: {self._described(commit)}"
        if len(lost) > _MOST_LISTED:
            yield f"  lost: {len(lost) - _MOST_LISTED} more"
        if lost or not target:
            yield from _consequences(ref)

    def _with_newest_files(self, whole: str, lost: list[str]) -> tuple[str, list[str]]:
        """State needs no history. So the newest tree that is whole goes on top of the history that is."""
        for position, commit in enumerate(lost):
            tree = self._header(commit).get("tree")
            if tree and damage.is_whole(self._repo, [tree]):
                parents = [whole] if whole else []
                message = f"repair: the files as of {self._described(commit)}"
                return Repo(self._repo.root).objects.scratch_commit(tree, *parents, message=message), lost[:position]
        return whole, lost

    def _header(self, commit: str) -> dict[str, str]:
        """A commit's fields and its subject. Other commands of git's would want its parents too."""
        fields, _, message = self._git.attempt("cat-file", "commit", commit).text.partition("\n\n")
        header = {line.partition(" ")[0]: line.partition(" ")[2] for line in fields.splitlines()}
        return header | {"subject": message.partition("\n")[0]}

    def _described(self, commit: str) -> str:
        return f"{commit[:12]} ({self._header(commit)['subject'] or 'it cannot be read'})"

    def _keep_readable(self, lost: list[str], whole: str) -> None:
        """In a pack outside git's reach. A ref to them would fail every `git gc`, and without one they are pruned."""
        left_out = [f"^{whole}^{{tree}}"] if whole else []
        objects: list[str] = []
        for commit in self._with_ancestors(lost, whole):
            tree = self._header(commit)["tree"]
            listed = self._git.attempt("rev-list", "--objects", "--no-object-names", "--missing=print", tree, *left_out)
            objects += [commit, *(name for name in listed.text.split() if not name.startswith("?"))]
        if objects:
            self._kept.folder.mkdir(parents=True, exist_ok=True)
            self._git("pack-objects", "--quiet", str(self._kept.folder / "readable"), input="\n".join(objects) + "\n")

    def _with_ancestors(self, lost: list[str], whole: str) -> list[str]:
        """The readable ones. A landing moves a branch by two commits, and only one of them is in the reflog."""
        found: list[str] = []
        for commit in lost:
            while commit and commit != whole and commit not in found:
                header = self._header(commit)
                if "tree" not in header or (commit not in lost and self._is_whole(commit)):
                    break
                found.append(commit)
                commit = header.get("parent", "")
        return found

    def _move(self, ref: str, tip: str, target: str) -> None:
        """An empty `target` removes the ref. It is never absent on the way, which would pass for a fresh start."""
        path = self._repo.common / ref
        self._kept.copy_in(self._repo.common / "logs" / ref)
        files.replace(self._kept.folder / ref, tip or files.read(path) or b"")
        if not tip:  # git will not touch a ref that it cannot read
            tip = target or self._repo.blob_id(b"")
            files.replace(path, f"{tip}\n")
        if target:
            self._git("update-ref", "-m", "ua doctor --repair", ref, target, tip)
        else:
            self._git("update-ref", "-d", ref, tip)

    def drop_stale_reflog_entries(self) -> None:
        """One that leads to a missing object fails `git gc`."""
        logs = self._repo.common / "logs"
        if logs.exists():
            shutil.copytree(logs, self._kept.folder / "all-logs")
        self._git.attempt("reflog", "expire", "--all", "--stale-fix", "--expire=never", "--expire-unreachable=never")


def _consequences(ref: str) -> Iterator[str]:
    if ref == state_format.REF:
        yield "  give those commands again, such as a pause or a case's move; `ua status` shows how things stand"
    elif ref.startswith(f"{SEEN}/"):
        yield "  it only told when a clone was last at work"
    elif ref.startswith("refs/ua/"):
        yield "  it held work that had not landed; an open item's is done again"
    elif ref.startswith("refs/heads/"):
        yield "  the items that landed in those commits are open again, and later edits to the backlog are undone"


def _left_to_the_person(repo: Repo, ref: str, tip: str, whole: str) -> SetupError:
    """Only a person takes a person's branch back, or chooses among commits that nothing points to."""
    steps = []
    if not tip:
        steps.append(f"rm {shlex.quote(str(repo.common / ref))}")
    steps.append(f"git update-ref {shlex.quote(ref)} {whole or 'COMMIT'}")
    command = " && ".join([*steps, "ua doctor --repair"])
    if whole:
        cause = f"{short(ref)} is yours, and its last whole commit is {whole[:12]}"
        return SetupError(cause, f"to go back to it, with the files in your checkout left as they are: `{command}`")
    cause = f"{short(ref)} is damaged, and neither its reflog nor a remote has a whole commit of it"
    return SetupError(cause, f"find its newest commit with `git fsck --lost-found`, then run `{command}`")
