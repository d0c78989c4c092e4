"""Where ua's state is kept, the version of its layout, and the way from version 1.

format.json                      the version, which is checked before anything is read
runs/, revisions/                each run by its id, and each definition that ran
open/, approvals/                unfinished runs in their order, and what they have asked people
workflows/, tallies/             each workflow's switches and newest run; totals by day and month
events/, scheduler/              events that are not yet settled, and each trigger's cursor
cases/, timelines/, documents/   each case, its events and its texts
stages/, held/, untold/          what each stage holds, moves to try again, and reviews that nobody has heard of
loop/, notices.json              the pause, spending, the pace, and messages sent
shared.json, recheck/            that it is shared, and which clone ticks; cases to look at again after a merge
"""

from runner.core.errors import SetupError
from runner.core.formats.versions import UPGRADE
from runner.core.git.fast_import import NewCommit, draft
from runner.core.git.repo import Move, Repo
from runner.core.git.trees import FOLDER, PLAIN, Entry

BRANCH = "ua/state"
REF = f"refs/heads/{BRANCH}"
LOCAL_REF = "refs/ua/local"
FORMAT = 3  # the layout of 2, with runs that an earlier ua would execute wrongly: rollbacks, and withheld secrets
FORMAT_FILE = "format.json"
FORMAT_TEXT = b'{\n "version": %d\n}\n' % FORMAT

# Version 1 kept on the branch what belongs to one machine.
_MOVED_TO_LOCAL = ("backlog", "loop/outages", "loop/wake.json", "loop/owed.json", "loop/sync.json", "loop/red.json")
_COPIED_TO_LOCAL = ("scheduler/cursors.json",)  # one of them is the loop's own


def require_readable(version: object, where: str) -> int:
    if not isinstance(version, int):
        raise SetupError(f"the branch {where} was not made by ua", f"rename it: git branch -m {BRANCH} OTHER")
    if version > FORMAT:
        cause = f"{where} has format {version}, and this ua reads up to {FORMAT}"
        raise SetupError(cause, UPGRADE)
    return version


def migrate(repo: Repo, commit: str) -> None:
    """From version 1. Both refs move or neither does, as when another process has just done this."""
    local_files: dict[str, bytes | Entry] = {FORMAT_FILE: FORMAT_TEXT}
    for path in (*_MOVED_TO_LOCAL, *_COPIED_TO_LOCAL):
        oid = repo.objects.id(f"{commit}:{path}")
        if oid:
            local_files[path] = Entry(PLAIN if path.endswith(".json") else FOLDER, oid)
    files = dict.fromkeys(_MOVED_TO_LOCAL) | {FORMAT_FILE: FORMAT_TEXT}
    message = f"migrate to format {FORMAT}"
    moves = [Move(REF, draft(repo, NewCommit(message, files, [commit])), commit)]
    if not repo.objects.id(LOCAL_REF):  # it is there if the branch is a backup that has just been restored
        moves.append(Move(LOCAL_REF, draft(repo, NewCommit(message, local_files)), ""))
    repo.move(moves)
