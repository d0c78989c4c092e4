import os
import re
import time

import pytest

from runner.core.git.repo import Repo
from runner.loop.records import journal
from runner.team import presence
from tests.box import WRITES, item
from tests.clocks import DAY, YEAR, shifted
from tests.pipelines.shop import Shop
from tests.scheduler.clockwork import schedule

HOUR = 3600
HOURLY = "0 * * * *"
NOTES_SLOT = 'echo {{date.Y-m-d H}} >>"$T/done"'


def at(box, hours):
    """A clock at half past, so many hours from the one in which the test began."""
    box.start_hour = getattr(box, "start_hour", time.time() // HOUR)
    return shifted(box, (box.start_hour + hours + 0.5) * HOUR - time.time())


def slot(box, hours):
    return time.strftime("%Y-%m-%d %H", time.gmtime((box.start_hour + hours) * HOUR))


def test_a_schedule_fires_again_after_a_tick_a_year_ahead_and_the_jump_is_told_once(box, server):
    box.settings(notify=[f"json://{server.host}"]).define("w", NOTES_SLOT, **schedule(HOURLY)).publish()
    box.ua("tick", **at(box, 0))
    box.ua("tick", **at(box, 365 * 24))
    assert box.json("routines", **at(box, 0))[0]["next"].startswith(slot(box, 1).replace(" ", "T"))
    assert "the clock went back" in box.ua("tick", **at(box, 0)).err
    assert box.ua("tick", **at(box, 1)).err.count("clock") == 0
    assert box.noted("done") == [slot(box, 365 * 24), slot(box, 1)]
    assert "the clock went back" in box.ua("status", **at(box, 1))
    assert "the clock went back" not in box.ua("status", **at(box, 100))
    assert len(server.heard) == 1


def test_after_a_small_step_back_no_slot_comes_twice(box):
    box.configure("a", schedule=HOURLY).define("w", NOTES_SLOT, **schedule(HOURLY)).publish()
    for hours in (0, 1, 0):
        box.ua("tick", **at(box, hours))
    again = box.ua("tick", **at(box, 1))
    assert again + again.err == ""
    assert box.noted("done") == [slot(box, 1)]


def test_a_tick_a_year_behind_replays_nothing(box):
    box.define("w", NOTES_SLOT, **schedule(HOURLY, catch_up="all")).publish()
    for hours in (0, -365 * 24, 1):
        box.ua("tick", **at(box, hours))
    assert box.noted("done") == [slot(box, 1)]


def test_a_retry_that_was_put_off_by_a_wrong_clock_holds_up_no_later_run(box):
    fails_once = f'[ -e "$T/failed" ] || {{ touch "$T/failed"; exit 1; }}; {NOTES_SLOT}'
    box.define("w", fails_once, **schedule(HOURLY), on_error={"strategy": "retry", "interval": "10m"}).publish()
    for hours in (0, 365 * 24, 0, 1):
        box.ua("tick", **at(box, hours))
    assert box.noted("done") == [slot(box, 365 * 24), slot(box, 1)]


def test_the_loops_schedule_fires_again(box):
    box.configure(schedule=HOURLY)
    for hours in (0, 365 * 24, 0):
        box.ua("tick", **at(box, hours))
    box.ua("backlog", "add", "Do a", "--id", "a")
    box.ua("tick", **at(box, 1))
    assert box.results() == ["a done"]


def test_a_continuous_loop_goes_on_after_a_wake_a_year_ahead(box):
    box.configure(schedule="continuous", agent=WRITES)
    box.ua("loop", **shifted(box, YEAR))
    box.commit({".ua/backlog.json": [item("a")]})
    box.ua("tick")
    assert box.results() == ["a done"]


def test_a_last_tick_in_the_future_does_not_hide_that_ticks_have_stopped(box):
    box.define("w", "true", **schedule()).publish()
    box.ua("tick")
    os.utime(box.root / ".git/ua/tick.stamp", (time.time() + YEAR,) * 2)
    assert "ahead of the clock" in box.ua("status")


def test_nothing_expires_by_a_clock_that_has_only_just_leapt_ahead(box):
    box.configure("a").define("w", "echo kept").publish()
    box.ua("loop")
    box.run("w")
    box.ua("tick")

    def kept_after_a_wake_and_a_tick(seconds):
        box.ua("loop", **shifted(box, seconds))
        box.ua("tick", **shifted(box, seconds))
        return {folder for folder in ("runs", "transcripts") if any((box.root / ".git/ua" / folder).rglob("*.log"))}

    assert kept_after_a_wake_and_a_tick(YEAR) == {"runs", "transcripts"}
    assert kept_after_a_wake_and_a_tick(YEAR + 2 * DAY) == set()


def test_a_lease_that_was_taken_a_year_ahead_holds_nobody_up(box):
    shop = Shop(box)
    shop.simple("q")
    shop("add", "q", "a")
    box.ua("case", "lease", "q/a", **shifted(box, YEAR))
    box.ua("case", "lease", "q/a", "--for", "400d")
    assert "lease_held" in box.ua("case", "lease", "q/a", code=1).err


def test_a_wake_a_year_ahead_is_shown_as_that_and_is_no_outage(box):
    box.configure("a", "b", schedule=HOURLY).ua("loop", "--item", "a")
    box.ua("loop", "--item", "b", **shifted(box, YEAR))
    (box.root / ".git/ua/tick.stamp").touch()
    os.utime(box.root / ".git/ua/tick.stamp", (time.time() + YEAR,) * 2)
    assert re.search("its last wake ended 36.* ahead of the clock", box.ua("status"))
    (check,) = [check for check in box.json("doctor", "--quick") if check["name"] == "scheduler"]
    assert check["status"] == "warning"
    assert "ahead of the clock" in check["detail"]
    box.ua("loop")
    assert journal.outages(Repo(box.root), 0) == []
    assert "5h" in box.ua("loop", **shifted(box, 5 * HOUR)).err


def test_an_outage_that_began_a_year_ahead_is_told_after_a_day(box, server):
    box.configure("a", agent="exit 75", notify=[f"json://{server.host}"])
    for seconds in (YEAR, 0, DAY + HOUR):
        box.ua("loop", code=75, **shifted(box, seconds))
    assert ["every wake has stopped early" in heard.json["message"] for heard in server.heard] == [True]


@pytest.mark.parametrize(("seconds", "is_gone"), [(-HOUR, True), (0, False), (HOUR, False), (YEAR, True)])
def test_a_clone_that_was_last_seen_a_year_ahead_is_not_taken_for_alive(seconds, is_gone):
    assert presence.is_long_ago(time.time() + seconds) == is_gone
