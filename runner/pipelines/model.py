"""What a pipeline says. Its keys are defined in `schemas/pipeline.schema.json`."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec

from runner.core.errors import SetupError
from runner.core.formats.text import suggest
from runner.workflows.definition.model import listed

# The kinds of stage, besides "working".
REVIEW = "review"
DONE = "done"
CANCELLED = "cancelled"

APPROVE = "approve"
REJECT = "reject"
CHANGES = "changes"
DECISIONS = (APPROVE, REJECT, CHANGES)


@dataclass(frozen=True)
class OnEnter:
    workflow: str = ""
    save: dict[str, str] = field(default_factory=dict)
    on_success: str = ""
    on_failure: str = ""


@dataclass(frozen=True)
class Stage:
    id: str
    name: str = ""
    description: str = ""
    kind: str = "working"
    enabled: bool = True
    required_fields: tuple[str, ...] = ()
    approve_to: str = ""
    reject_to: str = ""
    changes_to: str = ""
    approvers: tuple[str, ...] = ()
    wait_for_children: bool = False
    auto_advance: str | bool = False
    carry_over: tuple[str, ...] = ()
    on_enter: OnEnter = field(default_factory=OnEnter)

    @property
    def terminal(self) -> bool:
        return self.kind in (DONE, CANCELLED)

    @property
    def decisions(self) -> dict[str, str]:
        """Each decision that can be made here, and the stage that it leads to."""
        targets = {APPROVE: self.approve_to, REJECT: self.reject_to, CHANGES: self.changes_to}
        return {decision: target for decision, target in targets.items() if target}

    def lets_decide(self, actor: str) -> bool:
        return not self.approvers or actor.lower() in (approver.lower() for approver in self.approvers)

    @property
    def targets(self) -> dict[str, str]:
        """Each key that names a stage, and that stage."""
        named = {
            "approve_to": self.approve_to,
            "reject_to": self.reject_to,
            "changes_to": self.changes_to,
            "on_success": self.on_enter.on_success,
            "on_failure": self.on_enter.on_failure,
        }
        if isinstance(self.auto_advance, str):
            named["auto_advance"] = self.auto_advance
        return {key: target for key, target in named.items() if target}


@dataclass(frozen=True)
class Pipeline:
    name: str
    stages: tuple[Stage, ...]
    version: str = ""
    description: str = ""
    transitions: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @cached_property
    def by_id(self) -> dict[str, Stage]:
        return {stage.id: stage for stage in self.stages}

    def __getitem__(self, stage: str) -> Stage:
        self.require_stage(stage)
        return self.by_id[stage]

    def require_stage(self, stage: str) -> None:
        if stage not in self.by_id:
            hint = suggest(stage, self.by_id, f"its stages are {', '.join(self.by_id)}")
            raise SetupError(f"{self.name} has no stage {stage!r}", hint)

    def edges(self, stage: str) -> list[str]:
        targets = list(self.transitions.get(stage, ()))
        targets += self.by_id[stage].targets.values()
        return list(dict.fromkeys(targets))

    def advances_to(self, stage: Stage) -> str:
        if stage.auto_advance is not True:
            return stage.auto_advance or ""
        for target in self.edges(stage.id):
            if self.by_id[target].kind != CANCELLED:
                return target
        return ""

    def reachable(self, start: str, avoiding: str = "") -> list[Stage]:
        if start == avoiding:
            return []
        found = [start]
        for stage in found:  # which grows as it is walked
            for target in self.edges(stage):
                if target != avoiding and target not in found:
                    found.append(target)
        return [self.by_id[stage] for stage in found]

    def is_final(self, stage: str) -> bool:
        """Can a case in this stage never be open again?"""
        return all(further.terminal for further in self.reachable(stage))

    def lies_past(self, stage: str, review: str) -> bool:
        """Can a case get from `stage` to done without that review?"""
        return any(further.kind == DONE for further in self.reachable(stage, avoiding=review))

    def acts_on_approval(self, stage: str, review: str) -> bool:
        """The stage that makes the changes which a reviewer asks for does not, wherever it leads."""
        if stage == self.by_id[review].approve_to:
            return True
        return stage != self.by_id[review].changes_to and self.lies_past(stage, review)

    def required_after(self, review: str) -> set[str]:
        required: set[str] = set()
        for stage in self.reachable(self.by_id[review].approve_to, avoiding=review):
            required.update(stage.required_fields)
        return required


def build(given: dict[str, Any], stem: str) -> Pipeline:
    """From a value that meets the schema."""
    transitions = {stage: targets or [] for stage, targets in given.get("transitions", {}).items()}
    keys = {
        "name": given.get("name", stem).strip(),
        "stages": [listed(stage, "required_fields", "approvers", "carry_over") for stage in given["stages"]],
        "transitions": listed(transitions, *transitions),
    }
    return msgspec.convert(given | keys, Pipeline)
