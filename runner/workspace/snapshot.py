"""From the files that a job has left in a checkout to a tree, whether or not the job committed them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from runner.core.errors import Damaged
from runner.core.formats.text import one_line, shortened
from runner.core.git import securing
from runner.core.git.diff import LARGEST_CONTENT, Diff
from runner.workspace.checkout import Checkout, nul_separated

MOST_FOLDERS = 100  # in one path

_BYTECODE = ":(exclude,glob)**/__pycache__/**"  # running the gate makes it, and not every project ignores it
_UNREADABLE = re.compile(r"could not open directory '(.*?)(?:': .*)?$", re.MULTILINE)  # git cuts a long line short
_SHOWN = 60  # characters of a path


@dataclass(frozen=True)
class Snapshot:
    tree: str
    left_out: tuple[str, ...] = ()  # in words, what ua cannot take; the tree has those paths as they were laid out


def take(checkout: Checkout, leave_out: Iterable[str] = ()) -> Snapshot:
    """`leave_out` is what `setup` made."""
    unwanted = [f":(literal){path}" for path in leave_out]
    forced = _force_added(checkout)
    too_much = _too_much(checkout, forced, unwanted)

    def write() -> str:
        try:
            return _secured(checkout, _add_all(checkout, forced, list(too_much), unwanted))
        except Damaged:
            checkout.git("read-tree", "--reset", checkout.laid_out)  # or git would not read the changed files again
            raise

    tree = securing.written_again_if_lost(checkout.repo, write)
    untouched = _only_normalised(checkout, tree)
    if untouched:
        tree = restored(checkout, untouched, checkout.laid_out)
    return Snapshot(tree, tuple(f"{shortened(one_line(path), _SHOWN)} {why}" for path, why in too_much.items()))


def restored(checkout: Checkout, paths: Iterable[str], tree: str) -> str:
    """The last snapshot, with `paths` as they are in `tree`."""
    listed = nul_separated(f":(literal){path}" for path in paths)
    checkout.git("reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", tree, input=listed)
    return _secured(checkout, checkout.git("write-tree"))


def _secured(checkout: Checkout, tree: str) -> str:
    securing.secure_tree(checkout.repo, tree, known=checkout.repo.objects.tree(checkout.laid_out))
    return tree


def _too_much(checkout: Checkout, forced: list[str], unwanted: list[str]) -> dict[str, str]:
    """Each path, and why. They are found before git reads them, so that they fill neither memory nor the repository."""
    skipped = [_BYTECODE, *(path.replace(":(", ":(exclude,", 1) for path in unwanted)]
    listed = checkout.git.attempt("ls-files", "-z", "--others", "--modified", "--exclude-standard", "--", *skipped)
    found = {_top_if_deep(path): "cannot be read" for path in _UNREADABLE.findall(listed.stderr)}
    for path in [*listed.text.split("\0")[:-1], *forced]:
        if _top_if_deep(path) != path:
            found[_top_if_deep(path)] = f"has folders that are nested over {MOST_FOLDERS} deep"
        elif _size(checkout, path) > LARGEST_CONTENT and not _is_in_lfs(checkout, path):
            found[path] = f"is over {LARGEST_CONTENT // 2**20} MB, and is not in LFS"
    return found


def _top_if_deep(path: str) -> str:
    return "/".join(path.split("/")[: MOST_FOLDERS + 1])


def _size(checkout: Checkout, path: str) -> int:
    with suppress(OSError):  # git will say so, unless it was deleted
        return (checkout.path / path).lstat().st_size
    return 0


def _is_in_lfs(checkout: Checkout, path: str) -> bool:
    is_installed = any(key.startswith("filter.lfs.") for key in checkout.repo.settings)
    return is_installed and checkout.git.paths("check-attr", "-z", "filter", "--", path)[-1] == "lfs"


def _add_all(checkout: Checkout, forced: list[str], too_much: list[str], unwanted: list[str]) -> str:
    git = checkout.git
    # `git add` would run `git status` in a nested repository, under whatever settings the job wrote there.
    nested = list(checkout.submodules())
    excluded = [f":(exclude,literal){path}" for path in (*nested, *too_much)]
    git("add", "--all", "--no-warn-embedded-repo", "--", _BYTECODE, *excluded)
    if nested:
        git("update-index", "--remove", "-z", "--stdin", input=nul_separated(nested))
    forced = [path for path in forced if _top_if_deep(path) not in too_much]
    if forced:
        git("update-index", "--add", "--replace", "-z", "--stdin", input=nul_separated(forced))
    if unwanted:
        git("rm", "--cached", "-rfq", "--ignore-unmatch", "--", *unwanted)
    return git("write-tree")


def _force_added(checkout: Checkout) -> list[str]:
    """Ignored files that the job added on purpose, with `git add --force`. Only its index is read."""
    index = checkout.path / ".git/index"
    with suppress(OSError):
        if index.is_file() and index.stat().st_mtime_ns != checkout.index.stat().st_mtime_ns:
            paths = checkout.git_with(index).ask("ls-files", "--cached", "--ignored", "--exclude-standard", "-z") or ""
            return [path for path in paths.split("\0") if (checkout.path / path).is_file()]
    return []


def _only_normalised(checkout: Checkout, tree: str) -> list[str]:
    """Files that were committed with CRLF against their attributes. Git calls them changed, though nobody has."""
    diff = Diff(checkout.repo, checkout.laid_out, tree)
    found = []
    for file in diff.written:
        old = diff.old_content(file) if file.old_mode == file.new_mode else b""
        if b"\r\n" in old and diff.new_content(file) == old.replace(b"\r\n", b"\n"):
            found += [file.path for path in checkout.plain_files([file.path]) if b"\r\n" in path.read_bytes()]
    return found
