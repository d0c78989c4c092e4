"""Kills at random instants, competing loops, and a person at work. `scripts/chaos` runs the long form."""

import argparse
import json
import random
import shlex
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from tests.box import item, until

# An item's id says how it goes: plainly, only after a repair, into a conflict, failing beside its twin, with a
# question, held for litter, split in two, or with a follow-up.
AGENT = r"""
(sleep 600 &); sleep 0.05
echo "$UA_ITEM_ID" >"$UA_ITEM_ID.txt"
[ "$UA_PURPOSE" != revise ] || echo revised >>"$UA_ITEM_ID.revisions"
case "$UA_ITEM_ID $UA_ATTEMPT" in
  flaky*1) echo BROKEN >>"$UA_ITEM_ID.txt";;
  twin*1) echo "$UA_ITEM_ID" >"$UA_ITEM_ID.twin"; git ls-tree --name-only HEAD | grep '\.twin$' | xargs rm -f;;
  twin*2) rm -f ./*.twin;;
  shared*) { git show HEAD:shared.txt; echo "$UA_ITEM_ID"; } >shared.txt;;
  asks*) grep -q "The answer" "$UA_PROMPT_FILE" || echo '{"outcome": "question", "question": "Really?"}';;
  held*) touch "$UA_ITEM_ID.orig";;
  whole*) echo '{"outcome": "split", "items": ["left '$UA_ITEM_ID'", "right '$UA_ITEM_ID'"]}';;
  more*) echo '{"outcome": "done", "items": ["after '$UA_ITEM_ID'"]}';;
esac
"""
GATE = "! grep -qs BROKEN ./*.txt && [ $(ls | grep -c '\\.twin$') -le 1 ]"
FLAKES = '! mkdir "$T/seen-$(git rev-parse HEAD^{tree})" 2>/dev/null || [ $((RANDOM % 100)) -ge 15 ]'
KINDS = ["plain", "plain", "flaky", "twin", "shared", "asks", "held", "whole", "more"]


def pytest_generate_tests(metafunc):
    given = metafunc.config.getoption("--chaos")
    short = ["--kills 12 --seed 1", "--kills 12 --seed 2 --remote", "--kills 12 --seed 3 --workers 4 --flaky"]
    metafunc.parametrize("options", short if given is None else [given])


def parsed(options):
    parser = argparse.ArgumentParser(prog="scripts/chaos")
    for name, default in (("kills", 500), ("workers", 1), ("seed", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--remote", action="store_true")
    parser.add_argument("--flaky", action="store_true", help="A tree's first run of the gate fails 15%% of the time.")
    return parser.parse_args(shlex.split(options))


class Person:
    """Adds items and notes, by committing to main and through `ua backlog`."""

    def __init__(self, box, rng):
        self.box, self.rng, self.committed, self.ids = box, rng, [], []
        self.decided, self.revised, self.merged = [], [], []

    def new_id(self):
        self.ids.append(f"{self.rng.choice(KINDS)}{len(self.ids)}")
        return self.ids[-1]

    def edit(self):
        if self.rng.random() < 0.2:
            self.box.ua("backlog", "add", "By command", "--id", self.new_id())
        if self.committed:
            self.rng.choice(self.committed).setdefault("notes", []).append(f"note {self.rng.random()}")
        self.committed += [item(self.new_id()) for _ in range(self.rng.randint(1, 5))]
        if self.box.remote:
            until(self.pull)
        self.box.commit({".ua/backlog.json": self.committed})

    def pull(self):
        """Git refuses if a loop's push moves one of the remote's branches at that instant."""
        return subprocess.run(["git", "pull", "-q"], cwd=self.box.root).returncode == 0

    def review(self):
        """Revises one plain change and merges another, while the loop is being killed. Some stay, so no records are merged."""
        changes = [one for one in self.box.json("review") if str(one["id"]).startswith("plain") and not one["revising"]]
        if len(changes) < 3:
            return
        revised, merged = (one["id"] for one in self.rng.sample(changes, 2))
        self.box.ua("revise", revised, "Once more")
        self.box.ua("merge", merged)
        self.revised.append(revised)
        self.merged.append(merged)

    def decide(self):
        """Says yes to all that waits. Returns how many did."""
        waiting = [one for one in self.box.json("backlog", "list") if one["status"] == "blocked"]
        for one in waiting:
            kind = one["needs_you"]["kind"]
            self.decided.append((one["id"], kind))
            self.box.ua(*(["answer", one["id"], "Yes"] if kind == "question" else ["accept", one["id"]]))
        return len(waiting)

    def named(self, kind):
        return [name for name in self.ids if name.startswith(kind)]


def let_run(box, loop, rng):
    """Half of the kills wait for an agent's call, or on a busy machine they would all hit the start of a wake."""
    if rng.random() < 0.5:
        calls = len(box.calls)
        until(lambda: len(box.calls) > calls or loop.poll() is not None, timeout=120)
    time.sleep(rng.uniform(0, 0.5))


def own_children(loop):
    """A remote's git is not among them."""
    try:
        children = psutil.Process(loop.pid).children(recursive=True)
        served = {p for c in children if "-pack" in " ".join(c.cmdline()[:3]) for p in (c, *c.children(True))}
    except psutil.Error:  # one has ended meanwhile
        return set()
    return set(children) - served


def kill(loop, rng):
    """The loop alone or, as a power cut would, with all that it started."""
    children = own_children(loop) if rng.random() < 0.3 else []
    loop.kill()
    for child in children:
        with suppress(psutil.Error):
            child.kill()


def test_every_item_lands_exactly_once(box, options):
    options = parsed(options)
    rng = random.Random(options.seed)
    box.commit({"shared.txt": ""})
    if options.remote:
        box.add_remote()
    box.configure(
        agent=AGENT, gate=f"{FLAKES}; {GATE}" if options.flaky else GATE, workers=options.workers, budget="9h"
    )
    person, kills, killing = Person(box, rng), 0, random.Random(options.seed)
    while kills < options.kills:
        loops = [box.start("loop", *["--wait"] * rng.randrange(2)) for _ in range(rng.randint(1, 2))]
        person.edit()
        with ThreadPoolExecutor(1) as beside:
            reviewing = beside.submit(person.review if rng.random() < 0.25 else lambda: None)
            for loop in loops:
                let_run(box, loop, killing)
                kills += loop.poll() is None
                kill(loop, killing)
            reviewing.result()
        for loop in loops:
            said = box.finish(loop, None)
            assert loop.returncode in (0, -9), said
        if rng.random() < 0.2:
            person.decide()
    while "nothing is left to do" not in (said := box.ua("loop", "--max-rounds", 100)):
        assert "as asked" in said or person.decide()
    person.review()
    box.ua("loop")

    landed = [line["id"] for line in box.log() if line["result"] == "done"]
    parts = [f"{side}-{name}" for name in person.named("whole") for side in ("left", "right")]
    follow_ups = [f"after-{name}" for name in person.named("more")]
    assert sorted(landed) == sorted(person.ids + parts + follow_ups + person.revised)
    assert sorted(person.decided) == sorted(
        [(name, "question") for name in person.named("asks")]
        + [(name, "approval") for name in person.named("held")]
        + [(name, "proposal") for name in follow_ups]
    )
    assert all(box.show(f"{name}.txt") == name for name in person.named("held"))
    assert sorted(box.show("shared.txt").split()) == sorted(name for name in landed if name.startswith("shared"))
    assert all(len(box.show(f"{name}.revisions").split()) == person.revised.count(name) for name in person.revised)
    base = "origin/main" if box.remote else "main"
    assert box.git("log", "--reverse", "--format=%(trailers:key=Ua-Item,valueonly)", base).split() == person.merged
    assert {one["id"] for one in box.json("review")}.isdisjoint(person.merged)
    box.ua("lint-iterations", "--rev", base)
    items = box.items()
    assert {one["status"] for one in items.values()} == {"done"}
    assert all(set(one.get("notes", [])) <= set(items[one["id"]].get("notes", [])) for one in person.committed)
    assert json.loads((box.root / ".ua/backlog.json").read_text()) == person.committed
    box.lint()
    box.git("fsck", "--no-dangling")
    until(lambda: not box.processes(), timeout=5)

    reviewer = box.clone("reviewer")
    history = [row.split(" ", 1) for row in box.git("log", "--first-parent", "--format=%H %s", box.stable).splitlines()]
    commits = [commit for commit, subject in history if subject.startswith("iter(")]
    assert len(commits) == len(landed)
    assert set(box.git("log", "--merges", "--format=%s", box.stable).splitlines()) <= {"chore(sync): merge main"}
    for commit in commits:
        reviewer.git("checkout", "-q", commit)
        assert subprocess.run(GATE, shell=True, cwd=reviewer.root).returncode == 0
    print(f"\n{kills} kills; {len(landed)} landings, none doubled, and the gate is green on each")
    print(f"{len(person.revised)} of them were revisions, and {len(person.merged)} changes were merged")
