"""Mornings at random: landings, revisions, merges of parts, rejections, cherry-picks, people's commits and kills."""

import os
import random
import subprocess
import time
from collections import Counter

import pytest

# Each item has a file, and a line in two shared ones. A painter also overwrites one line, and a user needs a plain item.
AGENT = r"""
git checkout -q HEAD -- .  # after a kill, its work may conflict with what has landed since
if git cat-file -e "HEAD:$UA_ITEM_ID.own"; then
  echo revised >>"$UA_ITEM_ID.own"; sed -i "s/^$UA_ITEM_ID\b.*/& revised/" list.txt; exit
fi
echo "$UA_ITEM_ID" | tee "$UA_ITEM_ID.own" >>list.txt
grep -q Unreleased CHANGELOG.md || sed -i '2a ## Unreleased\n\n' CHANGELOG.md
sed -i "4a - $UA_ITEM_ID" CHANGELOG.md
case $UA_ITEM_ID in
  painter*) echo "$UA_ITEM_ID" >colour.txt;;
  user*) ls plain*.own | tail -1 >"$UA_ITEM_ID.uses";;
esac
"""
GATE = 'for used in $(cat ./*.uses 2>/dev/null); do test -e "$used"; done; ! grep -s "^<<<<<<<" ./*'
CODE = ("--", ":!.ua")


class Morning:
    def __init__(self, box, rng):
        self.box, self.rng = box, rng
        self.count = 0
        self.asked = Counter()  # how often each item may land
        self.base = "origin/main" if box.remote else "main"

    def under_review(self):
        return [one["id"] for one in self.box.json("review") if one["id"]]

    def some(self):
        ids = self.under_review()
        return self.rng.sample(ids, min(len(ids), self.rng.choice([1, 1, 2, 3])))

    def ua(self, *args):
        """Now and then it is killed."""
        if self.rng.random() > 0.25:
            said = self.box.ua(*args, code=None)
            assert said.code in (0, 1), said + said.err
            return
        process = self.box.start(*args)
        time.sleep(self.rng.uniform(0, 0.6))
        process.kill()
        self.box.finish(process, None)
        time.sleep(0.2)  # a git that it started may still be moving a branch

    def pull(self):
        if self.box.remote:
            self.box.git("pull", "-q", "--ff-only")

    def land(self):
        for _ in range(self.rng.randint(1, 3)):
            self.count += 1
            name = f"{self.rng.choice(['plain', 'plain', 'painter', 'user'])}{self.count}"
            self.box.ua("backlog", "add", f"Do {name}", "--id", name)
            self.asked[name] += 1
        self.ua("loop")

    def revise(self):
        for name in self.some():
            self.asked[name] += 1
            self.ua("revise", name, "Again")

    def merge_some(self):
        self.ua("merge", *self.some())

    def merge_all(self):
        self.under_review()
        self.ua("merge")

    def reject(self):
        for name in self.some()[:1]:
            self.asked[name] += 1
            self.ua("reject", name, "--reason", "No", *["--close"] * self.rng.randrange(2))

    def cherry_pick(self):
        plain = [name for name in self.under_review() if name.startswith("plain")][:1]
        self.count += 1
        if plain and not self.box.ua("review", "--branch", f"pick{self.count}", *plain, code=None).code:
            self.pull()
            commit = self.box.git("rev-list", "-1", "--grep=^Ua-Item:", f"pick{self.count}")
            self.box.git("cherry-pick", "--no-commit", commit)
            self.box.commit({}, self.rng.choice(["Picked", self.box.git("log", "-1", "--format=%B", commit)]))

    def commit(self):
        self.pull()
        self.count += 1
        text = (self.box.root / "list.txt").read_text()
        self.box.commit({"list.txt": f"person{self.count}\n{text}"})

    def check(self):
        box = self.box
        entries = box.json("review")
        self.pull()
        assert subprocess.run(["bash", "-ec", GATE], cwd=box.root).returncode == 0
        names = [line.split()[0] for line in (box.root / "list.txt").read_text().splitlines()]
        assert len(names) == len(set(names))
        assert not [one for one in entries if one["kind"] == "resolution" or one["flags"]], box.ua("review")
        assert "main resolve" not in box.calls
        landings = Counter(line["id"] for line in box.log() if line["result"] == "done")
        assert landings <= self.asked
        box.lint()
        box.ua("lint-iterations")

    def check_that_the_review_adds_up(self):
        box = self.box
        box.ua("loop")
        entries = box.json("review")
        rows = [row.split() for row in box.git("diff", "--numstat", self.base, box.stable, *CODE).splitlines()]
        growth = sum(int(added) - int(removed) for added, removed, _ in rows)
        assert sum(one["added"] - one["removed"] for one in entries) == growth
        if entries:
            self.count += 1
            box.ua("review", "--branch", f"all{self.count}")
            assert box.git("diff", f"all{self.count}", box.stable, *CODE) == ""


@pytest.mark.parametrize("seed", range(int(os.environ.get("UA_SEEDS", 1))))
def test_the_base_stays_whole_and_the_review_adds_up(either, seed):
    either.commit(
        {"list.txt": "top\nmiddle\nstart\n", "CHANGELOG.md": "# Changes\n\n## 1.0\n\n- Start\n", "colour.txt": "red\n"}
    )
    either.configure(agent=AGENT, gate=GATE)
    morning = Morning(either, random.Random(f"{seed} {bool(either.remote)}"))
    actions = [morning.land, morning.revise, morning.merge_some] * 3
    actions += [morning.merge_all, morning.reject, morning.reject, morning.cherry_pick, morning.commit]
    morning.land()
    for step in range(1, 19):
        action = morning.rng.choice(actions)
        print(action.__name__)
        action()
        morning.check()
        if step % 6 == 0:
            morning.check_that_the_review_adds_up()
