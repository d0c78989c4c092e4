"""Making a task's script stop at its first failing line, and say which one that was.

`set -e` passes over `tar … && gzip …` when tar fails, which is what lets `[ -f x ] && …` work. So an `&&` after a
command that is no test becomes `; (exit $?) &&`. That means the same, except that `set -e` now sees the command fail.
The gate's `strict.py` is harsher: there a test that says no is a failure too.
"""

import re

from runner.core.process.shell.lexer import EXPANSION, Unreadable
from runner.core.process.shell.programs import commands, program_name, unwrapped
from runner.core.process.shell.structure import CommandList, Insertion, command_lists, with_insertions

_SHOW_STATUS = "; (exit $?) "
# On one line, so that the shell's messages give the script's own line numbers.
_LINE_REPORTER = (
    '_ua_at() { _ua_line=$1; return "$2"; }; '
    "trap '[ $? = 0 ] || "
    """echo "[ua] the script stopped at the command that starts on line $_ua_line" >&2' EXIT; """
)
_DISTURBED_BY_MARKS = re.compile(r"PIPESTATUS|\$\{?_\b|set +-\w*x|xtrace")
# Commands whose failure is an answer. A lone variable is one too, as in `$verbose && …`.
_TEST = re.compile(
    r"(\[|test|false|[efz]?grep|rg|cmp|diff|which|type|hash|pgrep|pidof|mountpoint"
    r"|command -[vV]|kill -0|git diff|git grep|systemctl( -\S+)* is-\w+)( .*)?"
    f"|{EXPANSION}",
    re.DOTALL,
)


def stopping_at_failure(script: str) -> str:
    try:
        lists = command_lists(script)
    except Unreadable:
        return f"set -e; {script}"  # the shell will say what is wrong with it
    insertions = [(position, _SHOW_STATUS) for found in lists for position in _hiding_failures(script, found)]
    marks = _line_marks(script, [found.pipelines[0].start for found in lists if found.is_top_level])
    if len(marks) < 2 or _DISTURBED_BY_MARKS.search(script):
        return "set -e; " + with_insertions(script, insertions)
    return f"{_LINE_REPORTER}set -e; " + with_insertions(script, insertions + marks)


def _hiding_failures(script: str, found: CommandList) -> list[int]:
    """Each `&&` that follows an action, and has no `||` after it."""
    if found.is_in_background:  # nobody waits for its status
        return []
    positions: list[int] = []
    for pipeline in found.pipelines:
        if pipeline.followed_by == "||":
            positions.clear()
        elif pipeline.followed_by == "&&" and not _is_test(script[pipeline.last_command : pipeline.end]):
            positions.append(pipeline.end)
    return positions


def _line_marks(script: str, starts: list[int]) -> list[Insertion]:
    """Before the first command of each line, one that notes the line and keeps `$?`."""
    marks: dict[int, Insertion] = {}
    for start in starts:
        line = script.count("\n", 0, start) + 1
        marks.setdefault(line, (start, f"_ua_at {line} $? && :; "))
    return list(marks.values())


def _is_test(text: str) -> bool:
    """Of the simple command that `text` starts with."""
    if text.startswith(("[[", "((")):
        return True
    found = commands(text)
    if not found:
        return False
    for words in (found[0], unwrapped(found[0])):
        spelt = [program_name(word) for word in words[:1]] + [word.text for word in words[1:]]
        if _TEST.fullmatch(" ".join(spelt)):
            return True
    return False
