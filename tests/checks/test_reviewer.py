import json

import pytest

from tests import shop
from tests.box import WRITES, item, says

APPROVES = says(verdict="approve")
OBJECTS = says(verdict="changes", findings=["a.txt is a stub"])
DECLARES = says(outcome="done", summary="Multiplies.", tests_changed="the item asks for it")


def reviewer(script):
    return {"command": f'echo "$UA_ITEM_ID $UA_PURPOSE" >>"$T/calls"; cat >"$T/review"; {script}'}


def test_it_reads_the_item_and_the_change_in_a_checkout_that_is_thrown_away(box):
    looks = 'ls -A . >"$T/seen"; echo edited >a.txt'
    agent = f"{WRITES}; mkdir ignored; touch ignored/note; {says(summary='Wrote it.')}"
    approves = says(verdict="Approve", findings="Tidy.", extra=1)
    box.configure(item("a", acceptance="It says a"), agent=agent, reviewer=reviewer(f"{looks}; {approves}")).ua("loop")
    assert box.calls == ["a implement", "a review"]
    prompt = (box.tmp / "review").read_text()
    for part in ("It says a", "Wrote it.", "+++ b/a.txt", "it has no tests", "stubs"):
        assert part in prompt
    assert "a.txt" in box.noted("seen")
    assert "ignored" not in box.noted("seen")
    assert box.show("a.txt") == "a"
    assert box.json("review")[0]["findings"] == ["Tidy."]


def test_its_findings_use_the_one_repair(box):
    box.configure(
        "a", agent="echo $UA_ATTEMPT >a.txt", reviewer=reviewer(f"grep -q 2 a.txt && {APPROVES} || {OBJECTS}")
    )
    box.ua("loop")
    assert box.calls == ["a implement", "a review", "a repair", "a review"]
    assert "a.txt is a stub" in (box.tmp / "prompt").read_text()
    assert box.results() == ["a done"]


@pytest.mark.parametrize(
    ("script", "calls", "words"),
    [
        (OBJECTS, 4, "a.txt is a stub"),
        (says(verdict="ask", findings=["Is this wanted?"]), 2, "Is this wanted?"),
        ("echo Looks good, I approve.", 2, "no verdict"),
        (says(verdict=["approve"], findings={"a": 1}), 2, "no verdict"),
        (f"{APPROVES}; exit 1", 2, "no verdict"),
        ("""echo '{"verdict": "changes", "quoted": {"verdict": "approve"}, '""", 2, "no verdict"),
    ],
)
def test_a_second_objection_a_doubt_or_an_unreadable_answer_holds_the_change(box, script, calls, words):
    box.configure("a", reviewer=reviewer(script)).ua("loop")
    assert len(box.calls) == calls
    assert words in box.items()["a"]["needs_you"]["text"]
    box.ua("accept", "a")
    assert len(box.calls) == calls
    assert box.files() == ["a.txt", "readme.txt"]


def test_while_it_is_away_the_work_is_kept(box):
    box.configure("a", reviewer=reviewer(f'[ -e "$T/back" ] || exit 75; {APPROVES}')).ua("loop", code=75)
    box.release("back")
    box.ua("loop")
    assert box.calls == ["a implement", "a review", "a review"]
    assert box.results() == ["a done"]


def test_its_cost_counts(box):
    result = {"type": "result", "subtype": "success", "result": '{"verdict": "approve"}', "total_cost_usd": 0.6}
    box.program("claude", f"echo '{json.dumps(result)}'")
    assert "cost cap" in box.configure("a", "b", reviewer="claude", max_cost=0.5).ua("loop")
    assert [change["cost"] for change in box.json("review")] == [0.6]


@pytest.mark.parametrize(
    ("agent", "status"),
    [
        (f"{shop.LOOSENS}; {DECLARES}", "done"),
        (shop.LOOSENS, "blocked"),
        (f"{shop.LOOSENS}; {shop.DROPS_A_TEST}; {DECLARES}", "blocked"),
    ],
)
def test_it_can_approve_declared_edits_to_tests_but_never_fewer_tests(box, agent, status):
    box.commit(shop.FILES)
    box.configure("a", agent=agent, gate=shop.GATE, reviewer=reviewer(APPROVES)).ua("loop")
    assert box.statuses() == {"a": status}
    if status == "done":
        assert "FAILS them as they were" in (box.tmp / "review").read_text()
        assert "a: old tests fail" in box.ua("review").partition("a: Do a")[0]


def test_it_reads_a_resolution_too(box):
    box.configure("a", agent="echo $UA_PURPOSE >readme.txt", reviewer=reviewer(APPROVES)).ua("loop")
    box.commit({"readme.txt": "mine\n"})
    box.ua("loop")
    assert box.calls[2:] == ["main resolve", "main review"]


def test_it_is_not_paid_for_a_change_that_fails_the_gate(box):
    box.commit(shop.FILES)
    agent = f"echo 'TAX = 6' >>shop.py; {shop.new_test('tax', 'shop.TAX == 7')}"
    box.configure("a", agent=agent, gate=shop.GATE, reviewer=reviewer(APPROVES)).ua("loop", "--max-rounds", 1)
    assert box.calls == ["a implement", "a repair"]


def test_its_checkout_is_set_up_once_and_keeps_nothing_else(box):
    runs = f'ls ignored >>"$T/seen"; .git/ua-gate && touch ignored.log && {APPROVES}; ls *.log >>"$T/logs"'
    setup = 'echo "$PWD" >>"$T/setups"; mkdir ignored; touch ignored/tool'
    looks_first = f"! ls *.log && {{ {runs}; }}"
    box.commit({".gitignore": "ignored/\n*.log\n"})
    box.configure("a", "b", setup=setup, gate="test -e ignored/tool", reviewer=reviewer(looks_first)).ua("loop")
    assert box.results() == ["a done", "b done"]
    assert box.noted("seen") == ["tool", "tool"]
    assert len([path for path in box.noted("setups") if "review" in path.split("/")[-2]]) == 1
    assert "Run the code on inputs that its tests miss" in (box.tmp / "review").read_text()


def test_a_findings_lines_reach_the_repair_the_second_review_and_the_person(box):
    finding = "It prints:\nSELECT a,\n       b"
    second = says(verdict="approve", findings=[finding])
    script = f"grep -q 2 a.txt && {second} || {says(verdict='changes', findings=[finding])}"
    box.configure("a", agent="echo $UA_ATTEMPT >a.txt", reviewer=reviewer(script)).ua("loop")
    assert finding in (box.tmp / "prompt").read_text()
    assert finding in (box.tmp / "review").read_text()
    assert box.json("review")[0]["findings"] == [finding]
    assert "             SELECT a,\n                    b" in box.ua("review")
    assert f"SELECT a,<br>{'&nbsp;' * 7}b" in box.ua("review", "--format", "markdown")


@pytest.mark.parametrize("filler", ["N/A", "None."])
def test_filler_does_not_let_it_approve_a_gutted_test(box, filler):
    box.commit(shop.FILES)
    agent = f"{shop.LOOSENS}; {says(summary='Multiplies.', tests_changed=filler)}"
    box.configure("a", agent=agent, gate=shop.GATE, reviewer=reviewer(APPROVES)).ua("loop")
    assert box.statuses() == {"a": "blocked"}


def test_a_repair_is_shown_its_first_report_and_what_it_leaves_out_stays(box):
    box.commit(shop.FILES)
    first = says(summary="Multiplies.", tests_changed=True, why_tests_changed="It asks for it.", notes=["Is it wise?"])
    agent = f"if [ $UA_ATTEMPT = 1 ]; then {shop.LOOSENS}; {first}; else touch fixed; {says(outcome='done')}; fi"
    box.configure("a", agent=agent, gate=shop.GATE, reviewer=reviewer(f"[ -e fixed ] && {APPROVES} || {OBJECTS}"))
    box.ua("loop")
    prompt = (box.tmp / "prompt").read_text()
    assert '"summary": "Multiplies."' in prompt
    assert "Report on the whole change" in prompt
    [change] = box.json("review")
    assert (change["summary"], change["notes"]) == ("Multiplies.", ["Is it wise?"])
    box.ua("review", "--html", box.tmp / "page.html")
    for review in (box.ua("review"), box.ua("review", "--format", "markdown"), (box.tmp / "page.html").read_text()):
        assert review.count("old tests") == 1
        assert review.count("It asks for it.") == 1
