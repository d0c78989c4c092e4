"""What this clone last showed of each case. A person's decision is for that."""

from collections.abc import Iterable, Mapping

from runner.core.git.repo import Repo
from runner.core.git.state import digest
from runner.core.project import seen
from runner.pipelines.case_transaction import Refusal
from runner.pipelines.cases import Case, Hold
from runner.workflows.store.causes import enclosing_run


class ChangedSinceShown(Refusal):
    def __init__(self, case: Case) -> None:
        hint = "it is shown above; if your decision stands, run the command again"
        super().__init__(case.address, Hold("changed_since_shown", "it has changed since you last saw it", hint))
        self.case = case


def outline(case: Case) -> dict[str, str]:
    """The versions of all but its documents' text, which can be shown apart. Of its stages, only a review counts."""
    versions = {_key(case): digest(case.suggestion, sorted(case.fields.items()), sorted(case.documents))}
    if case.is_in_review:
        versions[_key(case, "review")] = case.stage
    return versions


def document(case: Case, name: str) -> dict[str, str]:
    return {_key(case, "document", name): case.documents[name]}


def _key(case: Case, *part: str) -> str:
    return f"case/{digest(case.address, *part)}"


def whole(case: Case) -> dict[str, str]:
    versions = outline(case)
    for name in case.documents:
        versions |= document(case, name)
    return versions


def note(repo: Repo, versions: Mapping[str, str]) -> None:
    """What a task reads, nobody has seen."""
    if not enclosing_run():
        seen.note(repo, versions)


def require_unchanged(case: Case, last_shown: Mapping[str, str] | None) -> None:
    """What was never shown has not changed."""
    known = last_shown or {}
    if any(known.get(key, version) != version for key, version in whole(case).items()):
        raise ChangedSinceShown(case)


def follow(repo: Repo, own_changes: Iterable[tuple[Case, Case]]) -> None:
    """Takes each case before and after. A person's own change to what they have seen counts as seen."""
    known = seen.versions(repo)
    versions: dict[str, str] = {}
    for before, after in own_changes:
        old = whole(before)
        if not known.keys() & old.keys():
            continue
        versions |= dict(whole(after).items() - old.items())
        fields_key = _key(before)
        if known.get(fields_key) != old[fields_key]:  # it also covers fields that someone else has set
            versions.pop(fields_key, None)
    note(repo, versions)
