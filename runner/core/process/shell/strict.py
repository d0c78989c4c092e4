"""Running a script so that no failure in it goes unnoticed.

`set -e` passes over a failed `!`, and over `make && echo ok` when make fails. So `; (exit $?)` goes after each. That
means the same, except that `set -e` now sees the failure. `pipefail` takes `yes | head` for a failure, and turns
`! make | grep error` into a success when make fails. So a pipeline is followed by a test of its parts.
"""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from runner.core.process.shell.lexer import Unreadable
from runner.core.process.shell.structure import CommandList, Insertion, Pipeline, command_lists, with_insertions

# On one line, so that the shell's messages give the script's own line numbers. 141 is death by SIGPIPE.
_FUNCTIONS = (
    '_ua_or_exit() { [ "$1" = 0 ] || exit "$1"; }; '
    '_ua_pipe() { while [ "$#" -gt 1 ]; do case $1 in 0|141) shift;; *) return "$1";; esac; done; return "$1"; }; '
    "set -e; "
)
SHOW_STATUS = "; (exit $?) "
_OR_EXIT = "; _ua_or_exit $? "


@dataclass(frozen=True)
class Dialect:
    prelude: str
    pipe_statuses: str

    def around(self, start: int, end: int) -> list[Insertion]:
        """What gives a pipe the status of its first part that failed."""
        return [(start, "{ "), (end, f"; _ua_pipe {self.pipe_statuses}; }} ")]


BASH = Dialect(_FUNCTIONS, '"${PIPESTATUS[@]}"')
SH = Dialect(f"(set -o pipefail) 2>/dev/null && set -o pipefail; {_FUNCTIONS}", "$? 0")


def strict_argv(script: str) -> list[str]:
    """Arguments that run `script`, and fail if any command or any part of a pipe does."""
    if bash := shutil.which("bash"):
        return [bash, "--norc", "-c", _rewritten(script, BASH), "bash"]
    return ["/bin/sh", "-c", _rewritten(script, SH), "sh"]


@lru_cache(maxsize=32)
def _rewritten(script: str, dialect: Dialect) -> str:
    try:
        lists = command_lists(script)
    except Unreadable:
        return dialect.prelude + script  # the shell will say what is wrong with it
    insertions = [insertion for found in lists for insertion in _status_tests(found, dialect)]
    return dialect.prelude + with_insertions(script, insertions)


def _status_tests(found: CommandList, dialect: Dialect) -> Iterator[Insertion]:
    for pipeline in found.pipelines:
        if pipeline.has_pipe and not pipeline.is_asked and pipeline.followed_by != "&":
            yield from dialect.around(pipeline.start, pipeline.end)
    if found.is_in_background:  # nobody waits for its status
        return
    for pipeline in before_and(found):
        yield pipeline.end, SHOW_STATUS
    last = found.pipelines[-1]
    if found.is_top_level:
        yield last.end, _OR_EXIT
    elif last.is_negated:
        yield last.end, SHOW_STATUS


def before_and(found: CommandList) -> list[Pipeline]:
    """Those that are followed by `&&`, with no `||` further on to take their failure."""
    hidden: list[Pipeline] = []
    for pipeline in found.pipelines:
        if pipeline.followed_by == "||":
            hidden.clear()
        elif pipeline.followed_by == "&&":
            hidden.append(pipeline)
    return [] if found.is_in_background else hidden
