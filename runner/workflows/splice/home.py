"""Where a value that starts with `~/` means the home folder.

That is the folder of the machine where the command runs, so a mark stands for it until the command is started.
"""

import re
from collections.abc import Iterator, Sequence

from runner.core.process.shell.syntax import HOLE, Hole, Quoting, SimpleCommand, Word

MARK = "\0"  # no value that a command takes holds one
_BEFORE_A_PATH = re.compile(r"([\w-]+\+?=(\((.*\()?)?)?", re.DOTALL)  # nothing, `--to=`, `dir=` or `dirs=(`


def marked(value: str) -> str:
    if value == "~" or value.startswith("~/"):
        return MARK + value[1:]
    return value


def path_holes(commands: Sequence[SimpleCommand]) -> Iterator[Hole]:
    """The templates that start a word, or follow its `=`. Single quotes keep a value as text."""
    for command in commands:
        for word in _possible_paths(command):
            before = ""
            for hole, text in zip(word.holes, word.text.split(HOLE), strict=False):
                before += text
                if hole.quoting != Quoting.SINGLE and _BEFORE_A_PATH.fullmatch(before):
                    yield hole
                before += HOLE


def _possible_paths(command: SimpleCommand) -> list[Word]:
    """What is only printed, or fed to a program, is text."""
    files = [word for sign, word in command.redirections if "<<" not in sign]
    if command.words and command.words[0].text in ("echo", "printf"):
        return files
    return [*command.words, *files]
