"""One transaction on cases. Each change of content or stage goes through here, with its event."""

import hashlib
import hmac
import time
from collections import deque
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from runner.core.errors import SetupError, UaError
from runner.core.git.state import State
from runner.core.process.output import hidden
from runner.core.project.masks import undeclared
from runner.pipelines import cases, rules
from runner.pipelines.cases import ADDED, Automation, Case, CaseReview, Hold, TimelineEntry
from runner.pipelines.loader import Definitions
from runner.pipelines.model import REVIEW, Pipeline, Stage
from runner.workflows.lifecycle import create_run
from runner.workflows.store import events, runs
from runner.workflows.store.causes import Chain
from runner.workflows.store.runs import Run


class Refusal(UaError):
    def __init__(self, case: str, hold: Hold) -> None:
        super().__init__(f"{hold.code}: {case}: {hold.detail}", hold.mend)
        self.code = hold.code


def token_hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


@dataclass
class CaseTransaction:
    state: State
    definitions: Definitions
    actor: str = "ua"
    run: str = ""  # whose task is at work
    chain: Chain = field(default_factory=Chain)
    token: str = ""
    expected: int | None = None  # the version that the caller last saw
    now: float = field(default_factory=time.time)
    touched: deque[tuple[str, Chain]] = field(default_factory=deque)  # cases that may now go on by themselves
    entered: list[events.Event] = field(default_factory=list)
    fired: list[Run] = field(default_factory=list)
    taken: dict[str, Case] = field(default_factory=dict)  # as they were before the caller's change
    masked: set[str] = field(default_factory=set)  # the fields and documents that were not stored as given

    def pipeline_of(self, case: Case) -> Pipeline:
        pipeline = self.definitions.pipeline(case.pipeline)
        if case.stage not in pipeline.by_id:
            hint = f"put it back in {self.definitions.paths[case.pipeline]}"
            raise SetupError(f"{case.address} is in the stage {case.stage!r}, which is gone", hint)
        return pipeline

    def stage_of(self, case: Case) -> Stage:
        return self.pipeline_of(case)[case.stage]

    def take(self, address: str, open_only: bool = True) -> Case:
        """A case that the caller may change."""
        case = cases.get(self.state, address)
        self.taken.setdefault(case.address, case)
        self._require_expected_version(case)
        if not self._owns_lease(case):
            self._require_free(case)
            case = replace(case, lease=None)
        if case.retired:
            raise Refusal(case.address, Hold("case_closed", "it is retired"))
        if case.ended and open_only:
            raise Refusal(case.address, Hold("case_closed", f"it is {case.ended}"))
        return case

    def require_changeable(self, address: str) -> None:
        self.take(address)

    def _require_expected_version(self, case: Case) -> None:
        if self.expected is not None and self.expected != case.version:
            detail = f"it is at version {case.version}, not {self.expected}"
            raise Refusal(case.address, Hold("version_conflict", detail, "see `ua case log`, and try again"))

    def _owns_lease(self, case: Case) -> bool:
        if not case.lease:
            return False
        return hmac.compare_digest(case.lease.token_hash, token_hash(self.token))

    def _require_free(self, case: Case) -> None:
        """For a caller who does not own the lease."""
        hold = rules.leased(case, self.now)
        if hold:
            raise Refusal(case.address, hold)
        if self.token:
            hold = Hold("lease_superseded", "that token is no longer its lease's", "lease it anew")
            raise Refusal(case.address, hold)

    def record(self, case: Case, kind: str, **detail: Any) -> Case:
        """Store the case, and add an event to its timeline."""
        if not detail.get("run"):
            detail["run"] = self.run
        detail = {name: value for name, value in detail.items() if value}
        entry = TimelineEntry(at=self.now, kind=kind, actor=self.actor, version=case.version, detail=self.hide(detail))
        cases.note(self.state, case, entry, first=kind == ADDED)
        return cases.put(self.state, case)

    def touch(self, *addresses: str) -> None:
        for address in addresses:
            if address:
                self.touched.append((address, self.chain))

    def hide(self, value: Any) -> Any:
        if not self._masks and "://" not in str(value):
            return value
        return hidden(value, self._masks, in_urls=True)

    @cached_property
    def _masks(self) -> list[str]:
        """A task may have copied from its environment. What a person types has nothing to do with theirs."""
        declared = create_run.masks(self.definitions.project, *self.definitions.catalog.workflows.values())
        if self.run:
            return [*declared, *undeclared()]
        return declared

    def blockers(self, case: Case) -> list[Case]:
        return [cases.get(self.state, address) for address in case.blockers]

    def holds(self, case: Case, target: str, decision: str = "") -> list[Hold]:
        pipeline = self.pipeline_of(case)
        target_stage = pipeline[target]
        children = []
        if pipeline[case.stage].wait_for_children or target_stage.wait_for_children:
            children = [cases.get(self.state, address) for address in case.children]
        related = rules.RelatedCases(blockers=self.blockers(case), children=children, run=self.run)
        return list(rules.holds(pipeline, case, target_stage, related, decision))

    def first_hold(self, case: Case, target: str, decision: str = "") -> Hold | None:
        holds = self.holds(case, target, decision)
        return holds[0] if holds else None

    def require_clear(self, case: Case, target: str, decision: str = "") -> None:
        hold = self.first_hold(case, target, decision)
        if hold:
            raise Refusal(case.address, hold)

    def enter(self, case: Case, stage: Stage, kind: str, **detail: Any) -> Case:
        """Put the case in a stage. The checks have been made."""
        if case.stage:
            self.leave(case)
            detail = {"from": case.stage, **detail}
        chain = self.chain.entering(f"{case.pipeline}/{stage.id}")
        case = _on_entering(case, stage, chain)
        data = {"pipeline": case.pipeline, "key": case.key, "stage": stage.id}
        self.entered.append(events.Event(events.CASE_ENTERED, data, chain))
        if case.automation or case.children or case.held:
            self.touch(case.address)
        if stage.terminal:
            self.touch(case.parent, *case.dependents)
        place = cases.add_to_stage(self.state, case)
        return self.record(replace(case, place=place), kind, **detail, to=stage.id)

    def leave(self, case: Case) -> None:
        cases.remove_from_stage(self.state, case)
        run = rules.running(case)
        if run and run != self.run:
            asked = runs.ask_to_cancel(self.state, run, f"{case.address} leaving {case.stage}")
            self.fired.append(asked)


def _on_entering(case: Case, stage: Stage, chain: Chain) -> Case:
    """The case as it is once it is in the stage."""
    version = case.version + 1
    reviews = case.reviews
    if stage.kind == REVIEW:
        reviews = reviews | {stage.id: CaseReview()}
    automation = case.automation  # an earlier stage's is kept, since a retry may go back to it
    if stage.on_enter.workflow:
        automation = Automation(stage=stage.id, entry=version, chain=chain)
    elif automation and automation.stage == stage.id:
        automation = None
    return replace(
        case,
        stage=stage.id,
        version=version,
        ended=stage.kind if stage.terminal else "",
        drift=(),
        suggestion=None,
        reviews=reviews,
        automation=automation,
    )
