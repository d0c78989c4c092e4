"""Pages. Every value is escaped, and nothing is fetched from anywhere."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from runner.core import clock, text


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"span": clock.span, "count_of": text.count}
    return templates


def render(template: str, **values: Any) -> str:
    return text.printable(_templates().get_template(template).render(values))
