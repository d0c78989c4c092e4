"""One item cannot stop the loop. A round that raises is played once more, and then its item is blocked.

The record of that is the test of whose trouble it is: if the remote or a hook refuses the record too, the wake ends.
"""

import logging
import threading
import traceback
from contextlib import suppress
from dataclasses import replace

from runner.agents.output.report import AgentReport
from runner.backlog.item import DONE, Item
from runner.backlog.waiting import needs_you
from runner.core.errors import Damaged, Interrupted, SetupError, UaError, Unavailable
from runner.core.failure import FailedAt, Failure
from runner.core.formats.text import one_line, shortened
from runner.core.git.command import GitError
from runner.core.project import disk
from runner.loop.records import kills
from runner.loop.records import work as kept_work
from runner.loop.round.context import LoopContext
from runner.loop.round.ending import End, Ending
from runner.loop.round.item_commits import ItemCommits
from runner.loop.round.request import Request
from runner.loop.round.roster import UnknownAgent
from runner.loop.round.round import Round
from runner.loop.round.stable_health import StableHealth
from runner.stable.committer import Committer
from runner.stable.facts import Facts
from runner.stable.publish import Refused
from runner.stable.vetting import HookRefuses

log = logging.getLogger(__name__)

_OF_THE_WAKE = (SetupError, Unavailable, Interrupted, Damaged, disk.DiskFull)
_OF_THE_ITEM = (HookRefuses, UnknownAgent)
_LONGEST_CAUSE = 250


class GuardedRound:
    def __init__(self, context: LoopContext, request: Request, health: StableHealth, news: threading.Event) -> None:
        self._context = context
        self._stable = context.stable
        self._request = request
        self._health = health
        self._news = news
        self._transcript = context.transcript(UA_ITEM_ID=request.item.id)
        self._round: Round | None = None

    @property
    def item(self) -> Item:
        return self._request.item

    @property
    def needs_agent(self) -> bool:
        return not self._round or self._round.needs_agent

    def call_off_if_unwanted(self) -> None:
        """From another thread. It stops the round's agent."""
        if not self._request.current(self._stable.tip()):
            self._transcript.cancel.set()

    def play(self) -> Ending:
        with kills.counted_against(self._stable.repo, self.item.id):
            outcome = self._try()
            if isinstance(outcome, Exception):
                outcome = self._try()  # from the work that was kept
            return self._block(outcome) if isinstance(outcome, Exception) else outcome

    def _try(self) -> Ending | Exception:
        try:
            with disk.explaining(self._stable.repo):
                self._round = Round(self._context, self._request, self._health, self._news, self._transcript)
                return self._round.play()
        except Exception as error:
            if isinstance(error, _OF_THE_WAKE) and not isinstance(error, _OF_THE_ITEM):
                raise
            self._stable.fence()
            self._transcript.check_stop()
            self._transcript.write("the round broke off", _details(error))
            return error if self._request.read_again() else self._as_recorded()

    def _as_recorded(self) -> Ending:
        """The round had reached its end when it broke off, or a person has taken the item away."""
        item = self._stable.backlog().items.get(self.item.id)
        need = needs_you(item) if item else None
        if need:
            return Ending(End.WAITING, self.item.id, str(need), need=need)
        if item and item.status == DONE:
            return Ending(End.LANDED, item.id, one_line(item.title))
        return Ending(End.WITHDRAWN, self.item.id, "the item is no longer ready")

    def _block(self, error: Exception) -> Ending:
        repo = self._stable.repo
        cause = shortened(self._context.redact(one_line(in_words(error))), _LONGEST_CAUSE)
        facts = Facts(transcript=self._transcript.id)
        if self._round:
            facts = replace(facts, agent=self._round.work.agent, spent=self._round.work.spent)
        commits = ItemCommits(self._stable, self._request, AgentReport(), facts)
        committer = Committer(self._stable, self._transcript)
        if not commits.record_failure(committer, Failure(FailedAt.ROUND, cause), blocks=True):
            return self._as_recorded()
        if self._round:
            with suppress(UaError, RecursionError):  # the work itself may be what cannot be handled
                kept_work.shelve(repo, self._round.work, self._transcript.id)
        self._transcript.note(item=self.item.id, result=End.BLOCKED, summary=cause, output=_details(error))
        return Ending(End.BLOCKED, self.item.id, f"{cause} (transcript {self._transcript.id})")


def in_words(error: Exception) -> str:
    """With none of a program's own, so that they may go into git."""
    if isinstance(error, Refused):
        return f"{error.message} of its change, and takes other commits"
    if isinstance(error, GitError):
        return "git failed on its work"
    if isinstance(error, UnknownAgent):
        return f"{error.message}; {error.hint}"
    if isinstance(error, UaError):
        return error.message
    if isinstance(error, OSError) and error.strerror:
        return f"ua could not handle its files: {error.strerror}"
    return f"ua could not handle its work: {error!r}"


def _details(error: Exception) -> str:
    if isinstance(error, UaError):
        return f"{error.message}\n{error.output}".strip()
    return "".join(traceback.format_exception(error, limit=-20))
