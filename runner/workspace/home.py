"""A job's own home folder, made anew for each job.

It holds a link to each thing of the real one that the job may use, so tools find their settings, and whatever they add
is thrown away. Download caches lead to ua's own.
"""

import os
import posixpath
import re
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from runner.core.git.repo import Repo
from runner.workspace import places
from runner.workspace.git_folder import config_entry
from runner.workspace.logins import SharedLogin

# What an agent needs from its own folder. Its sessions, memory and logs start empty.
_SETTINGS_FILES = ("*.json", "*.jsonc", "*.toml", "*.yml", "*.yaml", "*.md", "*.sh", "*.py", "*.js", "*.env")
_SETTINGS_FOLDERS = (
    "agent*",
    "bin",
    "command*",
    "extensions",
    "hooks",
    "local",
    "node_modules",
    "output-styles",
    "packages",
    "plugin*",
    "policies",
    "prompts",
    "rules",
    "scripts",
    "skills",
    "tool*",
)


_GIT_SETTINGS = re.compile(
    r"(?:user\.(?:name|email)|init\.defaultbranch|core\.(?:autocrlf|eol|excludesfile)|filter\.lfs\.\w+|safe\.directory"
    r"|http\.ssl(?:cainfo|capath|backend)|protocol\.file\.allow|maintenance\.auto|core\.fsync|url\.https://[^@]+\.insteadof)"
)
EMPTY = ""  # in place of a link's target: a folder of the job's own


@dataclass(frozen=True)
class AgentNeeds:
    """What an agent's program keeps in the home folder, and the hosts that it calls."""

    settings: tuple[str, ...] = ()  # files and folders; it works on a copy of these
    logins: tuple[str, ...] = ()  # files in them that it must be able to renew
    shared_login: SharedLogin | None = None
    hosts: tuple[str, ...] = ()
    needless_hosts: tuple[str, ...] = ()  # that it tries and does without, so that their refusal is no news

    @property
    def all_logins(self) -> tuple[str, ...]:
        return (*self.logins, self.shared_login.name) if self.shared_login else self.logins


def build(home: Path, links: Mapping[str, str]) -> None:
    """`links` gives each name's target. A folder with a different link inside it becomes a folder of links."""
    needed = {name: target for name, target in links.items() if target != _inherited(name, links)}
    inside: dict[str, set[str]] = defaultdict(set)
    for name in filter(None, [*needed, ".config/", ".local/share/"]):
        while name:
            name, _, last = name.rpartition("/")
            inside[name] |= {last} if last else set()
    _place(str(home), "", needed.get("", EMPTY), needed, inside)


def _inherited(name: str, links: Mapping[str, str]) -> str | None:
    """Where it would lead with no link of its own."""
    folder = name
    while folder:
        folder = folder.rpartition("/")[0]
        if folder in links:
            return links[folder] and posixpath.join(links[folder], name.removeprefix(folder).lstrip("/"))
    return None


def _place(path: str, name: str, target: str, links: Mapping[str, str], inside: Mapping[str, set[str]]) -> None:
    """With texts for paths, since this runs for every job and `Path` is slow."""
    if target and name not in inside:
        os.symlink(target, path)  # noqa: PTH211
        return
    os.mkdir(path)  # noqa: PTH102
    there = _listing(target)
    for child in there | inside.get(name, set()):
        inner = posixpath.join(name, child)
        inner_target = links.get(inner, f"{target}/{child}" if child in there else EMPTY)
        _place(f"{path}/{child}", inner, inner_target, links, inside)


def _listing(folder: str) -> set[str]:
    with suppress(OSError):
        return set(os.listdir(folder))  # noqa: PTH208
    return set()


def links_to(paths: Iterable[Path | str]) -> dict[str, str]:
    """For those that are in the real home folder, or that hold it."""
    real = f"{Path.home()}/"
    links = {}
    for path in map(str, paths):
        if path.startswith(real) and os.access(path, os.F_OK):
            links[path.removeprefix(real)] = path
        elif real.startswith(f"{path.rstrip('/')}/"):
            links[""] = str(Path.home())
    return links


def tool_links() -> dict[str, str]:
    """Also for those that a variable has moved out of the home folder."""
    links = {name: places.real(name) for name in (*places.TOOLS, *places.REGISTRY_FILES) if places.exists(name)}
    for folder in filter(places.exists, places.BROWSERS):
        links[folder] = EMPTY
        links |= {
            f"{folder}/{name}": places.real(f"{folder}/{name}")
            for name in _listing(places.real(folder))
            if name[0] != "."
        }
    return links


def cache_links(caches: Path) -> dict[str, str]:
    folders = [*places.CACHE_FOLDERS]
    if not places.exists(places.UV_PYTHONS):
        folders.append(places.UV_PYTHONS)
    links = {name: f"{caches}/{name.replace('/', '-').lstrip('.')}" for name in [*folders, *places.CACHE_FILES]}
    for name in folders:
        if not os.path.lexists(links[name]):
            Path(links[name]).mkdir(parents=True)
            for part in places.IN_CACHE if name == places.CACHE_FOLDERS[0] else ():
                Path(links[name], part).mkdir()
    return links


def git_settings(repo: Repo) -> str:
    """Only keys that hold no credential, and run nothing of the person's."""
    return "".join(config_entry(key, value) for key, value in repo.all_settings if _GIT_SETTINGS.fullmatch(key))


def copy_agent_files(agent: AgentNeeds, folder: Path) -> Iterator[Path]:
    """Lay out the agent's files under `folder`. Yields the real folders that it links to."""
    for name in agent.settings:
        source = Path(places.real(name))
        copy = folder / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if source.is_file():
            shutil.copy(source, copy)
        elif source.is_dir():
            copy.mkdir()
            yield from _copy_settings(source, copy)
    if agent.shared_login:  # a copy would go stale, and could be renewed a second time
        (folder / agent.shared_login.name).unlink(missing_ok=True)
    for name in filter(places.exists, agent.logins):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(places.real(name))  # not a copy, since agents that run at once share one login


def _copy_settings(source: Path, copy: Path) -> Iterator[Path]:
    for entry in source.iterdir():
        if entry.is_file() and _matches(entry.name, _SETTINGS_FILES):
            shutil.copy(entry, copy / entry.name)
        elif entry.is_dir() and _matches(entry.name, _SETTINGS_FOLDERS):
            (copy / entry.name).symlink_to(entry)
            yield entry


def _matches(name: str, patterns: Collection[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
