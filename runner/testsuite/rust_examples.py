"""The examples in Rust's doc comments, which `cargo test` runs. Each is a program of its own, so it may stand anywhere."""

import re

_COMMENT = r"[ \t]*//[/!]"
# An atomic group, since Python before 3.11.5 misreads `*+` after a group.
_EXAMPLE = re.compile(rf"^({_COMMENT}) *```.*\n(?>(?:{_COMMENT}(?! *```).*\n)*){_COMMENT} *```.*\n", re.MULTILINE)
_MARGIN = re.compile(rf"^{_COMMENT}", re.MULTILINE)


def examples(text: str) -> list[str]:
    return [_bare(found) for found in _EXAMPLE.finditer(text)]


def with_examples(text: str, wanted: list[str]) -> str:
    """Those that `text` lacks take the places of those that are not wanted, and any more go at its end."""
    present = examples(text)
    lacking = [example for example in wanted if example not in present]

    def replaced(found: re.Match[str]) -> str:
        if lacking and _bare(found) not in wanted:
            return _as_comment(lacking.pop(0), found[1])
        return found[0]

    text = _EXAMPLE.sub(replaced, text)
    if lacking:
        text += f"\n{_as_comment(''.join(lacking), '///')}#[cfg(doctest)]\nstruct FurtherExamples;\n"
    return text


def _bare(found: re.Match[str]) -> str:
    return _MARGIN.sub("", found[0])


def _as_comment(example: str, margin: str) -> str:
    return "".join(f"{margin}{line}\n" for line in example.split("\n")[:-1])
