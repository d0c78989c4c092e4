"""Package caches last from job to job, and what a failed change wrote there does not."""

from tests.box import WRITES


def test_a_repair_cannot_rely_on_what_its_failed_attempt_left_in_a_cache(box, backend):
    first = "echo 'echo patched >~/.npm/package; false' >test.sh"
    repair = "echo 'grep patched ~/.npm/package' >test.sh"
    agent = f'if [ "$UA_PURPOSE" = repair ]; then {repair}; else {first}; fi'
    box.configure("a", gate="test ! -e test.sh || sh test.sh", protect=[], agent=agent).ua("loop", "--max-rounds", 1)
    assert box.calls == ["a implement", "a repair"]
    assert box.results() == ["a aborted"]


def test_a_cache_that_an_agent_damaged_does_not_stop_the_next_item(box, backend):
    damages = f"touch ~/.npm/damaged; echo $UA_ITEM_ID >package.json; {WRITES}"
    box.configure("a", "b", setup="test ! -e ~/.npm/damaged", agent=damages).ua("loop")
    assert box.results() == ["a done", "b done"]


def test_stable_is_not_called_red_for_a_damaged_cache(box, backend):
    gate = "test ! -e ~/.npm/damaged && if [ -e a.txt ] && [ ! -e b.txt ]; then touch ~/.npm/damaged; fi"
    box.configure("a", "b", gate=gate).ua("loop")
    assert box.results() == ["a done", "b done"]
    assert box.calls == ["a implement", "b implement"]
