"""Where the shell, or the program that it starts, would read a value as more than text."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import pairwise

from runner.core.process.shell.programs import INTERPRETER, NO_PROGRAM, SHELL, program_name, unwrapped
from runner.core.process.shell.syntax import ASSIGNMENT, HOLE, Hole, SimpleCommand, Word
from runner.workflows.splice.home import path_holes


class Rule(Enum):
    """What a place takes."""

    PATH = "anything; a leading ~/ may mean the home folder"
    ARGUMENT = "anything, but no leading dash from an event or a webhook"
    FORMAT = "anything, escaped for printf"
    INTEGER = "a whole number"
    PLAIN = "letters, digits, spaces and . , : / @ + - alone"
    PROGRAM = "the name of a program to run"
    EVAL = "text that the shell runs"
    NESTED = "the script of another shell"
    REMOTE = "a command that ssh hands to a shell"
    NAME = "the name of a variable"


RUN_AS_CODE = frozenset({Rule.EVAL, Rule.NESTED, Rule.REMOTE})

_DECLARERS = {"declare", "typeset", "local", "export", "readonly"}
_COMPARISONS = {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}
_COUNTERS = {"RANDOM", "SRANDOM", "OPTIND", "SECONDS", "HISTCMD"}  # bash evaluates what is assigned to these
_INLINE_CODE_OPTIONS = ("-c", "-e", "-E", "-p", "-r", "-pe", "-ne", "--eval", "eval")
_SSH_WITH_VALUE = re.compile(r"-[46AaCfGgKkMNnqsTtVvXxYy]*[BbcDEeFIiJLlmOoPpQRSWw]")

Finding = tuple[Rule, list[Word]]  # a rule, and the words that it holds for
Assignments = dict[str, list[Word]]  # for each shell variable, the words that may become its value


def judge(commands: Sequence[SimpleCommand], arithmetic: Sequence[Word] = ()) -> dict[Hole, set[Rule]]:
    """The rules for each template, also where it gets there by way of a shell variable."""
    assigned: Assignments = defaultdict(list)
    counters = Word(" ".join(_COUNTERS))
    findings: list[Finding] = [(Rule.INTEGER, [*arithmetic, counters])]
    for command in commands:
        if command.is_pattern:
            continue
        for name, word in _assignments(command):
            assigned[name].append(word)
        findings += _findings(command)
    rules: dict[Hole, set[Rule]] = defaultdict(set)
    for rule, words in findings:
        for hole, own_rule in _holes_under(rule, words, assigned):
            rules[hole].add(own_rule)
    for hole in path_holes(commands):
        rules[hole].add(Rule.PATH)
    return rules


def _holes_under(rule: Rule, words: list[Word], assigned: Assignments) -> Iterator[tuple[Hole, Rule]]:
    """The templates that a finding reaches, each with the rule that follows for it."""
    if rule in (Rule.ARGUMENT, Rule.FORMAT):  # these hold only where the template is written
        for word in words:
            for hole in word.holes:
                yield hole, rule
        return
    # What a `$(…)` makes a number from need not be one itself.
    indirect_rule = Rule.PLAIN if rule == Rule.INTEGER else rule
    for word, direct in _sources(words, rule, assigned):
        for hole in word.holes:
            yield hole, (rule if direct else indirect_rule)
        for hole in word.inner:
            yield hole, indirect_rule


def _sources(words: list[Word], rule: Rule, assigned: Assignments) -> Iterator[tuple[Word, bool]]:
    """The words and those assigned to their variables, each with whether its text arrives as it is."""
    waiting = [(word, True) for word in words]
    seen: set[str] = set()
    while waiting:
        word, direct = waiting.pop()
        yield word, direct
        names = set(word.variables)
        if rule == Rule.INTEGER and direct:  # arithmetic reads a variable with no `$`
            names.update(re.findall(r"[A-Za-z_]\w*", word.text))
        for name in names - seen:
            seen.add(name)
            for source in assigned.get(name, ()):
                waiting.append((source, direct and not word.nests))


def _assignments(command: SimpleCommand) -> Iterator[tuple[str, Word]]:
    words = command.words
    for word in words:
        assignment = ASSIGNMENT.match(word.text)
        if assignment:
            yield assignment[1], word
    if command.starts("for"):  # for NAME in WORD…
        for word in words[3:]:
            yield words[1].text, word
    if any(word.text in ("read", "mapfile", "readarray") for word in words[:2]):
        for name in words[1:]:
            for word in command.stdin:
                yield name.text, word


def _findings(command: SimpleCommand) -> Iterator[Finding]:
    descriptors = [word for sign, word in command.redirections if sign.endswith("&")]
    yield Rule.INTEGER, descriptors
    words = list(command.words)
    while words:
        assignment = ASSIGNMENT.match(words[0].text)
        if not assignment:
            break
        yield from _subscripts(words.pop(0), assignment[2] or "")
    if not words:
        return
    if re.fullmatch(r"\w+\[[^\]]*", words[0].text):  # bash reads on to the bracket that closes a subscript
        yield Rule.INTEGER, words
    if words[0].text not in NO_PROGRAM:
        yield Rule.ARGUMENT, _before_double_dash(words)[1:]
        words = unwrapped(words)
        yield Rule.PROGRAM, words[:1]
    if words:
        yield from _by_program(program_name(words[0]), words[1:], command)
        yield from _inline_scripts(words)


def _before_double_dash(words: list[Word]) -> list[Word]:
    for index, word in enumerate(words):
        if word.text == "--":
            return words[:index]
    return words


def _subscripts(word: Word, subscript: str) -> Iterator[Finding]:
    text = subscript
    if "=(" in word.text:  # an array, whose elements may each have one
        text = word.text[: word.text.rfind("]=") + 1]
    if text:
        holes = word.holes[: text.count(HOLE)]
        yield Rule.INTEGER, [Word(text, holes=holes, variables=word.variables)]


def _by_program(program: str, arguments: list[Word], command: SimpleCommand) -> Iterator[Finding]:
    if program in ("eval", "trap", "alias", "watch"):
        yield Rule.EVAL, arguments
    elif program in ("su", "runuser", "flock", "script"):
        yield Rule.NESTED, _values_of(arguments, "-c", "-lc", "--command")
    elif program in ("pwsh", "powershell"):
        if not any(word.text.lower() == "-file" for word in arguments):
            yield Rule.NESTED, arguments
    elif program in (".", "source") or SHELL.fullmatch(program):
        yield _shell(arguments, command)
    elif program == "ssh":
        yield from _ssh(arguments, command)
    elif program == "let":
        yield Rule.INTEGER, arguments
    elif program in ("read", "unset", "mapfile", "readarray", "getopts"):
        yield Rule.NAME, arguments
    elif program in _DECLARERS:
        yield from _declaration(arguments)
    elif program in ("[[", "[", "test"):
        yield Rule.NAME, _values_of(arguments, "-v")
        if program == "[[":
            yield Rule.INTEGER, _compared_as_numbers(arguments)
    elif program == "printf":
        yield from _printf(arguments)
    elif INTERPRETER.fullmatch(program.replace(HOLE, "")):  # also python{{item}}
        yield Rule.PLAIN, _interpreted_code(arguments, command)
    elif HOLE in program:  # it may turn out to be a shell
        yield Rule.PLAIN, _values_of(arguments, "-c")
    elif program in ("docker", "podman", "kubectl") and arguments and SHELL.fullmatch(program_name(arguments[-1])):
        yield Rule.NESTED, command.stdin


def _operands(arguments: list[Word]) -> list[Word]:
    return [word for word in arguments if not word.text.startswith("-")]


def _values_of(arguments: list[Word], *options: str) -> list[Word]:
    return [word for before, word in pairwise(arguments) if before.text in options]


def _shell(arguments: list[Word], command: SimpleCommand) -> Finding:
    operands = _operands(arguments)
    told_to_read_stdin = any(word.text == "-s" for word in arguments)
    if not operands or told_to_read_stdin or operands[0].text in ("/dev/stdin", "pipefail"):
        return Rule.NESTED, command.stdin
    return Rule.PROGRAM, operands[:1]


def _compared_as_numbers(arguments: list[Word]) -> list[Word]:
    positions = set()
    for index, word in enumerate(arguments):
        if word.text in _COMPARISONS:
            positions |= {index - 1, index + 1}
    return [word for index, word in enumerate(arguments) if index in positions]


def _printf(arguments: list[Word]) -> Iterator[Finding]:
    if arguments and arguments[0].text == "-v":
        yield Rule.NAME, arguments[:2]
        arguments = arguments[2:]
    rest = [word for word in arguments if word.text != "--"]
    yield Rule.FORMAT, rest[:1]


def _interpreted_code(arguments: list[Word], command: SimpleCommand) -> list[Word]:
    inline = _values_of(arguments, *_INLINE_CODE_OPTIONS)
    if inline:
        return inline[:1]
    if not _operands(arguments) or arguments[0].text == "-":
        return command.stdin
    return []


def _declaration(arguments: list[Word]) -> Iterator[Finding]:
    options = "".join(word.text for word in arguments if word.text.startswith("-"))
    is_array_or_reference = any(letter in options for letter in "aAn")
    for word in _operands(arguments):
        assignment = ASSIGNMENT.match(word.text)
        if not assignment or (is_array_or_reference and "=(" not in word.text):
            yield Rule.NAME, [word]
        else:
            yield from _subscripts(word, assignment[2] or "")
        if "i" in options:
            yield Rule.INTEGER, [word]


def _ssh(arguments: list[Word], command: SimpleCommand) -> Iterator[Finding]:
    while arguments and arguments[0].text.startswith("-"):
        option_length = 2 if _SSH_WITH_VALUE.fullmatch(arguments[0].text) else 1
        arguments = arguments[option_length:]
    remote_command = arguments[1:]  # after the host
    yield Rule.REMOTE, remote_command
    remote_text = " ".join(word.text for word in remote_command)
    if not remote_command or any(SHELL.fullmatch(part) for part in remote_text.split()):
        yield Rule.REMOTE, command.stdin


def _inline_scripts(words: list[Word]) -> Iterator[Finding]:
    """`sh -c SCRIPT`, wherever it stands: `find -exec` and `docker run` start shells too."""
    for index, word in enumerate(words):
        if SHELL.fullmatch(program_name(word)) or "SHELL" in word.variables:
            script = _inline_script(words[index + 1 :])
            if script:
                yield Rule.NESTED, [script]


def _inline_script(arguments: list[Word]) -> Word | None:
    """A shell's first operand, if `-c` is among the options before it."""
    has_c_option = False
    previous = ""
    for word in arguments:
        is_option = word.text.startswith(("-", "+"))
        is_value_of_option = re.fullmatch(r"[-+]\w*[oO]", previous)
        if not is_option and not is_value_of_option:
            return word if has_c_option else None
        if re.fullmatch(r"-\w*c\w*", word.text):
            has_c_option = True
        previous = word.text
    return None
