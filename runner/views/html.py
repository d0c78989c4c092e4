"""Pages. Every value is escaped, and nothing is fetched from anywhere."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from runner.core.formats import clock, text
from runner.core.formats.templates import as_text
from runner.views.review import coverage, highlight, images


@cache
def _templates(more: Path | None) -> jinja2.Environment:
    folders = [Path(__file__).with_name("templates")]
    if more:
        folders.append(more)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders),
        auto_reload=False,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"span": clock.span, "count_of": text.count, "as_text": as_text}
    templates.globals["diff_rows"] = highlight.rows
    templates.globals["about_criterion"] = coverage.about_criterion
    templates.globals["image_sides"] = images.sides
    templates.globals["inline_image"] = images.inline
    return templates


def render(template: str, more: Path | None = None, /, **values: Any) -> str:
    """`more` is a further folder of templates."""
    with highlight.time_limit():
        html = _templates(more).get_template(template).render(values)
    return text.printable(html)
