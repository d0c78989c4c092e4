"""The tests that a source file defines."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from runner.core.git.repo import Repo
from runner.testsuite.languages import LARGEST_SOURCE, language_of, nodes, parse
from runner.testsuite.results import defined_as

_SKIPS = re.compile(r"[@.](?:skip|xfail|expectedFailure|todo)|^x(?:it|test)\(|\.Skip|@Disabled|@Ignore")


@dataclass(frozen=True)
class Definition:
    name: str
    code: str  # less its spacing, so that a formatter's work is no edit

    @property
    def may_skip(self) -> bool:
        return bool(_SKIPS.search(self.code))


def definitions(path: str, content: bytes) -> list[Definition]:
    """None are found in a language that ua does not know."""
    language = language_of(path)
    if not language or not content or len(content) > LARGEST_SOURCE:
        return []
    found = []
    for node in nodes(parse(language, content.decode(errors="replace")), language.tests):
        name = language.test_name(node)
        parent = node.parent()
        whole = parent if parent and parent.kind() == "decorated_definition" else node
        if name:
            found.append(Definition(defined_as(name), "".join(whole.text().split())))
    return found


def times_defined(repo: Repo, tree: str, names: Collection[str]) -> Counter[str]:
    """How many tests have each of these names, in any file."""
    patterns = "\n".join(name for name in names if name.strip())
    if not patterns:
        return Counter()
    matches = repo.git.attempt("grep", "-lzIF", "-f", "-", tree, input=patterns).text.split("\0")[:-1]
    found: Counter[str] = Counter()
    for match in matches:
        found.update(definition.name for definition in definitions(match, repo.objects.read(match) or b""))
    return found
