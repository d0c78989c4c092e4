"""A message on this machine's desktop."""

import os
import shutil
import sys
from pathlib import Path

from runner.core.process import launch

_LONGEST = 1000
_MACOS = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")


def is_there() -> bool:
    return bool(shutil.which("osascript" if sys.platform == "darwin" else "notify-send"))


def show(title: str, message: str, err: launch.Sink = len) -> bool:
    if not is_there():
        return False
    message = message[:_LONGEST].replace("\0", "")
    if sys.platform == "darwin":
        argv = ["osascript", *(word for line in _MACOS for word in ("-e", line)), title, message]
    else:
        argv = ["notify-send", "--", title, message.replace("&", "&amp;").replace("<", "&lt;")]
    bus = os.environ.get("DBUS_SESSION_BUS_ADDRESS", f"unix:path=/run/user/{os.getuid()}/bus")  # cron does not set it
    return launch.run(launch.Command(argv, Path("/"), 5, {"DBUS_SESSION_BUS_ADDRESS": bus}), len, err).ok
