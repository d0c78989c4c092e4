"""An agent may name the test that shows each acceptance criterion. This checks those claims."""

import re
from dataclasses import replace

from runner.checks.evidence import Criterion
from runner.checks.inputs import RunsInput
from runner.core.formats.text import one_line, shortened
from runner.testsuite.results import Results, Test

_LONGEST = 200


def brief(text: str) -> str:
    """A criterion as the change's commit has it."""
    return shortened(one_line(text), _LONGEST)


def check(given: RunsInput) -> None:
    """It objects to nothing. Of several claims for one criterion, a true one counts."""
    found = []
    for number, text in enumerate(given.item.texts("acceptance"), 1):
        named = [claim.test for claim in given.claims if claim.criterion == number]
        true = [name for name in named if set(_meant_by(name, given.own_results)) & set(given.witnesses)]
        passing = [name for name in named if _has_passed(name, given.own_results)]
        if named:
            test = brief((true or passing or named)[0])
            found.append(Criterion(brief(text), test, shown=bool(true), has_passed=bool(passing)))
    given.evidence = replace(given.evidence, criteria=tuple(found))


def _has_passed(claim: str, results: Results) -> bool:
    return any(test in results.passed for test in _meant_by(claim, results))


def _meant_by(claim: str, results: Results) -> list[Test]:
    """A claim ends with a test's name. What comes before that tells it from others of the same name."""
    claim = claim.strip(" `'\"").removesuffix("()")
    matches = {test: _match(claim, test) for test in results.tests}
    best = max(matches.values(), default=(0, 0))
    return [test for test, match in matches.items() if match == best and match[0]]


def _match(claim: str, test: Test) -> tuple[int, int]:
    """The length of the name that the claim ends with, and how many words of the test's suite it has."""
    names = [name for name in (test.name, test.definition) if claim.endswith(name)]
    whole = [name for name in names if not re.search(r"\w$", claim.removesuffix(name))]
    if not whole:
        return 0, 0
    shared = set(re.findall(r"\w+", claim)) & set(re.findall(r"\w+", test.suite))
    return len(whole[0]), len(shared)
