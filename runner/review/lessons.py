"""`--remember`: adding a person's words to the lessons."""

from collections.abc import Iterator
from contextlib import contextmanager

from runner.review.people import require_person
from runner.stable import lessons
from runner.stable.branch import Stable
from runner.stable.committer import Committer


@contextmanager
def remembering(stable: Stable, lesson: str | None) -> Iterator[None]:
    """Around a decision. Nothing is decided if the lesson would not fit, and nothing is added if the decision fails."""
    if not lesson or not lesson.strip():
        yield
        return
    require_person("--remember")
    lesson = stable.without_secrets(lesson)
    committer = Committer(stable)

    def write(tip: str) -> str | None:
        old = stable.records.lessons(tip)
        new = lessons.with_lesson(old, lesson)
        if new == old:
            return None
        return committer.commit(
            stable.records.with_lessons(tip, new), [tip], committer.subject("backlog", "a lesson", "add")
        )

    stable.fetch()
    longer = lessons.with_lesson(stable.records.lessons(stable.tip()), lesson)
    lessons.within_limit(longer, f"with this lesson, {stable.name}:{lessons.PATH}")
    yield
    stable.advance(write)
