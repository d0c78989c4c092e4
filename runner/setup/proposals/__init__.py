"""What `ua init` proposes for each kind of project, from its tracked files alone."""

from runner.core.git.tracked import Tracked
from runner.setup.proposals import compiled, jvm, make, node, python
from runner.setup.proposals.proposal import Proposal


def proposals(tracked: Tracked) -> list[Proposal]:
    """The likeliest first. One with no `tests` still knows how to set the project up."""
    of_node = node.proposals(tracked)
    others = [*python.proposals(tracked), *compiled.proposals(tracked), *jvm.proposals(tracked)]
    with_tests = [proposal for proposal in of_node if proposal.tests]
    without_tests = [proposal for proposal in of_node if not proposal.tests]
    return [*with_tests, *make.proposals(tracked, [*others, *of_node]), *others, *without_tests]
