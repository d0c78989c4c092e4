"""A message, through Apprise."""

import shutil
import sys

from runner.core.errors import SetupError
from runner.core.process import launch
from runner.core.process.output import masked
from runner.core.project.config import Config
from runner.core.project.notify import sender
from runner.workflows.tasks.attempt import Attempt, AttemptResult, failed

_MACOS = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")


def perform(attempt: Attempt) -> AttemptResult:
    """`system` is the desktop, and whoever hears of the loop's trouble."""
    channel = attempt.task.channel
    urls = [attempt.context.secrets.fill(url) for url in _urls_of(channel, attempt.config)]
    title = f"ua: {attempt.job.facts.workflow}"
    message = masked(attempt.scope.fill(attempt.task.message), attempt.masks)
    attempt.out(message.encode(errors="replace") + b"\n")
    shown = channel == "system" and _show_on_desktop(attempt, title, message[:1000].replace("\0", ""))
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


def _show_on_desktop(attempt: Attempt, title: str, message: str) -> bool:
    if sys.platform == "darwin":
        argv = ["osascript"]
        for line in _MACOS:
            argv += ["-e", line]
        argv += [title, message]
    else:
        markup = message.replace("&", "&amp;").replace("<", "&lt;")
        argv = ["notify-send", "--", title, markup]
    if not shutil.which(argv[0]):
        return False
    command = launch.Command(argv, attempt.context.project.repo.root, timeout=5)
    return launch.run(command, lambda _: None, attempt.err).ok
