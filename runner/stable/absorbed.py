"""Finding how much of stable another branch already has.

A squash or a rebase merge does not move git's merge base. Merging back from the old one would restore
items rejected since, and invent conflicts. But the log comes along with any kind of merge, so the lines
that a branch has gained tell which commit of stable it took.
"""

from bisect import bisect_left

from runner.backlog.backlog import PATH, Backlog
from runner.backlog.merge import merge
from runner.core.errors import SetupError
from runner.core.git.repo import Repo
from runner.iterations import log
from runner.stable.branch import Stable

BACKLOG_FROM = "Backlog-From"  # the trailer of a commit that took a branch's backlog without its code
_LOOK_AHEAD = 20
_PLAIN_PATCHES = (
    "-p",
    "-U0",
    "--text",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--no-show-signature",
)


def ancestor(stable: Stable, tip: str, theirs: str) -> str:
    """A commit whose code and backlog are the right ancestor for merging `theirs` with `tip`."""
    common = merge_base(stable, tip, theirs)
    if common == theirs:
        return common
    found = common
    point = absorbed(stable, tip, theirs, common)
    if point:
        found = _joined(stable, point, common)
    taken = _backlog_taken(stable, tip, theirs, common)
    if not taken:
        return found
    backlog = _merge_backlogs(stable, common, found, taken)
    return _with_backlog(stable, found, backlog)


def merge_base(stable: Stable, tip: str, theirs: str) -> str:
    common = stable.merge_base(tip, theirs)
    if common is None:
        hint = "fetch the whole history with `git fetch --unshallow`, or merge the two by hand"
        raise SetupError(f"{stable.name} and {theirs[:12]} have no commit in common", hint)
    return common


def absorbed(stable: Stable, tip: str, theirs: str, common: str) -> str | None:
    """The latest commit of stable that `theirs` took by a squash or a rebase."""
    old_rows = set(stable.records.log(common).rows)
    new_rows = [row for row in stable.records.log(tip).rows if row not in old_rows]
    if not new_rows:
        return None
    arrivals = _arrivals(stable, common, theirs)
    last_taken = None
    for row in new_rows:
        if row not in arrivals:
            break
        last_taken = row
    if last_taken is None:
        return None
    commits = _commits_since_row(stable, common, tip, last_taken)
    return _with_unlogged(stable.repo, commits, arrivals[last_taken], theirs)


def _arrivals(stable: Stable, common: str, theirs: str) -> dict[str, str]:
    """Each row that the branch's log gained, and the commit that first brought it.

    Rows that it has lost again count too, so that an item which it took and then reverted stays reverted.
    """
    patches = stable.ask_history("log", "--format=%x00%H", *_PLAIN_PATCHES, f"{common}..{theirs}", "--", log.PATH)
    arrivals = {}
    for patch in patches.split("\0"):
        commit, *lines = patch.split("\n")
        for line in lines:
            if line.startswith("+"):
                row = line[1:].strip().lstrip("\ufeff")
                arrivals[row] = commit
    return arrivals


def _commits_since_row(stable: Stable, common: str, tip: str, row: str) -> list[str]:
    """Stable's commits, from the one that logged this row to the tip."""

    def has_row(commit: str) -> bool:
        data = stable.repo.objects.read(f"{commit}:{log.PATH}") or b""
        return row in log.rows(data)

    commits = stable.ask_history("rev-list", "--first-parent", "--reverse", tip, f"^{common}").split()
    first = bisect_left(commits, True, key=has_row)
    return commits[first:]


def _with_unlogged(repo: Repo, commits: list[str], arrival: str, theirs: str) -> str:
    """Backlog edits and people's commits add no line, so see which of those that follow came along."""
    objects = repo.objects
    start = commits[0]
    unlogged = _unlogged_after_first(repo, commits)
    if not unlogged:
        return start
    after_arrival = repo.git("rev-list", "--reverse", f"{arrival}..{theirs}").split()
    possible_copies = [arrival, *after_arrival[: len(unlogged)], theirs]
    their_trees = {objects.tree(commit) for commit in possible_copies}
    for commit in reversed(unlogged):
        for their_tree in their_trees:
            merged = objects.merge(objects.tree(start), their_tree, objects.tree(commit))
            if merged.tree == their_tree and not merged.conflicts:
                return commit
    return start


def _unlogged_after_first(repo: Repo, commits: list[str]) -> list[str]:
    """The commits that follow the first, for as long as they leave its log as it is."""
    first_log = repo.objects.id(f"{commits[0]}:{log.PATH}")
    unlogged = []
    for commit in commits[1 : _LOOK_AHEAD + 1]:
        if repo.objects.id(f"{commit}:{log.PATH}") != first_log:
            break
        unlogged.append(commit)
    return unlogged


def _joined(stable: Stable, point: str, common: str) -> str:
    """One commit that holds both: stable may have merged the branch after the commit that it absorbed."""
    if stable.contains(point, common):
        return point
    older = ancestor(stable, point, common)
    code = stable.records.merge_code(older, point, common)
    backlog = _merge_backlogs(stable, older, point, common)
    return _with_backlog(stable, code.tree, backlog)


def _backlog_taken(stable: Stable, tip: str, theirs: str, common: str) -> str | None:
    """The latest commit of `theirs` whose backlog stable took without its code."""
    key = f"Ua-{BACKLOG_FROM}"
    only_trailer = f"--format=%(trailers:key={key},valueonly)"
    sources = stable.ask_history("log", "--no-show-signature", f"--grep=^{key}: ", only_trailer, tip, f"^{common}")
    for commit in sources.split():
        is_on_their_branch = stable.repo.commit(commit) and stable.contains(theirs, commit)
        if is_on_their_branch and not stable.contains(common, commit):
            return commit
    return None


def _merge_backlogs(stable: Stable, older: str, ours: str, theirs: str) -> Backlog:
    return merge(
        readable_backlog(stable, older),
        readable_backlog(stable, ours),
        readable_backlog(stable, theirs),
    )


def _with_backlog(stable: Stable, tree: str, backlog: Backlog) -> str:
    objects = stable.repo.objects
    return objects.scratch_commit(objects.edit(tree, {PATH: objects.plain_file(backlog.data)}))


def readable_backlog(stable: Stable, commit: str) -> Backlog:
    """An ancestor's backlog. One that was broken, and has been fixed since, counts as empty."""
    try:
        return stable.records.backlog(commit)
    except SetupError:
        return Backlog()
