"""A real repository to run the real `ua` in. Scripts find the test's own folder as $T, and may write there."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import yaml

from tests import forked

UA = str(Path(sys.executable).with_name("ua"))
PATH = os.environ["PATH"]
GATE = 'echo "$(git rev-parse HEAD^{tree})" >>"$T/gates"; ! grep -rs BROKEN --include="*.txt" .'
WRITES = 'echo "$UA_ITEM_ID" >"$UA_ITEM_ID.txt"'
REPORT = '{"outcome": "done", "summary": "Done."}'
BREAKS = 'echo BROKEN >"$UA_ITEM_ID.txt"'


def item(name, **fields):
    return {"id": name, "title": f"Do {name}", **fields}


def says(**report):
    return f"printf '%s\\n' {shlex.quote(json.dumps(report))}"


def by_item(**scripts):
    cases = "".join(f"{name.replace('_', '-')}) {script};;\n" for name, script in scripts.items())
    return f"case $UA_ITEM_ID in\n{cases}*) {WRITES};;\nesac"


def needs(program, *folders):
    """The program's path. Without it the test skips, except in CI."""
    found = shutil.which(program, path=os.pathsep.join([*map(str, folders), PATH]))
    if not found:
        missing(f"{program} is not installed; .ci/run installs it")
    return found


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def running(pid):
    with suppress(psutil.Error):
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    return False


def waits_for(name):
    """A shell line that announces itself as $T/NAME.reached, and goes on once $T/NAME exists."""
    return f'touch "$T/{name}.reached"; while [ ! -e "$T/{name}" ]; do sleep 0.02; done'


def _descendants(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).children(recursive=True)
    return []


def _needs_new_interpreter(env):
    """Python reads these variables only as it starts."""
    return any(name.startswith(("PYTHON", "LC_")) for name in env)


class Box:
    GIT = shutil.which("git")

    def __init__(self, root):
        self.root, self.tmp = root, Path(os.environ["T"])
        self.remote = None
        self.started = []

    @classmethod
    def create(cls, root, *options):
        root.mkdir()
        box = cls(root)
        box.git("init", "-q", *options)
        box.agent(WRITES)
        box.commit({"readme.txt": "hello\n", ".gitignore": "ignored/\n"}, "Start")
        return box

    def git(self, *args, **env):
        done = subprocess.run(["git", *args], cwd=self.root, env=os.environ | env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                content = content if isinstance(content, str | bytes) else json.dumps(content, indent=2) + "\n"
                path.write_bytes(content.encode() if isinstance(content, str) else content)
                if path.read_bytes().startswith(b"#!"):
                    path.chmod(0o755)

    def commit(self, files, message="A person's commit", **env):
        """Commit on the branch that is checked out, and push it if there is a remote."""
        self.write(files)
        if files:
            self.git("add", "--all", "--", *files)
        self.git("commit", "-q", "--allow-empty", "--no-verify", "-m", message, **env)
        if self.remote:
            self.git("push", "-q", "origin", "HEAD")
        return self.git("rev-parse", "HEAD")

    def configure(self, *items, agent=None, **settings):
        """`items` are ids or whole items; `agent` is a shell script."""
        if agent:
            self.agent(agent)
        settings = {"gate": GATE, "agent": settings.pop("preset", {"command": 'sh "$T/agent.sh"'}), **settings}
        settings.setdefault("sandbox", self.opened)
        config = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items())
        backlog = [item(one) if isinstance(one, str) else one for one in items]
        self.commit({".ua/config.yaml": config, **({".ua/backlog.json": backlog} if items else {})}, "Set up ua")
        return self

    def define(self, name, *tasks, **keys):
        """Write a workflow into the checkout. A task that is text is a command, and its id is t1, t2 and so on."""
        tasks = [{"id": f"t{n}", "command": one} if isinstance(one, str) else one for n, one in enumerate(tasks, 1)]
        return self.put(f"workflows/{name}.yaml", {"workflow": {"name": name, "tasks": tasks, **keys}})

    def put(self, path, value):
        self.write({path: yaml.safe_dump(value, allow_unicode=True, sort_keys=False)})
        return self

    def settings(self, **settings):
        return self.put(".ua/config.yaml", {"sandbox": self.opened, **settings})

    @property
    def opened(self):
        return {"write": [str(self.tmp)]}

    def processes(self):
        """The command lines of all that this test has started, and that still runs."""
        found = [one.args for one in self.started if isinstance(one, forked.Forked) and running(one.pid)]
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.pid != os.getpid() and process.environ().get("T") == str(self.tmp) and running(process.pid):
                    found.append(process.cmdline())
        return found

    def left_behind(self):
        """A fork runs no exit handlers, so its long-lived gits end a moment after it, when they find their pipes shut."""
        return [command for command in self.processes() if not {"--batch-command", "--stdin-paths"} & set(command)]

    def publish(self):
        """Commit all of the checkout."""
        self.git("add", "--all")
        return self.commit({}, "Definitions")

    def run(self, name, *args, **options):
        return self.json("workflow", "run", name, *args, **options)

    def runs(self, name):
        """Oldest first."""
        return self.json("workflow", "logs", name, "--limit", 2000)[::-1]

    def in_git(self):
        """Every object in the repository."""
        command = ["git", "cat-file", "--batch-all-objects", "--batch"]
        return subprocess.run(command, cwd=self.root, capture_output=True, check=True).stdout.decode(errors="replace")

    def killed_at_commit(self, number, *args):
        """Run ua, and kill it just after its Nth commit to ua/state. False means that it made fewer."""
        (counter := self.tmp / "commits").write_text("")
        (wrapper := self.tmp / "killing").mkdir(exist_ok=True)
        script = (
            f'#!/bin/sh\ncase " $* " in *" fast-import "*) ;; *) exec {self.GIT} "$@";; esac\n{self.GIT} "$@" || exit\n'
            f'echo >>"{counter}"; [ "$(wc -l <"{counter}")" -ne {number} ] || kill -9 $PPID\n'
        )
        self.write({wrapper / "git": script})
        return self.ua(*args, code=None, PATH=f"{wrapper}:{os.environ['PATH']}").code == -9

    def agent(self, script):
        noted = 'echo "$UA_ITEM_ID $UA_PURPOSE" >>"$T/calls"; cat >"$T/prompt"'
        (self.tmp / "agent.sh").write_text(f"{noted}\n{script}\n")

    def program(self, name, script):
        path = self.tmp / "bin" / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def hook(self, name, script):
        self.write({f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})

    def add_remote(self):
        self.remote = self.tmp / "remote.git"
        self.git("init", "-q", "--bare", str(self.remote))
        self.git("remote", "add", "origin", str(self.remote))
        self.git("push", "-q", "-u", "origin", "HEAD")

    def take(self, how, branch=None):
        """Merge stable, or a branch made for review, into main as a forge would."""
        branch = branch or self.stable
        if how == "merge":
            self.git("merge", "-q", "--no-ff", "--no-edit", branch)
        elif how == "squash":
            self.git("merge", "-q", "--squash", *["-X", "theirs"] * (branch == self.stable), branch)
            self.git("commit", "-qm", "Squash stable")
        else:
            taken = self.git("for-each-ref", "--format=%(objectname)", "refs/taken") or "main"
            for commit in self.git("rev-list", "--reverse", "--no-merges", branch, "^main", f"^{taken}").split():
                self.git("cherry-pick", "--allow-empty", commit, GIT_COMMITTER_DATE="2030-01-01T00:00:00Z")
            self.git("update-ref", "refs/taken", branch)
        self.commit({}, "After the merge")

    def clone(self, name, *options):
        url = self.remote if isinstance(self.remote, str) else f"file://{self.remote or self.root}"
        self.git("clone", "-q", *options, url, str(self.root.with_name(name)))
        other = Box(self.root.with_name(name))
        other.remote, other.started = self.remote, self.started
        return other

    def ua(self, *args, code=0, input=None, **env):
        """Returns stdout; its `.err` is stderr."""
        argv = [UA, *map(str, args)]
        env = os.environ | env
        if _needs_new_interpreter(env):
            options = {"capture_output": True, "text": True, "timeout": 180}
            done = subprocess.run(argv, cwd=self.root, env=env, input=input or "", **options)
        else:
            done = forked.run(argv, self.root, env, input or "", timeout=180)
        assert code is None or done.returncode == code, done.stdout + done.stderr
        assert "a bug in ua" not in done.stderr, Path(done.stderr.split()[-1]).read_text()
        output = Output(done.stdout)
        output.err, output.code = done.stderr, done.returncode
        return output

    def json(self, *args, **options):
        return json.loads(self.ua(*args, "--json", **options))

    def start(self, *args, stdout=subprocess.PIPE, real=False, **env):
        """`real` is for a test of how the interpreter itself starts or ends."""
        argv = [UA, *map(str, args)]
        env = os.environ | env
        if real or _needs_new_interpreter(env):
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": subprocess.STDOUT}
            process = subprocess.Popen(argv, cwd=self.root, env=env, text=True, start_new_session=True, **streams)
        else:
            process = forked.Forked(argv, self.root, env, stdout=stdout)
        self.started.append(process)
        return process

    def serve(self, **env):
        """Start `ua serve`. The process gets its `address`, `token` and an HTTP `client`."""
        import httpx

        log = self.tmp / f"serve-{len(self.started)}.log"
        with log.open("w") as file:
            process = self.start("serve", "--port", env.pop("port", 0), stdout=file, **env)
        found = until(lambda: re.search(r"(http://\S+)/\?token=(\S+)", log.read_text()))
        process.address, process.token, process.log = found[1], found[2], log
        process.client = httpx.Client(base_url=found[1], trust_env=False, verify=False, timeout=60)
        return process

    def finish(self, process, code=0):
        output = process.communicate(timeout=120)[0]
        assert code is None or process.returncode == code, output
        return output

    def end_started(self):
        for process in self.started:
            if process.poll() is None:
                for child in _descendants(process.pid):
                    with suppress(psutil.Error):
                        child.kill()
                process.kill()
            process.wait()
            if process.stdout:
                process.stdout.close()

    def reached(self, name):
        until((self.tmp / f"{name}.reached").exists)

    def release(self, name):
        (self.tmp / name).touch()

    def noted(self, name):
        path = self.tmp / name
        return path.read_text().splitlines() if path.exists() else []

    @property
    def calls(self):
        return self.noted("calls")

    @property
    def stable(self):
        return "origin/qa/stable" if self.remote else "ua/record"

    def show(self, path):
        return self.git("show", f"{self.stable}:{path}")

    def files(self):
        return [
            path for path in self.git("ls-tree", "-rz", "--name-only", self.stable).split("\0")[:-1] if path[0] != "."
        ]

    def items(self):
        return {str(one["id"]): one for one in json.loads(self.show(".ua/backlog.json"))}

    def statuses(self):
        return {key: one.get("status", "open") for key, one in self.items().items()}

    def log(self):
        if not self.git("ls-tree", self.stable, ".ua/iterations.log"):
            return []
        return [json.loads(row) for row in self.show(".ua/iterations.log").splitlines()]

    def results(self):
        return [f"{line['id']} {line['result']}" for line in self.log()]

    def subjects(self):
        return self.git("log", "--reverse", "--format=%s", f"main..{self.stable}").splitlines()

    def lint(self):
        return self.ua("lint-iterations", "--rev", self.stable)


class Output(str):
    err: str
    code: int
