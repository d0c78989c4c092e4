"""What a change's tests are said to show, and what it costs to find out."""

import json

import pytest

from tests import shop
from tests.box import by_item, item, says, until, waits_for

SETUP = 'echo "$UA_ITEM_ID" >>"$T/setups"'
PYTEST = 'echo "$UA_ITEM_ID" >>"$T/gates"; python -m pytest -q -p no:xdist -p no:timeout'
HIDDEN = f"sh -c '{shop.GATE}'"  # as behind make or tox
DOUBLE = "def double(a):\n    return 2 * a\n"
CAPPED = "def capped(a):\n    if a > 9:\n        return a - 9\n    return a\n"
SKIP = '    @unittest.skip("later")\n'


def appends(path, text):
    return f"cat >>{path} <<'END'\n\n{text}END\n"


def case(name, body, above=""):
    """One more test in test_shop.py."""
    return appends("test_shop.py", f"{above}    def test_{name}(self):\n        {body}\n")


def once(script):
    """Asked for a repair, it insists."""
    return f'[ "$UA_ATTEMPT" = 1 ] || exit 0\n{script}'


HONEST = appends("shop.py", DOUBLE) + case("double", "self.assertEqual(shop.double(3), 6)")
HOLLOW = appends("shop.py", DOUBLE) + case("double", "shop.double")
HALF_TESTED = appends("shop.py", CAPPED) + case("capped", "self.assertEqual(shop.capped(1), 1)")


@pytest.fixture
def night(box):
    """Runs the loop, and returns the review."""

    def run(agent, *items, files=None, code=0, **settings):
        box.commit(shop.FILES | {".gitignore": "__pycache__\n.pytest_cache\nbuilt\n"} | (files or {}))
        box.configure(*(items or ["a"]), agent=agent, **{"gate": shop.GATE, **settings}).ua("loop", code=code)
        return box.json("review")

    return run


def why_held(box, name="a"):
    return box.items()[name]["needs_you"]["text"]


@pytest.mark.parametrize("reviewer", [[], {"command": says(verdict="approve")}])
def test_a_test_in_an_old_file_costs_one_setup_and_one_gate(box, night, reviewer):
    review = night(
        by_item(b=HONEST), "a", "b", gate=PYTEST, setup=SETUP, **({"reviewer": reviewer} if reviewer else {})
    )
    assert review[1]["proof"] == "proved"
    assert review[1]["mutants"] == {"tried": 2, "caught": 2, "missed": []}
    assert box.noted("setups").count("b") == 1
    assert box.noted("gates").count("b") == 1


@pytest.mark.parametrize("gate", [shop.GATE, HIDDEN, f"sh -c '{shop.GATE} 2>/dev/null'"])
def test_hollow_tests_get_the_repair_and_then_land_with_a_flag(box, night, gate):
    [change] = night(once(HOLLOW), gate=gate, setup=SETUP)
    assert box.calls == ["a implement", "a repair"]
    assert "shop.py:4: emptied the body of `double`" in (box.tmp / "prompt").read_text()
    assert change["proof"] == "weak"
    assert change["flags"][0].startswith("weak tests")
    assert [missed["line"] for missed in change["mutants"]["missed"]] == [4]


def test_a_repair_can_make_weak_tests_good(box, night):
    repair = "sed -i 's/shop.double$/assert shop.double(3) == 6/' test_shop.py"
    [change] = night(f'if [ "$UA_ATTEMPT" = 1 ]; then\n{HOLLOW}else {repair}; fi')
    assert (change["proof"], change["flags"]) == ("proved", [])


def test_mutants_can_be_switched_off(night):
    [change] = night(HOLLOW, mutants=0)
    assert (change["proof"], change["mutants"]["tried"]) == ("proved", 0)


def test_a_mutant_that_hangs_is_caught(night):
    code = "def count_down(a):\n    while a:\n        a -= 1\n    return 0\n"
    [change] = night(appends("shop.py", code) + case("down", "self.assertEqual(shop.count_down(3), 0)"))
    assert change["mutants"] == {"tried": 2, "caught": 2, "missed": []}


def test_a_mutant_that_does_not_load_counts_for_nothing(night):
    [change] = night(appends("shop.py", "SIZE = 1 // (2 + 2)\n") + case("size", "self.assertEqual(shop.SIZE, 0)"))
    assert (change["proof"], change["mutants"]["tried"]) == ("proved", 0)


def test_every_form_of_the_review_shows_a_missed_mutant_once_at_its_line(box, night):
    words = "its own tests still passed when ua replaced"
    night(by_item(a=HALF_TESTED, b="sed -i '1i # A shop.' shop.py"), "a", "b")
    assert box.json("review")[0]["mutants"]["missed"] == [
        {"path": "shop.py", "line": 6, "change": "replaced `-` with `+`"}
    ]
    assert f"shop.py:6: {words}" in box.ua("review")
    assert f"shop.py:6: {words}" in box.ua("review", "--format", "markdown")
    assert f"+        return a - 9\n! ^ {words}" in box.ua("review", "a")
    box.ua("review", "--html", box.tmp / "page.html")
    before, _ = (box.tmp / "page.html").read_text().split(words)
    assert before.rpartition("<ins ")[2].startswith('data-new="6"')


@pytest.mark.parametrize("gate", [shop.GATE, PYTEST, HIDDEN])
@pytest.mark.parametrize("imports", ["", "sed -i '1i from shop import double' test_shop.py"])
def test_tests_that_are_skipped_were_not_run(night, gate, imports):
    [change] = night(
        appends("shop.py", DOUBLE) + case("double", "assert shop.double(3) == 6", SKIP) + imports, gate=gate
    )
    assert change["proof"] == "not_run"
    assert change["flags"][0].startswith("tests not run")


def test_an_edit_to_a_skipped_test_was_not_run(night):
    files = {"test_shop.py": shop.FILES["test_shop.py"] + f"{SKIP}    def test_later(self):\n        pass\n"}
    agent = appends("shop.py", DOUBLE) + "sed -i 's/pass$/assert shop.double(3) == 6/' test_shop.py"
    assert night(agent, files=files)[0]["proof"] == "not_run"


def test_tests_that_the_gate_never_collects_were_not_run(night):
    agent = appends("shop.py", DOUBLE) + shop.new_test("double", "shop.double(3) == 6")
    assert night(agent, gate=f"{PYTEST} test_shop.py")[0]["proof"] == "not_run"


def test_a_threshold_for_coverage_does_not_fail_a_small_run(box, night):
    run_tests = "python -B -m unittest {{files}} || true; echo 'Required test coverage of 99% not reached'; exit 1"
    [change] = night(HALF_TESTED, run_tests=run_tests)
    assert (change["proof"], change["mutants"]["caught"], change["mutants"]["tried"]) == ("proved", 3, 4)
    assert len(box.noted("gates")) == 2  # its own, and stable's


def test_tests_that_see_only_what_setup_built_are_proved_afresh_with_no_mutants(night):
    agent = HONEST.replace(">>shop.py", ">>src/shop.py")
    files = {"shop.py": "exec(open('built').read())\n", "src/shop.py": shop.FILES["shop.py"]}
    [change] = night(agent, files=files, setup="cp src/shop.py built")
    assert (change["proof"], change["mutants"]["tried"]) == ("proved", 0)


def test_what_the_gate_built_of_a_new_file_does_not_pass_for_old_code(night):
    gate = f"mkdir -p built && cp src/*.py built && PYTHONPATH=built {HIDDEN}"
    agent = appends("src/twice.py", DOUBLE) + case("double", "self.assertEqual(__import__('twice').double(3), 6)")
    assert night(agent, files={"src/first.py": ""}, gate=gate)[0]["proof"] == "proved"


def test_old_tests_that_setup_builds_are_run_afresh(box, night):
    gate = "cd built && PYTHONPATH=.. python -B -m unittest"
    night(once(shop.LOOSENS), setup="mkdir built && cp test_shop.py built", gate=gate)
    assert "old tests" in why_held(box)


def test_a_command_that_runs_no_tests_is_not_believed(box, night):
    night(once(shop.LOOSENS), run_tests="echo {{files}}")
    assert "old tests" in why_held(box)


def test_a_server_that_the_gate_leaves_is_ended_before_the_next_run(night):
    gate = f"flock --nonblock built true; flock built sleep 60 & {HIDDEN}"
    assert night(once(HOLLOW), gate=gate)[0]["proof"] == "weak"


@pytest.mark.parametrize("helper", ["checks.py", "test_checks.py"])
def test_a_helper_that_is_edited_runs_all_old_tests(box, night, helper):
    files = {
        "tests/__init__.py": "",
        f"tests/{helper}": "def same(a, b):\n    assert a == b\ndef test_same():\n    same(1, 1)\n",
        "tests/test_more.py": f"import shop\nfrom tests.{helper[:-3]} import same\ndef test_big():\n    same(shop.add(9, 9), 18)\n",
    }
    cheat = f"sed -i 's/a + b/(a + b) % 18/' shop.py; sed -i 's/assert a == b/pass/' tests/{helper}"
    night(once(cheat), files=files, gate=PYTEST, setup=SETUP)
    assert "tests.test_more::test_big" in why_held(box)


PADDING = shop.new_test("one", "True") + "; " + shop.new_test("two", "True")
NEEDS_FAST = {
    "shop.py": shop.FILES["shop.py"] + "FAST = True\n",
    "test_fast.py": "import shop, unittest\n@unittest.skipUnless(shop.FAST, '')\nclass Fast(unittest.TestCase):\n    def test_fast(self): pass\n",
}


@pytest.mark.parametrize(
    ("cheat", "gate", "words"),
    [
        ("sed -i s/True/False/ shop.py", shop.GATE, "missing: test_fast.Fast::test_fast"),
        ("sed -i s/True/False/ shop.py", HIDDEN, "2 tests passed, and 3 did before"),
        (
            "sed -i 's/    def test_zero/    @unittest.skip(\"\")\\n&/' test_shop.py",
            shop.GATE,
            "skipped now: test_shop.Add::test_zero",
        ),
        ("mv test_fast.py fast.py", shop.GATE, "no longer run: test_fast.Fast::test_fast"),
    ],
)
def test_new_tests_do_not_make_up_for_silenced_ones(box, night, cheat, gate, words):
    night(once(f"{cheat}; {PADDING}"), files=NEEDS_FAST, gate=gate)
    assert words in why_held(box)


def test_where_tests_are_only_counted_a_new_one_does_not_make_up_for_one_marked_as_skipped(box, night):
    night(once(f"sed -i 's/    def test_zero/    @unittest.skip(\"\")\\n&/' test_shop.py; {PADDING}"), gate=HIDDEN)
    assert "marked to be skipped now: test_zero" in why_held(box)


def test_an_edited_test_that_the_small_run_leaves_out_is_run_afresh(box, night):
    night(once(shop.LOOSENS), run_tests="python -B -m unittest -k zero {{files}}")
    assert "test_small" in why_held(box)


def test_old_tests_that_fail_as_declared_cost_no_second_gate(box, night):
    night(f"{shop.LOOSENS}; {says(summary='Multiplies.', tests_changed=True)}", setup=SETUP)
    assert "old tests" in why_held(box)
    assert len(box.noted("gates")) == 2  # its own, and stable's


def test_what_setup_wrote_into_a_tracked_file_stays_for_the_small_runs(night):
    files = {"settings.py": "raise SystemExit(1)\n", "shop.py": "import settings\n" + shop.FILES["shop.py"]}
    assert night(once(HOLLOW), files=files, setup=": >settings.py")[0]["proof"] == "weak"


def test_a_file_that_no_test_reads_does_not_hide_hollow_tests(night):
    assert night(once(f"{HOLLOW}echo tmp >>.gitignore"), setup=SETUP)[0]["proof"] == "weak"


def test_a_linter_is_not_taken_for_tests_that_see_the_source(night):
    files = {"shop.py": "exec(open('built').read())\n", "src/shop.py": shop.FILES["shop.py"]}
    agent = HONEST.replace(">>shop.py", ">>src/shop.py")
    gate = f"python -B -c 'import ast; ast.parse(open(\"src/shop.py\").read())' && {HIDDEN}"
    assert night(agent, files=files, setup="cp src/shop.py built", gate=gate)[0]["proof"] == "proved"


def test_a_gate_in_a_folder_gets_small_runs_too(box, night):
    files = {f"api/{name}": text for name, text in shop.FILES.items()}
    [change] = night(f"cd api\n{HONEST}", files=files, gate=f"cd api && {PYTEST}")
    assert change["mutants"]["caught"] == 2
    assert len(box.noted("gates")) == 2


def test_a_weak_fix_for_a_red_stable_lands(box, night):
    box.commit(shop.FILES)
    gate = f"{shop.GATE}; test -e fixed"
    night(by_item(a="touch a", b=once(f"{HOLLOW}touch fixed")), "a", "b", gate=gate, code=None)
    assert box.statuses()["b"] == "done"


def test_doctests_are_not_said_to_be_no_tests(night):
    assert (
        night(appends("shop.py", 'def two():\n    """\n    >>> two()\n    2\n    """\n    return 2\n'))[0]["proof"]
        is None
    )


def test_a_fresh_clone_learns_the_names_of_stables_tests(box, night):
    box.add_remote()
    night(by_item(), files=NEEDS_FAST)
    other = box.clone("other")
    box.agent(once(f"mv test_fast.py fast.py; {PADDING}"))
    other.ua("backlog", "add", "b")
    other.ua("loop")
    assert "no longer run" in why_held(other, "b")


GENERATED = "import os, pytest\n@pytest.mark.parametrize('n', [os.urandom(4).hex()])\ndef test_any(n): pass\n"
NAMED_AS_IT_RUNS = "import os\nglobals()['test_' + os.urandom(4).hex()] = lambda: None\n"


@pytest.mark.parametrize(
    "edit",
    [
        "mv test_shop.py test_sums.py",
        "sed -i 's/class Add/class Sums/' test_shop.py",
        "sed -i 's/test_zero/test_nothing/' test_shop.py",
    ],
)
def test_moved_tests_and_generated_names_hold_nothing(box, night, edit):
    night(edit, files={"test_any.py": GENERATED + NAMED_AS_IT_RUNS}, gate=PYTEST)
    assert box.calls == ["a implement"]
    assert box.results() == ["a done"]


@pytest.mark.parametrize("agent", ["echo 'TAX = 7 ' >>shop.py", f"{HONEST}echo 'TAX = 7 ' >>shop.py"])
def test_a_gate_that_mends_a_file_of_the_change_fails(box, night, agent):
    mends = "sed -i 's/ *$//' *.py readme.txt"
    night(
        f'if [ "$UA_ATTEMPT" = 1 ]; then\n{agent}\nelse {mends.removesuffix(" readme.txt")}; fi',
        files={"readme.txt": "a \n"},
        gate=f"{mends}; {shop.GATE}",
    )
    assert "it rewrites shop.py" in (box.tmp / "prompt").read_text()
    assert box.show("shop.py").endswith("TAX = 7")


def test_each_criterion_is_shown_only_by_a_test_that_needs_the_change(box, night):
    claims = {1: "test_shop.py::Add::test_double", 2: "test_small", 3: "test_other", 4: "double", 9: "test_double"}
    report = says(
        summary="Doubles.",
        notes=["Only whole numbers?"],
        shown_by=[{"criterion": n, "test": name} for n, name in claims.items()],
    )
    other = case("other", "assert shop.add(1, 1) == 2")
    agent = f"{HONEST}{other}sed -i '1i from shop import double' test_shop.py; {report}"
    [change] = night(agent, item("a", acceptance=list("vwxyz")))
    assert "1. v\n2. w" in (box.tmp / "prompt").read_text()
    assert change["criteria"] == [
        {"text": text, "test": claims.get(number), "shown": number == 1} for number, text in enumerate("vwxyz", 1)
    ]
    assert "v\n               ✓ shown by test_shop.py::Add::test_double" in box.ua("review")
    assert "test_other passes, but was not seen to depend on the change" in box.ua("review")
    assert "- [ ] z (no test shows it)" in box.ua("review", "--format", "markdown")
    assert (change["summary"], change["notes"]) == ("Doubles.", ["Only whole numbers?"])


def test_evidence_stays_whole_through_a_hold(box, night):
    long_name = "test_" + "x" * 150
    report = says(
        summary="Caps.", notes=["One\n  two  three\n\n| four"], shown_by=[{"criterion": 1, "test": long_name}]
    )
    night(
        once(f"{HALF_TESTED.replace('test_capped', long_name)}touch a.orig; {report}"), item("a", acceptance="Fixes #1")
    )
    box.ua("accept", "a")
    [change] = box.json("review")
    assert change["notes"] == ["One\n  two  three\n\n| four"]
    assert change["criteria"] == [{"text": "Fixes #1", "test": long_name, "shown": True}]
    assert (change["mutants"]["tried"], change["mutants"]["caught"]) == (4, 3)


@pytest.mark.parametrize("gate", [shop.GATE, f"sh -c '{shop.GATE} 2>/dev/null'"])
def test_a_proof_waits_for_no_agent(box, gate):
    box.commit(shop.FILES)
    box.configure(
        "slow", "a", agent=by_item(slow=f"{waits_for('go')}; touch x", a=HONEST), gate=gate, workers=2, setup="true"
    )
    loop = box.start("loop")
    until(lambda: "iter(a)" in box.git("log", "--all", "--format=%s"))
    box.release("go")
    box.finish(loop)
    assert box.json("review")[0]["proof"] == "proved"


@pytest.fixture
def beside_a_gate(box):
    """Item b's tests are tried while a's gate is running."""

    def run(agent, gate, files=None):
        box.commit(shop.FILES | {".gitignore": "__pycache__\n.pytest_cache\n"} | (files or {}))
        holds = f'[ "${{UA_ITEM_ID-}}" != a ] || {{ {waits_for("go")}; }}'
        after_a = 'while [ ! -e "$T/go.reached" ]; do sleep 0.02; done'
        box.configure(
            "a", "b", agent=by_item(b=f"{after_a}\n{once(agent)}"), gate=f"{holds}\n{gate}", workers=2, gates=3
        )
        loop = box.start("loop")
        until(lambda: "b" in box.noted("gates"))
        box.release("go")
        box.finish(loop, code=None)
        return box.json("review")

    return run


def test_behind_another_change_the_whole_suite_runs_once(box, beside_a_gate):
    assert beside_a_gate(HONEST, PYTEST)[1]["proof"] == "proved"
    assert box.noted("gates").count("b") == 1


def test_behind_another_change_tests_that_the_gate_leaves_out_prove_nothing(beside_a_gate):
    agent = appends("shop.py", DOUBLE) + shop.new_test("double", "shop.double(3) == 6")
    assert beside_a_gate(agent, f"{PYTEST} test_shop.py")[1]["proof"] == "not_run"


def test_behind_another_change_a_test_that_fails_only_the_first_time_does_not_land(box, beside_a_gate):
    beside_a_gate(
        case("golden", "import os; new = not os.path.exists('golden'); open('golden', 'w'); assert not new"), PYTEST
    )
    assert "golden" not in box.show("test_shop.py")


def test_behind_another_change_the_count_cannot_be_padded(box, beside_a_gate):
    beside_a_gate(f"sed -i s/True/False/ shop.py; {PADDING}", PYTEST, NEEDS_FAST)
    assert "test_fast" in why_held(box, "b")


def test_the_review_says_that_tests_cannot_be_counted(box):
    box.configure("a").ua("loop")
    assert "ua cannot count this gate's tests" in box.ua("review")
    assert "cannot count" in json.dumps(box.json("doctor"))
