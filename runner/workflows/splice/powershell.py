"""References to values in a PowerShell script. It never evaluates a variable's content by itself."""

import re

from runner.core.errors import SetupError
from runner.core.process.shell.lexer import Script
from runner.core.process.shell.syntax import EXPANSION, HOLE, SimpleCommand, Unreadable
from runner.workflows.splice.rules import Rule

_TOKEN = re.compile(
    r"""(?P<comment><\#.*?\#>|(?<![^\s;])\#[^\n]*)
    | (?P<verbatim>@'\s*\n.*?\n'@)
    | (?P<double>@"\s*\n.*?\n"@|"(?:[^"`]|`.|"")*")
    | (?P<single>'(?:[^']|'')*')
    | (?P<bare>(?:[^\s"'`;|(){},=]|`.)+)""",
    re.VERBOSE | re.DOTALL,
)
_CMDLET = re.compile(r"\b(?:[A-Z][a-z]+)+-[A-Z][A-Za-z]+\b")
_ASSIGNMENT = re.compile(r"^\s*\$[\w:]+ *=", re.MULTILINE)
_EVALUATES = re.compile(
    rf"(?:\b(?:iex|invoke-expression|scriptblock\]::create)\b|\b(?:pwsh|powershell|cmd|(?:ba)?sh)(?:\.exe)? +[-/])[^\n;]*{HOLE}"
    rf"|{HOLE}[^\n;]*\|\s*(?:iex|invoke-expression)\b",
    re.IGNORECASE,
)


def looks_like_one(script: str) -> bool:
    """Is this script for sh more likely PowerShell? A cmdlet in an argument, as for ssh, does not make it so."""
    try:
        commands = Script(script).commands
    except Unreadable:
        return bool(_CMDLET.search(script) or _ASSIGNMENT.search(script))
    return any(_is_powershell(command) for command in commands)


def _is_powershell(command: SimpleCommand) -> bool:
    if command.is_pattern or not command.words:
        return False
    first, *arguments = command.words
    assigns = first.text.startswith(EXPANSION) and [word.text for word in arguments[:1]] == ["="]
    return assigns or bool(_CMDLET.fullmatch(first.text))


def splice(text: str, variables: list[str]) -> tuple[str, list[frozenset[Rule]]]:
    """The script with a variable in place of each template, and the rules for each."""
    if _EVALUATES.search(text):
        hint = "call the program itself, with the template as one of its arguments"
        raise SetupError("a template stands in text that another shell, or Invoke-Expression, would run", hint)
    rules: list[frozenset[Rule]] = []

    def rewrite(token: re.Match[str]) -> str:
        if HOLE not in token[0]:
            return token[0]
        statement = re.split(r"[\n;|({]", text[: token.start()])[-1]
        written, *pieces = _in_expanding_quotes(token).split(HOLE)
        for piece in pieces:
            variable = variables[len(rules)]
            rules.append(_rules_after(statement, leads=written == '"'))
            written = _escape_last_sign(written) + "${env:" + variable + "}" + piece
        return written

    script = _TOKEN.sub(rewrite, text)
    if HOLE in script:
        raise SetupError("a template stands where PowerShell takes no value", "put it in double quotes")
    return script, rules


def _in_expanding_quotes(token: re.Match[str]) -> str:
    """The same text, quoted so that a variable in it is expanded."""
    text = token[0]
    hint = 'put it in double quotes, as in "{{name}}/file", or in @"…"@'
    match token.lastgroup:
        case "verbatim":
            raise SetupError("a template cannot stand in @-quotes", hint)
        case "bare" if text != HOLE:
            raise SetupError("a template cannot stand in a bare word", hint)
        case "bare":
            return f'"{HOLE}"'
        case "single":
            content = text[1:-1].replace("''", "'")
            escaped = re.sub(r'([`$"“”„])', r"`\1", content)
            return f'"{escaped}"'
    return text


def _rules_after(statement: str, leads: bool) -> frozenset[Rule]:
    """`statement` is what comes before the template's token, and `leads` that the template starts that token."""
    rules = set()
    follows_a_word = re.search(r"\w\S*\s", statement)
    cannot_be_option = re.search(r"=\s*$|\s--\s", statement)
    if leads and follows_a_word and not cannot_be_option:
        rules.add(Rule.ARGUMENT)
    if leads:
        rules.add(Rule.PATH)
    if statement.strip() in ("&", "."):
        rules.add(Rule.PROGRAM)
    return frozenset(rules)


def _escape_last_sign(text: str) -> str:
    """A `$` or a backtick would act on the variable that follows it."""
    return re.sub(r"(?<!`)[$`]\Z", r"`\g<0>", text)
