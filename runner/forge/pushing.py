"""Replacing the review branch on the remote, without losing a commit that a person pushed to it.

Each push also moves a marker under refs/ua/review/ to the same commit. So any clone can tell what ua pushed.
"""

from bisect import bisect
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from runner.core.errors import UaError, Unavailable
from runner.core.formats.text import listing, one_line
from runner.core.git import remote as transfer
from runner.core.git.command import GitResult
from runner.stable.branch import Stable

MARKERS = "refs/ua/review"
LONGEST_OPTION = 65_000  # bytes; a push option must fit one packet of git's protocol
_CUT = "\n\nThe rest does not fit here. `ua review` shows all of it."


class NoPushOptions(Exception):
    """The remote takes none, and nothing was pushed."""


@dataclass(frozen=True)
class Request:
    stable: Stable
    remote: str
    commit: str
    branch: str
    title: str
    body: str

    @property
    def base(self) -> str:
        return self.stable.branches.base

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.branch}"

    @property
    def marker(self) -> str:
        return marker_of(self.branch)

    @property
    def pushed(self) -> str:
        return f"pushed {self.branch} to {self.remote}"

    @property
    def by_hand(self) -> str:
        return f"open its pull request into {self.base} yourself, with the text of `ua review --format markdown`"


def marker_of(branch: str) -> str:
    return f"{MARKERS}/{branch.replace('/', '-')}"


def push_branch(request: Request, *push_options: str) -> GitResult:
    refs = remote_refs(request, request.ref, request.marker)
    head = refs.get(request.ref, "")
    last_push = refs.get(request.marker, "")
    if head and head != last_push:
        _require_nothing_lost(request, head, last_push)
    result = push(request, {request.ref: head, request.marker: last_push}, *push_options)
    if result.code:
        raise refusal(request, result)
    return result


def _require_nothing_lost(request: Request, head: str, last_push: str) -> None:
    stable = request.stable
    kept = [request.commit, stable.base()]
    wanted = [request.ref]
    if last_push:
        kept.append(last_push)
        wanted.append(request.marker)
    _require_reached(request, transfer.fetch(stable.repo, request.remote, wanted))
    lost = stable.repo.git("log", "--no-show-signature", "--format=%h by %an", head, "--not", *kept, "--")
    if lost:
        commits = one_line(listing(lost.split("\n"), most=3))
        hint = (
            f"merge its pull request, or put those commits on {request.base} or {stable.name}; "
            f"if they are not needed, run `git push {request.remote} --delete {request.branch}`"
        )
        raise UaError(f"{request.branch} on {request.remote} has commits that ua did not push: {commits}", hint)


def remote_refs(request: Request, *patterns: str) -> dict[str, str]:
    result = request.stable.repo.git.attempt("ls-remote", request.remote, *patterns, timeout=transfer.TIMEOUT)
    _require_reached(request, result)
    words = result.text.split()
    return dict(zip(words[1::2], words[::2], strict=True))


def _require_reached(request: Request, result: GitResult) -> None:
    if result.code:
        raise Unavailable(f"cannot reach {request.remote}", f"check with `git fetch {request.remote}`", result.stderr)


def push(request: Request, leases: Mapping[str, str | None], *push_options: str) -> GitResult:
    """Move all the refs to the commit, or none. A lease is the value that a ref must have: "" for absent."""
    options = ["--atomic", "--porcelain", "--no-quiet"]
    options += [f"--force-with-lease={ref}:{old}" for ref, old in leases.items() if old is not None]
    options += [f"--push-option={option}" for option in push_options]
    refspecs = [f"{request.commit}:{ref}" for ref in leases]
    result = transfer.push(request.stable.repo, request.remote, refspecs, *options)
    if result.code and push_options and "does not support push options" in result.stderr:
        raise NoPushOptions
    return result


def refusal(request: Request, result: GitResult) -> UaError:
    output = f"{result.stderr}\n{result.text}"
    if "(stale info)" in result.text:
        return UaError(f"someone pushed to {request.branch} just now, so ua left it alone", "try again", output)
    hint = f"let this account force-push {request.branch} and {request.marker}"
    return UaError(f"{request.remote} refused the push", hint, output)


def fitted(text: str, most: int, size: Callable[[str], int]) -> str:
    """The text, or as many of its lines as fit along with a note that says so."""
    if size(text) <= most:
        return text
    lines = text.split("\n")

    def first(number: int) -> str:
        return "\n".join(lines[:number]) + _CUT

    too_many = bisect(range(len(lines)), most, key=lambda number: size(first(number)))
    return first(too_many - 1)
