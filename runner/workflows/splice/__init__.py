"""Values in commands. A value travels in the environment, and the script holds only a reference to it."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from runner.core.errors import SetupError
from runner.core.formats import templates
from runner.core.process.shell.lexer import Script
from runner.core.process.shell.syntax import HOLE, Hole, Quoting, SimpleCommand, Word
from runner.workflows.definition.model import braced
from runner.workflows.definition.sources import Sources
from runner.workflows.splice import powershell
from runner.workflows.splice.interpreter import Interpreter
from runner.workflows.splice.rules import Rule, judge

MAX_VALUE = 100_000  # bytes; Linux refuses one argument or variable of over 128 KiB
# How a script reads the variable NAME as one piece of text. In any other place it cannot.
_EXPANSIONS = {
    Quoting.BARE: '"${NAME}"',
    Quoting.DOUBLE: "${NAME}",
    Quoting.SINGLE: "'\"${NAME}\"'",
    Quoting.COMMENT: "",
}
_ALLOWED_VALUES = {
    Rule.INTEGER: r"-?(0|[1-9][0-9]{0,17})",
    Rule.PLAIN: r"[\w.,:/@+ -]*",
}
# The places that take only a value written in the file, each with the form for any other. REF stands for the template.
_OWN_VALUES_ONLY = {
    Rule.EVAL: "leave eval out; or set v=REF first, and single-quote the text: trap 'rm -- \"$v\"' EXIT",
    Rule.NESTED: "pass it as an argument: sh -c 'echo \"$1\"' sh REF",
    Rule.REMOTE: "use a task of type remote, which passes values safely",
    Rule.NAME: "write the variable's name out, as in export NAME=REF",
}
# The places that take no value.
_REFUSED_QUOTINGS = {
    Quoting.QUOTED_DOCUMENT: "take the quotes off the delimiter, as in <<EOF, and write \\$ for a plain $",
    Quoting.BACKTICKS: "write $(…) in their place",
    Quoting.PARAMETER: 'set a variable first: v=REF; echo "${other:-$v}"',
    Quoting.DELIMITER: "put it in double quotes instead",
    Quoting.DOLLAR_SINGLE: "put it in double quotes instead",
}


@dataclass(frozen=True)
class Slot:
    reference: str
    rules: frozenset[Rule]

    def require_own_code(self, sources: Sources) -> None:
        """Raises SetupError if a value from outside the file would be run, or would choose the program."""
        outside = sources.outside([self.reference])
        if not outside:
            return
        note = _note_on_source(self.reference, outside[0], sources)
        for rule, hint in _OWN_VALUES_ONLY.items():
            if rule in self.rules:
                raise _refusal(self.reference, rule.value + note, hint)
        if Rule.PROGRAM in self.rules and not all(name.startswith("env.") for name in outside):
            hint = "write the program out, and pass the value as an argument; or choose with a condition task"
            raise SetupError(f"{braced(self.reference)} would choose the program that runs{note}", hint)

    def fit(self, value: str, foreign: bool) -> str:
        """The value as this place needs it. `foreign` means that it came from an event or a webhook."""
        shown = braced(self.reference)
        for rule, pattern in _ALLOWED_VALUES.items():
            if rule in self.rules and not re.fullmatch(pattern, value):
                hint = "fix the value; or pass it as an argument or under env, where any text is safe"
                raise SetupError(f"{shown} stands where it would be evaluated, so it must be {rule.value}", hint)
        if foreign and Rule.ARGUMENT in self.rules and value.startswith("-"):
            raise SetupError(f"{shown} starts with a dash, and could be taken for an option", "put -- before it")
        if Rule.FORMAT in self.rules:
            value = _escaped_for_printf(value)
        require_passable(self.reference, value)
        return value


@dataclass(frozen=True)
class SplicePlan:
    slots: tuple[Slot, ...] = ()
    script: str = ""  # of a command that is text

    def require_own_code(self, sources: Sources) -> None:
        for slot in self.slots:
            slot.require_own_code(sources)

    def values(self, lookup: Callable[[str], object], foreign: Callable[[str], bool]) -> dict[str, str]:
        """Each slot's variable, and its value."""
        values = {}
        for index, slot in enumerate(self.slots):
            text = templates.as_text(lookup(slot.reference))
            values[_variable(index)] = slot.fit(text, foreign(slot.reference))
        return values


def _note_on_source(reference: str, source: str, sources: Sources) -> str:
    if source in sources.given and source in sources.variables:
        return f", since {source} is set from outside the file"
    if source != reference:
        return f", since it reads {braced(source)}"
    return ""


def require_passable(reference: str, value: str) -> None:
    """Raises SetupError unless the system takes the value as an argument or a variable."""
    problem = _why_not_passable(value)
    if not problem:
        return
    task_id = "ID"
    if reference.startswith("tasks."):
        task_id = reference.split(".")[1]
    output_file = braced(f"tasks.{task_id}.output_file")
    raise SetupError(f"{braced(reference)} {problem}", f"read it from {output_file}")


def _why_not_passable(value: str) -> str:
    try:
        data = os.fsencode(value)
    except UnicodeError:
        return "is not text"
    if b"\0" in data:
        return "is not text"
    if len(data) > MAX_VALUE:
        return f"is over the {MAX_VALUE:,} bytes that fit in a command"
    return ""


def _escaped_for_printf(value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace("%", "%%")
    return re.sub("^-", r"\\055", escaped)  # a leading dash would be an option


@lru_cache(maxsize=256)
def plan(command: str | tuple[str, ...], interpreter: Interpreter) -> SplicePlan:
    """Raises SetupError if a template stands where no value could stay text."""
    if HOLE in "".join(command):
        raise SetupError("the command holds a NUL character", "delete it")
    if not isinstance(command, str):
        return _plan_arguments(command)
    parts = templates.split(command)
    texts = parts[::2]
    references = parts[1::2]
    if not references:
        return SplicePlan(script=texts[0])
    if not interpreter.is_shell:
        cause = f"{braced(references[0])} cannot stay text in a script for {interpreter.name}"
        raise SetupError(cause, "put it under the task's `env`, and read that variable in the script")
    if interpreter.is_powershell:
        return _plan_powershell(texts, references)
    return _plan_script(texts, references)


def arguments(command: Sequence[str], values: dict[str, str]) -> list[str]:
    """A command that is a list, with the values of its plan put in."""
    remaining = iter(values.values())
    return [templates.fill(argument, lambda _: next(remaining)) for argument in command]


def _plan_script(texts: list[str], references: list[str]) -> SplicePlan:
    script = Script(HOLE.join(texts))
    slots = _slots(script.holes, references, judge(script.commands, script.arithmetic))
    pieces = []
    for index, hole in enumerate(script.holes):
        before = texts[index]
        if hole.after_sign:  # the `$` or the backslash must not act on the expansion
            before = f"{before[:-1]}\\{before[-1]}"
        pieces.append(before)
        pieces.append(_EXPANSIONS[hole.quoting].replace("NAME", _variable(index)))
    pieces.append(texts[-1])
    return SplicePlan(slots, "".join(pieces))


def _plan_powershell(texts: list[str], references: list[str]) -> SplicePlan:
    variables = [_variable(index) for index in range(len(references))]
    script, rules = powershell.splice(HOLE.join(texts), variables)
    slots = [Slot(reference, own_rules) for reference, own_rules in zip(references, rules, strict=True)]
    return SplicePlan(tuple(slots), script)


def _plan_arguments(command: Sequence[str]) -> SplicePlan:
    words = []
    holes = []
    references = []
    for argument in command:
        word = _as_word(argument)
        words.append(word)
        holes += word.holes
        references += templates.references(argument)
    return SplicePlan(_slots(holes, references, judge([SimpleCommand(words)])))


def _as_word(argument: str) -> Word:
    texts = templates.split(argument)[::2]
    word = Word(HOLE.join(texts), quoted=True)
    before = ""
    for text in texts[:-1]:
        before += text
        word.holes.append(Hole(Quoting.BARE, leads=not before))
    return word


def _slots(holes: list[Hole], references: list[str], rules: dict[Hole, set[Rule]]) -> tuple[Slot, ...]:
    slots = []
    for hole, reference in zip(holes, references, strict=True):
        own_rules = frozenset(rules.get(hole, ()))
        if not hole.leads:  # only the start of a word can make it an option
            own_rules -= {Rule.ARGUMENT}
        if hole.quoting in _REFUSED_QUOTINGS:
            raise _refusal(reference, hole.quoting.value, _REFUSED_QUOTINGS[hole.quoting])
        slots.append(Slot(reference, own_rules))
    return tuple(slots)


def _refusal(reference: str, place: str, hint: str) -> SetupError:
    shown = braced(reference)
    return SetupError(f"{shown} cannot stay text in {place}", hint.replace("REF", shown))


def _variable(index: int) -> str:
    return f"UA_VALUE_{index + 1}"
