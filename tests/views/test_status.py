import json

import pytest
from rich.cells import cell_len

from tests.box import WRITES, item, says, waits_for
from tests.pipelines.shop import Shop
from tests.scheduler.clockwork import schedule


def test_status_tells_what_is_happening_and_what_needs_a_person(box):
    box.configure(
        "a",
        item("登录"),
        item("stuck", status="blocked"),
        agent=f"[ $UA_ITEM_ID = a ] || {{ {waits_for('go')}; }}; {WRITES}",
    )
    shop = Shop(box)
    box.define("每日备份", "true", **schedule()).define("bad", "false").publish()
    shop("add", "p", "x")
    shop("move", "p/x", "review")
    box.run("bad", code=1)
    box.run("每日备份")
    loop = box.start("loop")
    box.reached("go")
    box.write({".ua/backlog.json": [*json.loads((box.root / ".ua/backlog.json").read_text()), item("unseen")]})
    screen, found = box.ua("status"), box.json("status")
    wanted = ["alive", "登录: the agent is working", "1 landed item to review", "blocked: stuck", "cannot see: unseen"]
    wanted += [
        "no tick has been seen",
        "the last run of bad failed",
        "1 case to decide in p",
        ": 每日备份, but only if ticks come",
        "2 runs, 50% succeeded",
    ]
    assert [words for words in wanted if words not in screen] == []
    assert found["today"]["landed"] == 1
    assert found["runs"]["success_rate"] == 0.5
    assert len(screen.splitlines()) < 24
    box.release("go")
    box.finish(loop)
    box.git("checkout", ".ua")
    box.take("squash")
    assert "to review" not in box.ua("status")


def test_an_item_that_asks_is_not_counted_as_blocked(box):
    box.configure("a", item("stuck", status="blocked"), agent=says(outcome="question", question="Which?")).ua("loop")
    assert "1 blocked, 1 waiting for you;" in box.ua("status")


def test_columns_line_up_in_chinese(box):
    rows = box.define("每日备份", "true").define("plain", "true").ua("workflow", "list").splitlines()[1:]
    assert len({cell_len(row.partition("active")[0]) for row in rows}) == 1


def test_status_works_before_anything_is_set_up(box):
    assert "it has never run" in box.ua("status")


def test_the_average_leaves_out_runs_that_wait_or_were_cancelled(box):
    asks = {"id": "ask", "type": "approval", "depends_on": "t1", "message": "Go on?"}
    box.define("gated", "true", asks).define("quick", "true")
    box.ua("workflow", "cancel", box.run("gated")["id"])
    gated = box.run("gated")
    quick = box.run("quick")
    assert box.json("status")["runs"]["mean_seconds"] == quick["seconds"]
    approved = box.json("workflow", "approve", gated["id"])
    mean = (quick["seconds"] + approved["seconds"]) / 2
    assert box.json("status")["runs"]["mean_seconds"] == pytest.approx(mean, abs=0.001)
