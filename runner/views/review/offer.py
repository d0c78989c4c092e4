"""The pull request of chosen changes, with their review for its text."""

from collections.abc import Sequence

from runner.core.formats.text import count, one_line
from runner.forge import publish
from runner.review.choosing import Choice, choose
from runner.review.offer import on_the_base
from runner.stable.branch import Stable
from runner.views.review import markdown
from runner.views.review.account import Account, account, only

BRANCH = "ua/review"


def open_pull_request(stable: Stable, names: Sequence[str] | None, branch: str = BRANCH) -> str:
    """Or update it. Returns a line for the person."""
    review = account(stable)
    choice = choose(stable, review.pending, names)
    review = of_choice(review, choice)
    title = f"{count(len(review.entries), 'change')} from {stable.name}"
    if len(review.entries) == 1:
        title = one_line(review.entries[0].title)
    return publish(stable, on_the_base(stable, choice), branch, title, markdown.body(review))


def of_choice(review: Account, choice: Choice) -> Account:
    return only(review, choice.names) if choice.left else review
