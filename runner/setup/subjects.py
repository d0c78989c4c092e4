"""Finding subjects that the repository's commit-msg hook accepts."""

import json
from dataclasses import dataclass, field

from runner.core.project.project import Project
from runner.iterations.subjects import ITEM
from runner.stable.committer import subject_from
from runner.stable.trailers import message
from runner.stable.vetting import HookRefuses, ask_hook, hook_job
from runner.workspace.hooks import has_hook
from runner.workspace.steps import Steps
from runner.workspace.transcript import Transcript

_FIRST_COMMITS = ("Set up ua", "chore: set up ua", "chore: Set up ua")
_OTHERS = {
    "item": ("feat({{id}}): {{title}}", "feat({{id}}): {{lowercase_title}}", "feat: {{lowercase_title}}", "{{title}}"),
    "revert": ("revert({{id}}): {{lowercase_title}}", "revert: {{lowercase_title}}", "Revert {{title}}"),
    "record": ("chore: record {{id}} done", "Record {{id}} as done"),
    "note": ("chore: note {{id}} failed", "Note that {{id}} failed"),
    "abort": ("chore: record {{id}} aborted", "Record {{id}} as aborted"),
    "backlog": ("chore: {{action}} {{id}}", "Backlog: {{action}} {{id}}"),
    "merge": ("chore: merge {{id}}", "Merge {{id}}"),
}


@dataclass
class Accepted:
    first_commit: str = _FIRST_COMMITS[0]
    instead: dict[str, str] = field(default_factory=dict)  # by kind, where the hook refuses today's
    refused: list[str] = field(default_factory=list)  # the kinds for which it accepts none that ua knows

    @property
    def as_yaml(self) -> list[str]:
        lines = [f"  {kind}: {json.dumps(subject)}" for kind, subject in self.instead.items()]
        return ["messages:  # which your commit-msg hook accepts", *lines] if lines else []


def accepted(project: Project, commit: str) -> Accepted:
    if not has_hook(project.repo, "commit-msg"):
        return Accepted()
    with hook_job(project, commit, Transcript(project.repo)) as steps:
        found = Accepted(next((one for one in _FIRST_COMMITS if _passes(steps, message(one))), _FIRST_COMMITS[0]))
        for kind, others in _OTHERS.items():
            today = project.config.messages[kind]
            passing = next((one for one in (today, *others) if _passes(steps, _sample(kind, one))), None)
            if not passing:
                found.refused.append(kind)
            elif passing != today:
                found.instead[kind] = passing
    return found


def _sample(kind: str, template: str) -> str:
    subject = subject_from(template, "add-a-dark-theme", "add", "Add a dark theme")
    return message(subject, {ITEM: "add-a-dark-theme"} if kind == "item" else {})


def _passes(steps: Steps, text: str) -> bool:
    try:
        ask_hook(steps, text)
    except HookRefuses:
        return False
    return True
