"""What a tool left behind, and nobody meant to commit."""

import re

from runner.checks.inputs import ChangeInput
from runner.core.failure import FailedAt, Failure
from runner.core.formats.text import listing, one_line
from runner.core.git.diff import ChangedFile, Diff

MAX_NEW_BYTES = 5 * 2**20
_MARKER = re.compile(rb"^(?:<{7}|>{7}) ", re.MULTILINE)
# The headers of a core dump: ELF in either byte order, and Mach-O.
_CORE_DUMP = re.compile(
    rb"\x7fELF.(\x01.{10}\x04\x00|\x02.{10}\x00\x04)|\xcf\xfa\xed\xfe.{8}\x04\x00\x00\x00", re.DOTALL
)


def check(change: ChangeInput) -> Failure | None:
    diff = change.diff
    found = [f"{one_line(file.path)} is left over from a merge or a patch" for file in diff.files if _is_backup(file)]
    for file in diff.written:
        fault = _fault(diff, file)
        if fault:
            found.append(f"{one_line(file.path)} {fault}")
    if not found:
        return None
    return Failure(FailedAt.LITTER, listing(found, 3), "\n".join(found))


def _is_backup(file: ChangedFile) -> bool:
    return file.is_new and file.path.endswith((".orig", ".rej"))


def _fault(diff: Diff, file: ChangedFile) -> str:
    content = diff.new_content(file)
    if _CORE_DUMP.match(content):
        return "is a core dump"
    if file.is_new and len(content) > MAX_NEW_BYTES:  # of a file in LFS, this is the pointer
        return f"is over {MAX_NEW_BYTES // 2**20} MB, and not in LFS"
    markers = len(_MARKER.findall(content))
    if markers and markers > len(_MARKER.findall(diff.old_content(file))):
        return "has conflict markers"
    return ""
