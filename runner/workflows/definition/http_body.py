"""The body of an `api` task."""

import re
from typing import Any

from runner.core.errors import SetupError
from runner.core.formats import templates
from runner.core.formats.documents import load_json

_START_OF_JSON = r'\s*(\{\s*"|\[\s*["{\[])'


def structured(body: Any) -> Any:
    """A body that is JSON text is taken as the structure that it spells, so that no value can break out of it."""
    is_json_text = isinstance(body, str) and re.match(_START_OF_JSON, body)
    if not is_json_text or not templates.references(body):
        return body
    try:
        return load_json(body, "body").value
    except SetupError:
        raise SetupError("a value would be pasted into JSON text", "write the body as a YAML mapping") from None
