"""The cap on a day's spending."""

from pathlib import Path

import pytest

from tests.box import REPORT, WRITES, says
from tests.clocks import DAY, shifted

COSTS_TEN = f"{WRITES}; {says(summary='Done.', cost=10)}"


def claude(box, key_source, **more):
    events = [
        {"type": "system", "subtype": "init", "apiKeySource": key_source},
        {"type": "rate_limit_event", "rate_limit_info": more},
        {"type": "result", "subtype": "success", "result": REPORT, "total_cost_usd": 10},
    ]
    box.program("claude", f'echo "$@" >>"$T/args"; {WRITES}; ' + "; ".join(says(**event) for event in events))


def test_by_default_the_loop_rests_after_25_dollars_and_says_so_once(box, server):
    box.configure(*"abcde", agent=COSTS_TEN, notify=[f"json://{server.host}"])
    assert "3 landed, $30.00; $25.00 has been spent in 24 hours" in box.ua("loop")
    assert "max_daily_cost" in box.ua("loop")
    assert len(box.calls) == 3
    assert len(server.heard) == 1
    box.ua("loop", **shifted(box, DAY + 60))
    assert len(box.calls) == 5


@pytest.mark.parametrize(("cap", "landed"), [("none", 5), (15, 2), (0, 0)])
def test_the_cap_can_be_set_or_lifted(box, cap, landed):
    box.configure(*"abcde", agent=COSTS_TEN, max_daily_cost=cap).ua("loop")
    assert len(box.calls) == landed


@pytest.mark.parametrize(
    ("key_source", "settings", "landed"),
    [("none", {}, 4), ("ANTHROPIC_API_KEY", {}, 3), ("none", {"max_daily_cost": 25}, 3)],
)
def test_only_a_cap_that_the_user_sets_counts_a_subscription(box, key_source, settings, landed):
    claude(box, key_source)
    box.configure(*"abcd", preset="claude", **settings).ua("loop", "--max-rounds", 2)
    box.ua("loop")
    assert len(box.results()) == landed
    assert ("--max-budget-usd" in box.noted("args")[0]) == bool(settings)


def test_a_clouds_account_is_no_subscription(box):
    claude(box, "none")
    box.configure(*"abcd", preset="claude").ua("loop", CLAUDE_CODE_USE_BEDROCK="1")
    assert len(box.results()) == 3


@pytest.mark.parametrize(
    ("args", "login", "landed"),
    [
        ([], {}, 2),
        (["--model", "gpt-5-mini"], {}, 4),
        (["-m", "unheard-of"], {}, 2),
        ([], {"refresh_token": "made-up"}, 4),
    ],
)
def test_tokens_with_no_price_are_priced_by_their_model(box, args, login, landed):
    box.write({Path.home() / ".codex/auth.json": {"tokens": login}})
    usage = {"input_tokens": 4_000_000, "cached_input_tokens": 0, "output_tokens": 1_000_000}
    answer = says(type="item.completed", item={"type": "agent_message", "text": REPORT})
    box.program("codex", f"{WRITES}; {answer}; {says(type='turn.completed', usage=usage)}")
    box.configure(*"abcd", preset={"preset": "codex", "args": args}).ua("loop")
    assert len(box.results()) == landed


@pytest.mark.parametrize("cost", [-5, "a lot", True, [1], 1e300])
def test_a_cost_that_is_no_sum_of_money_is_dropped(box, cost):
    box.configure("a", agent=f"{WRITES}; {says(summary='Done.', cost=cost)}").ua("loop")
    assert box.json("review")[0]["cost"] is None


def test_a_cap_that_is_neither_a_number_nor_none_is_refused(box):
    assert "such as 25, or none" in box.configure("a", max_daily_cost="$25").ua("loop", code=2).err
