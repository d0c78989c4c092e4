"""Whatever one item's work does, the others land, and the person is told once."""

import os
import random
import resource
import socket
import subprocess
import time

import pytest

from tests.box import UA, WRITES, by_item, item, waits_for


@pytest.fixture
def loop(box, server):
    """Sets up the items bad, a and b, and returns the messages that have been sent."""

    def configure(script=WRITES, first="bad", **settings):
        box.configure(first, "a", "b", agent=by_item(bad=script), notify=[f"json://{server.host}"], **settings)
        return lambda: [one.json["message"] for one in server.heard]

    return configure


def assert_blocked_alone(box, heard, cause):
    assert box.statuses() == {"bad": "blocked", "a": "done", "b": "done"}
    (message,) = heard()
    assert message.startswith("bad is blocked")
    assert cause in message
    assert "ua backlog reopen bad" in box.ua("status")
    box.lint()


def nested(depth, name="d", top="deep"):
    code = f"import os\nfor part in ['{top}'] + ['{name}'] * {depth}: os.mkdir(part); os.chdir(part)\nopen('f', 'w')"
    return f'python3 -c "{code}"'


@pytest.fixture
def no_deep_remains(persons_folder):
    """Pytest itself could not remove them."""
    yield
    subprocess.run(["rm", "-rf", persons_folder], check=True)


def with_a_gigabyte(box, *args):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    return subprocess.run([UA, *args], cwd=box.root, preexec_fn=limit, capture_output=True, text=True)


@pytest.mark.parametrize("litter", [nested(600, "folder"), nested(1100)], ids=["too long", "too deep"])
def test_nested_folders_are_left_out_and_the_agent_hears_of_it(no_deep_remains, box, loop, litter):
    loop(f'if [ $UA_PURPOSE = repair ]; then cp "$T/prompt" "$T/repair"; else {WRITES}; {litter}; fi')
    box.ua("loop")
    assert box.files() == ["a.txt", "b.txt", "bad.txt", "readme.txt"]
    assert "deep/" in "".join(box.noted("repair"))


@pytest.mark.parametrize(
    "litter", [nested(600, "folder", "ignored"), nested(1100, top="ignored")], ids=["long", "deep"]
)
def test_nested_folders_that_the_gate_or_an_agent_leaves_stop_nothing(no_deep_remains, box, loop, litter):
    again = f"rm -rf ignored; {litter}"
    loop(f'{WRITES}; {again}; cd "$HOME"; {again}', gate=again, cache=["ignored"])
    box.ua("loop")
    assert set(box.statuses().values()) == {"done"}


def test_a_huge_file_is_never_read(box, loop):
    loop(f"{WRITES}; [ $UA_PURPOSE = repair ] || truncate -s 700M huge.log readme.txt")
    done = with_a_gigabyte(box, "loop")
    assert done.returncode == 0, done.stderr
    assert box.files() == ["a.txt", "b.txt", "bad.txt", "readme.txt"]
    sizes = box.git("cat-file", "--batch-all-objects", "--batch-check=%(objectsize)").split()
    assert max(map(int, sizes)) < 2**20


def test_a_file_that_grows_by_megabytes_is_held_and_stays_here(box, loop):
    box.add_remote()
    loop("head -c 12000000 /dev/urandom >>readme.txt")
    assert "readme.txt grows by over 5 MB" in box.ua("loop")
    assert "refs/ua/held" not in box.git("ls-remote", "origin")


def test_a_change_that_the_remote_refuses(box, loop):
    box.add_remote()
    heard = loop()
    box.write({box.remote / "hooks/update": '#!/bin/sh\n! git cat-file -e "$3:bad.txt" 2>/dev/null\n'})
    box.ua("loop")
    assert_blocked_alone(box, heard, "origin refused the push of its change, and takes other commits")
    assert box.calls.count("bad implement") == 1


def test_a_title_that_the_hook_refuses_costs_no_agent(box, loop):
    heard = loop(first=item("bad", title="WIP something"))
    box.hook("commit-msg", '! head -1 "$1" | grep WIP')
    box.ua("loop")
    assert_blocked_alone(box, heard, "the commit-msg hook refuses")
    assert box.calls == ["a implement", "b implement"]


def test_an_agent_that_does_not_exist(box, loop):
    heard = loop(first=item("bad", use_agent="nobody"))
    box.ua("loop")
    assert_blocked_alone(box, heard, "use_agent 'nobody'")


INJECTOR = """
import os, sys, threading

def fail_at_call(frame, event, argument):
    if event != "call" or "/runner/" not in frame.f_code.co_filename:
        return
    mine = threading.current_thread().__dict__
    if frame.f_code.co_qualname == "Round.__init__":
        mine["left"] = int(os.environ["FAIL_AT"]) if frame.f_locals["request"].item.id == "bad" else 0
    elif mine.get("left") and any(name.startswith("Round.") for name in callers(frame)):
        mine["left"] -= 1
        if not mine["left"]:
            open(os.environ["T"] + "/injected", "a").write(frame.f_code.co_qualname + "\\n")
            raise RuntimeError("injected")

def callers(frame):
    while frame:
        yield frame.f_code.co_qualname
        frame = frame.f_back

def keep_tracing(frame, event, argument):
    try:
        fail_at_call(frame, event, argument)
    except RuntimeError:
        sys.setprofile(trace_again)  # Python drops a tracer that raises
        raise

def trace_again(frame, event, argument):
    if not sys.gettrace():
        sys.settrace(keep_tracing)

threading.settrace(keep_tracing)
"""


@pytest.mark.parametrize("seed", range(int(os.environ.get("UA_SEEDS", 8))))
def test_an_exception_at_any_point_of_a_round(box, loop, seed):
    chance = random.Random(seed)
    if chance.random() < 0.5:
        box.add_remote()
    heard = loop(workers=chance.choice([1, 3]))
    box.write({box.tmp / "injector/sitecustomize.py": INJECTOR})
    box.ua("loop", PYTHONPATH=str(box.tmp / "injector"), FAIL_AT=str(int(2 ** chance.uniform(3, 11))))
    assert box.noted("injected")
    if box.statuses()["bad"] == "done":  # the second try started from the kept work, and needed fewer calls
        assert (box.results().count("bad done"), heard()) == (1, [])
        assert set(box.statuses().values()) == {"done"}
    else:
        assert_blocked_alone(box, heard, "injected")


def test_an_item_under_which_ua_is_killed_goes_last(box, loop):
    heard = loop(waits_for("never"))
    for _ in range(3):
        (box.tmp / "never.reached").unlink(missing_ok=True)
        wake = box.start("loop")
        box.reached("never")
        wake.kill()
        box.finish(wake, None)
    box.release("never")  # the last agent outlives the wake that was killed
    assert box.statuses() == {"bad": "open", "a": "done", "b": "done"}
    assert ["at work on bad" in text for text in heard()] == [True]
    assert "the last wake was killed, at work on bad" in box.ua("status")


@pytest.mark.parametrize("fault", ["configuration", "workspaces", "branch"])
def test_a_wake_that_ends_badly_is_told_once_and_needs_you(box, loop, fault):
    heard = loop()
    box.ua("loop", "--max-rounds", 1)
    env = {}
    if fault == "configuration":
        box.commit({".ua/config.yaml": (box.root / ".ua/config.yaml").read_text() + "gaet: x\n"})
    elif fault == "workspaces":
        env = {"UA_HOME": str(box.root / "readme.txt/home")}
    else:
        box.git("checkout", "-q", "ua/record")
    for _ in range(2):
        assert box.ua("loop", code=None, **env).code
    assert [text.startswith("The loop cannot run") for text in heard()] == [True]
    assert "the loop stopped" in box.ua("status", code=None)


def test_a_signer_that_waits_for_ever(box, loop):
    heard = loop()
    box.program("gpg", "sleep 600")
    box.git("config", "commit.gpgsign", "true")
    assert "cannot be signed: no answer" in box.ua("loop", code=2).err
    assert len(heard()) == 1


def test_a_silent_remote_is_waited_for_briefly_and_once(box):
    box.add_remote()
    box.configure("a").ua("loop")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        box.git("remote", "set-url", "origin", f"git://127.0.0.1:{silent.getsockname()[1]}/repo")
        started = time.monotonic()
        commands = [box.start("review"), box.start("backlog", "add", "Later")]
        assert all("going by the last fetch" in box.finish(command) for command in commands)
    assert time.monotonic() - started < 100


def test_a_backlog_of_millions_of_lists_is_refused(box):
    box.configure().commit({".ua/backlog.json": "[" + "[]," * 20_000_000 + "[]]"})
    done = with_a_gigabyte(box, "loop")
    assert (done.returncode, "more than the limit" in done.stderr) == (2, True)
