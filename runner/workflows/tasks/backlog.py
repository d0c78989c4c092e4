"""Filing an item, so that a routine's code change takes the loop's gate like any other."""

from typing import Any

from runner.backlog.backlog import Backlog
from runner.backlog.item import BLOCKED, DONE, OPEN, Item
from runner.core.errors import SetupError, UaError
from runner.core.formats.text import one_line
from runner.core.process.output import masked
from runner.stable import edits
from runner.stable.branch import Stable
from runner.workflows.store.runs import Status
from runner.workflows.tasks.attempt import Attempt, AttemptResult, failed

FILED_BY = "filed_by"  # the item's field that holds `RUN/TASK`
FILED_AS = "filed_as"  # and the one that holds the task's key, which outlasts a new title
MAX_TITLE = 1000


def perform(attempt: Attempt) -> AttemptResult:
    stable = Stable(attempt.context.project)
    filer = f"{attempt.job.facts.run_id}/{attempt.job.key}"
    fields = _fields(attempt)

    def add_once(backlog: Backlog) -> Backlog:
        if _existing_item(backlog, filer, fields[FILED_AS]):
            return backlog
        item_id = backlog.fresh_id(fields["title"])
        return backlog.put(Item({"id": item_id, **fields, "status": OPEN, FILED_BY: filer}))

    try:
        item = _existing_item(edits.edit(stable, "add", add_once).after, filer, fields[FILED_AS])
    except SetupError:
        raise
    except UaError as error:
        attempt.say(str(error))
        return failed("the item could not be filed")
    assert item
    if item.fields.get(FILED_BY) != filer:
        attempt.say(f"nothing was filed, since {item.id} has the same key and is {item.status}")
    attempt.out(f"{item.id}\n".encode())
    if attempt.task.wait:
        return verdict(item.id, item)
    return AttemptResult(item=item.id)


def verdict(item_id: str, item: Item | None) -> AttemptResult:
    """For a task that waits."""
    if not item:
        return AttemptResult(Status.FAILED, f"the item {item_id} is gone", permanent=True, item=item_id)
    if item.status == OPEN:
        return AttemptResult(Status.WAITING, f"for the item {item_id}", item=item_id)
    if item.status == DONE:
        return AttemptResult(item=item_id)
    return AttemptResult(Status.FAILED, f"the item {item_id} is {item.status}", permanent=True, item=item_id)


def _existing_item(backlog: Backlog, filer: str, key: str) -> Item | None:
    """The one that an earlier attempt filed, or else an unfinished one with the same key."""
    for item in backlog.items.values():
        if item.fields.get(FILED_BY) == filer:
            return item
    for item in backlog.items.values():
        if item.status in (OPEN, BLOCKED) and item.fields.get(FILED_AS, item.title) == key:
            return item
    return None


def _fields(attempt: Attempt) -> dict[str, Any]:
    def fill(template: str) -> str:
        return masked(attempt.scope.fill(template), attempt.masks)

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
