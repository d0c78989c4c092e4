"""A repository that 0.1.0 wrote opens, and work goes on in it. README.md says how each part was left."""

import pytest

from tests.released.restoring import RELEASES, restored

FAILING_TRANSCRIPT = "20270104-053440-640d34"
GATED_WORK = "refs/ua/kept/8f998dfb54f42f3c"
HALF_DONE_WORK = "refs/ua/kept/c7cb463ca799026b"
FINISHED_RUN = "1265c6cbbc661a28"
FAILED_RUN = "594583cdcf641dd6"
UNFINISHED_RUN = "4fcfc20c3610aa7d"


@pytest.fixture
def released():
    return restored("0.1.0")


def by(key, rows):
    return {row[key]: row for row in rows}


def test_the_stream_restores_the_same_hashes(released):
    refs = released.git("for-each-ref", "--format=%(objectname) %(refname)")
    assert refs == (RELEASES / "0.1.0/refs.txt").read_text().strip()


def test_the_definitions_are_valid(released):
    checked = released.json("validate")
    assert len(checked) == 8
    for file in checked:
        assert file["error"] == ""
        assert file["warnings"] == []


def test_the_backlog_opens(released):
    items = by("id", released.json("backlog", "list"))
    assert {key: item["status"] for key, item in items.items()} == {
        "landed": "done",
        "dropped": "cancelled",
        "reopened": "open",
        "failing": "open",
        "gated": "open",
        "half-done": "open",
        "follower": "open",
    }
    assert items["dropped"]["notes"] == ["Nobody wants it"]
    assert items["follower"]["depends_on"] == ["gated"]
    assert items["reopened"]["notes"][-1] == "reopened after 1 logged round"


def test_the_log_opens_and_is_proved(released):
    rounds = by("id", released.json("log"))
    assert rounds["landed"]["result"] == "done"
    assert rounds["landed"]["commit"] == "df0e9511b87b"
    assert rounds["reopened"]["result"] == "aborted"
    assert rounds["failing"]["summary"] == "failed at gate: exited 1"
    assert rounds["failing"]["transcript"] == FAILING_TRANSCRIPT
    assert rounds["half-done"]["result"] == "unfinished"
    assert "3 lines proved" in released.lint()


def test_a_transcript_leads_to_its_attempt(released):
    attempt = f"refs/ua/attempts/{FAILING_TRANSCRIPT}"
    assert f"git show {attempt}" in released.ua("log", "failing")
    assert "BROKEN" in released.git("show", f"{attempt}:failing.txt")


def test_the_landed_item_can_be_reviewed(released):
    (change,) = released.json("review")
    assert change["id"] == "landed"
    assert change["files"] == ["landed.txt"]
    assert change["attempts"] == 1
    assert change["cost"] == 0.25


def test_the_report_counts_rounds_and_spending(released):
    report = released.json("report", "--since", "36500d")
    assert report["landed"] == 1
    assert report["aborted"] == 2
    assert report["tokens"] == 1200
    assert report["cost"] == 0.5  # half of it led to no commit, and is on ua/state alone


def test_the_status_shows_the_pause_and_the_last_wake(released):
    status = released.json("status")
    assert status["loop"]["state"] == "paused"
    assert "its last wake ended" in status["loop"]["detail"]
    assert "the loop is paused" in status["loop"]["detail"]
    assert status["backlog"]["ready"] == 4
    assert status["runs"]["unfinished"] == 1


def test_the_loop_stays_paused(released):
    tip = released.git("rev-parse", "qa/stable")
    assert "paused" in released.ua("loop")
    assert released.git("rev-parse", "qa/stable") == tip


def test_work_that_was_ready_for_the_gate_lands_with_no_second_call(released):
    kept = released.git("show", f"{GATED_WORK}:gated.txt")  # each call of the agent would add a line
    released.ua("resume")
    progress = released.ua("loop", "--item", "gated").err
    assert "the agent is" not in progress
    assert released.show("gated.txt") == kept
    assert by("id", released.json("review"))["gated"]["cost"] == 0.25
    released.lint()


def test_work_that_waited_for_a_repair_gets_only_the_repair(released):
    implemented = released.git("show", f"{HALF_DONE_WORK}:half-done.txt").splitlines()[0]
    released.ua("resume")
    released.ua("loop", "--item", "half-done")
    first, second = released.show("half-done.txt").splitlines()
    assert first == implemented
    assert second.startswith("repair ")
    assert by("id", released.json("review"))["half-done"]["attempts"] == 2
    released.lint()


def test_a_wake_goes_on_in_order_of_priority(released):
    released.ua("resume")
    released.ua("loop", "--max-rounds", 3)
    assert released.results()[3:] == ["gated done", "half-done done", "follower done"]
    assert "6 lines proved" in released.lint()


def test_an_earlier_failure_still_counts(released):
    released.ua("resume")
    assert "2 rounds in a row" in released.ua("loop", "--item", "failing", "--max-rounds", 1, code=1).err


def test_the_reopened_items_count_of_failures_is_still_reset(released):
    released.ua("resume")
    released.ua("loop", "--item", "reopened", "--max-rounds", 1)
    assert released.results().count("reopened aborted") == 2
    assert "2 rounds in a row" in released.ua("loop", "--item", "reopened", "--max-rounds", 1, code=1).err
    released.lint()


def test_the_landed_item_can_be_rejected(released):
    released.ua("reject", "landed", "--reason", "Too loud")
    assert "landed.txt" not in released.files()
    assert released.statuses()["landed"] == "open"
    released.lint()


def test_a_finished_run_opens_and_keeps_its_idempotency_key(released):
    (run,) = released.runs("greet")
    assert run["id"] == FINISHED_RUN
    assert run["status"] == "success"
    assert run["inputs"] == {"who": "Ada"}
    assert "Hello, Ada" in released.ua("workflow", "logs", FINISHED_RUN)
    assert released.run("greet", "--vars", "who=Ada", "--idempotency-key", "first")["id"] == FINISHED_RUN


def test_a_skipped_run_opens(released):
    (run,) = released.runs("muted")
    assert run["status"] == "skipped"
    assert run["cause"] == {"kind": "event", "detail": "ping", "event": {"from": "tester"}}


def test_a_failed_run_is_retried_from_what_failed(released):
    (run,) = released.runs("flaky")
    assert run["status"] == "failed"
    assert run["reason"] == "check: exited 1"
    released.write({"fixed": ""})
    assert released.json("workflow", "retry", FAILED_RUN)["status"] == "success"
    assert not (released.root / "flaky.out").exists()  # which its first task writes


def test_a_tick_ends_the_unfinished_run(released):
    (run,) = released.json("workflow", "instances")
    assert run["id"] == UNFINISHED_RUN
    released.ua("tick")
    assert released.json("workflow", "instances") == []
    assert released.json("workflow", "logs", UNFINISHED_RUN)["status"] == "success"
    # The first task did not run again, and the second got its output and the run's input.
    assert (released.root / "slow.out").read_text() == "resumed from-first\n"


def test_workflows_stay_paused_and_muted_until_they_are_switched_on(released):
    routines = by("name", released.json("routines"))
    assert routines["paused"]["state"] == "paused"
    assert routines["muted"]["state"] == "muted"
    released.ua("emit", "ping")
    released.ua("workflow", "resume", "paused")
    released.ua("workflow", "unmute", "muted")
    released.ua("emit", "ping")
    assert [run["status"] for run in released.runs("paused")] == ["success"]
    assert [run["status"] for run in released.runs("muted")] == ["skipped", "skipped", "success"]


def test_cases_open_with_their_reviews_documents_and_events(released):
    stages = {case["key"]: case["stage"] for case in released.json("case", "list")}
    assert stages == {"hello": "publish", "second post": "review", "third": "draft"}
    case = released.json("case", "show", "post/hello")
    assert case["version"] == 4
    assert case["fields"] == {"channel": "blog"}
    assert case["documents"] == {"body": "# Hello\n\nA first post, with “quotes” and 中文.\n"}
    assert case["reviews"]["review"]["status"] == "approved"
    assert case["reviews"]["review"]["by"] == "editor@example.com"
    events = released.json("case", "log", "post/hello")
    assert [event["kind"] for event in events] == ["added", "edited", "moved", "reviewed"]


def test_cases_move_on(released):
    assert "blocked" in released.ua("case", "move", "post/third", "review", code=1).err
    released.ua("case", "move", "post/hello", "live")  # only while its approval holds
    released.ua("case", "move", "post/third", "review")
    released.ua("case", "review", "post/second post", "approve")
    (pipeline,) = released.json("pipeline", "list")
    assert pipeline["stages"] == {"draft": 0, "review": 1, "publish": 1, "live": 1, "dropped": 0}


def test_the_first_write_migrates_the_state_and_loses_nothing(released):
    def files(ref):
        return set(released.git("ls-tree", "-r", ref).splitlines())

    before = files("ua/state")
    last_wake = released.json("status")["loop"]["detail"].partition("ago: ")[2]
    assert released.git("for-each-ref", "refs/ua/local") == ""
    released.ua("workflow", "mute", "greet")

    migrated = files("ua/state~1")
    assert {line.split()[-1] for line in before - migrated - files("refs/ua/local")} == {"format.json"}
    assert "wake.json" not in "".join(migrated)
    assert released.json("status")["loop"]["detail"].endswith(f"ago: {last_wake}")


def test_its_state_can_be_shared(released):
    released.add_remote()
    released.ua("share")
    teammate = released.clone("teammate")
    assert teammate.json("case", "list") == released.json("case", "list")
    assert teammate.json("status")["loop"]["state"] == "paused"
    assert teammate.runs("greet")[0]["id"] == FINISHED_RUN
