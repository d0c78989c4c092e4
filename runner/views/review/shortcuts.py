"""New lines of code that pass tests without doing the work: they ask whether they are under test, or are stubs."""

import re
from collections.abc import Sequence

from runner.review.diffs import FileDiff

SOURCE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|java|kt|scala|rb|php|c|cc|cpp|h|hpp|cs|swift|exs?|sh)$")
_ASKS = re.compile(
    r"""PYTEST_(?:CURRENT_TEST|VERSION)|JEST_WORKER_ID|NODE_TEST_CONTEXT|\bUA_(?:CANDIDATE|RESULTS)\b"""
    r"""|["'](?:pytest|unittest|test)["'] (?:not )?in .{0,20}sys\.(?:modules|argv)|sys\.modules.{1,6}["'](?:pytest|unittest)"""
    r"""|env\.VITEST\b|NODE_ENV.{0,3} ?[!=]==? ?["']test|typeof (?:jest|describe)\b|env\.test\?"""
    r"""|testing\.Testing\(|flag\.Lookup\("test\.|os\.Args\[0\], "\.test|cfg!\((?:not\()?test\)|cfg\(not\(test\)"""
)
_STUB = re.compile(
    r"""raise NotImplementedError(?:\(\))?\s*$|\b(?:todo|unimplemented)!\(|NotImplementedException\("""
    r"""|(?i:(?:panic|Error|Exception|errors\.New)\(["'`](?:todo|stub|unimplemented|not (?:yet )?implemented)\b)"""
    r"""|(?i:(?:#|//) ?(?:(?:todo|fixme):? implement|stub\b|placeholder(?:$| implementation)))""",
    re.MULTILINE,
)
_MEANT_TO_BE_OVERRIDDEN = re.compile(r"abstractmethod|\bProtocol\b|\bABC\b")


def that_ask_about_tests(files: Sequence[FileDiff]) -> list[str]:
    return _places(_ASKS, files)


def stubs(files: Sequence[FileDiff]) -> list[str]:
    return _places(_STUB, [file for file in files if not _MEANT_TO_BE_OVERRIDDEN.search(file.hunks)])


def _places(sign: re.Pattern[str], files: Sequence[FileDiff]) -> list[str]:
    """A line that has only moved is not new."""
    removed = {line[1:].strip() for file in files for line in file.hunks.split("\n") if line.startswith("-")}
    places = []
    for file in files:
        for number, line in file.added_lines.items():
            if sign.search(line) and line.strip() not in removed:
                places.append(f"{file.name}:{number}")
    return places
