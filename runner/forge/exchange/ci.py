"""The checks of ua's pull requests. A log is a program's output, so it stays out of git and off the forge."""

from runner.backlog.comments import is_revising
from runner.backlog.links import link_of
from runner.core import files
from runner.core.formats.text import printable
from runner.forge.api.model import CheckState, CiCheck
from runner.forge.exchange import decide, effects
from runner.forge.exchange.context import Context
from runner.loop.records import ci_logs

_MOST_LOGS = 3


def watch(context: Context) -> None:
    items = {}
    for *_, item in context.pulls().values():
        head = context.head(link_of(item).branch)
        if head and item.id not in context.notes.waits and decide.watches_checks(item, head):
            items[head] = item
    checks = context.forge.checks(list(items))
    failing = [head for head in items if any(check.state == CheckState.FAILED for check in checks[head])]
    base = context.stable.base()
    on_base = context.forge.checks([base])[base] if failing else []
    for head in failing:
        with context.step():
            effects.apply(context, decide.about_checks(items[head], head, checks[head], on_base))
    for item in context.backlog.items.values():
        if link_of(item).failing_head and is_revising(item) and not context.options.dry_run:
            with context.step():
                _keep_log(context, link_of(item).failing_head, checks)


def _keep_log(context: Context, head: str, known: dict[str, list[CiCheck]]) -> None:
    """The clone that makes the revision may not be the one that asked for it."""
    path = ci_logs.path(context.stable.repo, head)
    if path.exists():
        return
    checks = known.get(head) or context.forge.checks([head])[head]
    failed = [check for check in checks if check.state == CheckState.FAILED]
    logs = [f"== {check.name}\n{context.forge.log_of(check, head)}" for check in failed[:_MOST_LOGS]]
    files.replace(path, context.stable.without_secrets(printable("\n\n".join(logs))), durable=False)
