"""Finding how much of stable another branch already has.

A squash or a rebase merge does not move git's merge base. Merging back from the old one would restore
items rejected since, and invent conflicts. But the log comes along with any kind of merge, so the lines
that a branch has gained tell which commit of stable it took.
"""

from bisect import bisect_left
from itertools import islice, takewhile

from runner.backlog.backlog import PATH, Backlog
from runner.backlog.merge import merge
from runner.core.errors import SetupError
from runner.iterations import log
from runner.stable.branch import Stable

BACKLOG_FROM = "Backlog-From"  # the trailer of a commit that took a branch's backlog without its code
_LOOK_AHEAD = 20


def ancestor(stable: Stable, tip: str, theirs: str) -> str:
    """A commit whose code and backlog are the right ancestor for merging `theirs` with `tip`."""
    common = merge_base(stable, tip, theirs)
    if common == theirs:
        return common
    point = absorbed(stable, tip, theirs, common)
    found = _joined(stable, point, common) if point else common
    taken = _backlog_taken(stable, tip, theirs, common)
    if not taken:
        return found
    backlogs = [readable_backlog(stable, commit) for commit in (common, found, taken)]
    return _with_backlog(stable, found, merge(*backlogs))


def merge_base(stable: Stable, tip: str, theirs: str) -> str:
    common = stable.repo.merge_base(tip, theirs)
    if common is None:
        hint = "fetch the whole history with `git fetch --unshallow`, or merge the two by hand"
        raise SetupError(f"{stable.name} and {theirs[:12]} have no commit in common", hint)
    return common


def absorbed(stable: Stable, tip: str, theirs: str, common: str) -> str | None:
    """The latest commit of stable that `theirs` took by a squash or a rebase."""
    records, git = stable.records, stable.repo.git
    old = set(records.log(common).rows)
    new = [row for row in records.log(tip).rows if row not in old]
    if not new:
        return None
    # Lines that the branch ever had count, so that an item which it took and then reverted stays reverted.
    patches = git("log", "--format=%x00%H", "-p", "-U0", "--text", "--no-color", "--no-ext-diff", "--no-textconv",
                  "--no-show-signature", f"{common}..{theirs}", "--", log.PATH)  # fmt: skip
    arrivals = {
        row[1:].strip().lstrip("\ufeff"): patch.partition("\n")[0]
        for patch in patches.split("\0")
        for row in patch.split("\n")
        if row.startswith("+")
    }
    gained = list(takewhile(arrivals.__contains__, new))
    if not gained:
        return None
    commits = git("rev-list", "--first-parent", "--reverse", tip, f"^{common}").split()

    def rows(commit: str) -> list[str]:
        return log.rows(stable.repo.objects.read(f"{commit}:{log.PATH}") or b"")

    first = bisect_left(commits, True, key=lambda commit: gained[-1] in rows(commit))
    return _with_unlogged(stable, commits[first:], arrivals[gained[-1]], theirs)


def _with_unlogged(stable: Stable, commits: list[str], arrival: str, theirs: str) -> str:
    """Backlog edits and people's commits add no line, so see which of those that follow came along."""
    objects = stable.repo.objects
    start, logged = commits[0], objects.id(f"{commits[0]}:{log.PATH}")
    unlogged = takewhile(lambda commit: objects.id(f"{commit}:{log.PATH}") == logged, commits[1:])
    later = list(islice(unlogged, _LOOK_AHEAD))
    after = stable.repo.git("rev-list", "--reverse", f"{arrival}..{theirs}").split() if later else []
    copies = {objects.tree(commit) for commit in [arrival, *after[: len(later)], theirs]}
    for commit in reversed(later):
        for copy in copies:
            merged = objects.merge(objects.tree(start), copy, objects.tree(commit))
            if merged.tree == copy and not merged.conflicts:
                return commit
    return start


def _joined(stable: Stable, point: str, common: str) -> str:
    """One commit that holds both: stable may have merged the branch after the commit that it absorbed."""
    if stable.contains(point, common):
        return point
    older = ancestor(stable, point, common)
    backlogs = [readable_backlog(stable, commit) for commit in (older, point, common)]
    return _with_backlog(stable, stable.records.merge_code(older, point, common).tree, merge(*backlogs))


def _backlog_taken(stable: Stable, tip: str, theirs: str, common: str) -> str | None:
    key = f"Ua-{BACKLOG_FROM}"
    columns = f"--format=%(trailers:key={key},valueonly)"
    sources = stable.repo.git("log", "--no-show-signature", f"--grep=^{key}: ", columns, tip, f"^{common}").split()
    on_their_branch = (c for c in sources if stable.repo.commit(c) and stable.contains(theirs, c))
    return next((commit for commit in on_their_branch if not stable.contains(common, commit)), None)


def _with_backlog(stable: Stable, tree: str, backlog: Backlog) -> str:
    objects = stable.repo.objects
    return objects.scratch_commit(objects.edit(tree, {PATH: objects.write(backlog.data)}))


def readable_backlog(stable: Stable, commit: str) -> Backlog:
    """An ancestor's backlog. One that was broken, and has been mended since, counts as empty."""
    try:
        return stable.records.backlog(commit)
    except SetupError:
        return Backlog()
