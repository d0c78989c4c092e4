"""What the steps of one exchange share."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from runner.backlog.backlog import Backlog
from runner.backlog.item import Item
from runner.backlog.links import link_of
from runner.core.errors import Interrupted, UaError, Unavailable
from runner.core.git import remote
from runner.core.project.config import ForgeSettings
from runner.forge.api.forge import Forge
from runner.forge.exchange.notes import REF, Notes
from runner.forge.pushing import MARKERS, marker_of
from runner.review.choosing import Choice
from runner.stable import edits
from runner.stable.branch import Stable

BRANCHES = "ua/item/"
ONE_BRANCH = "ua/review"


@dataclass(frozen=True)
class ExchangeOptions:
    describe: Callable[[Stable, Choice], tuple[str, str]]  # a pull request's title and text, from the review
    report: Callable[[str], None]
    stop: threading.Event = field(default_factory=threading.Event)
    dry_run: bool = False


@dataclass
class Context:
    stable: Stable
    forge: Forge
    settings: ForgeSettings
    remote: str
    options: ExchangeOptions
    notes: Notes
    has_acted: bool = False
    errors: list[UaError] = field(default_factory=list)

    @property
    def backlog(self) -> Backlog:
        return edits.live(self.stable)

    def fetch(self) -> None:
        self.stable.fetch()
        refspecs = [
            *remote.tracking(self.remote, [BRANCHES, ONE_BRANCH]),
            f"+{MARKERS}/*:{MARKERS}/*",
            f"+{REF}*:{REF}*",
        ]
        remote.require_fetch(self.stable.repo, self.remote, refspecs)

    def head(self, branch: str) -> str:
        return self.stable.repo.objects.id(self.stable.project.ref(branch)) or ""

    def last_push(self, branch: str) -> str:
        """Or a person's, once that has been taken into stable."""
        return self.stable.repo.objects.id(marker_of(branch)) or ""

    def pulls(self) -> dict[int, list[Item]]:
        """The items of each open pull request."""
        found: dict[int, list[Item]] = {}
        for item in self.backlog.items.values():
            if link_of(item).pull:
                found.setdefault(link_of(item).pull, []).append(item)
        return found

    def will(self, words: str) -> bool:
        """Announces a step. False in a dry run."""
        if self.options.stop.is_set():
            raise Interrupted("stopped", "the next exchange goes on from here")
        self.options.report(words)
        self.has_acted = not self.options.dry_run
        return self.has_acted

    def change(self, ids: Sequence[str], how: Callable[[Item], Item]) -> None:
        edits.edit(self.stable, "sync", lambda backlog: backlog.put(*(how(backlog[key]) for key in ids)))

    @contextmanager
    def step(self) -> Iterator[None]:
        """One that fails holds up no other."""
        try:
            yield
        except (Unavailable, Interrupted):
            raise
        except UaError as error:
            self.errors.append(error)
