"""The captures are the real programs' output. The events that are written out here follow their docs."""

import json
import shutil
import time
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pytest

from runner.agents.output.reply import CallOutcome, Reply
from runner.agents.presets import PRESETS
from runner.agents.presets.preset import CallRequest
from runner.agents.presets.trouble import trouble
from runner.core.errors import SetupError
from runner.workspace.places import KEY_STORES
from tests.box import REPORT, WRITES

CAPTURES = Path(__file__).with_name("captures")
FINISHED = CallOutcome.FINISHED
FAILED = CallOutcome.FAILED
LIMITED = CallOutcome.LIMITED
LOGIN = CallOutcome.LOGIN
DOWN = CallOutcome.DOWN
DONE = {"type": "result", "subtype": "success", "is_error": False, "result": REPORT, "total_cost_usd": 0.4}
HEALTHY = {"type": "rate_limit_event", "rate_limit_info": {"status": "allowed", "resetsAt": 1}}


def captured(name, code=0):
    return PRESETS[name.split("/")[0]].read((CAPTURES / f"{name}.txt").read_text(), code)


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def prints(*events):
    return f"cat <<'END'\n{lines(*events)}END"


@pytest.mark.parametrize(
    ("name", "code", "outcome"),
    [
        ("codex/401", 1, LOGIN),
        ("opencode/401", 1, LOGIN),
        ("aider/401", 0, LOGIN),
        ("codex/429", 1, LIMITED),
        ("opencode/429", 1, LIMITED),
        ("aider/429", 0, LIMITED),
        ("codex/500", 1, DOWN),
        ("opencode/500", 1, DOWN),
        ("aider/500", 0, DOWN),
        ("codex/429-usage", 1, LIMITED),
        ("codex/429-weekly", 1, LIMITED),
        ("codex/429-quota", 1, LIMITED),
        ("codex/503", 1, DOWN),
        ("codex/down", 1, DOWN),
        ("codex/sigterm", 1, FAILED),
        ("opencode/commit+ask", 0, FAILED),
        ("aider/success+failingtest", 0, FINISHED),
    ],
)
def test_the_outcome_of_each_capture(name, code, outcome):
    assert captured(name, code).outcome == outcome


def test_a_finished_call_yields_its_message_tokens_and_cost():
    said = "Fixed add() in calc.py."
    assert captured("codex/success") == Reply(FINISHED, said, 3150)
    assert captured("opencode/success") == Reply(FINISHED, said, 4200, pytest.approx(0.0126))
    aider = captured("aider/success")
    assert aider.outcome == FINISHED
    assert said in aider.message
    assert aider.tokens == 1050
    assert aider.cost == 0.0037
    assert "Repo-map" not in aider.message
    usage = {"input_tokens": 10, "cache_read_input_tokens": 200, "output_tokens": 5}
    assert PRESETS["claude"].read(lines(HEALTHY, DONE | {"usage": usage}), 0) == Reply(FINISHED, REPORT, 215, 0.4)
    gemini = lines(
        {"type": "message", "role": "assistant", "content": "Looking."},
        {"type": "tool_result"},
        {"type": "message", "role": "assistant", "content": "Do", "delta": True},
        {"type": "message", "role": "assistant", "content": "ne.", "delta": True},
        {"type": "result", "status": "success", "stats": {"total_tokens": 99}},
    )
    assert PRESETS["gemini"].read(gemini, 0) == Reply(FINISHED, "Done.", 99)


def test_reset_times():
    def local(*fields):
        return datetime(*fields).astimezone().timestamp()

    assert captured("codex/429-weekly", 1).resets_at == local(2027, 1, 6, 11, 20)
    assert captured("codex/429-usage", 1).resets_at == local(*time.localtime()[:3], 13, 20)
    assert captured("codex/429-quota", 1).resets_at is None
    assert captured("opencode/429", 1).resets_at == pytest.approx(time.time() + 1, abs=5)
    buddy = {"type": "result", "subtype": "error_during_execution", "is_error": True, "errors_info": [{"status": 429}]}
    reply = PRESETS["codebuddy"].read(lines(buddy | {"errors": ["将在 2026-11-09 00:02:50 UTC+8 重置"]}), 0)
    assert reply.outcome == LIMITED
    assert reply.resets_at == datetime.fromisoformat("2026-11-08T16:02:50Z").timestamp()
    error = {"type": "TerminalQuotaError", "message": "Your quota will reset after 2h0m30s."}
    reply = PRESETS["gemini"].read(lines({"type": "result", "status": "error", "error": error}), 1)
    assert reply.outcome == LIMITED
    assert reply.resets_at == pytest.approx(time.time() + 7230, abs=5)


@pytest.mark.parametrize(
    ("events", "outcome"),
    [
        ([HEALTHY, DONE | {"is_error": True, "api_error_status": 529}], DOWN),
        ([DONE | {"is_error": True, "result": "API Error: Connection error."}], DOWN),
        ([DONE | {"is_error": True, "api_error_status": 400, "result": "Prompt is too long"}], FAILED),
        ([{"type": "assistant", "error": "authentication_failed"}, DONE | {"is_error": True}], LOGIN),
        ([HEALTHY | {"rate_limit_info": {"status": "rejected"}}, DONE | {"is_error": True}], LIMITED),
        ([DONE | {"subtype": "error_max_turns", "is_error": True}], FAILED),
        ([{"type": "system", "subtype": "api_retry", "error_status": 503}], DOWN),
        ([{"type": "system", "subtype": "init"}], FAILED),
    ],
)
def test_claudes_failures(events, outcome):
    assert PRESETS["claude"].read(lines(*events), 0).outcome == outcome


def test_an_agents_own_words_do_not_steer_the_loop():
    words = "litellm.RateLimitError: 429 usage limit, please log in"
    said = {"type": "item.completed", "item": {"type": "agent_message", "text": words}}
    outputs = {
        "claude": lines(DONE | {"result": words}),
        "codex": lines({"type": "error", "message": f"Reconnecting... {words}"}, said, {"type": "turn.completed"}),
        "aider": f"Aider v0.86.2\n\n{words}\n\nTokens: 1.5k sent, 1.2k cache hit, 50\nreceived.\n",
    }
    assert {PRESETS[name].read(output, 0).outcome for name, output in outputs.items()} == {FINISHED}


def test_arguments_add_to_a_preset_and_replace_its_option_of_the_same_name(tmp_path):
    request = CallRequest("", Path("/w"), 1, tmp_path, tmp_path, confined=False, checks=["npm run lint && npm test"])
    assert PRESETS["codex"].argv(request, ["-m", "x", "-s", "read-only"]) == (
        ["codex", "exec", "-m", "x", "-s", "read-only", "--json", "--ephemeral", "--skip-git-repo-check", "-"]
    )
    assert "--sandbox" not in PRESETS["codex"].argv(request, ["--approve-for-me"])
    assert "--approval-mode" not in PRESETS["gemini"].argv(request, ["-y"])
    claude = PRESETS["claude"].argv(request, ["--permission-mode=plan"])
    assert "acceptEdits" not in claude
    assert claude[-4:] == ["Bash(npm run lint)", "Bash(npm run lint *)", "Bash(npm test)", "Bash(npm test *)"]


@pytest.mark.parametrize("name", PRESETS)
def test_a_presets_own_files_are_hidden_from_other_jobs(name):
    own = PRESETS[name].needs
    assert set(own.settings) <= set(KEY_STORES)
    for login in own.all_logins:
        assert any(Path(login).is_relative_to(store) for store in KEY_STORES)


def test_a_limit_that_resets_inside_the_budget_is_waited_for(box):
    limit = """{"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": '$(($(date +%s) + 1))'}}"""
    first = f"touch \"$T/once\"; echo '{limit}'\n{prints(DONE | {'is_error': True, 'total_cost_usd': 0})}\nexit 1"
    box.program("claude", f'if [ ! -e "$T/once" ]; then {first}; fi; {WRITES}\n{prints(DONE)}')
    assert "waiting" in box.configure("a", preset="claude").ua("loop").err
    assert box.results() == ["a done"]
    assert "Ua-Cost: 0.4000" in box.git("log", "-1", "qa/stable^")


def test_a_later_reset_exits_75_and_says_when(box):
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 4102444800}}
    box.program("claude", prints(limit, DONE | {"is_error": True}))
    assert "come back after 2100-01-01T00:00:00+00:00" in box.configure("a", preset="claude").ua("loop", code=75).err
    assert box.results() == []
    assert "notes" not in box.items()["a"]


def replays(box, name):
    """A command that prints a capture, from where a job may read."""
    return f"cat {shutil.copy(CAPTURES / f'{name}.txt', box.tmp)}"


def test_a_timeout_while_reconnecting_charges_no_item(box):
    box.program("codex", f"{replays(box, 'codex/down')}; sleep 60")
    box.configure("a", preset="codex", agent_timeout=1).ua("loop", code=75)
    assert box.results() == []


def test_an_option_that_the_agent_does_not_know_is_a_set_up_error(box):
    box.program("gemini", "echo 'Unknown argument: skip-trust' >&2; exit 1")
    assert "Unknown argument" in box.configure("a", preset="gemini").ua("loop", code=2).err
    assert box.results() == []


@pytest.mark.parametrize("workers", [1, 3])
def test_the_cost_cap_is_kept(box, workers):
    box.program("claude", f'echo "$@" >>"$T/args"; {WRITES}\n{prints(DONE)}')
    box.configure(*"abcdefg", preset="claude", max_cost=1, workers=workers)
    assert "$1.20; the cost cap of $1.00 is used" in box.ua("loop")
    assert len(box.results()) == 3
    assert "--max-budget-usd 1.00" in box.noted("args")[0]


def test_work_cut_short_by_the_cap_is_kept_and_not_charged(box):
    box.program("claude", f"echo 1 >half.txt\n{prints(DONE | {'subtype': 'error_max_budget_usd', 'is_error': True})}")
    assert "deferred" in box.configure("a", preset="claude", max_cost=0.5).ua("loop")
    box.program("claude", f"{WRITES}\n{prints(DONE)}")
    box.ua("loop")
    assert box.results() == ["a done"]
    assert box.files() == ["a.txt", "half.txt", "readme.txt"]


def test_aiders_own_files_do_not_land(box):
    box.commit({".aider.conf.yml": "model: x\n"})
    litter = "mkdir .aider.tags.cache.v4; touch .aider.tags.cache.v4/db .aider.chat.history.md"
    box.program("aider", f"{WRITES}; {litter}; {replays(box, 'aider/success')}")
    box.configure("a", preset="aider").ua("loop")
    assert box.git("diff", "--name-only", "main", "qa/stable", "--", ":!.ua") == "a.txt"


@pytest.mark.parametrize("status", [400, 404])
@pytest.mark.parametrize("agent", ["aider", "codebuddy", "gemini", "opencode"])
def test_a_model_that_is_gone_is_a_set_up_error(agent, status):
    with pytest.raises(SetupError) as raised:
        captured(f"{agent}/{status}")
    assert raised.value.message == "the agent's model is unknown, retired or closed to this account"
    assert "The model `m`" in raised.value.output


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "The 'm' model is not supported when using Codex with a ChatGPT account."),
        (403, "Project `p` does not have access to model `m`"),
        (400, "The provided model identifier is invalid."),
        (400, "Unsupported parameter: 'reasoning.effort' is not supported with this model."),
        (400, "Invalid schema for response_format 'codex_output_schema'"),
        (400, "This organization has been disabled."),
        (400, "User location is not supported for the API use."),
    ],
)
def test_what_no_item_can_fix_is_a_set_up_error(status, words):
    with pytest.raises(SetupError):
        trouble(words, status)


@pytest.mark.parametrize(
    ("status", "words", "outcome"),
    [
        (400, "prompt is too long: 210000 tokens > 200000 maximum", FAILED),
        (400, "This model's maximum context length is 8192 tokens. Longer input is not supported.", FAILED),
        (404, "No endpoints found that support image input", FAILED),
        (400, "messages.3: text content blocks must be non-empty", FAILED),
        (503, "The model is not available", DOWN),
        (None, "The model is temporarily not available", DOWN),
        (429, "The model is no longer available today", LIMITED),
        (403, "Forbidden", LOGIN),
    ],
)
def test_what_is_no_fault_of_the_set_up(status, words, outcome):
    assert trouble(words, status).outcome == outcome


FINAL_EVENTS = {
    "claude": DONE,
    "codebuddy": DONE,
    "codex": {"type": "turn.completed"},
    "gemini": {"type": "result", "status": "success"},
    "opencode": {"type": "step_finish", "part": {"reason": "stop"}},
}


def stand_in(box, agent, script):
    box.program(agent, f'[ "$1" != sandbox ] || exit 0\n{script}')
    box.configure(preset=agent)


@pytest.mark.parametrize("afterwards", ["exit 1", "sleep 600"])
@pytest.mark.parametrize("agent", FINAL_EVENTS)
def test_what_follows_a_clean_final_event_does_not_undo_it(box, ask, monkeypatch, agent, afterwards):
    monkeypatch.setitem(PRESETS, agent, replace(PRESETS[agent], grace=0.1))
    stand_in(box, agent, f"{prints(FINAL_EVENTS[agent])}\n{afterwards}")
    started = time.monotonic()
    reply, _ = ask(timeout=60)
    assert reply.outcome == FINISHED
    assert time.monotonic() - started < 30


def test_a_codex_that_never_had_a_login_needs_one(box, ask):
    stand_in(box, "codex", "echo 'Error: Not logged in. Run `codex login` or set CODEX_API_KEY.' >&2; exit 1")
    reply, _ = ask()
    assert reply.outcome == LOGIN


def test_work_lands_when_the_time_runs_out_after_the_final_event(box):
    box.program("claude", f"{WRITES}\n{prints(DONE)}\nsleep 600")
    box.configure("a", preset="claude", agent_timeout=2).ua("loop")
    assert box.results() == ["a done"]


def test_a_final_event_that_answers_the_timeouts_signal_is_no_finish(box, ask):
    stand_in(box, "codebuddy", f"bye() {{\n{prints(DONE)}\nexit 0; }}; trap bye TERM\n{prints(HEALTHY)}\nsleep 600")
    reply, _ = ask(timeout=1)
    assert reply.outcome == CallOutcome.TIMED_OUT


@pytest.mark.parametrize(
    ("status", "afterwards", "outcome"),
    [
        (429, [], LIMITED),
        (503, [{"type": "result", "status": "error", "error": {"type": "FatalCancellationError"}}], DOWN),
        (503, [{"type": "tool_use"}], CallOutcome.TIMED_OUT),
    ],
)
def test_a_timeout_while_gemini_retries_is_not_the_items(box, ask, status, afterwards, outcome):
    ending = "".join(json.dumps(event, separators=(",", ":")) for event in afterwards)
    retries = (CAPTURES / f"gemini/{status}-retrying.txt").read_text()
    waits = "sleep 600; bye"  # the signal may reach `sleep` first
    stand_in(box, "gemini", f"bye() {{ echo '{ending}'; exit; }}; trap bye TERM\ncat <<'END'\n{retries}END\n{waits}")
    reply, _ = ask(timeout=1)
    assert reply.outcome == outcome


@pytest.mark.parametrize(
    ("afterwards", "is_applied"),
    [
        ("b.txt\nNothing more.\n{usage}", True),
        ("Applied edit to a.txt\n", False),
        ("b.txt\n{edit}{usage}Applied edit to a.txt\n", False),
        ("The LLM did not conform to the edit format.\n{edit}Sorry.\n{usage}", False),
    ],
)
def test_only_edits_that_aider_never_tried_are_applied_afterwards(tmp_path, afterwards, is_applied):
    edit = "a.txt\n```\n<<<<<<< SEARCH\n=======\nx\n>>>>>>> REPLACE\n```\n"
    stdout = ("Aider v0.86.2\n\n{edit}{usage}" + afterwards).format(edit=edit, usage="Tokens: 1k sent, 5 received.\n")
    request = CallRequest("", tmp_path, 1, tmp_path, tmp_path, confined=True)
    assert bool(PRESETS["aider"].sequel(request, stdout)) == is_applied
