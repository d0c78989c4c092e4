"""What does not depend on the kind of forge, against the mock of GitHub."""

import os
import random
import subprocess
import sys

import pytest

from tests.box import by_item, needs, says
from tests.forge.working import AGENT, afresh, commits, labelled, on, prompts, push, set_up

ASKS_A_PERSON = {"command": says(verdict="ask", findings=["Is this wanted?"])}


def test_a_dry_run_changes_nothing(box, hub):
    set_up(box, hub, "a", own={"pull_requests": "none"}).ua("loop")
    set_up(box, hub)
    issue = labelled(hub, "Add search")
    before = box.git("ls-remote", "origin")
    said = box.ua("sync", "--dry-run")
    assert f"#{issue}: take it as an item" in said
    assert "open a pull request for a" in said
    assert (box.git("ls-remote", "origin"), hub.remarks, hub.pulls()) == (before, [], {})


def test_a_held_change_is_decided_by_a_comment_that_came_after_it(box, hub):
    set_up(box, hub, reviewer=ASKS_A_PERSON)
    yes, no = labelled(hub, "Yes"), labelled(hub, "No")
    box.ua("sync")
    hub.trouble = [(503, {})]
    hub.comment(yes, "/ua accept")
    box.ua("loop")
    assert "decided nothing" in hub.comments(yes)[-1]
    hub.comment(yes, "/ua accept")
    hub.comment(no, "/ua reject Too clever")
    afresh(box, "sync")
    assert box.statuses() == {"yes": "done", "no": "open"}
    assert "Too clever" in box.items()["no"]["notes"]
    assert "accepted by writer" in hub.text(hub.pulls()["ua/item/yes"])


def test_a_strangers_copy_of_uas_mark_and_a_triagers_label_count_for_nothing(box, hub):
    set_up(box, hub)
    issue = hub.issue("Add search")
    hub.comment(issue, "<!-- ua status -->\nAll is well", by="stranger")
    hub.label(issue, by="triager")
    box.ua("sync")
    assert box.json("backlog", "list") == []
    hub.label(issue)
    box.ua("sync")
    assert hub.comments(issue)[0].endswith("All is well")
    assert "is in the backlog" in hub.comments(issue)[-1]


def test_a_merge_or_a_rejection_from_the_terminal_closes_the_pull_request(box, hub):
    set_up(box, hub)
    merged, rejected = labelled(hub, "A"), labelled(hub, "B")
    box.ua("loop")
    pulls = hub.pulls()
    assert f"{hub.url}/team/shop/pull/{pulls['ua/item/a']}" in box.ua("status")
    page = box.serve()
    assert f"/team/shop/issues/{merged}" in page.client.get("/item", params={"id": "a", "token": page.token}).text
    box.ua("merge", "a")
    box.ua("reject", "b", "--reason", "No")
    box.ua("sync")
    assert (hub.pulls(), hub.is_open(merged), hub.is_open(rejected)) == ({}, False, True)
    assert "has this change already" in hub.comments(pulls["ua/item/a"])[0]
    box.ua("loop")
    assert hub.pulls()["ua/item/b"] > pulls["ua/item/b"]
    assert len(commits(box, "ua/item/b")) == 1


def test_an_item_waits_for_what_it_needs_and_shares_a_pull_request_with_what_needs_it_back(box, hub):
    revises_both = "if [ $UA_PURPOSE = revise ]; then sed -i s/old/new/ a.txt; else echo old >a.txt; fi"
    set_up(box, hub, "a", agent=by_item(a=revises_both, b="echo 'uses old' >>a.txt"))
    issue = labelled(hub, "B")
    box.ua("loop")
    assert "it needs `a`, which must be merged first" in hub.comments(issue)[0]
    pull = hub.pulls()["ua/item/a"]
    hub.comment(pull, "/ua Rename it")
    box.ua("loop")
    assert hub.pulls() == {"ua/item/a": pull}
    assert on(box, "ua/item/a", "a.txt") == ["new", "uses", "new"]
    hub.comment(pull, "/ua Which one do I mean?")
    box.ua("sync")
    assert "Name the item first" in hub.comments(pull)[-1]
    hub.close(pull)
    box.ua("sync")
    assert (box.statuses(), box.files()) == ({"a": "cancelled", "b": "cancelled"}, ["readme.txt"])


@pytest.mark.parametrize("has_persons_commit", [False, True])
def test_a_conflict_with_the_base_is_brought_up_to_date(box, hub, has_persons_commit):
    agent = "if [ $UA_PURPOSE = resolve ]; then echo both >readme.txt; else echo agent >readme.txt; fi"
    set_up(box, hub, "a", agent=agent).ua("loop")
    pull = hub.pulls()["ua/item/a"]
    pushed = push(box, "ua/item/a", {"mine.txt": "mine\n"}) if has_persons_commit else None
    box.ua("sync")
    box.commit({"readme.txt": "person\n"})
    box.ua("loop")
    assert not pushed or pushed in commits(box, "ua/item/a")
    hub.merge(pull, "merge" if pushed else "rebase")
    box.ua("loop")
    assert on(box, "main", "readme.txt") == ["both"]
    assert (box.calls, hub.pulls(), box.json("review")) == (["a implement", "main resolve"], {}, [])


def test_a_push_that_fails_the_gate_is_neither_taken_nor_overwritten(box, hub):
    set_up(box, hub, "a").ua("loop")
    pull = hub.pulls()["ua/item/a"]
    pushed = push(box, "ua/item/a", {"mine.txt": "BROKEN\n"})
    hub.comment(pull, "/ua More")
    box.ua("loop")
    assert "could not be taken" in "".join(hub.comments(pull))
    assert commits(box, "ua/item/a")[-1] == pushed
    push(box, "ua/item/a", {"mine.txt": "mended\n"})
    box.ua("sync")
    assert on(box, "ua/item/a", "a.txt") == ["implement", "revise"]
    assert box.show("mine.txt") == "mended"


def test_red_checks_cost_two_revisions_at_most_and_none_if_the_base_is_red(box, hub):
    set_up(box, hub, "a").ua("loop")
    hub.fail(box.git("rev-parse", "origin/main"), "flaky", "")
    hub.fail(commits(box, "ua/item/a")[-1], "flaky", "")
    afresh(box, "loop")
    assert box.calls == ["a implement"]
    hub.comment(hub.pulls()["ua/item/a"], "/ua More")
    for number in range(4):
        afresh(box, "loop")
        hub.statuses[commits(box, "ua/item/a")[-1]] = [
            {"context": "build", "state": "error", "description": f"log {number}"}
        ]
        afresh(box, "sync")
    assert box.calls.count("a revise") == 3
    assert "log 1" in prompts(box)


def test_one_pull_request_for_all(box, hub):
    set_up(box, hub, "a", "b", own={"pull_requests": "one"}).ua("loop")
    (pull,) = hub.pulls().values()
    hub.comment(pull, "/ua b: More")
    issue = labelled(hub, "C")
    box.ua("loop")
    assert f"Closes #{issue}" in hub.text(pull)
    assert on(box, "ua/review", "b.txt") == ["implement", "revise"]
    hub.close(pull)
    box.ua("sync")
    assert (hub.pulls(), len(box.json("review"))) == ({}, 3)


def test_the_parts_of_a_split_close_nothing_and_speak_on_its_issue(box, hub):
    parts = [{"title": "Add parser, fixes #1"}, {"title": "Update docs [skip ci] @writer"}]
    set_up(box, hub, agent=by_item(big=says(outcome="split", items=parts)))
    issue = labelled(hub, "Big")
    box.ua("loop")
    assert not any(words in "".join(box.subjects()) for words in ("fixes #1", "[skip ci]", "@writer"))
    assert hub.comments(issue)[0].count("up for review") == 2
    for pull in hub.pulls().values():
        assert hub.is_open(issue)
        hub.merge(pull, "squash")
        box.ua("sync")
    assert not hub.is_open(issue)


@pytest.mark.parametrize(
    "trouble", [(403, {"x-ratelimit-remaining": "0"}), (429, {"retry-after": "60"}), (502, {}), (404, {}), (401, {})]
)
def test_trouble_delays_only_the_exchange(box, hub, trouble):
    set_up(box, hub, "a")
    labelled(hub, "B")
    hub.trouble = [trouble] * 3
    assert "cut short" in box.ua("loop").err
    assert box.statuses() == {"a": "done"}
    assert "the last exchange with the forge failed" in box.ua("status")
    box.ua("sync", code={401: 2, 404: 1}.get(trouble[0], 75))
    box.ua("loop")
    assert sorted(hub.pulls()) == ["ua/item/a", "ua/item/b"]
    assert "forge failed" not in box.ua("status")


def test_the_token_reaches_no_job_and_no_commit(box, hub):
    set_up(box, hub, "a", agent=f'env >"$T/seen"; {AGENT}', gate='env >>"$T/seen"').ua("loop")
    assert hub.token not in "".join(box.noted("seen")) + box.in_git()


def test_with_nothing_new_the_requests_depend_only_on_the_open_pull_requests(box, hub):
    for number in range(5000):
        hub.issue(f"Old {number}", at="2020-01-01T00:00:00Z")
    hub.page_size = 3
    set_up(box, hub, *"abcd")
    for title in "efgh":
        labelled(hub, title)
    afresh(box, "loop")
    hub.page_size = 100
    before = hub.requests
    assert "nothing is new" in afresh(box, "sync")
    assert len(hub.pulls()) == 8
    assert hub.requests - before <= 5 + 8


def test_without_its_notes_an_exchange_repeats_nothing(box, hub):
    set_up(box, hub)
    labelled(hub, "A")
    box.ua("loop")
    hub.comment(hub.pulls()["ua/item/a"], "/ua More")
    box.ua("loop")
    said = len(hub.remarks)
    box.git("push", "-q", "origin", ":refs/ua/forge")
    afresh(box, "loop")
    assert (len(hub.remarks), box.calls) == (said, ["a implement", "a revise"])


@pytest.mark.parametrize("seed", range(int(os.environ.get("UA_SEEDS", 2))))
def test_kills_and_fresh_clones_lose_and_double_nothing(box, hub, seed):
    chance = random.Random(seed)
    asks = f'grep -q "The answer" "$T/prompt" || {{ echo Which?; exit; }}; {AGENT}'
    set_up(box, hub, agent=f"case $UA_ITEM_ID in a) {asks};; *) {AGENT};; esac")
    box.write({box.remote / "hooks/post-receive": f"#!/bin/sh\ncurl -s --noproxy '*' {hub.url}/0\n"})
    kills = []

    def wake_until_it_ends():
        """Each is killed just after one of its requests or pushes has taken effect."""
        for attempt in range(100):
            steps = iter(range(chance.randrange(4 + 3 * attempt), -1, -1))
            wake = box.clone(f"killed-{len(kills)}").start("loop")
            hub.after_request = lambda steps=steps, wake=wake: next(steps, None) == 0 and wake.kill()
            box.finish(wake, None)
            hub.after_request = lambda: None
            kills.append(wake.returncode)
            if not wake.returncode:
                break
        box.git("fetch", "-q")

    first, _, _ = (labelled(hub, title) for title in "ABC")
    wake_until_it_ends()
    hub.comment(first, "/ua This one")
    pulls = hub.pulls()
    hub.comment(pulls["ua/item/b"], "/ua More")
    push(box, "ua/item/b", {"mine.txt": "mine\n"})
    hub.close(pulls["ua/item/c"])
    wake_until_it_ends()
    hub.fail(commits(box, "ua/item/a")[-1], "lint", "E501")
    hub.merge(pulls["ua/item/b"], chance.choice(["merge", "squash", "rebase"]))
    wake_until_it_ends()

    assert set(kills) == {0, -9}
    assert box.statuses() == {"a": "done", "b": "done", "c": "cancelled"}
    assert sorted(box.calls) == ["a implement"] * 2 + ["a revise", "b implement", "b revise", "c implement"]
    assert (len(hub.threads), list(hub.pulls())) == (6, ["ua/item/a"])
    assert [len(hub.comments(number)) for number in hub.threads] == [3, 1, 1, 2, 0, 1]
    assert on(box, "main", "mine.txt") == ["mine"]
    box.lint()


def test_the_template_for_github_actions_passes_actionlint(box):
    box.write({".github/workflows/ua.yml": box.ua("schedule", "--print", "github")})
    done = subprocess.run(
        [needs("actionlint", f"{sys.prefix}/tools/bin")], cwd=box.root, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_settings_as_they_are_copied_from_a_page(box, hub):
    set_up(box, hub, own={"repository": "team/shop.git", "label": "needs\u00a0robot"})
    assert "team/shop has no label 'needs robot'" in box.ua("doctor", "--quick", code=None)
