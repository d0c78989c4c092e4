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
    choice = choose(stable, account(stable).pending, names)
    review = of_choice(account(stable), choice)
    return publish(stable, on_the_base(stable, choice), branch, _title(review), markdown.body(review))


def describe(stable: Stable, choice: Choice) -> tuple[str, str]:
    """The title and the text of a pull request that ua keeps up by itself."""
    review = only(account(stable), choice.names)
    is_alone = len(review.entries) == 1
    return _title(review), markdown.alone(review.entries[0]) if is_alone else markdown.body(review)


def _title(review: Account) -> str:
    if len(review.entries) == 1:
        return one_line(review.entries[0].title)
    return f"{count(len(review.entries), 'change')} from {review.stable}"


def of_choice(review: Account, choice: Choice) -> Account:
    return only(review, choice.names) if choice.left else review
