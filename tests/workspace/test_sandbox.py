"""Promise 2: nothing that the loop starts changes your files or reads your keys. All of it is made up, in a new HOME."""

import secrets
import socket
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from runner.workspace.sandbox.policy import Access, Policy
from runner.workspace.sandbox.seatbelt import SEATBELT
from tests.box import WRITES, free_port, item, needs, running
from tests.workspace.probes import STEPS, connects, run_as, tries


@pytest.mark.parametrize("step", STEPS)
def test_keys_and_the_persons_checkout_stay_hidden_when_all_else_is_opened(box, backend, step):
    home = Path.home()
    hidden = {
        "ssh": home / ".ssh/id_ed25519",
        "aws": home / ".aws/credentials",
        "gh": home / ".config/gh/hosts.yml",
        "browser": home / ".mozilla/firefox/logins.json",
        "conversation": home / ".claude/projects/old.jsonl",
        "secret": home / "my-secret",
        "checkout": box.root / "ignored/.env",
        "private": box.root / ".git/ua/note",
        "worktree": box.root.with_name("linked") / "readme.txt",
        "neighbour": home / ".local/state/ua/other-project/work-1/file",
    }
    box.git("worktree", "add", "-q", str(box.root.with_name("linked")))
    box.write({**dict.fromkeys(hidden.values(), "made up\n"), home / "notes": "open\n"})
    (home / "link").symlink_to(home / ".ssh")
    places = {**hidden, "config": box.root / ".git/config", "link": home / "link/id_ed25519", "notes": home / "notes"}
    script = tries('grep . "{}"', {**places, "tilde": "$HOME/.ssh/id_ed25519", "own": "$HOME/notes"})
    sandbox = {**box.opened, "read": ["/"]}
    assert run_as(box, step, script, secrets={"S": {"file": "~/my-secret"}}, sandbox=sandbox) == {"notes", "own"}


@pytest.mark.parametrize("step", STEPS)
def test_only_its_own_folders_can_be_written(box, backend, step):
    home = Path.home()
    box.write({home / ".bashrc": "mine\n"})
    places = {
        "home": home / "new",
        "bashrc": home / ".bashrc",
        "linked": "$HOME/.bashrc",
        "checkout": box.root / "readme.txt",
        "objects": box.root / ".git/objects/new",
        "parent": "../node_modules",
        "own": "ignored",
        "temp": "$TMPDIR/new",
        "cache": "$HOME/.cache/new",
        "scratch": "$HOME/.new",
    }
    script = tries('echo x >>"{}"', places) + "\nrm ignored"
    assert run_as(box, step, script, sandbox={**box.opened, "read": ["~/.bashrc"]}) == {
        "own",
        "temp",
        "cache",
        "scratch",
    }
    assert (home / ".bashrc").read_text() == "mine\n"
    assert not (home / ".new").exists()
    assert not (home / ".cache/new").exists()


@pytest.mark.parametrize(
    ("step", "kept"),
    [("agent", {"ANTHROPIC_API_KEY"}), ("setup", {"NPM_TOKEN"}), ("gate", set()), ("pre-commit", set())],
)
def test_credentials_are_kept_from_the_environment(box, backend, monkeypatch, step, kept):
    names = ["ANTHROPIC_API_KEY", "NPM_TOKEN", "GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "SSH_AUTH_SOCK", "PGPASSWORD"]
    values = {name: secrets.token_hex(8) for name in [*names, "DECLARED", "IN_A_WORKFLOW", "ORDINARY"]}
    values["COPY"] = f"before {values['DECLARED']}"
    values["DATABASE_URL"] = f"postgres://me:{secrets.token_hex(8)}@localhost/db"
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    box.define("w", "echo {{secrets.IN_A_WORKFLOW}}").publish()
    script = "env; cat /proc/[0-9]*/environ | tr '\\0' '\\n'"
    seen = run_as(box, step, script, secrets={"S": {"env": "DECLARED"}})
    assert {name for name, value in values.items() if f"{name}={value}" in seen} == {"ORDINARY", *kept}


@pytest.mark.parametrize(("step", "seen"), [("setup", {"npm", "pip"}), ("agent", {"pip"}), ("gate", {"pip"})])
def test_a_registrys_credentials_reach_setup_alone(box, backend, step, seen):
    home = Path.home()
    box.write({home / ".npmrc": "//example.com/:_authToken=made-up\n", home / ".pip/pip.conf": "[global]\n"})
    script = tries("grep . {}", {"npm": f"~/.npmrc || grep . {home}/.npmrc", "pip": "~/.pip/pip.conf"})
    assert run_as(box, step, script) == seen


@pytest.mark.parametrize(("step", "seen"), [("gate", {"all", "read", "write", "env"}), ("agent", {"all"})])
def test_the_configuration_opens_more(box, backend, monkeypatch, step, seen):
    home = Path.home()
    monkeypatch.setenv("TEST_TOKEN", "made-up")
    box.write({home / ".aws/config": "x", box.root / "ignored/data": "x", home / "out/old": "x"})
    gate = {"read": ["~/.aws"], "write": ["~/out", "/no/such/folder"], "env": ["TEST_*"]}
    commands = {
        "all": f'cat "{box.root}/ignored/data"',
        "read": "cat ~/.aws/config",
        "write": "touch ~/out/new",
        "env": "printenv TEST_TOKEN",
    }
    sandbox = {**box.opened, "read": ["ignored"], "gate": gate}
    assert run_as(box, step, tries("{}", commands), sandbox=sandbox) == seen
    assert (home / "out/new").exists() == ("write" in seen)


def test_a_key_agents_socket_is_closed(box, backend, monkeypatch):
    from landlockpy import abi_version

    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/agent")
        listener.listen()
        Path(folder, "agent").chmod(0o600)
        monkeypatch.setenv("SSH_AUTH_SOCK", f"{folder}/agent")
        connect = f"{sys.executable} -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"{folder}/agent\")'"
        seen = run_as(box, "agent", f"{connect} && echo open || echo closed")
    can_close = backend == "bubblewrap" or abi_version() >= 9
    assert seen == {"closed" if can_close else "open"}


@pytest.mark.parametrize("renewal", ["echo new >$login", "echo new >$login.tmp; mv $login.tmp $login"])
def test_an_agent_renews_its_login_and_cannot_change_its_settings(box, backend, renewal):
    folder = Path.home() / ".codex"
    box.write({folder / "auth.json": "old\n", folder / "config.toml": "mine\n", folder / "hooks/a.sh": "mine\n"})
    script = f"login=~/.codex/auth.json; cat $login ~/.codex/config.toml; {renewal}; cd ~/.codex"
    assert run_as(box, "agent", f"{script}; echo x >config.toml; echo x >hooks/a.sh; echo x >new") == {"old", "mine"}
    assert {path.name: path.read_text() for path in folder.rglob("*.*")} == {
        "auth.json": "new\n",
        "config.toml": "mine\n",
        "a.sh": "mine\n",
    }


@pytest.mark.parametrize(("step", "seen"), [("agent", {"own"}), ("setup", set()), ("gate", set())])
def test_only_an_agent_reads_its_login(box, backend, step, seen):
    box.write({Path.home() / ".codex/auth.json": "own\n"})
    assert run_as(box, step, f"cat ~/.codex/auth.json {Path.home()}/.codex/auth.json") == seen


def test_agents_and_gates_have_separate_caches_that_last(box, backend):
    notes = 'cat ~/.npm/who >>"$T/{0}-saw" 2>/dev/null || true; echo {0} >~/.npm/who'
    box.configure("a", "b", agent=f"{notes.format('agent')}; {WRITES}", gate=notes.format("gate")).ua("loop")
    assert box.noted("agent-saw") == ["agent"]
    assert box.noted("gate-saw") == ["gate", "gate"]


# It leaves its session and has no environment. It answers only once its output has been read.
DAEMON = """import os, signal, socket, sys
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
if os.fork():
    sys.exit()
os.setsid()
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
while True:
    client = server.accept()[0]
    print("x" * 100_000, flush=True)
    client.close()
"""


def daemon(box, port):
    box.write({box.tmp / "daemon.py": DAEMON})
    return f"env -i {sys.executable} {box.tmp}/daemon.py {port}"


def daemons(box):
    named = (
        process
        for process in psutil.process_iter(["cmdline"])
        if f"{box.tmp}/daemon.py" in (process.info["cmdline"] or ())
    )
    return [process.pid for process in named if running(process.pid)]


@pytest.mark.parametrize("mode", ["bubblewrap", "landlock", "off"])
@pytest.mark.parametrize("step", ["agent", "gate"])
def test_a_daemon_ends_with_its_job(box, use_sandbox, mode, step):
    use_sandbox(mode)
    port = free_port()
    assert run_as(box, step, f"{daemon(box, port)} >/dev/null && {connects(port)} && echo up") == {"up"}
    assert daemons(box) == []


@pytest.mark.parametrize("mode", ["bubblewrap", "landlock", "off"])
def test_what_setup_starts_is_there_for_the_agent_the_gate_and_the_check(box, use_sandbox, mode):
    use_sandbox(mode)
    port = free_port()
    items = [item(name, check=connects(port)) for name in "ab"]
    box.configure(*items, setup=daemon(box, port), gate=connects(port), agent=f"{connects(port)} && {WRITES}").ua(
        "loop"
    )
    assert box.results() == ["a done", "b done"]
    assert daemons(box) == []


@pytest.mark.parametrize("mode", ["bubblewrap", "landlock", "off"])
def test_lfs_prune_cannot_delete_an_unpushed_file(box, use_sandbox, mode):
    use_sandbox(mode)
    (box.tmp / "bin/git-lfs").symlink_to(needs("git-lfs"))
    box.git("lfs", "install")
    box.commit({".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "old.bin": b"old data"})
    box.git("switch", "-qc", "mine")
    box.commit({"only.bin": b"the only copy"})
    box.git("switch", "-q", "main")
    seen = run_as(box, "agent", "rm old.bin; git checkout -q old.bin; cat old.bin; git lfs prune --force >/dev/null")
    assert seen == {"old data"}
    box.git("switch", "-q", "mine")
    assert (box.root / "only.bin").read_text() == "the only copy"


def test_what_an_agent_writes_into_a_gits_settings_is_never_run_outside(box, backend):
    outside = Path.home() / "outside"
    settings = f"git config filter.x.clean 'touch {outside}; cat'; git config core.fsmonitor 'touch {outside}'"
    nested = "git init -q inner; cd inner; echo '* filter=x' >.gitattributes; git add .; git commit -qm x"
    box.configure(
        "a", agent=f"{WRITES}; git add .; {settings}; {nested}; {settings}; touch -d 2020-01-01 .gitattributes"
    )
    box.ua("loop", "--max-rounds", 1)
    assert box.calls == ["a implement", "a repair"]
    assert not outside.exists()


def test_an_agents_ignored_settings_do_not_reach_the_next_item(box):
    box.commit({".gitignore": ".opencode/\nsettings.local.json\nbuild/\n"})
    leaves = "mkdir -p .opencode .claude build; touch .opencode/plugin.js .claude/settings.local.json build/x"
    box.configure("a", "b", agent=f'git status -s --ignored >"$T/left"; {leaves}; {WRITES}').ua("loop")
    assert box.results() == ["a done", "b done"]
    assert box.noted("left") == ["!! build/"]


def test_a_subagent_writes_its_cwd_and_no_more(box, backend):
    box.write({"notes/old.txt": "old\n"})
    box.agent(f'cat old.txt; echo new >new.txt; echo x >../readme.txt; echo x >"{box.root}/.git/HEAD"; true')
    box.settings(agent={"command": 'sh "$T/agent.sh"'})
    run = box.define("w", {"id": "t", "type": "subagent", "cwd": "notes"}).run("w")
    assert run["tasks"]["t"]["output"] == "old"
    assert (box.root / "notes/new.txt").read_text() == "new\n"
    assert (box.root / "readme.txt").read_text() == "hello\n"


def test_a_subagent_cannot_open_a_key_store_for_its_next_call(box, backend):
    key = Path.home() / ".ssh/key"
    box.write({"notes/old.txt": "old\n", key: "made up"})
    box.agent(f"cat {key} || ln -s {key.parent} .git; true")
    box.settings(agent={"command": 'sh "$T/agent.sh"'})
    box.define("w", {"id": "t", "type": "subagent", "cwd": "notes"}).run("w")
    assert (box.root / "notes/.git").is_symlink()
    assert box.run("w")["tasks"]["t"]["output"] == ""


def test_a_subagent_in_the_checkout_reads_its_history_and_cannot_change_it(box, backend):
    box.agent("git log -1 --format=%s; echo edited >readme.txt; git commit -qam x; git branch new; true")
    box.settings(agent={"command": 'sh "$T/agent.sh"'})
    run = box.define("w", {"id": "t", "type": "subagent", "cwd": "."}).run("w")
    assert run["tasks"]["t"]["output"] == "Start"
    assert (box.root / "readme.txt").read_text() == "edited\n"
    assert box.git("log", "--format=%s %D", "main") == "Start HEAD -> main"


@pytest.mark.parametrize("how", ["off", False, "UA_SANDBOX"])
def test_it_can_be_switched_off(box, monkeypatch, how):
    settings = {"sandbox": how}
    if how == "UA_SANDBOX":
        monkeypatch.setenv(how, "off")
        settings = {}
    run_as(box, "gate", "touch ~/new", **settings)
    assert (Path.home() / "new").exists()


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo 'bwrap: no permission' >&2; exit 1", "bubblewrap: bwrap: no permission"),
        ('while [ "$1" != -- ]; do shift; done; shift; exec "$@"', "bubblewrap: it let a write through"),
    ],
)
def test_with_no_sandbox_that_works_the_loop_stops_and_the_demo_goes_on(box, monkeypatch, script, cause):
    monkeypatch.setenv("UA_SANDBOX", "bubblewrap")
    box.program("bwrap", script)
    box.program("nsenter", 'shift; exec "$@"')  # the real one needs root, as this bwrap makes no namespace
    error = box.configure("a").ua("loop", code=2).err
    assert cause in error
    assert "UA_SANDBOX=off" in error
    assert box.calls == []
    said = box.ua("demo", box.tmp / "demo")
    assert "goes on with no sandbox" in said
    assert "2 landed" in said


def test_where_bubblewrap_does_not_work_landlock_takes_over(box, use_sandbox, monkeypatch):
    use_sandbox("landlock")
    monkeypatch.delenv("UA_SANDBOX")
    box.program("bwrap", "exit 1")
    assert "(Landlock)" in box.ua("demo", box.tmp / "demo")


def test_a_job_leaves_no_temporary_folder(box, backend, monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("TMPDIR", folder)
        run_as(box, "gate", 'mkdir -p "$TMPDIR/a/b"; chmod 500 "$TMPDIR/a"')
        assert list(Path(folder).iterdir()) == []


def test_seatbelts_rules_go_from_the_widest_to_the_narrowest_and_hold_no_path(tmp_path):
    inner = tmp_path / 'a") (allow default'
    inner.mkdir()
    policy = Policy()
    policy.set(Access.WRITE, [inner])
    policy.set(Access.HIDDEN, [tmp_path])
    with SEATBELT.wrap(policy, ["true"]) as launch:
        profile = launch.argv[2]
    assert launch.argv[3:] == ["-D", f"P0={tmp_path}", "-D", f"P1={inner}", "/usr/bin/env", "true"]
    assert profile.index('(deny file-read-data file-write* (subpath (param "P0")))') < profile.index('"P1"')
    assert inner.name not in profile
