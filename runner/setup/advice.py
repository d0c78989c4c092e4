"""What `ua init` tells a person whose project fails its trial."""

import re
import shlex

from runner.checks.fewer_tests import names
from runner.core.formats.text import one_line, printable, shortened
from runner.core.git.tracked import Tracked
from runner.setup.proposals.proposal import Proposal
from runner.testsuite.results import Results

_ENV_EXAMPLES = (".env.example", ".env.sample", ".env.template", ".env.dist")
_TELLING_LINES = (  # the best first
    r"^Traceback .*\n(?:[ \t].*\n)+(.+)",
    r"^E {3}(\S.*)",  # pytest
    r"^\* What went wrong:\n(.+)",  # Gradle
    r"^(.*(?:\berror\b|\wError\b|\bERROR\b|ERR_|not found|No such file).*)",
    r"^(.+)\s*\Z",
)


def telling_line(output: str) -> str:
    """The line of a failed command's output that most likely gives the cause."""
    text = printable(output)
    for pattern in _TELLING_LINES:
        found = re.search(pattern, text, re.MULTILINE)
        if found:
            return shortened(one_line(found[1]), 200)
    return ""


def about_env(proposal: Proposal, tracked: Tracked) -> str:
    """The example is not copied unasked, since it may name a database that the tests would empty."""
    example = next(filter(tracked.has, _ENV_EXAMPLES), "")
    if not example or tracked.has(".env") or example in proposal.setup:
        return ""
    setup = " && ".join(filter(None, [f"cp {example} .env", proposal.setup]))
    return f"a clean checkout has no .env; if {example} suits the tests, use --setup {shlex.quote(setup)}"


def about_failing_tests(results: Results) -> str:
    if not results.fails_in_part:
        return ""
    command = ["ua", "backlog", "add", "Fix the failing tests", "--motivation", f"These fail: {names(results.failed)}"]
    return f"the agent can start with the tests that fail already: {shlex.join(command)}"
