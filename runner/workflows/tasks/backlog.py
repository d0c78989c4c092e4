"""Filing an item, so that a routine's code change takes the loop's gate like any other."""

from typing import Any

from runner.backlog.backlog import Backlog
from runner.backlog.item import CANCELLED, DONE, OPEN, Item
from runner.core.errors import SetupError, UaError
from runner.core.formats.text import one_line
from runner.stable import edits
from runner.stable.branch import Stable
from runner.workflows.lifecycle.waiting import Items
from runner.workflows.store.runs import Status
from runner.workflows.tasks.attempt import Attempt, AttemptResult, failed

FILED_BY = "filed_by"  # the item's field that holds `RUN/TASK`
FILED_AS = "filed_as"  # and the one that holds the task's key, which outlasts a new title
MAX_TITLE = 1000


def perform(attempt: Attempt) -> AttemptResult:
    stable = Stable(attempt.context.project)
    filer = f"{attempt.job.facts.run_id}/{attempt.job.key}"
    fields = _fields(attempt)
    items = Items(attempt.context.project)

    def add_once(backlog: Backlog) -> Backlog:
        if _existing_item(backlog, filer, fields[FILED_AS], items):
            return backlog
        item_id = backlog.fresh_id(fields["title"])
        return backlog.put(Item({"id": item_id, **fields, "status": OPEN, FILED_BY: filer}))

    try:
        item = _existing_item(edits.edit(stable, "add", add_once).after, filer, fields[FILED_AS], items)
    except SetupError:
        raise
    except UaError as error:
        attempt.say(str(error))
        return failed("the item could not be filed")
    assert item
    if item.fields.get(FILED_BY) != filer:
        status = "done, and not yet merged" if item.status == DONE else item.status
        attempt.say(f"nothing was filed, since {item.id} has the same key and is {status}")
    attempt.out(f"{item.id}\n".encode())
    if attempt.task.wait:
        return verdict(Items(attempt.context.project), item.id, until_merged=attempt.task.wait == "merged")
    return AttemptResult(item=item.id)


def verdict(items: Items, item_id: str, until_merged: bool) -> AttemptResult:
    """For a task that waits."""
    item = items.get(item_id)
    if not item:
        return AttemptResult(Status.FAILED, f"the item {item_id} is gone", permanent=True, item=item_id)
    if items.is_under_way(item_id, until_merged):
        reason = f"for the item {item_id}{' to be merged' if until_merged else ''}"
        return AttemptResult(Status.WAITING, reason, item=item_id, waits_for_merge=until_merged)
    if item.status == DONE:
        return AttemptResult(item=item_id)
    return AttemptResult(Status.FAILED, f"the item {item_id} is {item.status}", permanent=True, item=item_id)


def _existing_item(backlog: Backlog, filer: str, key: str, items: Items) -> Item | None:
    """The one that an earlier attempt filed; or else one with the same key, unless the base branch has its change."""
    for item in backlog.items.values():
        if item.fields.get(FILED_BY) == filer:
            return item
    namesakes = [item for item in backlog.items.values() if item.fields.get(FILED_AS, item.title) == key]
    standing = [item for item in namesakes if item.status != DONE or items.awaits_merge(item)]
    return min(standing, key=lambda item: item.status == CANCELLED, default=None)


def _fields(attempt: Attempt) -> dict[str, Any]:
    def fill(template: str) -> str:
        return attempt.without_secrets(attempt.scope.fill(template))

    task = attempt.task
    title = one_line(fill(task.title))[:MAX_TITLE]
    if not title:
        raise SetupError("the item's title is empty", "check the values in it")
    key = one_line(fill(task.key))[:MAX_TITLE]
    if task.key and not key:
        raise SetupError("the item's key is empty", "check the values in it")
    fields: dict[str, Any] = {"title": title, FILED_AS: key or title}
    for name, texts in (("motivation", task.motivation), ("acceptance", task.acceptance)):
        if len(texts) == 1:
            fields[name] = fill(texts[0])
        elif texts:
            fields[name] = [fill(text) for text in texts]
    return fields
