"""GitHub, and GitHub Enterprise."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from types import MappingProxyType
from urllib.parse import quote, urlsplit

from msgspec import Struct

from runner.backlog.comments import Comment
from runner.forge.api import wire
from runner.forge.api.client import Client, Refusal
from runner.forge.api.forge import Forge
from runner.forge.api.model import CheckState, CiCheck, Labelling, Review, as_data


class _Event(Struct):
    event: str
    id: int
    created_at: datetime
    actor: wire.Named | None = None
    label: wire.Named | None = None


class _Permission(Struct):
    permission: str


class _LineComment(Struct):
    body: str
    path: str
    pull_request_review_id: int | None = None
    line: int | None = None
    original_line: int | None = None


class _Output(Struct):
    title: str | None = None
    summary: str | None = None


class _App(Struct):
    slug: str = ""


class _CheckRun(Struct):
    id: int
    name: str
    output: _Output
    conclusion: str | None = None
    app: _App | None = None

    def as_check(self) -> CiCheck:
        states = {None: CheckState.PENDING, "failure": CheckState.FAILED, "timed_out": CheckState.FAILED}
        summary = "\n".join(filter(None, [self.output.title, self.output.summary]))
        is_job = self.app and self.app.slug == "github-actions"
        return CiCheck(self.name, states.get(self.conclusion, CheckState.PASSED), summary, self.id if is_job else 0)


class _CheckRuns(Struct):
    check_runs: list[_CheckRun]


class GitHub(Forge):
    WHOLE_PAGE = MappingProxyType({"per_page": 100})

    def __init__(self, url: str, repository: str, token: str) -> None:
        host = urlsplit(url).netloc
        has_own_host = host == "github.com" or host.endswith(".ghe.com")
        root = f"https://api.{host}" if has_own_host else f"{url}/api/v3"
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"}
        super().__init__(Client(f"{root}/repos/{repository}", headers), f"{url}/{repository}")
        self._owner = repository.partition("/")[0]
        self._writers: dict[str, bool] = {"": False}

    def is_writer(self, login: str) -> bool:
        if login not in self._writers:
            self._writers[login] = self._permission(login) in ("admin", "write")
        return self._writers[login]

    def _permission(self, login: str) -> str:
        try:
            return self.client.get(_Permission, f"/collaborators/{quote(login, safe='')}/permission").permission
        except Refusal as refusal:
            if refusal.is_gone:
                return "none"
            raise

    def labelling(self, issue: int, label: str) -> Labelling | None:
        found = None
        for event in self._all(_Event, f"/issues/{issue}/events"):
            if event.event == "labeled" and event.label and event.label.name.casefold() == label.casefold():
                found = Labelling(event.id, wire.login(event.actor), wire.seconds(event.created_at))
        return found

    def reviews(self, pull: int) -> list[Review]:
        listed = self._all(wire.PullReview, f"/pulls/{pull}/reviews")
        submitted = [review for review in listed if review.state not in ("PENDING", "DISMISSED")]
        lines = list(self._all(_LineComment, f"/pulls/{pull}/comments")) if submitted else []
        return [
            Review(
                id=review.id,
                author=wire.login(review.user),
                text=as_data(review.body),
                requests_changes=review.state == "CHANGES_REQUESTED",
                lines=tuple(_comment(line) for line in lines if line.pull_request_review_id == review.id),
                at=wire.seconds(review.submitted_at),
            )
            for review in submitted
        ]

    def checks(self, heads: Sequence[str]) -> dict[str, list[CiCheck]]:
        """GitHub keeps two kinds apart, and most repositories have one. The first and the last head tell which."""
        probed = {
            head: (self._check_runs(head), self._statuses(head)) for head in dict.fromkeys([*heads[:1], *heads[-1:]])
        }
        has_statuses = any(statuses for _, statuses in probed.values())
        has_runs = any(runs for runs, _ in probed.values()) or not has_statuses
        found = {head: [*runs, *statuses] for head, (runs, statuses) in probed.items()}
        for head in heads[1:-1]:
            found[head] = [
                *(self._check_runs(head) if has_runs else ()),
                *(self._statuses(head) if has_statuses else ()),
            ]
        return found

    def _check_runs(self, commit: str) -> list[CiCheck]:
        pages = self.client.pages(_CheckRuns, f"/commits/{commit}/check-runs", **self.WHOLE_PAGE)
        return [run.as_check() for page in pages for run in page.check_runs]

    def _latest_from(self, branch: str) -> Mapping[str, str]:
        return {"head": f"{self._owner}:{branch}"}


def _comment(line: _LineComment) -> Comment:
    return Comment(as_data(line.body), line.path, line.line or line.original_line)
