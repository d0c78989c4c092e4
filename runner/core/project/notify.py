"""Notifications, through Apprise: one for each trouble, not one for each wake that meets it."""

import logging
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from runner.core import locks
from runner.core.errors import SetupError
from runner.core.git.repo import Repo
from runner.core.git.state import State, digest, transact
from runner.core.process.output import masked
from runner.core.project import desktop
from runner.core.project.masks import undeclared
from runner.core.project.project import Project
from runner.core.project.secrets import Secrets

log = logging.getLogger(__name__)
SENT = "notices.json"


def sender(urls: Iterable[str]) -> Callable[[str, str], bool]:
    """A function that sends a title and a plain text, and tells whether they were delivered."""
    import apprise

    services = apprise.Apprise()
    for url in urls:
        if not services.add(url):
            raise SetupError("a notification URL is not one that Apprise knows", "see https://appriseit.com/services")

    def send(title: str, body: str) -> bool:
        return bool(services.notify(body, title, body_format=apprise.NotifyFormat.TEXT))

    return send


def notify(project: Project, text: str) -> bool:
    """Tell the URLs under `notify`, or with none this machine's user. A failure is only a warning."""
    title = f"ua: {project.repo.main_checkout.name}"
    text = masked(text, [*Secrets.of(project).at_hand().values(), *undeclared()], in_urls=True)
    if not project.config.notify:
        was_shown = desktop.show(title, text)
        return _mail(project.repo, f"{title}: {text}") or was_shown
    try:
        secrets = Secrets(project.config.secrets, project.repo.root)
        send = sender(secrets.fill(url) for url in project.config.notify)
        if send(title, text):
            return True
        log.warning("the notification could not be delivered; check `notify` in .ua/config.yaml")
    except SetupError as error:
        log.warning(f"no notification was sent: {error}")
    return False


def outbox(repo: Repo) -> Path:
    """ua's line in the crontab makes this file, and prints what it finds there, which cron then mails."""
    return repo.private / "outbox"


def _mail(repo: Repo, text: str) -> bool:
    if not outbox(repo).exists():
        return False
    with outbox(repo).open("a", encoding="utf-8", errors="replace") as file:
        file.write(f"{text}\n\n")
    return True


def reaches_anyone(project: Project) -> bool:
    return bool(project.config.notify) or desktop.is_there() or outbox(project.repo).exists()


def notify_once(project: Project, topic: str, text: str, occasion: str = "") -> bool:
    """Send `text`, unless this occasion of the topic was sent and has not been `settled` since. False if it is unsent."""
    if not reaches_anyone(project):
        return False
    mark = digest(occasion)

    def remember(state: State) -> None:
        state.put(SENT, state.get(SENT, {}) | {topic: mark})

    with _turn_to_send(project):
        sent = State(project.repo).get(SENT, {})
        if sent.get(topic) == mark:
            return True
        if not notify(project, text):
            return False
        transact(project.repo, f"notify: {topic}", remember)
    return True


def notify_of_recovery(project: Project, topics: list[str], text: str) -> None:
    """Send `text` and settle the topics, if any of them was sent."""
    if not reaches_anyone(project):
        return
    with _turn_to_send(project):
        sent = State(project.repo).get(SENT, {})
        if any(topic in sent for topic in topics) and notify(project, text):
            for topic in topics:
                settled(project, topic)


def _turn_to_send(project: Project) -> AbstractContextManager[bool]:
    """Runs that end together would each find that nothing has been sent yet."""
    return locks.held(project.repo.private / "notify.lock", patience=60)


def settled(project: Project, topic: str) -> None:
    """The trouble is over, so its return is news."""

    def forget(state: State) -> None:
        sent = state.get(SENT, {})
        if sent.pop(topic, None):
            state.put(SENT, sent)

    if reaches_anyone(project):
        transact(project.repo, f"settled: {topic}", forget)
