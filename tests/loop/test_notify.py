import time
from dataclasses import replace

import pytest

from runner.core.git.repo import Repo
from runner.core.git.state import transact, transact_locally
from runner.loop.records import journal
from tests.box import BREAKS, WRITES, by_item, says


@pytest.fixture
def notify(server, monkeypatch):
    monkeypatch.setenv("HOOK", f"json://{server.host}/hush-hush")
    return ["{{secrets.HOOK}}"]


def messages(server):
    return [heard.json["message"] for heard in server.heard]


def test_a_breaker_trip_is_told_once(box, server, notify):
    box.configure("a", agent=f'{BREAKS}; echo "$HOOK"', notify=notify)
    for _ in range(2):
        box.ua("loop", code=1)
    assert ["a has failed 2 rounds in a row" in text for text in messages(server)] == [True]
    assert "hush-hush" not in box.ua("log", "a") + box.git("log", "-p", "--all")


def test_a_red_stable_is_told_once_and_again_when_it_comes_back(box, server, notify):
    box.configure("a", "b", gate='[ ! -e "$T/red" ]', notify=notify)
    (box.tmp / "red").touch()
    for _ in range(2):
        box.ua("loop", code=1)
    (box.tmp / "red").unlink()
    box.ua("loop", "--max-rounds", 1)
    (box.tmp / "red").touch()
    box.ua("loop", code=1)
    assert ["fails its own gate" in text for text in messages(server)] == [True, True]


def test_a_failed_sync_is_told_once(box, server, notify):
    box.configure("a", notify=notify).ua("loop")
    box.commit({"bad.txt": "BROKEN"})
    for _ in range(2):
        box.ua("loop", code=1)
    assert ["could not be merged" in text for text in messages(server)] == [True]


def test_a_needed_login_is_told_once(box, server, notify):
    box.program("gemini", "exit 41")
    box.configure("a", preset="gemini", notify=notify)
    for _ in range(2):
        box.ua("loop", code=75)
    assert ["needs a login" in text for text in messages(server)] == [True]


def test_a_notification_that_failed_is_sent_at_the_next_wake(box, server, notify):
    server.script = [(500, {}, ""), (200, {}, "")]
    box.configure("a", agent=WRITES, gate="false", notify=notify)
    for _ in range(3):
        box.ua("loop", code=1)
    assert len(server.heard) == 2


def test_an_outage_is_told_once_it_has_lasted_a_day(box, server, notify):
    box.configure("a", agent="exit 75", notify=notify).ua("loop", code=75)
    assert messages(server) == []
    repo = Repo(box.root)
    a_day_earlier = replace(journal.last(repo), away_since=time.time() - 25 * 3600)
    transact_locally(repo, "a day passes", lambda state: state.put(journal.LAST, a_day_earlier))
    for _ in range(2):
        box.ua("loop", code=75)
    assert ["the agent is unavailable" in text for text in messages(server)] == [True]


def test_the_digest_is_sent_once_after_its_slot_and_only_with_news(box, server, notify):
    agent = by_item(b=says(outcome="question", question="Which colour?"))
    box.configure("a", "b", agent=agent).ua("loop")
    box.configure(notify=notify, digest="0 7 1 1 *")
    for command in ("tick", "tick", "loop"):
        box.ua(command)
    (text,) = messages(server)
    assert "- b: the agent asks: Which colour?" in text
    assert "Landed:\n- a: Do a" in text
    transact(Repo(box.root), "a year passes", lambda state: state.put("loop/digest.json", {"slot": 1, "rounds": 2}))
    transact(Repo(box.root), "and its notice is forgotten", lambda state: state.delete("notices.json"))
    box.ua("tick")
    assert len(messages(server)) == 1
