"""The parts of the forges' answers that ua reads. GitHub and Gitea name most of them alike."""

from datetime import datetime

from msgspec import Struct

from runner.forge.api.model import CheckState, CiCheck, Remark, Thread, as_data, key_of


class Named(Struct):
    login: str = ""
    name: str = ""


def login(user: Named | None) -> str:
    """A deleted account has none."""
    return user.login if user else ""


def seconds(time: datetime | None) -> int:
    return int(time.timestamp()) if time else 0


class Merge(Struct):
    merged_at: datetime | None = None


class Repository(Struct):
    id: int
    permissions: dict[str, bool] | None = None


class Branch(Struct):
    label: str
    repo: Repository | None = None


class Issue(Struct):
    """Or a pull request."""

    number: int
    html_url: str
    title: str
    state: str
    created_at: datetime
    updated_at: datetime
    body: str | None = None
    user: Named | None = None
    labels: list[Named | str] | None = None
    pull_request: Merge | None = None
    merged_at: datetime | None = None
    head: Branch | None = None
    base: Branch | None = None

    def as_thread(self) -> Thread:
        return Thread(
            number=self.number,
            url=self.html_url,
            title=as_data(self.title),
            text=as_data(self.body),
            author=login(self.user),
            labels=tuple(label if isinstance(label, str) else label.name for label in self.labels or ()),
            is_open=self.state == "open",
            is_pull=bool(self.pull_request or self.head),
            is_merged=bool((self.pull_request or self).merged_at),
            created_at=seconds(self.created_at),
            updated_at=seconds(self.updated_at),
            key=key_of(self.body),
        )

    def is_from(self, branch: str) -> bool:
        """A fork may have a branch of the same name."""
        if not self.head or not self.head.repo or not self.base or not self.base.repo:
            return False
        return self.head.label.rpartition(":")[2] == branch and self.head.repo.id == self.base.repo.id


class IssueComment(Struct):
    id: int
    created_at: datetime
    body: str | None = None
    user: Named | None = None
    issue_url: str = ""
    pull_request_url: str = ""

    def as_remark(self) -> Remark:
        thread = (self.issue_url or self.pull_request_url).rpartition("/")[2]
        at = seconds(self.created_at)
        return Remark(self.id, int(thread or 0), login(self.user), as_data(self.body), at, key_of(self.body))


class PullReview(Struct):
    id: int
    state: str
    body: str | None = None
    user: Named | None = None
    submitted_at: datetime | None = None
    dismissed: bool = False
    comments_count: int = 0


class CommitStatus(Struct):
    context: str
    state: str = ""
    status: str = ""  # Gitea's name for it
    description: str | None = None

    def as_check(self) -> CiCheck:
        states = {"pending": CheckState.PENDING, "failure": CheckState.FAILED, "error": CheckState.FAILED}
        return CiCheck(self.context, states.get(self.state or self.status, CheckState.PASSED), self.description or "")


class Statuses(Struct):
    statuses: list[CommitStatus] | None = None
