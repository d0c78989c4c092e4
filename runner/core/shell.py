"""Reading a shell line, far enough to tell which programs and scripts it runs."""

import re
import shlex
from contextlib import suppress

_INTERPRETER = re.compile(r"(ba|da|z)?sh|python[\d.]*|node|ruby|perl|pwsh")


def commands(line: str) -> list[list[str]]:
    """The words of each simple command in a shell line, less leading assignments."""
    lexer = shlex.shlex(line.replace("\\\n", " ").replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    found: list[list[str]] = [[]]
    with suppress(ValueError):
        for word in lexer:
            if word in ("&&", "||", ";", "|", "(", ")"):
                found.append([])
            elif found[-1] or not re.match(r"\w+=", word):
                found[-1].append(word)
    return [words for words in found if words]


def scripts(words: list[str]) -> list[str]:
    """The repository's own programs that a simple command runs."""
    program, *arguments = words
    if _INTERPRETER.fullmatch(program.rpartition("/")[2]):
        inline = {"-c", "-m"} & set(arguments[:2]) or (arguments[:1] == ["-e"] and not program.endswith("sh"))
        named = [] if inline else [word for word in arguments if not word.startswith("-")][:1]
    else:
        named = [program] if "/" in program else []
    return [path.removeprefix("./") for path in named if re.fullmatch(r"(\./)?(?!\.\.)[\w.][\w./ -]*", path)]
