"""Making a task's script stop at its first failing line, and say which one that was.

Unlike in a gate, a test that says no is an answer here, so `[ -f x ] && …` goes on.
"""

import re
from collections.abc import Iterator

from runner.core.process.shell.lexer import EXPANSION, Script, Unreadable
from runner.core.process.shell.programs import commands, program_name, unwrapped
from runner.core.process.shell.strict import SHOW_STATUS, Dialect, before_and
from runner.core.process.shell.structure import CommandList, Insertion, Pipeline, command_lists, with_insertions

# On one line, so that the shell's messages give the script's own line numbers.
_LINE_REPORTER = (
    '_ua_at() { _ua_line=$1; return "$2"; }; '
    "trap '[ $? = 0 ] || "
    """echo "[ua] the script stopped at the command that starts on line $_ua_line" >&2' EXIT; """
)
_STRICTLY = "set -e; shopt -s inherit_errexit 2>/dev/null || :; "
# `set -e` overlooks a `$(…)` that fails inside a command's arguments, so that one tells the script's own shell.
_HEARS_SUBSTITUTIONS = "trap 'exit 1' USR1; "
_TELLS_OF_FAILURE = """trap '[ $? = 0 ] || case $- in *e*) kill -USR1 $$;; esac' EXIT; """
_FUNCTION = re.compile(r"function\s|[\w:.-]+\s*\(\s*\)")
_DISTURBED_BY_MARKS = re.compile(r"PIPESTATUS|\$\{?_\b|set +-\w*x|xtrace")
# Commands whose failure is an answer. A lone variable is one too, as in `$verbose && …`.
_TEST = re.compile(
    r"(\[|test|false|[efz]?grep|rg|cmp|diff|which|type|hash|pgrep|pidof|mountpoint"
    r"|command -[vV]|kill -0|git diff|git grep|systemctl( -\S+)* is-\w+)( .*)?"
    f"|{EXPANSION}",
    re.DOTALL,
)


def stopping_at_failure(script: str, dialect: Dialect | None) -> str:
    """With no `dialect`, the shell itself judges a pipe."""
    try:
        lists = command_lists(script)
    except Unreadable:
        return _STRICTLY + script  # the shell will say what is wrong with it
    prelude = _STRICTLY
    insertions = _substitution_guards(script, lists)
    if insertions:
        prelude += _HEARS_SUBSTITUTIONS
    marks = _line_marks(script, [found.pipelines[0].start for found in lists if found.is_top_level])
    if len(marks) > 1 and not _DISTURBED_BY_MARKS.search(script):
        prelude += _LINE_REPORTER
        insertions += marks
    if dialect:
        prelude += dialect.prelude
        insertions += [one for found in lists for one in _pipe_tests(script, found, dialect)]
    insertions += [(step.end, SHOW_STATUS) for found in lists for step in _overlooked(script, found)]
    return prelude + with_insertions(script, insertions)


def _pipe_tests(script: str, found: CommandList, dialect: Dialect) -> Iterator[Insertion]:
    """In `! make | grep error` the last part decides. In `if ! dump | gzip`, each does."""
    for pipeline in found.pipelines:
        negation = re.match(r"!\s+", script[pipeline.start :]) if pipeline.is_in_condition else None
        if pipeline.has_pipe and pipeline.followed_by != "&" and (negation or not pipeline.is_negated):
            yield from dialect.around(pipeline.start + (negation.end() if negation else 0), pipeline.end)


def _overlooked(script: str, found: CommandList) -> list[Pipeline]:
    """By `set -e`."""
    steps = [step for step in before_and(found) if not _is_test(script, step)]
    last = found.pipelines[-1]
    return [*steps, last] if last.is_negated and not found.is_in_background else steps


def _substitution_guards(script: str, lists: list[CommandList]) -> list[Insertion]:
    starts = [token.start for token in Script(script).tokens if token.text == "$("]
    return [(start, _TELLS_OF_FAILURE) for start in starts if _must_succeed(script, lists, start)]


def _must_succeed(script: str, lists: list[CommandList], start: int) -> bool:
    """Not where the script asks how it went, or where it holds only a test. A function may be called in either way."""
    inside = min((one for found in lists for one in found.pipelines if one.start >= start), key=_start_of, default=None)
    if not inside or script[start:].lstrip().startswith(("<", ")")):
        return False
    if _is_test(script, inside) and not script.startswith("false", inside.last_command):
        return False
    around = [(found, one) for found in lists for one in found.pipelines if one.start < start < one.end]
    for found, pipeline in around:
        may_fail = found.is_in_background or pipeline not in [*before_and(found), found.pipelines[-1]]
        is_simple_test = pipeline.last_command < start and _is_test(script, pipeline)
        if may_fail or pipeline.is_asked or is_simple_test or _FUNCTION.match(script, pipeline.start):
            return False
    return bool(around)


def _start_of(pipeline: Pipeline) -> int:
    return pipeline.start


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
