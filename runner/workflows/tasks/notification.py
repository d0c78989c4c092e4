"""A message, through Apprise."""

from runner.core.errors import SetupError
from runner.core.project import desktop
from runner.core.project.config import Config
from runner.core.project.notify import sender
from runner.workflows.tasks.attempt import Attempt, AttemptResult, failed


def perform(attempt: Attempt) -> AttemptResult:
    """`system` is the desktop, and whoever hears of the loop's trouble."""
    channel = attempt.task.channel
    urls = [attempt.context.secrets.fill(url) for url in _urls_of(channel, attempt.config)]
    title = f"ua: {attempt.job.facts.workflow}"
    message = attempt.without_secrets(attempt.scope.fill(attempt.task.message))
    attempt.out(message.encode(errors="replace") + b"\n")
    shown = channel == "system" and desktop.show(title, message, attempt.err)
    if not urls and not shown:
        hint = "add a URL under notify in .ua/config.yaml"
        raise SetupError("the message has nowhere to go: notify is not set, and no desktop showed it", hint)
    if urls and message.strip():
        delivered = attempt.within_time(lambda: sender(urls)(title, message))
        if not delivered:
            return failed(f"the message to {channel} could not be delivered")
    return AttemptResult()


def _urls_of(channel: str, config: Config) -> list[str]:
    if channel in config.channels:
        return [config.channels[channel]]
    if channel == "system":
        return list(config.notify)
    raise SetupError(f"there is no channel {channel!r}", "add it under channels in .ua/config.yaml")
