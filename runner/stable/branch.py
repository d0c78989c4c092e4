"""`qa/stable`: where it stands, and the one way to move it.

The authority is the remote, or this repository if there is none. `ua/record` moves with every landing and
is never a pull request's head, so stable can be restored from it when a forge deletes it.
"""

import logging
import threading
import time
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from typing import TypeVar

from runner.backlog.backlog import Backlog
from runner.core.errors import SetupError, UaError
from runner.core.git import securing, state_format
from runner.core.git.remote import TIMEOUT
from runner.core.git.repo import Move
from runner.core.process.output import hidden
from runner.core.project.config import RECORD
from runner.core.project.project import Project, short
from runner.core.project.secrets import Secrets
from runner.stable import publish
from runner.stable.local_branches import LocalBranches
from runner.stable.records import Records

log = logging.getLogger(__name__)
T = TypeVar("T")

_SECONDS_BETWEEN_PUSHES = (0.2, 1)
MOST_RACES = 100  # that one move may lose


class Stable:
    def __init__(self, project: Project, fence: Callable[[], None] = lambda: None) -> None:
        """`fence` is called before each move, and raises if this process may no longer make one."""
        self.project = project
        self.repo = project.repo
        self.branches = project.config.branches
        self.records = Records(project.repo)
        # For commits that are named by their ids, so that the answers cannot change.
        self.merge_base = lru_cache(maxsize=256)(self.repo.merge_base)
        self.ask_history = lru_cache(maxsize=16)(self.repo.git)
        self.fence = fence
        self.moving = threading.RLock()  # so that this process's threads do not overtake each other
        self.is_out_of_reach = False  # as a person's command has found, which then waits for it no more
        self._warned: set[str] = set()
        self._local = LocalBranches(
            self.repo,
            stable=self.branches.stable,
            probe=self.branches.probe,
            reaches=self.contains,
            warn=self._warn_once,
        )

    @property
    def name(self) -> str:
        return self.branches.stable

    def contains(self, descendant: str, ancestor: str) -> bool:
        return self.merge_base(descendant, ancestor) == ancestor

    def without_secrets(self, value: T) -> T:
        """A person's text, or a JSON value that holds some, as it may go into git."""
        if not self._secret_values:
            return value
        shown: T = hidden(value, self._secret_values)
        if shown != value:
            self._warn_once("that text holds a secret, which is stored as ***")
        return shown

    @cached_property
    def _secret_values(self) -> list[str]:
        return list(Secrets.of(self.project).all_values().values())

    def fetch(self, patience: float = TIMEOUT) -> None:
        if not self.project.remote:
            return
        names = [self.branches.base, self.branches.stable, self.branches.probe, RECORD, state_format.BRANCH]
        with self.moving:
            publish.fetch(self.repo, self.project.remote, names, patience)

    def base(self) -> str:
        base = self.repo.commit(self.project.base_ref)
        if base:
            return base
        name = self.branches.base
        if self.repo.commit(f"refs/heads/{name}"):
            hint = f"run `git push {self.project.remote} {name}`, or set `remote: none` in .ua/config.yaml"
            raise SetupError(f"{self.project.remote} has no branch {name}", hint)
        self.repo.require_commit("HEAD")
        raise SetupError(f"there is no branch {name}", "set branches.base in .ua/config.yaml")

    def tip(self) -> str:
        """The commit that the next landing builds on."""
        record, stable = self._authority()
        return self._tip(record, stable)

    def backlog(self, commit: str | None = None) -> Backlog:
        commit = commit or self.tip()
        if commit == self.repo.commit(self.project.base_ref):
            return self.records.backlog(commit, where=short(self.project.base_ref))
        return self.records.backlog(commit, where=self.name)

    def stray(self) -> str | None:
        """Stable's own commit, if a person has taken it somewhere that `ua/record` does not lead."""
        record, stable = self._authority()
        if stable and not self.contains(self._tip(record, stable), stable):
            return stable
        return None

    def heads(self) -> tuple[str, str | None]:
        """Where people's commits have got to: on the base, and on stable itself."""
        return self.base(), self.stray()

    def advance(self, write: Callable[[str], str | None]) -> str | None:
        """A transaction: `write` builds a commit on the tip, and runs again if someone else moved stable first."""
        with self.moving:
            for _ in range(MOST_RACES):
                is_settled, new = securing.written_again_if_lost(self.repo, partial(self._try, write))
                if is_settled:
                    return new
        raise self.always_overtaken()

    def move(self, tip: str, new: str) -> bool:
        """The one way to move stable. False means that it is no longer at `tip`."""
        if new != tip:
            base = self.repo.commit(self.project.base_ref) or tip
            securing.secure_commits(self.repo, new, known=[tip, base])
        return self._publish(tip, new)

    def always_overtaken(self) -> UaError:
        cause = f"{self.name} was moved by someone else each of {MOST_RACES} times that ua tried to move it"
        return UaError(cause, "nothing is lost; try again, or run `ua doctor` if nothing else writes to it")

    def _try(self, write: Callable[[str], str | None]) -> tuple[bool, str | None]:
        tip = self.tip()
        new = write(tip)
        return new is None or self.move(tip, new), new

    def align(self) -> None:
        """Create or restore whichever branch is missing or behind."""
        with self.moving:
            record, stable = self._authority()
            tip = self._tip(record, stable)
            if record != tip or (stable != tip and not self.stray()):
                self._announce_restoring(record, stable, tip)
                self.advance(lambda tip: tip)
            elif self.project.remote and self.repo.objects.id(f"refs/heads/{self.name}") != tip:
                self._local.follow(tip, self._local.read())

    def _announce_restoring(self, record: str | None, stable: str | None, tip: str) -> None:
        if record and not stable:
            log.info(f"{self.name} is gone; restoring it from {RECORD}")
        elif self.project.remote and stable and stable != tip:
            log.warning(f"{self.name} was moved back; restoring it. To undo an item, use `ua reject`")

    def _authority(self) -> tuple[str | None, str | None]:
        """Where `ua/record` and stable stand: on the remote, if there is one."""
        record = self.repo.objects.id(self.project.ref(RECORD))
        stable = self.repo.objects.id(self.project.ref(self.name))
        return record, stable

    def _tip(self, record: str | None, stable: str | None) -> str:
        if record and stable and self.contains(stable, record):
            return stable
        return record or stable or self._first_tip()

    def _first_tip(self) -> str:
        base = self.base()
        remote = self.project.remote
        if not remote:
            return base
        unpublished = self.repo.commit(f"refs/heads/{RECORD}")
        if unpublished and not self.contains(base, unpublished):
            hint = f"publish it with `git push {remote} {RECORD}`, or set `remote: none`"
            raise SetupError(f"{RECORD} holds work that {remote} lacks", hint)
        return base

    def _publish(self, tip: str, new: str) -> bool:
        """False means that someone else moved stable first."""
        self.fence()
        if not self.project.remote:
            return self._move_here(tip, new)
        if not self._move_on_remote(self.project.remote, tip, new):
            return False
        self._local.follow(new, self._local.read())
        return True

    def _move_on_remote(self, remote: str, tip: str, new: str) -> bool:
        stray = self.stray()
        names = [RECORD]
        if not stray or self.contains(new, stray):
            names.append(self.name)
        waits = list(_SECONDS_BETWEEN_PUSHES)
        while True:
            refusal = self._push(remote, new, names)
            if refusal is None:
                return True
            self.fetch()
            if new != tip and self.contains(self.tip(), new):
                return True  # it arrived, and the answer was lost
            if self.tip() != tip or self.stray() != stray:
                return False
            if not waits:
                raise publish.Refused(remote, refusal)
            time.sleep(waits.pop(0))  # another push may be holding the remote's refs
            self.fence()

    def _push(self, remote: str, new: str, names: list[str]) -> str | None:
        """Push these branches, and the probe if it can come along. Returns git's reason for a refusal."""
        if self._probe_can_move(new):
            names = [*names, self.branches.probe]
        refusal = publish.push(self.repo, remote, new, names)
        if refusal is None:
            self.repo.move([Move(self.project.ref(name), new) for name in names])
        return refusal

    def _probe_can_move(self, new: str) -> bool:
        """No branch is ever forced, so one with a person's commits on it is left out."""
        ref = self.project.ref(self.branches.probe)
        commit = self.repo.objects.id(ref)
        if not commit or self.contains(new, commit):
            return True
        self._warn_once(
            f"{short(ref)} has commits that the loop did not make, so it stays where it is; "
            "delete it, or set branches.probe to another name"
        )
        return False

    def _move_here(self, tip: str, new: str) -> bool:
        local = self._local.read()
        record = local[RECORD]
        stable = local[self.name]
        if record.checkout:
            hint = f"switch to {self.name} instead: git -C {record.checkout} switch {self.name}"
            raise SetupError(f"{RECORD} is checked out, so the loop cannot move it", hint)
        if self._tip(record.commit, stable.commit) != tip:
            return False
        return self._local.follow(new, local, known=tip)

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning(message)
