"""Whether an agent's words declare that it changed old tests. A model that has nothing to say still fills the field."""

import re

_END_OF_CLAUSE = re.compile(r"[,;:(\n，。；：]|\.(?: |$)| [-–—] ")
_DENIES = re.compile(
    r"^(?:n/?a|no(?! longer)|none|nothing|not|nil|null|false|zero|0)\b|^(?:无|没有|未|不适用)"
    r"|\b(?:unchanged|untouched|unmodified|intact|none)\b|(?:\bnot|n't|\bnever) (?:\w+ )?(?:chang|modif|touch|edit|alter)"
)
_ONLY_ADDS = re.compile(r"^(?:i |we )?(?:only |just )?(?:add|new\b|wrote)")
_EDITS = re.compile(r"\b(?:adjust|chang|delet|drop|edit|modif|relax|remov|renam|replac|rewr|updat)")
_NAMES_A_TEST = re.compile(r"test[_A-Z./]|[_./]test|Test[A-Z_]")
_FILLER = re.compile(r"^(?:see|same as|as) (?:the )?(?:above|before|below|diff|summary)|^which,? and why")
_FEWEST_WORDS = 3
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W_]+")  # Chinese and Japanese have no spaces


def declares_changed_tests(text: str) -> bool:
    """It must say which test changed, or why."""
    lowered = text.lower().strip(" \n*_`'\"-.([")
    opening = _END_OF_CLAUSE.split(lowered)[0]
    if _DENIES.search(opening) or _FILLER.search(lowered):
        return False
    if _ONLY_ADDS.search(opening) and not any(map(_tells_of_an_edit, _END_OF_CLAUSE.split(lowered))):
        return False
    return bool(_NAMES_A_TEST.search(text)) or len(_WORD.findall(text)) >= _FEWEST_WORDS


def _tells_of_an_edit(clause: str) -> bool:
    return bool(_EDITS.search(clause)) and not _DENIES.search(clause.strip())
