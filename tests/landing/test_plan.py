"""The queue's orderings, on its pure plan. In this model, code is the set of the changes that it holds."""

import random

import pytest

from runner.core.failure import FailedAt, Failure
from runner.landing.entries import Entry, EntryState, Parent, Stack
from runner.landing.plan import Confirm, Land, Refuse, Restack, StartGate, StopGate, Unstack, next_action

RED = Failure(FailedAt.GATE, "exited 1")
CONFLICT = Failure(FailedAt.MERGE, "it conflicts")


def parent_of(changes):
    code = ",".join(sorted(changes))
    return Parent(f"commit of {code}", code)


def changes_in(code):
    return set(code.split(",")) - {""}


class Model:
    """Stands in for git, the gates and the threads. Each `…_ends` method is one thing that can happen next."""

    def __init__(self, bad_together=(), conflicting=(), window=8):
        self.window = window
        self.confirming = set()
        self.confirmed = set()
        self.bad_together = [set(names) for names in bad_together]
        self.conflicting = [set(names) for names in conflicting]
        self.stable = set()
        self.entries = {}
        self.names = {}
        self.gating = {}
        self.landing = None
        self.passed = set()
        self.landed = []
        self.refused = []

    def submit(self, name, number=None):
        number = number or len(self.names) + 1
        self.names[number] = name
        self.put(self.entries.get(number, Entry(number)).submitted())

    def gate_ends(self, number, flakes=False):
        code = self.gating.pop(number)
        is_red = any(names <= changes_in(code) for names in self.bad_together)
        if number in self.confirming:
            self.confirming.remove(number)
            self.confirmed.add(code)
        else:
            is_red = is_red or flakes
        if not is_red:
            self.passed.add(code)
        self.put(self.entries[number].gate_ended(RED if is_red else None))

    def push_ends(self):
        """Stable moves a moment before the queue hears of it."""
        if self.landing.stack.parent.code == parent_of(self.stable).code:
            assert self.landing.stack.code in self.passed
            self.stable = changes_in(self.landing.stack.code)
            self.landed.append(self.names[self.landing.number])

    def landing_ends(self):
        entry = self.landing
        self.landing = None
        if self.names[entry.number] in self.landed:
            self.leave(entry.number)
        else:
            self.put(entry.submitted())

    def leave(self, number):
        del self.entries[number]
        self.settle()

    def put(self, entry):
        self.entries[entry.number] = entry
        self.settle()

    def settle(self):
        match next_action(list(self.entries.values()), parent_of(self.stable), self.window):
            case Restack(entry, parent):
                changes = changes_in(parent.code) | {self.names[entry.number]}
                top = parent_of(changes)
                conflicts = any(names <= changes for names in self.conflicting)
                self.put(entry.stacked(Stack(parent, "tree", top.commit, top.code), CONFLICT if conflicts else None))
            case StartGate(entry):
                assert entry.number not in self.gating
                self.gating[entry.number] = entry.stack.code
                self.put(entry.gate_started())
            case Unstack(entry):
                self.put(entry.submitted())
            case StopGate(entry):
                self.put(entry.gate_stopped())
            case Confirm(entry):
                assert entry.number not in self.gating
                self.gating[entry.number] = entry.stack.code
                self.confirming.add(entry.number)
                self.put(entry.confirming())
            case Land(entry):
                assert self.landing is None
                assert entry.number == next(iter(self.entries))
                self.landing = entry
                self.put(entry.landing())
            case Refuse(entry):
                assert changes_in(entry.stack.code) == self.stable | {self.names[entry.number]}
                assert entry.failure == CONFLICT or entry.stack.code in self.confirmed
                self.refused.append(self.names[entry.number])
                self.put(entry.answered())

    def land(self):
        self.push_ends()
        self.landing_ends()


def test_stacks_are_gated_at_once_and_land_in_order():
    model = Model()
    for name in "abc":
        model.submit(name)
    assert list(model.gating.values()) == ["a", "a,b", "a,b,c"]
    model.gate_ends(3)
    model.gate_ends(2)
    assert model.landing is None
    model.gate_ends(1)
    for _ in "abc":
        model.land()
    assert model.landed == ["a", "b", "c"]


def test_a_failure_behind_the_head_is_not_believed_until_what_is_ahead_has_landed():
    model = Model(bad_together=["a"])
    model.submit("a")
    model.submit("b")
    model.gate_ends(2)
    assert model.refused == []
    model.gate_ends(1)
    assert model.refused == []
    model.gate_ends(1)
    model.leave(1)
    assert model.gating == {2: "b"}
    model.gate_ends(2)
    model.land()
    assert model.refused == ["a"]
    assert model.landed == ["b"]


def test_a_new_gate_waits_until_the_one_that_it_replaces_has_stopped():
    model = Model(bad_together=["a"])
    model.submit("a")
    model.submit("b")
    model.gate_ends(1)
    model.gate_ends(1)
    assert model.gating == {2: "a,b"}
    model.gate_ends(2)
    assert model.gating == {2: "b"}


def test_an_entry_that_keeps_its_place_goes_first_and_those_behind_are_gated_again():
    model = Model(bad_together=["a"])
    model.submit("a")
    model.gate_ends(1)
    model.gate_ends(1)
    model.submit("b")
    model.gate_ends(2)
    assert model.landing is None
    model.submit("fixed", number=1)
    assert model.gating == {1: "fixed", 2: "b,fixed"}


def test_a_flake_costs_one_run_and_what_passed_behind_it_still_counts():
    model = Model()
    for name in "abc":
        model.submit(name)
    model.gate_ends(2)
    model.gate_ends(1, flakes=True)
    assert model.entries[3].state == EntryState.NEEDS_GATE
    model.gate_ends(3)
    model.gate_ends(1)
    assert model.gating == {3: "a,b,c"}
    model.land()
    model.land()
    assert model.landed == ["a", "b"]


def test_no_more_are_gated_than_the_window_allows():
    model = Model(window=2)
    for name in "abcd":
        model.submit(name)
    model.gate_ends(2)
    assert list(model.gating) == [1]
    model.gate_ends(1)
    assert list(model.gating) == [3, 4]


@pytest.mark.parametrize("seed", range(5))
def test_in_any_order_only_gated_code_lands_and_only_a_changes_own_failure_refuses_it(seed):
    rng = random.Random(seed)
    for _ in range(200):
        names = list("abcdefgh")
        model = Model(
            bad_together=[rng.sample(names, rng.randint(1, 2)) for _ in range(rng.randint(0, 3))],
            conflicting=[rng.sample(names, 2) for _ in range(rng.randint(0, 2))],
        )
        play(model, list(names), rng)
        assert sorted(model.landed + model.refused) == names
        assert model.landed == sorted(model.landed)
        faults = model.bad_together + model.conflicting
        assert not any(fault <= model.stable for fault in faults)
        for name in model.refused:
            assert any(name in fault and fault <= model.stable | {name} for fault in faults)


def play(model, waiting, rng):
    has_pushed = False
    while waiting or model.entries:
        idle = [number for number, entry in model.entries.items() if entry.state == EntryState.NO_CHANGE]
        events = [("gate", number) for number in model.gating] + [("leave", number) for number in idle]
        if waiting:
            events += [("submit", None), ("another process lands", None)]
        if model.landing:
            events.append(("landing", None))
        assert events, "the queue is stuck"
        model.window = rng.randint(1, 8)
        match rng.choice(events):
            case "gate", number:
                model.gate_ends(number, flakes=rng.random() < 0.2)
            case "leave", number:
                model.leave(number)
            case "submit", _:
                model.submit(waiting.pop(0))
            case "another process lands", _:
                model.stable = model.stable | {f"other{len(model.stable)}"}
            case "landing", _:
                if has_pushed:
                    model.landing_ends()
                else:
                    model.push_ends()
                has_pushed = not has_pushed
