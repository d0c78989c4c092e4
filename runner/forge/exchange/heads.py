"""The next commit of a pull request's branch. It carries code alone, so that ua's own files cause no conflict."""

from dataclasses import replace

from runner.review.choosing import Choice
from runner.review.offer import code_on_the_base
from runner.stable.absorbed import merge_base
from runner.stable.branch import Stable
from runner.stable.changes import history
from runner.stable.committer import Committer
from runner.stable.trailers import TAKES, with_more


def next_heads(stable: Stable, choice: Choice, head: str, may_add: bool, may_replace: bool) -> list[str]:
    """The best first. There is none if merging `head` gives what the changes give.

    A branch that is replaced merges in any style. One with a person's commit is only ever added to.
    """
    objects = stable.repo.objects
    base = choice.pending.base
    fresh = code_on_the_base(stable, choice)
    if not head:
        return [fresh]
    as_merged = objects.merge(*map(objects.tree, (merge_base(stable, head, base), base, head)))
    wanted = stable.records.transplant(fresh, records_of=as_merged.tree)
    if not as_merged.conflicts and as_merged.tree == wanted:
        return []
    committer = Committer(stable)
    named = "".join(change.message for change in history(stable.repo, head, f"^{base}"))
    takes = [commit for change in choice.changes for commit in change.commits if f"Ua-{TAKES}: {commit}" not in named]
    heads = []
    revised = objects.merge(as_merged.tree, objects.tree(head), wanted)
    if not as_merged.conflicts and not revised.conflicts and (may_add or not may_replace):
        newest = max((change.change for change in choice.changes), key=lambda change: change.time)
        heads.append(
            committer.copy(replace(newest, message=with_more(newest.message, TAKES, takes)), revised.tree, head)
        )
    if may_replace:
        return [*heads, fresh]
    subject = committer.subject("merge", stable.branches.base)
    return [*heads, committer.commit(objects.tree(fresh), [head, base], subject, {TAKES: takes})]
