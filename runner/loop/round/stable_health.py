"""Whether stable itself fails the gate ("is red"), in which case no item is to blame."""

import logging
import threading
from dataclasses import dataclass, replace

from runner.core.failure import Failure
from runner.core.git.state import LocalState, transact_locally
from runner.core.project.notify import notify_once, settled
from runner.loop.round.context import LoopContext

log = logging.getLogger(__name__)
RED_RECORD = "loop/red.json"
TRIES_IN_A_WAKE = 3  # items, since one of them may be the fix


@dataclass(frozen=True)
class Red:
    failure: Failure
    transcript_id: str


@dataclass(frozen=True)
class RedRecord:
    code: str
    tried: tuple[str, ...] = ()  # the fingerprints of the items that have had their one try on this code


class StableHealth:
    def __init__(self, context: LoopContext) -> None:
        self._context = context
        self._code = context.stable.records.code
        self._tested: dict[str, Red | None] = {}  # by code, in this wake: the machine may change between wakes
        self._lock = threading.Lock()
        self._record = LocalState(context.repo).load(RED_RECORD, RedRecord)

    @property
    def tried(self) -> tuple[str, ...]:
        return self._record.tried if self._record else ()

    def was_red(self, commit: str) -> bool:
        """In an earlier wake."""
        return self._record is not None and self._record.code == self._code(commit)

    def known(self, commit: str) -> Red | None:
        if not any(self._tested.values()):
            return None
        return self._tested.get(self._code(commit))

    def landed(self) -> None:
        self._forget_red()

    def test(self, commit: str, trust_earlier_pass: bool = False) -> None:
        """Run the gate on a commit of stable, once for each tree."""
        code = self._code(commit)
        earlier = self._context.gates.results.known(commit)
        if trust_earlier_pass and earlier and earlier.is_fresh and not earlier.failure:
            return
        with self._lock:
            if code in self._tested:
                return
            red = self._run_gate(commit)
            self._tested[code] = red
            if not red:
                self._forget_red()
                return
            self._announce(red)
            if not self.was_red(commit):
                self._remember(RedRecord(code))

    def count_try(self, fingerprint: str) -> None:
        with self._lock:
            if self._record:
                self._remember(replace(self._record, tried=(*self._record.tried, fingerprint)))

    def _run_gate(self, commit: str) -> Red | None:
        name = self._context.stable.name
        transcript = self._context.transcript()
        with self._context.activities.line() as show:
            show(f"trying the gate on {name} itself")
            failure = self._context.gates.run(commit, transcript)
        if not failure:
            transcript.note(item=name, result="green", summary="gate passed")
            return None
        transcript.note(item=name, result="red", summary=str(failure))
        return Red(failure, transcript.id)

    def _announce(self, red: Red) -> None:
        name = self._context.stable.name
        log.warning(
            f"{name} fails the gate by itself ({red.failure}), so this counts against no item; see `ua log {red.transcript_id}`"
        )
        notify_once(self._context.project, "red", f"{name} fails its own gate ({red.failure}).")

    def _remember(self, record: RedRecord) -> None:
        self._record = record
        transact_locally(self._context.repo, "stable is red", lambda state: state.put(RED_RECORD, record))

    def _forget_red(self) -> None:
        if self._record:
            self._record = None
            transact_locally(self._context.repo, "stable is green", lambda state: state.delete(RED_RECORD))
            settled(self._context.project, "red")
