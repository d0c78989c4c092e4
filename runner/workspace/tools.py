"""What every job may read: the system's folders, and the tools on PATH with their installations."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from runner.core import files
from runner.workspace import places

SYSTEM = (
    "/bin",
    "/etc",
    "/lib",
    "/lib32",
    "/lib64",
    "/proc",
    "/sbin",
    "/sys",
    "/usr",
    "/etc/hosts",  # these may be links that lead out of /etc
    "/etc/localtime",
    "/etc/resolv.conf",
    "/gnu/store",
    "/nix/store",
    "/opt/google",
    "/opt/microsoft",
    "/run/current-system",
    "/snap",
    "/var/cache/fontconfig",
    "/var/lib/ca-certificates",
    "/var/lib/dpkg",
    "/var/lib/sss/mc",
    # macOS
    "/Applications",
    "/Library",
    "/System",
    "/private/var/db",
    "/private/var/select",
)
_INSTALLATION_VARIABLE = re.compile(
    r"(ANDROID(_NDK|_SDK)?|ASDF(_DATA)?|CONDA|CUDA|DOTNET|FLUTTER|GEM|GRADLE|JAVA|JDK|M2|MAVEN|MISE_DATA|NVM|PYENV"
    r"|RBENV|RUSTUP|SDKMAN|VOLTA)_(HOME|ROOT|DIR|PATH|PREFIX)|GOROOT|(LD_LIBRARY_|NODE_|PKG_CONFIG_|PYTHON|CLASS|C)PATH"
    r"|PLAYWRIGHT_BROWSERS_PATH|CYPRESS_CACHE_FOLDER|PIP_(FIND_LINKS|CONSTRAINT)"
    r"|\w*(_CERT|_CERT_FILE|_CERT_DIR|CA_BUNDLE|CAINFO|CA_CERTS|CAFILE)"
)
_FOLDERS_OF_PROGRAMS = ("bin", "sbin", "shims", "condabin")
_SIGNS_OF_AN_INSTALLATION = ("lib", "lib64", "libexec", "pyvenv.cfg", "conda-meta")
_SIGNS_OF_A_PROJECT = (".git", ".env")
_SHARED = ("", ".cache", ".config", ".local", ".local/share", ".local/state", "Library")


def readable(env: Mapping[str, str]) -> list[str]:
    """Besides the system's folders."""
    paths = [sys.prefix, sys.base_prefix, str(files.PACKAGE), *map(str, map(files.shipped, ("schemas", "workflows")))]
    for folder in _paths(env.get("PATH", os.defpath)):
        paths += _of_programs_in(folder)
    for name, value in env.items():
        if _INSTALLATION_VARIABLE.fullmatch(name):
            paths += _paths(value)
    return [path for path in dict.fromkeys(paths) if not is_shared(Path(path))]


def of_file(path: Path) -> list[str]:
    """For a file that a command names. A program brings its installation."""
    if not path.is_file():
        return []
    if not os.access(path, os.X_OK):
        return [str(path)]
    return [str(path), *_installation_around(path), *_installation_around(path.resolve())]


def _paths(value: str) -> list[str]:
    return [os.path.normpath(entry) for entry in value.split(os.pathsep) if entry.startswith("/")]


@cache
def _of_programs_in(text: str) -> tuple[str, ...]:
    folder = Path(text)
    entries = _entries(folder)
    found = [text, *_installation_of(folder), *_installation_of(folder.resolve())]
    if is_shared(folder) or _is_project(folder):
        found = [entry.path for entry in entries if entry.is_file() and os.access(entry.path, os.X_OK)]
    for link in filter(_leaves_its_folder, entries):
        target = Path(os.path.realpath(link.path))
        if not _is_of_the_system(target) and target.is_file():
            found += [link.path, *_installation_around(target)]
    return tuple(found)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []


def _leaves_its_folder(entry: os.DirEntry[str]) -> bool:
    with suppress(OSError):
        return entry.is_symlink() and "/" in os.readlink(entry.path)  # noqa: PTH115 (/usr/bin has hundreds)
    return False


def _installation_around(program: Path) -> Iterator[str]:
    """An environment's interpreter is a link in turn, to the Python that it was made from."""
    folder = program.parent
    installation = list(_installation_of(folder))
    yield from installation
    if installation and (folder.parent / "pyvenv.cfg").exists():
        yield str(folder / "python")
        yield from _installation_of((folder / "python").resolve().parent)
    if not installation and _is_where_tools_go(folder) and not is_shared(folder):
        yield str(folder)


def _installation_of(folder: Path) -> Iterator[str]:
    if "node_modules" in folder.parts:
        yield str(Path(*folder.parts[: folder.parts.index("node_modules") + 1]))
    elif folder.name in _FOLDERS_OF_PROGRAMS and _is_installation(folder.parent):
        yield str(folder.parent)


def _is_installation(folder: Path) -> bool:
    has_a_sign = any((folder / sign).exists() for sign in _SIGNS_OF_AN_INSTALLATION)
    return has_a_sign and not is_shared(folder) and not _is_project(folder)


def _is_project(folder: Path) -> bool:
    """pyenv and Homebrew are clones too."""
    is_known = folder.name in ("homebrew", ".linuxbrew", "flutter") or str(folder) in map(places.real, places.TOOLS)
    return not is_known and any(os.path.lexists(folder / sign) for sign in _SIGNS_OF_A_PROJECT)


def _is_where_tools_go(folder: Path) -> bool:
    is_hidden_in_home = str(folder).startswith(f"{Path.home()}/.")
    return (is_hidden_in_home or folder.is_relative_to("/opt")) and not any(map(_is_project, (folder, *folder.parents)))


def _is_of_the_system(path: Path) -> bool:
    return str(path).startswith(("/usr/", "/etc/", "/lib/", "/bin/", "/sbin/"))


def is_shared(folder: Path) -> bool:
    """By many programs, or by all of a person's files."""
    return os.path.realpath(folder) in _shared_folders(Path.home())


@cache
def _shared_folders(home: Path) -> set[str]:
    above_home = map(str, (*home.parents, *home.resolve().parents))
    folders = [*map(places.real, _SHARED), *above_home, "/opt", "/srv", "/tmp", "/var", "/var/tmp"]
    return {os.path.realpath(folder) for folder in folders}
