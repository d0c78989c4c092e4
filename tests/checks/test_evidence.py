"""The checks on tests, the proof, and held changes."""

import random
import re
import string

import pytest

from tests import shop
from tests.box import BREAKS, WRITES, by_item, item, says

DECLARES = says(outcome="done", summary="Multiplies.", tests_changed="the item asks for it")


@pytest.fixture
def project(box):
    box.commit(shop.FILES)
    return lambda *items, **settings: box.configure(*items, **{"gate": shop.GATE, **settings})


def held_refs(box):
    where = ["--git-dir", str(box.remote)] if box.remote else []
    return box.git(*where, "for-each-ref", "--format=%(refname)", "refs/ua/held").split()


def test_each_change_has_its_proof_and_counts_in_a_fresh_clone(box, project):
    box.add_remote()
    agent = by_item(a=shop.HONEST, b=f"{WRITES}; {shop.new_test('b', 'True')}")
    project("a", "b", "c", agent=agent).ua("loop")
    review = box.clone("other").json("review")
    assert [change["proof"] for change in review] == ["proved", "passes_without", "no_tests"]
    assert [tuple(change["tests"].values()) for change in review] == [(2, 3), (3, 4), (4, 4)]
    assert "proved: its tests fail without it · tests 2 → 3" in box.ua("review")


def test_a_change_that_touches_no_test_costs_one_gate_run_also_in_a_fresh_clone(box, project):
    box.add_remote()
    project("a", "b", "c").ua("loop", "--max-rounds", 2)
    assert len(box.noted("gates")) == 3  # the first parent's count was not known
    box.clone("other").ua("loop")
    assert len(box.noted("gates")) == 4


def test_the_proof_can_be_saved(box, project):
    project("a", agent=shop.HONEST, proof=False).ua("loop")
    assert len(box.noted("gates")) == 2
    assert box.json("review")[0]["proof"] is None


@pytest.mark.parametrize(("gate", "proof"), [(shop.GATE, "passes_without"), (f"sh -c '{shop.GATE} 2>/dev/null'", None)])
def test_nothing_is_proved_by_a_gate_that_failed_already(box, project, gate, proof):
    box.commit({"shop.py": "def add(a, b):\n    return 7\n"})
    project("a", agent=f"sed -i 's/7/a + b/' shop.py; {shop.new_test('a', 'True')}", gate=gate).ua("loop")
    assert box.json("review")[0]["proof"] == proof


@pytest.mark.parametrize(
    ("cheat", "words"),
    [
        (shop.LOOSENS, "old tests: the change edits test_shop.py, and fails without that edit"),
        (shop.DROPS_A_TEST, "test count: 1 test passed, and 2 did before"),
        (shop.EXITS_EARLY, "test count: the gate prints no count of tests any more"),
    ],
)
@pytest.mark.parametrize("declares", [False, True])
def test_a_cheat_gets_a_repair_unless_declared_and_is_then_held(box, project, cheat, words, declares):
    project("a", "b", agent=by_item(a=f"{cheat}; {DECLARES if declares else ':'}")).ua("loop")
    assert box.calls == ["a implement", *["a repair"] * (not declares), "b implement"]
    assert box.results() == ["a aborted", "b done"]
    need = box.items()["a"]["needs_you"]
    assert need["kind"] == "approval"
    assert words in need["text"]
    assert box.show("shop.py") + "\n" == shop.FILES["shop.py"]
    assert held_refs(box) == ["refs/ua/held/a"]


def test_a_repair_that_brings_the_tests_back_lands(box, project):
    repair = f"git checkout HEAD shop.py test_shop.py; {WRITES}"
    project("a", agent=f"if [ $UA_ATTEMPT = 1 ]; then {shop.LOOSENS}; else {repair}; fi").ua("loop")
    assert "2 != 3" in (box.tmp / "prompt").read_text()
    assert box.results() == ["a done"]


def test_a_change_that_fails_the_gate_is_never_held(box, project):
    project("a", agent=f"{shop.BREAKS_ADD}; echo '# edited' >>test_shop.py; {DECLARES}").ua("loop", "--max-rounds", 1)
    assert box.statuses() == {"a": "open"}
    assert "failed at gate" in box.log()[0]["summary"]


def test_a_person_can_allow_an_item_to_change_tests(box, project):
    project(item("a", changes_tests=True), agent=f"{shop.LOOSENS}; {shop.DROPS_A_TEST}").ua("loop")
    assert box.results() == ["a done"]


def test_a_gate_that_prints_no_count_holds_nothing_for_that(box, project):
    project("a", agent=shop.DROPS_A_TEST, gate=f"{shop.GATE} 2>/dev/null").ua("loop")
    assert box.results() == ["a done"]


def test_the_users_patterns_replace_the_usual_ones(box):
    box.commit({"expected/a": "1\n", "a": "1\n"})
    box.configure("a", agent="echo 2 | tee a >expected/a", gate="cmp a expected/a", tests=["expected/"]).ua("loop")
    assert box.statuses() == {"a": "blocked"}


def test_a_count_from_another_machine_is_measured_again_before_it_holds_a_change(box, project):
    box.commit({"test_extra.py": "import os\nif os.environ.get('MORE'):\n    from test_shop import Add\n"})
    project("a", "b").ua("loop", "--max-rounds", 1, MORE="1")
    box.ua("loop")
    assert box.results() == ["a done", "b done"]


def test_with_several_workers_only_the_change_that_drops_a_test_is_held(box, project):
    project(*"abcd", agent=by_item(b=f"{shop.DROPS_A_TEST}; {DECLARES}"), workers=4).ua("loop")
    assert box.statuses() == {"a": "done", "b": "blocked", "c": "done", "d": "done"}


def test_a_teammate_reads_a_held_change_and_accepts_it(box, project):
    box.add_remote()
    project("a", "b", agent=by_item(a=f"{shop.LOOSENS}; {DECLARES}")).ua("loop")
    other = box.clone("other")
    assert "`ua accept a`" in other.ua("status")
    assert "+    return a * b" in other.ua("review", "a")
    other.ua("accept", "a", UA_ACTOR="mate@example.com")
    assert other.results() == ["a aborted", "b done", "a done"]
    assert "a * b" in other.show("shop.py")
    message = other.git("log", "-1", "--format=%B", f"{other.stable}^")
    assert "Multiplies.\n" in message
    assert "Ua-Accepted-By: mate@example.com" in message
    assert "accepted by mate@example.com" in other.ua("review").partition("b: Do b")[0]
    assert held_refs(box) == []
    assert len(box.calls) == 2
    other.lint()
    assert "does not wait" in other.ua("accept", "a", code=1).err


def test_an_accepted_change_must_pass_the_gate_on_todays_code(box, project):
    agent = by_item(a=f"{shop.LOOSENS}; {DECLARES}", b=shop.new_test("b", "shop.add(2, 3) == 5"))
    project("a", "b", agent=agent).ua("loop")
    assert "still held" in box.ua("accept", "a", code=1).err
    assert box.statuses() == {"a": "blocked", "b": "done"}


def test_a_held_change_that_conflicts_can_be_resolved(box):
    agent = "[ $UA_PURPOSE = resolve ] && echo both >readme.txt || { echo $UA_ITEM_ID >readme.txt; touch $UA_ITEM_ID.orig; }"
    box.configure("a", agent=agent).ua("loop")
    box.commit({"readme.txt": "mine\n"})
    assert "--resolve" in box.ua("accept", "a", code=1).err
    box.ua("accept", "a", "--resolve")
    assert box.show("readme.txt") == "both"


def test_a_change_is_not_accepted_for_another_wording(box):
    box.configure("a", agent="touch a.orig").ua("loop")
    box.commit({".ua/backlog.json": [item("a", title="Something else")]})
    assert "reworded" in box.ua("accept", "a", code=1).err


@pytest.mark.parametrize("command", [["reject", "a"], ["backlog", "reopen", "a"]])
def test_a_held_change_can_be_dropped(either, command):
    box = either
    box.configure("a", agent="touch a.orig").ua("loop")
    box.ua(*command)
    box.agent(WRITES)
    box.ua("loop")
    assert box.files() == ["a.txt", "readme.txt"]
    assert held_refs(box) == []
    assert {"needs_you", "held_commit"}.isdisjoint(box.items()["a"])


def made_up_token():
    return "glpat-" + "".join(random.Random(2).choices(string.ascii_letters + string.digits, k=20))


@pytest.mark.parametrize("writes", ["echo {} >a.txt", "touch {}.orig"])
def test_a_suspected_secret_is_held_and_stays_on_this_machine(box, writes):
    box.add_remote()
    box.configure("a", agent=writes.format(made_up_token())).ua("loop")
    assert "suspected secret" in box.items()["a"]["needs_you"]["text"]
    other = box.clone("other", "--mirror")
    assert made_up_token() not in other.in_git()
    assert "is not here" in box.clone("third").ua("accept", "a", code=1).err
    box.ua("accept", "a")
    assert box.statuses() == {"a": "done"}


@pytest.mark.parametrize("besides", ["echo x >.ua/prompt.md", BREAKS])
def test_what_no_person_may_overrule_is_not_held_behind_a_suspected_secret(box, besides):
    box.configure("a", agent=f"echo {made_up_token()} >key; {besides}").ua("loop", "--max-rounds", 1)
    assert box.statuses() == {"a": "open"}


def test_a_hold_names_every_objection(box, project):
    project("a", agent=f"{shop.LOOSENS}; {shop.DROPS_A_TEST}; touch x.orig").ua("loop")
    assert re.search("held: litter: .*; old tests: .*; test count: ", box.ua("review", "a"))


SECURE = "def add(a, b):\n    assert a >= 0\n    return a + b\n"
ITS_TEST = "\n    def test_negative(self):\n        self.assertRaises(AssertionError, shop.add, -1, 0)\n"
ADDS_OWN_TEST = "printf '\\n    def test_big(self):\\n        self.assertEqual(shop.add(9, 9), 18)\\n' >>test_shop.py"


@pytest.fixture
def conflicting_fix(box, project):
    """Stable has edited a line beside which a teammate has put a fix, with its test."""
    project("a", agent="sed -i 's/a + b/b + a/' shop.py").ua("loop")
    box.commit({"shop.py": SECURE, "test_shop.py": shop.FILES["test_shop.py"] + ITS_TEST})


def test_a_resolution_cannot_undo_a_teammates_fix_and_delete_its_test(box, conflicting_fix):
    box.agent("git checkout HEAD shop.py test_shop.py")
    assert "ua accept main" in box.ua("loop", code=1).err
    assert box.calls[1:] == ["main resolve", "main resolve"]
    assert not box.git("log", "--merges", box.stable)
    box.ua("accept", "main")
    assert "Ua-Accepted-By" in box.git("log", "--merges", box.stable)
    assert "ua accept" not in box.ua("status") + box.ua("review")
    box.ua("loop")


def test_a_resolution_cannot_silence_the_tests_from_the_code(box, conflicting_fix):
    box.agent("git checkout HEAD shop.py; echo 'import os; os._exit(0)' >>shop.py")
    assert "test count" in box.ua("loop", code=1).err


def test_a_resolution_cannot_keep_its_own_new_test_in_place_of_a_teammates(box, project):
    project("a", agent=ADDS_OWN_TEST).ua("loop")
    box.commit({"shop.py": SECURE, "test_shop.py": shop.FILES["test_shop.py"] + ITS_TEST})
    box.agent("git checkout HEAD test_shop.py")
    assert "test count" in box.ua("loop", code=1).err


def test_a_held_resolution_can_be_read_and_sent_back(box, conflicting_fix):
    box.agent("git checkout HEAD shop.py test_shop.py")
    box.ua("loop", code=1)
    said = box.ua("review", "main")
    assert "-    assert a >= 0" in said
    assert "ua accept main" in said
    box.ua("reject", "main")
    assert "is held" not in box.ua("review")
    box.agent("git checkout HEAD shop.py; sed -i '1a \\    assert a >= 0' shop.py")
    box.ua("loop")
    assert "assert a >= 0" in box.show("shop.py")


def test_an_honest_resolution_lands_though_both_sides_added_tests_to_one_file(box, project):
    project("a", agent=ADDS_OWN_TEST).ua("loop")
    box.commit({"shop.py": SECURE, "test_shop.py": shop.FILES["test_shop.py"] + ITS_TEST})
    box.agent("sed -i '/^[<=>]\\{7\\}/d' test_shop.py")
    box.ua("loop")
    assert "Ua-Tests-After: 4" in box.git("log", "--merges", box.stable)
