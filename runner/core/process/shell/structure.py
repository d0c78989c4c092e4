"""A script's structure, as far as it decides whose failure counts: its lists, and the pipelines in each.

`make && make test | tee log` is one list of two pipelines. The lists inside a compound command, such as an `if`,
are found as well.
"""

from dataclasses import dataclass, field
from enum import Enum, auto

from runner.core.process.shell.lexer import Script, Token, TokenKind

Insertion = tuple[int, str]  # a position in a script, and the text to put there


@dataclass
class Pipeline:
    start: int
    last_command: int = 0  # where its last simple command starts
    end: int = 0  # where the operator, keyword or comment after it starts
    followed_by: str = ""
    has_pipe: bool = False
    is_negated: bool = False
    is_in_condition: bool = False
    is_asked: bool = False  # it is in a condition or under a `!`, so its failure is an answer


@dataclass(frozen=True)
class CommandList:
    """Pipelines that are joined by `&&` and `||`."""

    pipelines: list[Pipeline]
    is_top_level: bool

    @property
    def is_in_background(self) -> bool:
        return self.pipelines[-1].followed_by == "&"


def command_lists(script: str) -> list[CommandList]:
    """In the order in which they end. Raises `Unreadable`."""
    walker = _Walker()
    for token in Script(script).tokens:
        walker.take(token)
    walker.take(Token(TokenKind.OPERATOR, len(script), "\n"))
    return walker.lists


def with_insertions(script: str, insertions: list[Insertion]) -> str:
    pieces = []
    copied = 0
    for position, text in sorted(insertions, key=lambda insertion: insertion[0]):
        pieces += [script[copied:position], text]
        copied = position
    return "".join([*pieces, script[copied:]])


class _Part(Enum):
    """Which part of a compound command is being read."""

    BODY = auto()
    CONDITION = auto()  # of `if`, `while` or `until`
    PATTERN = auto()  # of `case`


_OPENERS = {
    "if": _Part.CONDITION,
    "while": _Part.CONDITION,
    "until": _Part.CONDITION,
    "case": _Part.PATTERN,
    "for": _Part.BODY,
    "select": _Part.BODY,
    "{": _Part.BODY,
    "(": _Part.BODY,
}
_DIVIDERS = {
    "then": _Part.BODY,
    "else": _Part.BODY,
    "do": _Part.BODY,
    "elif": _Part.CONDITION,
    ";;": _Part.PATTERN,
    ";&": _Part.PATTERN,
    ";;&": _Part.PATTERN,
}
_CLOSERS = {"fi", "done", "esac", "}", ")"}


@dataclass
class _Level:
    """The script itself, or a compound command in it, with the list that is being read there."""

    opener: str
    part: _Part = _Part.BODY
    ended: list[Pipeline] = field(default_factory=list)
    pipeline: Pipeline | None = None
    last_command: int = 0
    in_command: bool = False
    goes_on: bool = False  # it ends in an operator, or is a function's head, so a line break does not end it

    @property
    def is_asked(self) -> bool:
        is_negated = self.pipeline is not None and self.pipeline.is_negated
        return is_negated or self.part == _Part.CONDITION


class _Walker:
    def __init__(self) -> None:
        self.lists: list[CommandList] = []
        self._levels = [_Level("")]
        self._previous = ""

    def take(self, token: Token) -> None:
        level = self._levels[-1]
        if token.text == "$(":
            self._levels.append(_Level(token.text))
        elif level.part == _Part.PATTERN and token.text != "esac":
            if token.text == ")":
                level.part = _Part.BODY
        elif token.kind == TokenKind.COMMENT or token.text in ("\n", ";", "&"):
            if not level.goes_on:
                self._end_list(token)
        elif token.text in ("&&", "||"):
            self._end_pipeline(token)
            level.goes_on = True
        elif token.text in ("|", "|&"):
            self._pipe()
        elif token.text in _DIVIDERS:
            self._end_list(token)
            level.part = _DIVIDERS[token.text]
        elif token.text in _CLOSERS:
            self._close(token)
        else:
            self._extend_pipeline(token)
        self._previous = token.text

    def _extend_pipeline(self, token: Token) -> None:
        level = self._levels[-1]
        if not level.pipeline:
            level.pipeline = Pipeline(token.start)
        if token.text == "!":
            level.pipeline.is_negated = True
        if token.kind == TokenKind.WORD and not level.in_command:
            level.in_command = True
            level.last_command = token.start
        level.goes_on = token.kind == TokenKind.WORD and self._previous == "function"
        if token.text in _OPENERS:
            self._levels.append(_Level(token.text, _OPENERS[token.text]))

    def _pipe(self) -> None:
        level = self._levels[-1]
        if level.pipeline:
            level.pipeline.has_pipe = True
        level.in_command = False
        level.goes_on = True

    def _end_pipeline(self, token: Token) -> None:
        level = self._levels[-1]
        pipeline = level.pipeline
        if not pipeline:
            return
        pipeline.last_command = level.last_command
        pipeline.end = token.start
        pipeline.followed_by = token.text
        pipeline.is_in_condition = any(outer.part == _Part.CONDITION for outer in self._levels)
        pipeline.is_asked = any(outer.is_asked for outer in self._levels)
        level.ended.append(pipeline)
        level.pipeline = None
        level.in_command = False

    def _end_list(self, token: Token) -> None:
        self._end_pipeline(token)
        level = self._levels[-1]
        if level.ended:
            self.lists.append(CommandList(level.ended, is_top_level=len(self._levels) == 1))
        level.ended = []

    def _close(self, token: Token) -> None:
        self._end_list(token)
        if len(self._levels) == 1:
            return
        inner = self._levels.pop()
        if inner.opener == "$(":
            return
        outer = self._levels[-1]
        outer.goes_on = token.text == ")" and self._previous == "("
        outer.in_command = True
        outer.last_command = inner.last_command  # a group answers as its last command does
