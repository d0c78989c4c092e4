"""Which programs and scripts a shell script runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile

from runner.core.process.shell.lexer import ASSIGNMENT, Script, Unreadable, Word

SHELL = re.compile(r"(a|ba|da|k|z|fi)?sh")
INTERPRETER = re.compile(r"python[\d.]*|node|deno|bun|perl|ruby|php|osascript")
NO_PROGRAM = {"for", "select", "case", "function", "[["}
_PLAIN_PATH = re.compile(r"(?!-)[\w./ +@-]+")


@dataclass(frozen=True)
class Wrapper:
    """A program that runs the rest of its arguments as a command."""

    options_with_value: str = ""  # separated by spaces
    operands: int = 0  # its own, before the command


_WRAPPERS = {
    "builtin": Wrapper(),
    "bundle exec": Wrapper(),
    "chronic": Wrapper(),
    "command": Wrapper(),
    "conda run": Wrapper("-n -p --name --prefix"),
    "cross-env": Wrapper(),
    "direnv exec": Wrapper(operands=1),
    "doas": Wrapper("-u -C"),
    "env": Wrapper("-u -C -P --unset --chdir"),
    "exec": Wrapper("-a"),
    "hatch run": Wrapper(),
    "ionice": Wrapper("-c -n"),
    "mise exec": Wrapper(),
    "nice": Wrapper("-n --adjustment"),
    "nohup": Wrapper(),
    "npx": Wrapper("-p --package"),
    "pdm run": Wrapper(),
    "pipenv run": Wrapper(),
    "pixi run": Wrapper("-e --environment"),
    "pnpm exec": Wrapper(),
    "poetry run": Wrapper(),
    "setsid": Wrapper(),
    "stdbuf": Wrapper("-i -o -e"),
    "sudo": Wrapper("-u -g -C"),
    "taskset": Wrapper(operands=1),
    "time": Wrapper("-f -o"),
    "timeout": Wrapper("-s -k --signal --kill-after", operands=1),
    "uv run": Wrapper("-p -w --python --with --with-requirements --extra --group --only-group --package --env-file"),
    "xargs": Wrapper("-n -I -P -L -s -d"),
    "xvfb-run": Wrapper("-n -s -e -f"),
}


def program_name(word: Word) -> str:
    return word.text.rpartition("/")[2]


def commands(text: str) -> list[list[Word]]:
    """The words of each simple command, less leading assignments. A script that is not valid has none."""
    try:
        script = Script(text)
    except Unreadable:
        return []
    found = []
    for command in script.commands:
        words = without_assignments(command.words)
        while words and words[0].text.startswith("-"):  # the options of the keyword `time`
            words = words[1:]
        if words and not command.is_pattern and words[0].text not in NO_PROGRAM:
            found.append(words)
    return found


def without_assignments(words: list[Word]) -> list[Word]:
    return list(dropwhile(_is_assignment, words))


def unwrapped(words: list[Word]) -> list[Word]:
    """The command that `timeout 60`, `env A=1`, `uv run` and their like lead to."""
    while words:
        name = program_name(words[0])
        if len(words) > 1 and f"{name} {words[1].text}" in _WRAPPERS:
            words = _after_own_arguments(_WRAPPERS[f"{name} {words[1].text}"], words[2:])
        elif name in _WRAPPERS:
            words = _after_own_arguments(_WRAPPERS[name], words[1:])
        else:
            break
    return words


def _after_own_arguments(wrapper: Wrapper, words: list[Word]) -> list[Word]:
    while words and (words[0].text.startswith("-") or _is_assignment(words[0])):
        if words[0].text in wrapper.options_with_value.split():
            words = words[1:]
        words = words[1:]
    return words[wrapper.operands :]


def _is_assignment(word: Word) -> bool:
    return ASSIGNMENT.match(word.text) is not None


def inline_script(words: list[Word]) -> str:
    """The script of `sh -c SCRIPT` or of `eval SCRIPT`; empty for any other command."""
    words = unwrapped(words)
    texts = [word.text for word in words]
    if texts[:1] == ["eval"]:
        return " ".join(texts[1:])
    if words and SHELL.fullmatch(program_name(words[0])):
        for at, text in enumerate(texts):
            if re.fullmatch(r"-\w*c\w*", text):
                return _first_operand(texts[at + 1 :])
    return ""


def scripts(words: list[Word]) -> list[str]:
    """The relative paths of the files that a simple command runs."""
    named = [words[0].text] if "/" in words[0].text else []
    if inner := unwrapped(words):
        named.append(_script_of(inner))
    paths = [re.sub(r"^(\./)+", "", path) for path in named if _PLAIN_PATH.fullmatch(path)]
    return [path for path in dict.fromkeys(paths) if not path.startswith("/")]


def _script_of(words: list[Word]) -> str:
    name = program_name(words[0])
    arguments = [word.text for word in words[1:]]
    if name in (".", "source", "tsx", "pwsh"):
        return _first_operand(arguments)
    if SHELL.fullmatch(name):
        return "" if inline_script(words) else _first_operand(arguments)
    if INTERPRETER.fullmatch(name):
        script = _first_operand(arguments)
        options = arguments[: arguments.index(script)] if script else []
        return "" if {"-c", "-m", "-e", "-p", "--test"} & set(options) else script
    if "/" in words[0].text or words[0].text.endswith(".py"):  # `uv run check.py` needs no slash
        return words[0].text
    return ""


def _first_operand(arguments: Sequence[str]) -> str:
    before = ""
    for argument in arguments:
        is_value = re.fullmatch(r"[-+]\w*[oO]|-[WXr]|--require|--import", before)
        if not argument.startswith(("-", "+")) and not is_value:
            return argument
        before = argument
    return ""


def script_on_one_line(script: str) -> str:
    """For a table or a message."""
    lines = (line.strip() for line in script.splitlines())
    return "; ".join(line for line in lines if line and not line.startswith("#"))
