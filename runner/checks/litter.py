"""What a tool left behind, and nobody meant to commit."""

import os
import posixpath
import re

from runner.checks.inputs import ChangeInput
from runner.core.failure import FailedAt, Failure
from runner.core.formats.text import listing, one_line
from runner.core.git.diff import ChangedFile, Diff
from runner.core.git.trees import LINK

MAX_NEW_BYTES = 5 * 2**20
_MARKER = re.compile(rb"^(?:<{7} |>{7} |\|{7}(?: |\r?$))", re.MULTILINE)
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


def is_bulky(diff: Diff) -> bool:
    """What is pushed stays on the remote, even if a person then rejects it."""
    return any(_grows_too_much(diff, file) for file in diff.written)


def _grows_too_much(diff: Diff, file: ChangedFile) -> bool:
    """Of a file in LFS, the pointer counts."""
    return diff.repo.objects.size(file.new_blob) - diff.old_size(file) > MAX_NEW_BYTES


def _is_backup(file: ChangedFile) -> bool:
    return file.is_new and file.path.endswith((".orig", ".rej"))


def _fault(diff: Diff, file: ChangedFile) -> str:
    content = diff.new_content(file)
    if _CORE_DUMP.match(content):
        return "is a core dump"
    if file.new_mode == LINK and _leads_outside(file.path, os.fsdecode(content)):
        return "is a link that leads out of the repository"
    if _grows_too_much(diff, file):
        return f"{'is' if file.is_new else 'grows by'} over {MAX_NEW_BYTES // 2**20} MB, and is not in LFS"
    markers = len(_MARKER.findall(content))
    if markers and markers > len(_MARKER.findall(diff.old_content(file))):
        return "has conflict markers"
    return ""


def _leads_outside(link: str, target: str) -> bool:
    return posixpath.normpath(posixpath.join(posixpath.dirname(link), target)).split("/")[0] in ("", "..")
