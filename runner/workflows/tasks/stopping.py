"""Making a task's script stop at its first failing line, and say which one that was.

Unlike in a gate, a test that says no is an answer here, so `[ -f x ] && …` goes on.
"""

import re

from runner.core.process.shell.lexer import EXPANSION, Unreadable
from runner.core.process.shell.programs import commands, program_name, unwrapped
from runner.core.process.shell.strict import SHOW_STATUS, before_and
from runner.core.process.shell.structure import Insertion, Pipeline, command_lists, with_insertions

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
    insertions = [
        (step.end, SHOW_STATUS) for found in lists for step in before_and(found) if not _is_test(script, step)
    ]
    marks = _line_marks(script, [found.pipelines[0].start for found in lists if found.is_top_level])
    if len(marks) < 2 or _DISTURBED_BY_MARKS.search(script):
        return "set -e; " + with_insertions(script, insertions)
    return f"{_LINE_REPORTER}set -e; " + with_insertions(script, insertions + marks)


def _line_marks(script: str, starts: list[int]) -> list[Insertion]:
    """Before the first command of each line, one that notes the line and keeps `$?`."""
    marks: dict[int, Insertion] = {}
    for start in starts:
        line = script.count("\n", 0, start) + 1
        marks.setdefault(line, (start, f"_ua_at {line} $? && :; "))
    return list(marks.values())


def _is_test(script: str, pipeline: Pipeline) -> bool:
    text = script[pipeline.last_command : pipeline.end]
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
