"""Diffs for the terminal."""

from collections.abc import Mapping

from runner.review.diffs import FileDiff, visible

_STYLES = {"+": "green", "-": "red", "@": "cyan", "\\": "dim"}


def file_line(file: FileDiff) -> str:
    """Its name, counts and remark."""
    parts = [file.name]
    if file.added or file.removed:
        parts.append(f"+{file.added:,} −{file.removed:,}")
    if file.remark:
        parts.append(f"({file.remark})")
    return " ".join(parts)


def diff_lines(file: FileDiff, remarks: Mapping[int, str]) -> list[tuple[str, str]]:
    """Each line with its style, after a blank one. `remarks` go under the added lines of those numbers."""
    lines = [("", ""), (file_line(file), "bold")]
    left = dict(remarks)
    for number, line in file.numbered_lines:
        if line:
            lines.append((visible(line), _STYLES.get(line[0], "")))
        if number in left:
            lines.append((f"! ^ {left.pop(number)}", "yellow"))
    lines += [(f"! line {number}: {remark}", "yellow") for number, remark in left.items()]
    if not file.is_complete:
        lines.append((f"To see all of it: {file.command}", "yellow"))
    return lines
