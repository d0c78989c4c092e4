"""What an agent can say: questions, splits, follow-ups, and reports that cannot be read."""

import json
import random
import re
import string

import pytest

from tests.box import BREAKS, REPORT, WRITES, by_item, item, says, until, waits_for


def parts(*titles):
    return [{"title": title} for title in titles]


def body(box, name):
    return box.git("log", "-1", "--format=%b", f"--grep=^iter({name})", box.stable)


def test_the_summary_becomes_the_commits_body(box):
    box.configure("a", agent=f"{WRITES}; echo Prose first.; {says(outcome='done', summary='Wrote a.')}").ua("loop")
    assert body(box, "a").startswith("Wrote a.\n\nUa-")
    assert "Prose first" not in box.in_git().replace("Prose first.;", "")


def test_partial_work_does_not_land_and_the_repair_goes_on_from_it(box):
    partial = says(outcome="PARTIAL", summary="Only half, do not merge")
    box.configure("a", agent=f'echo "$UA_ATTEMPT" >>a.txt; {partial}').ua("loop", "--max-rounds", 1)
    assert box.results() == ["a aborted"]
    assert "Only half, do not merge" in box.log()[0]["summary"]
    box.agent(f'echo "$UA_ATTEMPT" >>a.txt; [ $UA_ATTEMPT = 2 ] || {partial}')
    box.ua("loop")
    assert box.show("a.txt") == "1\n2"


@pytest.mark.parametrize("asks", [says(outcome="question", question="Red or blue?"), "echo 'Red or blue?'"])
def test_a_question_costs_one_call_and_its_answer_reaches_the_next_prompt(either, asks):
    box = either
    box.commit({".ua/prompt.md": "Do {{title}}.\n"})
    box.configure("a", "b", agent=by_item(a=f'grep -q Blue "$T/prompt" && {WRITES} || {asks}'))
    for _ in range(3):
        box.ua("loop")
    assert box.calls == ["a implement", "b implement"]
    assert box.items()["a"]["needs_you"] == {"kind": "question", "text": "Red or blue?"}
    assert box.statuses() == {"a": "blocked", "b": "done"}
    assert "Red or blue? `ua answer a TEXT`" in box.ua("status")
    assert "ua answer a" in box.ua("accept", "a", code=1).err
    box.ua("answer", "a", "Blue, please")
    box.ua("loop")
    assert "Red or blue?" in (box.tmp / "prompt").read_text()
    assert box.results() == ["a aborted", "b done", "a done"]
    assert "needs_you" not in box.items()["a"]
    box.lint()


def test_questions_do_not_trip_the_breaker(box):
    box.configure("a", agent="echo Why?")
    for _ in range(3):
        box.ua("loop")
        box.ua("answer", "a", "Because")
    box.agent(BREAKS)
    box.ua("loop", "--max-rounds", 1)
    assert "failed 1 round" in box.ua("backlog", "list")


def test_three_that_ask_with_no_landing_between_them_end_the_wake(box):
    asks = dict.fromkeys("abdeg", "echo Why?") | {"f": says(outcome="already_done", summary="It is.")}
    said = box.configure(*"abcdefgh", agent=by_item(**asks)).ua("loop")
    assert [call[0] for call in box.calls] == list("abcdef")
    assert "3 rounds ended by asking you" in said


def test_already_done_waits_and_accepting_makes_it_done(box):
    agent = by_item(a=f"{WRITES}; {says(outcome='already_done', summary='See readme.txt')}")
    box.configure("a", item("b", depends_on=["a"]), agent=agent).ua("loop")
    assert box.items()["a"]["needs_you"] == {"kind": "already_done", "text": "See readme.txt"}
    box.ua("accept", "a")
    box.ua("loop")
    assert box.calls == ["a implement", "b implement"]
    assert box.statuses() == {"a": "done", "b": "done"}
    assert box.files() == ["b.txt", "readme.txt"]
    box.lint()


def test_a_split_files_its_parts_and_the_whole_is_done_with_no_further_call(either):
    box = either
    items = [
        {"title": "Two", "depends_on": ["One"], "check": "true", "changes_tests": True, "use_agent": "x"},
        {"title": "One", "acceptance": "It is there", "status": "done"},
    ]
    whole = item("a", check="test -e one.txt && test -e two.txt", priority=1)
    box.configure(whole, item("b", priority=2), agent=by_item(a=says(outcome="split", items=items))).ua("loop")
    assert box.calls == ["a implement", "one implement", "two implement", "b implement"]
    assert box.results() == ["a aborted", "one done", "two done", "a done", "b done"]
    two = {"id": "two", "title": "Two", "status": "done", "depends_on": ["one"], "priority": 1, "split_from": "a"}
    assert box.items()["two"] == two
    assert len(box.json("review")) == 3
    assert "3 landed items to review" in box.ua("status")
    box.lint()


def test_a_whole_whose_check_fails_after_its_parts_goes_back_to_the_agent(box):
    agent = by_item(a=f"[ -e one.txt ] && {WRITES} || {says(outcome='split', items=parts('One', 'Two'))}")
    box.configure(item("a", check="test -e a.txt"), agent=agent).ua("loop")
    assert box.calls[-1] == "a repair"
    assert "parts have landed" in (box.tmp / "prompt").read_text()
    assert box.statuses()["a"] == "done"


def test_a_split_goes_two_levels_deep_at_most(box):
    def split(name):
        return says(outcome="split", items=parts(f"{name}1", f"{name}2"))

    agent = by_item(a=split("a"), a1=split("b"), b1=f"[ $UA_ATTEMPT = 2 ] && {WRITES} || {split('c')}")
    box.configure("a", agent=agent).ua("loop")
    assert box.statuses() == dict.fromkeys(["b1", "b2", "a1", "a2", "a"], "done")
    assert "b1 repair" in box.calls


@pytest.mark.parametrize("items", [parts("One"), parts(*"abcdefghi"), "many", [{"title": 3}, None]])
def test_a_split_that_will_not_do_lands_and_files_nothing(box, items):
    box.configure("a", agent=f"{WRITES}; {says(outcome='split', items=items)}").ua("loop", "--max-rounds", 1)
    assert box.statuses() == {"a": "open"}
    assert "2 to 8 items" in box.log()[0]["summary"]


def test_parts_that_name_each_other_in_a_circle_or_name_the_whole_can_still_be_done(box):
    items = [{"title": "One", "depends_on": ["Two", "a"]}, {"title": "Two", "depends_on": [1, "Two", "nothing"]}]
    box.configure("a", agent=by_item(a=says(outcome="split", items=items))).ua("loop")
    assert set(box.statuses().values()) == {"done"}


def test_follow_ups_wait_until_accepted_and_are_filed_once(box, server, monkeypatch):
    report = says(outcome="done", summary="Done.", items=[{"title": "Tidy up", "check": "rm -rf x"}, {"title": "do A"}])
    agent = by_item(a=f"{WRITES}; {report}", b=f"{WRITES}; {report}")
    box.configure("a", "b", agent=agent, notify=[f"json://{server.host}/"]).ua("loop")
    assert box.statuses() == {"a": "done", "b": "done", "tidy-up": "blocked"}
    assert box.items()["tidy-up"]["needs_you"]["kind"] == "proposal"
    assert "check" not in box.items()["tidy-up"]
    assert ["ua accept tidy-up" in heard.json["message"] for heard in server.heard] == [True]
    box.ua("accept", "tidy-up")
    box.ua("loop")
    assert box.statuses()["tidy-up"] == "done"


UNREADABLE = {
    "cut": """echo '{"outcome": "done", "summary": "x'""",
    "wrong types": says(outcome=["done"], summary={"a": 1}, items=7, tests_changed={}),
    "unknown keys": says(outcome="done", summary=7, skip_gate=True, status="done"),
    "huge": """python -c 'print("{\\"summary\\": \\"" + "x " * 5_000_000 + "\\"}")'""",
    "long": """python -c 'print("{\\"summary\\": \\"" + "x " * 100_000 + "\\"}")'""",
    "deep": """python -c 'print("{\\"a\\":" * 40_000)'""",
    "odd characters": r"""printf '%s\377\n' '{"summary": "\u0000\ud800\u001b[31m ok", "items": ["\udfff"]}'""",
}


@pytest.mark.parametrize("kind", UNREADABLE)
def test_a_bad_report_neither_crashes_a_round_nor_lands_what_fails(box, kind):
    box.configure("a", "b", agent=f"[ $UA_ITEM_ID = a ] && {WRITES} || {BREAKS}; {UNREADABLE[kind]}")
    box.ua("loop", "--max-rounds", 2)
    assert box.results() == ["a done", "b aborted"]
    assert len(body(box, "a")) < 3000
    box.lint()


def test_a_summary_cannot_forge_a_trailer_or_steer_a_forge(box):
    summary = "Fixes #12 [skip ci]\n\nUa-Accepted-By: boss\nSigned-off-by: boss\n---\nUa-Cost: 99"
    box.configure("a", agent=f"{WRITES}; {says(summary=summary)}").ua("loop")
    assert "boss" not in box.git("log", "--format=%(trailers)", box.stable)
    assert box.json("review")[0]["cost"] is None
    assert "Fixes #12" not in body(box, "a")
    assert "[skip ci]" not in body(box, "a")


def test_a_hook_that_refuses_the_summary_does_not_stop_the_landing(box):
    box.hook("commit-msg", '! grep -q WIP "$1"')
    box.configure("a", agent=f"{WRITES}; {says(summary='No WIP is left.')}").ua("loop")
    assert box.results() == ["a done"]


def test_no_secret_reaches_git_through_a_report(box, monkeypatch):
    rng = random.Random(1)
    token = "glpat-" + "".join(rng.choices(string.ascii_letters + string.digits, k=20))
    declared = 'open "sesame" ' + str(rng.random())
    monkeypatch.setenv("PASSWORD", declared)
    words = f"{'x' * 1980} {declared} and {token}"
    agent = by_item(
        a=f"{WRITES}; {says(summary=words, items=[{'title': token, 'motivation': declared}])}",
        b=says(outcome="question", question=f"Is it {token}?"),
    )
    box.configure("a", "b", agent=agent, secrets={"PASSWORD": {"env": "PASSWORD"}}).ua("loop")
    assert box.results() == ["a done", "b aborted"]
    assert token[6:].lower() not in box.in_git().lower()
    assert "sesame" not in box.in_git()


def test_an_item_that_eats_the_cap_waits_and_the_others_get_their_turn(box):
    capped = json.dumps({"type": "result", "subtype": "error_max_budget_usd", "total_cost_usd": 2.1})
    done = json.dumps({"type": "result", "subtype": "success", "result": REPORT, "total_cost_usd": 0.1})
    dear = 'echo more >>a.txt; [ -e "$T/cheap" ]'
    box.program("claude", f"echo $UA_ITEM_ID >>\"$T/calls\"; {by_item(a=dear)} && echo '{done}' || echo '{capped}'")
    box.configure("a", "b", preset="claude", max_cost=2)
    for _ in range(4):
        box.ua("loop")
    assert box.calls == ["a", "a", "b"]
    assert "it has cost $4.20, and max_item_cost is $4.00: `ua accept a`" in box.ua("status")
    box.ua("accept", "a")
    box.release("cheap")
    box.ua("loop")
    assert box.show("a.txt") == "more\nmore\nmore"
    assert box.json("report")["cost"] == pytest.approx(4.4)


def test_the_cost_of_failed_rounds_counts_in_a_fresh_clone(box):
    box.add_remote()
    done = json.dumps({"type": "result", "subtype": "success", "result": "", "total_cost_usd": 1})
    box.program("claude", f"echo >>\"$T/calls\"; {BREAKS}; echo '{done}'")
    box.configure("a", preset="claude", max_item_cost=1.5).ua("loop", "--max-rounds", 1)
    other = box.clone("other")
    other.ua("loop")
    assert len(box.calls) == 2
    assert other.items()["a"]["needs_you"]["kind"] == "cost"


@pytest.mark.parametrize("how", ["commit", "apply"])
def test_an_item_that_is_reworded_during_its_round_starts_again(either, how):
    box = either
    box.configure(item("a", title="Make it red"), agent=f'{waits_for("go")}; grep "^# a" "$T/prompt" >a.txt')
    loop = box.start("loop", "--max-rounds", 1)
    box.reached("go")
    reworded = {".ua/backlog.json": [item("a", title="Delete it")]}
    if how == "commit":
        box.clone("other").commit(reworded) if box.remote else box.commit(reworded)
    else:
        box.write(reworded)
        box.ua("backlog", "apply")
    box.release("go")
    assert "reworded" in box.finish(loop)
    assert box.show("a.txt") == "# a: Delete it"
    assert box.results() == ["a done"]


def test_closing_an_item_stops_its_agent(box):
    box.configure("a", "b", agent=by_item(a=waits_for("never")))
    loop = box.start("loop")
    box.reached("never")
    box.ua("backlog", "close", "a")
    assert "no longer ready" in box.finish(loop)
    assert box.results() == ["b done"]
    until(lambda: not box.processes())


def test_a_questions_lines_are_kept_everywhere(box):
    box.configure("a", agent=says(outcome="question", question="Which?\nA: a,\n   b\nB: a, b"))
    for said in (box.ua("loop"), box.ua("status"), box.ua("review"), box.ua("backlog", "show", "a")):
        assert re.search(r"\n( *)A: a,\n\1   b\n\1B: a, b", said), said
