"""A workflow's own keys: its variables, inputs, triggers and the like."""

import re
from datetime import UTC, datetime, timedelta

from runner.core.errors import SetupError
from runner.core.formats import templates
from runner.core.formats.documents import Place
from runner.workflows.definition import conditions, inputs
from runner.workflows.definition.model import Input, Trigger, braced, references_within
from runner.workflows.store import events
from runner.workflows.validation.checked_file import CheckedFile
from runner.workflows.validation.references import (
    FALLBACK_NAMES,
    require_final_statuses,
    require_known,
    require_no_stray_dollar,
)

_TAG_SLIPS = {
    r"^refs/": "leave out refs/tags/",
    r"^!": "no pattern excludes tags; give a task an `if` on event.tag",
    r"[\]*]\+|[\\^]": "patterns are as in a shell, with *, ? and [0-9]: write v[0-9]*",
    r"[\s,]": "write a list: [v*, release-*]",
}
_LONGEST_LIFE = timedelta(days=184)


def check_env(checked: CheckedFile) -> None:
    for name, value in checked.workflow.env.items():
        with checked.at("env", name):
            require_no_stray_dollar(value or "")
            references = references_within(value)
            for reference in references:
                require_known(checked, reference, ())
            for reference in checked.graph.expand(references):
                if reference.startswith("tasks.") or reference == "run.status":
                    cause = f"{braced(reference)} is not known when the first task starts"
                    raise SetupError(cause, "move it to the `env` of the task that needs it")


def check_settings(checked: CheckedFile) -> None:
    for name, rules in checked.workflow.inputs.items():
        with checked.at("inputs", name):
            _require_valid_input(name, rules)
    for name, value in checked.workflow.variables.items():
        with checked.at("variables", name):
            for text in templates.texts(value):
                require_no_stray_dollar(text)
                for reference in templates.references(text):
                    require_known(checked, reference, FALLBACK_NAMES)
    for index, trigger in enumerate(checked.workflow.triggers):
        _check_trigger(checked, trigger, ("triggers", index))
    _check_on_error(checked)
    _check_expiry(checked)


def _check_on_error(checked: CheckedFile) -> None:
    fallback = checked.workflow.on_error.fallback_task
    if fallback and fallback not in checked.workflow.by_id:
        checked.warn(("on_error", "fallback_task"), f"the fallback_task {fallback!r} is not defined, so none will run")
    if checked.workflow.on_error.interval >= 86400:
        checked.fault(("on_error", "interval"), "the interval must be under 24h", "shorten it")


def _check_expiry(checked: CheckedFile) -> None:
    latest = (datetime.now(UTC) + _LONGEST_LIFE).date()
    if checked.workflow.expires and datetime.fromisoformat(checked.workflow.expires).date() > latest:
        checked.fault(("expires",), "expires is over six months ahead", f"write {latest} or earlier, or leave it out")


def _check_trigger(checked: CheckedFile, trigger: Trigger, place: Place) -> None:
    if trigger.condition:
        with checked.at(*place, "condition"):
            conditions.parse(trigger.condition)
            if trigger.event == events.RUN_FINISHED:
                require_final_statuses(trigger.condition, r"(event\.)?status")
    _check_event_name(checked, trigger.event, (*place, "event"))
    if len(trigger.secret_names) < len(trigger.secret):
        hint = "write '{{secrets.NAME}}', and keep the value out of git"
        checked.fault((*place, "secret"), "a webhook's secret must be a reference", hint)
    for pattern in trigger.tags:
        with checked.at(*place, "tags"):
            _require_tag_pattern(pattern)
    if trigger.tags and trigger.paths and not trigger.branch:
        checked.fault((*place, "paths"), "paths do not apply to tags", "take them out, or add a `branch` for them")
    if trigger.type in ("schedule", "change"):
        lacking = inputs.lacking(checked.workflow)
        if lacking:
            checked.warn(place, f"this trigger can never start a run: the input {lacking[0]} has no default")


def _check_event_name(checked: CheckedFile, event: str, place: Place) -> None:
    prefix = event.partition(".")[0]
    similar = [name for name in events.BUILT_IN if name.partition(".")[0] == prefix]
    if similar and event not in similar:
        checked.warn(place, f"only `ua emit` fires {event}; ua itself has {' and '.join(similar)}")


def _require_tag_pattern(pattern: str) -> None:
    for slip, hint in _TAG_SLIPS.items():
        if re.search(slip, pattern):
            raise SetupError(f"{pattern!r} would not match the tags that it means", hint)


def _require_valid_input(name: str, rules: Input) -> None:
    is_select = rules.type == "select"
    if is_select != bool(rules.options):
        raise SetupError(f"the input {name} needs both `type: select` and `options`, or neither", "add one")
    if rules.default is not None:
        inputs.require_type(name, rules, rules.default)
