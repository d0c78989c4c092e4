"""Diffs that hide nothing: what cannot be shown is named, along with a command that shows it."""

from runner.review.diffs.file_diff import FileDiff
from runner.review.diffs.hidden import visible
from runner.review.diffs.reading import read_diffs

__all__ = ["FileDiff", "read_diffs", "visible"]
