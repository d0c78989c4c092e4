"""Markdown that anyone may have written, as HTML that runs nothing and fetches nothing."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup

_SCHEMES = ("http://", "https://", "mailto:")
_LINK = Markup('<a href="{}" target="_blank" rel="noreferrer">')


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Any other link stays text."""
        return url.lower().startswith(_SCHEMES)


class _Renderer(RendererHTML):
    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return str(_LINK.format(tokens[idx].attrGet("href") or ""))

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """A link to it."""
        image = tokens[idx]
        label = Markup("image: {}</a>").format(image.content or image.attrGet("src"))
        return str(_LINK.format(image.attrGet("src")) + label)


@cache
def _parser(breaks: bool) -> MarkdownIt:
    return _Parser("js-default", {"html": False, "breaks": breaks}, renderer_cls=_Renderer)


@lru_cache(maxsize=128)
def markdown(text: str, breaks: bool = False) -> Markup:
    """With `breaks`, each line stays a line, as whoever typed a short note expects."""
    return Markup(f'<div class="markdown">{_parser(breaks).render(text)}</div>')
