"""What the lexer finds in a script: tokens, commands, words, and the places of templates."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

from runner.core.errors import SetupError

HOLE = "\0"  # stands in a word's text for a template
EXPANSION = "\1"  # stands in a word's text for the shell's own `$…`
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\[.*\])?\+?=", re.DOTALL)


class Unreadable(SetupError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"the command is not valid sh: {cause}", "fix it; or, for PowerShell, set `shell: pwsh`")


class Quoting(Enum):
    """What surrounds a template. In those after COMMENT no value can stay text, and messages name them."""

    BARE = "bare"
    DOUBLE = "double"
    SINGLE = "single"
    COMMENT = "comment"
    DELIMITER = "a here-document's delimiter"
    QUOTED_DOCUMENT = "a quoted here-document"
    DOLLAR_SINGLE = "$'…' quotes"
    BACKTICKS = "backticks"
    PARAMETER = "${…}"


class TokenKind(Enum):
    WORD = auto()  # also a redirection, or a `((…))` command
    KEYWORD = auto()
    OPERATOR = auto()  # also a line break, and the `$(` that opens a nested script
    COMMENT = auto()


@dataclass(frozen=True)
class Token:
    kind: TokenKind
    start: int
    text: str = ""  # of a keyword or an operator


@dataclass(eq=False)
class Hole:
    """Where a template stands."""

    quoting: Quoting
    leads: bool = False  # nothing is before it in its word
    after_sign: bool = False  # a `$` or a backslash is just before it


@dataclass(eq=False)
class Word:
    text: str = ""  # without its quotes
    quoted: bool = False
    nests: bool = False  # it holds a `$(…)`
    holes: list[Hole] = field(default_factory=list)
    inner: list[Hole] = field(default_factory=list)  # those in its `$(…)`
    variables: set[str] = field(default_factory=set)
    start: int = 0  # where a command's word stands in its script
    end: int = 0

    def absorb(self, other: "Word") -> None:
        self.text += other.text
        self.nests |= other.nests
        self.holes += other.holes
        self.inner += other.inner
        self.variables |= other.variables


@dataclass(eq=False)
class SimpleCommand:
    words: list[Word] = field(default_factory=list)
    redirections: list[tuple[str, Word]] = field(default_factory=list)
    document: Word = field(default_factory=Word)  # its here-documents and here-strings
    sources: list["SimpleCommand"] = field(default_factory=list)  # what pipes into it
    is_pattern: bool = False

    @property
    def stdin(self) -> list[Word]:
        """The words that may reach its standard input."""
        words = [self.document]
        for source in self._upstream():
            words += source.words
            words.append(source.document)
        for sign, word in self.redirections:
            if sign == "<" and word.inner:
                words.append(word)
        return words

    def _upstream(self) -> list["SimpleCommand"]:
        upstream = list(self.sources)
        seen = set(self.sources)
        for source in upstream:  # it grows on the way
            upstream += [further for further in source.sources if further not in seen]
            seen.update(source.sources)
        return upstream

    def starts(self, text: str) -> bool:
        if not self.words:
            return False
        first = self.words[0]
        return first.text == text and not first.quoted
