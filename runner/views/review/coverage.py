"""A change's criteria and missed mutants, as every form of the review words them."""

from collections.abc import Sequence
from dataclasses import replace

from runner.checks.criteria import brief
from runner.checks.evidence import Criterion
from runner.core.formats.text import one_line
from runner.review.diffs import FileDiff, hidden
from runner.testsuite.mutants import LONGEST_CODE, Fault


def criteria(acceptance: Sequence[str], claimed: Sequence[Criterion]) -> list[Criterion]:
    """As the item words them now. What was shown of another wording does not count."""
    by_text = {criterion.text: criterion for criterion in claimed}
    return [replace(by_text.get(brief(text), Criterion(text)), text=text) for text in acceptance]


def about_criterion(criterion: Criterion) -> str:
    if criterion.shown:
        return f"shown by {criterion.test}"
    if criterion.has_passed:
        return f"not shown: {criterion.test} passes, but was not seen to depend on the change"
    if criterion.test:
        return f"not shown: the agent names {criterion.test}, which ua could not confirm"
    return "no test shows it"


def placed(fault: Fault, files: Sequence[FileDiff]) -> Fault:
    """At the number that its line has in these files, since other changes may have moved it."""
    lines = next((file.added_lines for file in files if file.path == fault.path), {})
    start = fault.code[: LONGEST_CODE - 1]
    numbers = [number for number, line in lines.items() if one_line(line)[: LONGEST_CODE - 1] == start]
    return replace(fault, line=min(numbers, key=lambda number: abs(number - fault.line), default=fault.line))


def about_missed(fault: Fault) -> str:
    """For a list."""
    return f"{hidden.visible_name(fault.path)}:{fault.line}: {at_its_line(fault)}"


def at_its_line(fault: Fault) -> str:
    """Another test of the suite may have caught it."""
    return f"its own tests still passed when ua {one_line(fault.change)}"
