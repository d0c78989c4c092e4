"""Commits that stable took from the base branch, and that a reset or an amend has since removed from it.

To git they now look like stable's own, so a merge would bring them back. A trailer says which commit of the base
stable has taken; where stable only fast-forwarded, the base's reflog does.
"""

from runner.iterations import log
from runner.stable.absorbed import ancestor
from runner.stable.branch import Stable
from runner.stable.changes import CommittedChange, history
from runner.stable.trailers import BASE
from runner.stable.unmerged import unmerged


def former_base(stable: Stable, tip: str, base: str) -> str | None:
    """The last commit that stable took from the base, if the base no longer has it."""
    if stable.contains(base, tip):
        return None
    noting = history(stable.repo, "-1", "--first-parent", f"--grep=^Ua-{BASE}: ", tip, f"^{base}")
    fork = stable.repo.git.ask("merge-base", "--fork-point", stable.project.base_ref, tip)
    taken = fork
    if noting and (not fork or stable.contains(noting[0].commit, fork)):
        taken = stable.repo.commit(noting[0].trailers.get(BASE, ""))
    if not taken or taken == base or stable.contains(base, taken) or not stable.contains(tip, taken):
        return None
    return taken


def dropped(stable: Stable, former: str, base: str) -> list[CommittedChange]:
    """People's commits only: to undo the merge of stable's work puts that up for review again."""
    changes = history(stable.repo, "--first-parent", former, f"^{base}")
    return [change for change in changes if _is_peoples_code(stable, change)]


def code_ancestor(stable: Stable, tip: str, base: str) -> str:
    """The ancestor for merging the base's code, with which the merge takes the dropped commits out."""
    found = ancestor(stable, tip, base)
    if not stable.contains(tip, base):
        found = unmerged(stable, tip, base).with_copies(found)
    former = former_base(stable, tip, base)
    for change in dropped(stable, former, base) if former else ():
        merged = stable.records.merge_code(change.parents[0], found, change.commit)
        if not merged.conflicts:
            found = stable.repo.objects.scratch_commit(merged.tree)
    return found


def _is_peoples_code(stable: Stable, change: CommittedChange) -> bool:
    if change.trailers or not change.parents:
        return False
    objects = stable.repo.objects
    parent = change.parents[0]
    brings_items = objects.id(f"{parent}:{log.PATH}") != objects.id(f"{change.commit}:{log.PATH}")
    return not brings_items and not stable.records.same_code(parent, change.commit)
