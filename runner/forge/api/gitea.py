"""Gitea and Forgejo."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from types import MappingProxyType

from msgspec import Struct

from runner.backlog.comments import Comment
from runner.forge.api import wire
from runner.forge.api.client import Client, Refusal
from runner.forge.api.forge import Forge
from runner.forge.api.model import CiCheck, Labelling, Review, as_data

_PUT_ON = "1"  # the body of a label's event; it is empty where the label was taken off


class _Event(Struct):
    id: int
    type: str
    created_at: datetime
    body: str = ""
    user: wire.Named | None = None
    label: wire.Named | None = None


class _LineComment(Struct):
    body: str
    path: str
    position: int = 0
    original_position: int = 0


class _Job(Struct):
    id: int
    name: str
    head_sha: str


class _Jobs(Struct):
    jobs: list[_Job] | None = None


class Gitea(Forge):
    WHOLE_PAGE = MappingProxyType({"limit": 50, "page": 1})

    def __init__(self, url: str, repository: str, token: str) -> None:
        client = Client(f"{url}/api/v1/repos/{repository}", {"Authorization": f"token {token}"})
        super().__init__(client, f"{url}/{repository}")

    def is_writer(self, login: str) -> bool:
        return login in self._writers

    @cached_property
    def _writers(self) -> set[str]:
        """Only an administrator may ask for another user's rights. Whoever may write can be assigned."""
        return {user.login for user in self.client.get(list[wire.Named], "/assignees")}

    def labelling(self, issue: int, label: str) -> Labelling | None:
        found = None
        for event in self._timeline(issue):
            is_ours = event.label and event.label.name.casefold() == label.casefold()
            if event.type == "label" and event.body == _PUT_ON and is_ours:
                found = Labelling(event.id, wire.login(event.user), wire.seconds(event.created_at))
        return found

    def _timeline(self, issue: int) -> list[_Event]:
        """Unlike other lists it names no next page, and comes whole if none is asked for."""
        return self.client.get(list[_Event] | None, f"/issues/{issue}/timeline") or []  # type: ignore[arg-type]

    def reviews(self, pull: int) -> list[Review]:
        listed = self.client.get(list[wire.PullReview], f"/pulls/{pull}/reviews")
        return [
            Review(
                id=review.id,
                author=wire.login(review.user),
                text=as_data(review.body),
                requests_changes=review.state == "REQUEST_CHANGES",
                lines=self._lines(pull, review),
                at=wire.seconds(review.submitted_at),
            )
            for review in listed
            if review.state != "PENDING" and not review.dismissed
        ]

    def _lines(self, pull: int, review: wire.PullReview) -> tuple[Comment, ...]:
        if not review.comments_count:
            return ()
        lines = self.client.get(list[_LineComment], f"/pulls/{pull}/reviews/{review.id}/comments")
        return tuple(
            Comment(as_data(one.body), one.path, one.position or one.original_position or None) for one in lines
        )

    def log_of(self, check: CiCheck, head: str) -> str:
        """A job of Gitea Actions shows as a status, such as `ci / test (pull_request)`."""
        with suppress(Refusal):  # older versions, and Forgejo, list no jobs
            for job in self.client.get(_Jobs, "/actions/jobs", status="failure", **self.WHOLE_PAGE).jobs or ():
                if job.head_sha == head and f"/ {job.name} (" in check.name:
                    check = replace(check, job=job.id)
        return super().log_of(check, head)

    def _latest_from(self, branch: str) -> Mapping[str, str]:
        return {"sort": "recentupdate"}
