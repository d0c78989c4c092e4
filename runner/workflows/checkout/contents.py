"""Making sure that a run's checkout has real contents: no empty submodule, and no pointer in place of an LFS file."""

from collections.abc import Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from runner.core import files
from runner.core.errors import SetupError
from runner.core.git import lfs, remote
from runner.core.git.command import Git
from runner.workspace.checkout import gitlinks


def complete(top: Path) -> None:
    for folder in repositories(top):
        _clone_missing_submodules(top, folder)
        _require_large_files(top, folder)


def repositories(top: Path) -> Iterator[Path]:
    """The checkout, and then its submodules at any depth."""
    yield top
    for folder in _submodules(top):
        if (folder / ".git").exists():
            yield from repositories(folder)


def _submodules(top: Path) -> list[Path]:
    if not (top / ".gitmodules").exists():
        return []
    folders = [top.resolve() / path for path in gitlinks(Git(top))]
    return [folder for folder in folders if folder.resolve() == folder]  # a task may have put a link there


def _clone_missing_submodules(top: Path, parent: Path) -> None:
    """The others have been laid out from the user's copies. Git passes over one that has `update = none`."""
    for folder in _submodules(parent):
        if (folder / ".git").exists():
            continue
        update = ("submodule", "--quiet", "update", "--init", "--", f":(literal){folder}")
        result = Git(parent).attempt(*update, timeout=remote.TIMEOUT)
        if result.code:
            raise SetupError(
                f"the submodule {folder.relative_to(top)} could not be cloned",
                "run `git submodule update --init --recursive`; if no run needs it, "
                "`git config submodule.NAME.update none`",
                result.stderr,
            )


def _require_large_files(top: Path, folder: Path) -> None:
    git = Git(folder)
    pointers = [path for path in git.paths("ls-files", "-z", ":(attr:filter=lfs)") if _is_pointer(folder / path)]
    if not pointers:
        return
    excluded = GitIgnoreSpec.from_lines(map(str.strip, (git.ask("config", "lfs.fetchexclude") or "").split(",")))
    for path in pointers:
        if not excluded.match_file(path):
            raise SetupError(
                f"Git LFS is not installed or skips downloads, so {(folder / path).relative_to(top)} is only a pointer",
                "install it and run `git lfs install --local --force`; if no run needs that file, "
                "name it in git's `lfs.fetchexclude`",
            )


def _is_pointer(path: Path) -> bool:
    return not path.is_symlink() and bool(lfs.POINTER.match(files.head(path, lfs.LONGEST_POINTER)))
