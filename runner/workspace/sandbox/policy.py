"""What a confined process may do with each path, and which network it gets."""

import os
import socket
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

from runner.core.process.launch import Launch
from runner.workspace.sandbox.gateway import Doors

ROOT = Path("/")
_DEVICES = Path("/dev")


class Access(IntEnum):
    HIDDEN = 0
    READ = 1
    WRITE = 2


@dataclass(frozen=True)
class Network:
    doors: Doors
    entering: Sequence[str] = ()  # the words that run a program in it, where it is apart from the machine's


@dataclass
class Policy:
    """A rule covers all below its path, up to a rule for a longer path. With no rule, a path can be read."""

    rules: dict[Path, Access] = field(default_factory=dict)
    links: dict[Path, str] = field(default_factory=dict)  # on the way to what may be used, each with its text
    temp: Path | None = None  # takes the place of a hidden /tmp, where the back end can do that
    network: Network | None = None  # None is the machine's own, with no limit

    def set(self, access: Access, paths: Iterable[Path | str]) -> None:
        """A rule is for the file that a link leads to. A path that does not exist gets none, and no device is hidden."""
        for path in paths:
            if not os.access(path, os.F_OK):
                continue
            real = Path(os.path.realpath(path))
            if access > Access.HIDDEN and str(real) != str(path):
                self.links |= _links_on_the_way(Path(path))
            if access > Access.HIDDEN or not real.is_relative_to(_DEVICES):
                self.rules[real] = access

    def copy(self) -> "Policy":
        return Policy(dict(self.rules), dict(self.links), self.temp, self.network)

    def access(self, path: Path) -> Access:
        for place in (path, *path.parents):
            if place in self.rules:
                return self.rules[place]
        return Access.READ

    def in_order(self) -> list[tuple[Path, Access]]:
        """The rules that change something, each after those for the folders above it."""
        ordered = sorted(self.rules.items(), key=lambda rule: len(rule[0].parts))
        return [(path, access) for path, access in ordered if path == ROOT or self.access(path.parent) != access]


def _links_on_the_way(path: Path) -> dict[Path, str]:
    links = {}
    for step in (*reversed(path.parents), path):
        if step.is_symlink():
            link = step.parent.resolve() / step.name
            links[link] = str(link.readlink())
            links |= _links_on_the_way(link.parent / links[link])
    return links


@contextmanager
def _this_machines_network(_ports: Collection[int]) -> Iterator[Network]:
    """Its own ports need no relay."""
    with socket.create_server(("127.0.0.1", 0), backlog=256) as proxy:
        yield Network(Doors(proxy, {}))


@dataclass(frozen=True)
class Backend:
    name: str
    wrap: Callable[[Policy, Sequence[str]], AbstractContextManager[Launch]]
    network: Callable[[Collection[int]], AbstractContextManager[Network]] = _this_machines_network  # given its ports
    replaces_tmp: bool = False
    lets_through: str = ""  # in words, what it cannot enforce


@dataclass(frozen=True)
class Sandbox:
    backend: Backend
    policy: Policy

    def wrap(self, argv: Sequence[str]) -> AbstractContextManager[Launch]:
        return self.backend.wrap(self.policy, argv)
