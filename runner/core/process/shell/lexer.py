"""The one shell lexer. It finds a script's commands, its operators and keywords, and where each template stands."""

import re
from dataclasses import dataclass, field

from runner.core.process.shell.syntax import (
    ASSIGNMENT,
    EXPANSION,
    Quoting,
    SimpleCommand,
    Token,
    TokenKind,
    Unreadable,
    Word,
)
from runner.core.process.shell.word_reader import WordReader

__all__ = ["ASSIGNMENT", "EXPANSION", "Script", "Token", "TokenKind", "Unreadable", "Word"]

_RESERVED = {
    "if",
    "then",
    "else",
    "elif",
    "fi",
    "do",
    "done",
    "while",
    "until",
    "esac",
    "!",
    "{",
    "}",
    "time",
    "coproc",
}
_HEADS = {"for", "select", "case", "function"}  # keywords that stay as the first word of their command
_BLANKS = re.compile(r"(?:[ \t]|\\\n)*")
_REDIRECTION = re.compile(r"\d*(<<<|<<-|<<|>>|>&|<&|<>|>\||[<>](?!\())|(&>>?)")


@dataclass
class _OpenScript:
    """The whole script, or one inside a `$(…)`, while it is being read."""

    first_command: int  # an index into all of the commands
    pipeline: list[SimpleCommand]  # its last command is the one being read
    opened: list[str] = field(default_factory=list)  # each `(` and `case` that is not closed yet

    def is_inside(self, opener: str) -> bool:
        return bool(self.opened) and self.opened[-1] == opener


class Script(WordReader):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._documents: list[tuple[SimpleCommand, str, Word]] = []  # here-documents whose bodies are still to come
        self._read_commands()

    def _take_operator(self, pattern: str) -> bool:
        match = self._take(pattern)
        if match:
            self.tokens.append(Token(TokenKind.OPERATOR, match.start(), match[0]))
        return match is not None

    def _read_commands(self, nested: bool = False) -> None:
        """Read to the end, or to the bracket that closes a nested script."""
        first_command = len(self.commands)
        script = _OpenScript(first_command, pipeline=[self._new_command()])
        self._take(_BLANKS)
        while self._peek():
            command = script.pipeline[-1]
            in_test = command.starts("[[") and command.words[-1].text != "]]"
            if in_test and self._take(r"[()<>|&\n]+"):
                pass  # these are the test's own operators, and not the shell's
            elif self._take_operator(r"\)"):
                if nested and not script.opened:
                    return
                self._close_bracket(script)
            else:
                self._read_token(script)
            self._take(_BLANKS)
        if nested:
            raise Unreadable("a $( is not closed")

    def _read_token(self, script: _OpenScript) -> None:
        command = script.pipeline[-1]
        start = self._at
        may_be_arithmetic = not command.words or command.starts("for")
        if self._peek() == "#":
            self.tokens.append(Token(TokenKind.COMMENT, start))
            self._read_literal(Word(), r"[^\n]*", Quoting.COMMENT)
        elif self._take_operator("\n"):
            self._read_documents()
            if command.words:
                self._new_pipeline(script)
        elif may_be_arithmetic and self._take(r"\(\("):
            self.tokens.append(Token(TokenKind.WORD, start))
            self._read_arithmetic(Word(), "))")
        elif redirection := self._take(_REDIRECTION):
            self.tokens.append(Token(TokenKind.WORD, start))
            self._read_target(command, redirection[1] or redirection[2])
        elif self._take_operator(r"\("):
            script.opened.append("(")
            self._new_pipeline(script)
        elif self._take_operator(r"\|(?!\|)&?"):
            self._extend_pipeline(script)
        elif self._take_operator(r"\|\||&&|;;?&?|&"):
            self._new_pipeline(script)
        else:
            self._add_word(script)

    def _new_command(self) -> SimpleCommand:
        command = SimpleCommand()
        self.commands.append(command)
        return command

    def _new_pipeline(self, script: _OpenScript) -> None:
        script.pipeline = [self._new_command()]

    def _extend_pipeline(self, script: _OpenScript) -> None:
        previous = script.pipeline[-1]
        sources = [previous]
        if not previous.words:  # what a compound command prints may come from any command before it
            sources = self.commands[script.first_command :]
        command = self._new_command()
        command.sources = sources
        script.pipeline.append(command)

    def _close_bracket(self, script: _OpenScript) -> None:
        """A `)` ends a subshell, or the patterns of a `case`, which were read as a pipeline."""
        for alternative in script.pipeline:
            alternative.is_pattern = script.is_inside("case")
        if script.is_inside("("):
            script.opened.pop()
        self._new_pipeline(script)

    def _add_word(self, script: _OpenScript) -> None:
        command = script.pipeline[-1]
        start = self._at
        position = len(self.tokens)  # before those of any script that is nested in the word
        word = self._read_word()
        word.start = start
        word.end = self._at
        if word.text == "{" and command.starts("function"):
            command.words.clear()
        keyword = ""
        if not command.words and not word.quoted:
            keyword = word.text
        if keyword == "case":
            script.opened.append("case")
        elif keyword == "esac" and script.is_inside("case"):
            script.opened.pop()
        if keyword in _RESERVED or keyword in _HEADS:
            self.tokens.insert(position, Token(TokenKind.KEYWORD, start, keyword))
        else:
            self.tokens.insert(position, Token(TokenKind.WORD, start))
        if keyword not in _RESERVED:
            command.words.append(word)

    def _read_target(self, command: SimpleCommand, sign: str) -> None:
        """The word after a redirection's sign."""
        self._take(_BLANKS)
        target = self._read_word()
        if sign in ("<<", "<<-"):
            for hole in target.holes:
                hole.quoting = Quoting.DELIMITER
            self._documents.append((command, sign, target))
        elif sign == "<<<":
            command.document.absorb(target)
        else:
            command.redirections.append((sign, target))

    def _read_documents(self) -> None:
        documents = self._documents
        self._documents = []
        for command, sign, delimiter in documents:
            command.document.absorb(self._read_document(sign, delimiter))

    def _read_document(self, sign: str, delimiter: Word) -> Word:
        outer_end = self._end
        self._end, after_delimiter = self._find_delimiter(sign, delimiter)
        body = Word()
        if delimiter.quoted:
            self._read_literal(body, r"(?s).*", Quoting.QUOTED_DOCUMENT)
        while self._peek():
            self._read_piece(body, Quoting.DOUBLE)
        self._at = after_delimiter
        self._end = outer_end
        return body

    def _find_delimiter(self, sign: str, delimiter: Word) -> tuple[int, int]:
        """Where the line that ends a here-document starts and ends. With no such line, the text's end does."""
        margin = "\t*" if sign == "<<-" else ""
        line = re.compile(rf"^{margin}{re.escape(delimiter.text)}$\n?", re.MULTILINE)
        found = line.search(self._text, self._at, self._end)
        if found:
            return found.span()
        return self._end, self._end
