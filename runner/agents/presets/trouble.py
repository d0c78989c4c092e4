"""Reading the error that ended a call. Only that is read: an agent's other words never steer the loop."""

import re
import time
from contextlib import suppress
from datetime import datetime, timedelta, timezone

from runner.agents.output.reply import CallOutcome, Reply
from runner.core.errors import SetupError
from runner.core.formats.clock import seconds

_BY_STATUS = {
    401: CallOutcome.LOGIN,
    402: CallOutcome.LIMITED,
    403: CallOutcome.LOGIN,
    429: CallOutcome.LIMITED,
}
_BAD_REQUEST_STATUSES = (400, 413, 422)
_STATED_STATUS = r"(?:status|error|code)\W{1,3}([45]\d\d)\b"

_LIMIT_WORDS = r"usage limit|rate.?limit|quota|too many requests|credit balance|out of credits|hit your limit"
_LOGIN_WORDS = r"auth(?!or\b)|api.?key|\b(log|sign)(ged|ned)? ?in\b|(access|refresh) token|PermissionDenied"
_BAD_REQUEST_WORDS = (
    r"context.?(window|length|overflow)|too (long|large)|OutputLength|policy|flagged|invalid.?request|bad.?request"
)

_ITEM_WORDS = r"context.?(window|length|overflow)|too (long|large)|\bimage|\bpdf\b|flagged|(usage|content).?polic"
_PASSING_WORDS = r"temporar|overloaded|capacity|try again (later|in|at)"
_MODEL_WORDS = (
    r"model.?not.?found|(unknown|invalid|unsupported) model|not a valid model|provider not provided"
    r"|litellm.NotFoundError"
    r"|access to (the |this )?model|(allowed|permitted|authorized|verified) to use (the |this )?model"
    r"|\bmodels?\b.{0,120}(not (found|exist|supported|available|allowed|enabled)|no longer|deprecated|retired"
    r"|decommissioned|discontinued|end.of.(its.)?life|identifier is invalid)"
)
_SETTING_WORDS = (
    r"(unsupported|unknown|unrecognized)[ _](parameter|value|request argument)|UnsupportedParams|invalid.(json.)?schema"
    r"|does not support (the )?(effort|thinking|tool)|anthropic-beta"
)
_ACCOUNT_WORDS = (
    r"(organization|account) (has been|is|was) (disabled|deactivated|suspended)|organization must be verified"
    r"|(location|country|region|territory) (is )?not supported"
)


def trouble(message: str, status: object = None, resets_at: float | None = None) -> Reply:
    """An error from the model's service. Unless the request itself was at fault, the item is not to blame.

    One that neither another item nor waiting would cure is raised, as a fault of the set-up.
    """
    if not isinstance(status, int):
        status = _stated_status(message)
    outcome = _outcome(message, status)
    if outcome != CallOutcome.LIMITED and status < 500:
        _check_set_up(message, status)
    if outcome == CallOutcome.LIMITED:
        return Reply(outcome, message, resets_at=resets_at or _reset_time(message))
    return Reply(outcome, message)


def _check_set_up(message: str, status: int) -> None:
    def says(words: str) -> bool:
        return bool(re.search(words, message, re.IGNORECASE))

    if says(_ITEM_WORDS) or says(_PASSING_WORDS):
        return
    if says(_ACCOUNT_WORDS):
        hint = "see the provider about it, or choose another `agent` in .ua/config.yaml"
        raise SetupError("the agent's provider refuses this account", hint, message)
    if says(_SETTING_WORDS):
        hint = "check the agent's version, its own settings, and its `args` in .ua/config.yaml"
        raise SetupError("the agent's model refuses one of its settings", hint, message)
    if status == 404 or says(_MODEL_WORDS):
        raise no_model(message)


def no_model(output: str) -> SetupError:
    hint = "name another in the agent's own settings, or with `args: [--model, NAME]` in .ua/config.yaml"
    return SetupError("the agent's model is unknown, retired or closed to this account", hint, output)


def _stated_status(message: str) -> int:
    stated = re.search(_STATED_STATUS, message, re.IGNORECASE)
    return int(stated[1]) if stated else 0


def _outcome(message: str, status: int) -> CallOutcome:
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if status >= 500:
        return CallOutcome.DOWN
    if re.search(_LIMIT_WORDS, message, re.IGNORECASE):
        return CallOutcome.LIMITED
    if re.search(_LOGIN_WORDS, message, re.IGNORECASE):
        return CallOutcome.LOGIN
    if status in _BAD_REQUEST_STATUSES or re.search(f"{_BAD_REQUEST_WORDS}|{_ITEM_WORDS}", message, re.IGNORECASE):
        return CallOutcome.FAILED
    return CallOutcome.DOWN


def _reset_time(message: str) -> float | None:
    text = " ".join(message.split())
    with suppress(ValueError):
        for read in (_local_time, _time_with_offset, _time_after_wait):
            instant = read(text)
            if instant is not None:
                return instant
    return None


def _local_time(text: str) -> float | None:
    """As in "again at 1:20 PM", or "again at Jan 6th, 2027 11:20 AM"."""
    found = re.search(r"again at (?:(?P<day>\w{3} \d+)\w\w, (?P<year>\d{4}) )?(?P<time>\d+:\d\d [AP]M)", text)
    if not found:
        return None
    date = time.strftime("%b %d %Y")
    if found["day"]:
        date = f"{found['day']} {found['year']}"
    return datetime.strptime(f"{date} {found['time']}", "%b %d %Y %I:%M %p").astimezone().timestamp()


def _time_with_offset(text: str) -> float | None:
    """As in "2026-11-09 00:02:50 UTC+8"."""
    found = re.search(r"(?P<time>\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) UTC(?P<hours>[-+]\d+)", text)
    if not found:
        return None
    wall_time = datetime.fromisoformat(found["time"])
    zone = timezone(timedelta(hours=int(found["hours"])))
    return wall_time.replace(tzinfo=zone).timestamp()


def _time_after_wait(text: str) -> float | None:
    """As in "reset after 2h0m30s"."""
    found = re.search(r"(?:again|retry|resets?) (?:in|after) (?P<wait>(?:[\d.]+ ?[dhms][a-z]* ?)+)", text)
    if not found:
        return None
    return time.time() + seconds(found["wait"])
