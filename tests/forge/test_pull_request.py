import base64
import json
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from runner.core.errors import SetupError, UaError, Unavailable
from runner.core.formats.text import WORD_JOINER
from runner.core.git.repo import Repo
from runner.core.project.project import open_project
from runner.forge import publish
from runner.forge.forges import Address, Kind, find_forge
from runner.stable.branch import Stable
from tests.box import Box, needs

BRANCH = "ua/review"
ENTERPRISE = "code.example.test"
# As GitLab does, it names the merge request after a push that asks for one.
GITLAB = """#!/bin/sh
i=0
: >"$T/options"
while [ $i -lt "${GIT_PUSH_OPTION_COUNT:-0}" ]; do printenv GIT_PUSH_OPTION_$i >>"$T/options"; i=$((i + 1)); done
if grep -q merge_request.create "$T/options"; then
  echo >>"$T/requests"
  echo "  https://gitlab.example.test/team/shop/-/merge_requests/1"
fi
"""
# The proc-receive protocol, answered as Gitea does. A pull request is closed by removing $T/open.
GITEA = f"""#!{sys.executable}
import os, pathlib, subprocess, sys

def read():
    while size := int(sys.stdin.buffer.read(4), 16):
        yield sys.stdin.buffer.read(size - 4).decode()

def write(*lines):
    print("".join(f"{{len(line) + 4:04x}}{{line}}" for line in lines), end="0000", flush=True)

def git(*args):
    return subprocess.run(["git", *args], capture_output=True, text=True).stdout.split()

folder = pathlib.Path(os.environ["T"])
list(read())
write("version=1\\0push-options")
(command,) = read()
old, new, ref = command.split()
(folder / "options").write_text("\\n".join([ref, *read()]))
number = len(git("for-each-ref", "--format=x", "refs/pull")) + (not (folder / "open").exists())
head = f"refs/pull/{{number}}/head"
(folder / "open").touch()
(old,) = git("rev-parse", "--quiet", "--verify", head) or [old]
if old == new:
    write(f"ng {{ref}} new commit is same with old commit")
else:
    git("update-ref", head, new)
    write(f"ok {{ref}}", f"option refname {{head}}", f"option old-oid {{old}}", f"option new-oid {{new}}")
    print(f"  https://gitea.example.test/team/shop/pulls/{{number}}", file=sys.stderr)
"""


class GitHub(BaseHTTPRequestHandler):
    """A proxy that forwards nothing, and answers in place of every host."""

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.connection, server_side=True) as connection:
            GitHub(connection, self.client_address, self.server)

    def do_GET(self):
        query = parse_qs(urlsplit(self.path).query)
        self.answer([pull for pull in self.server.pulls if [pull["state"]] == query["state"]])

    def do_POST(self):
        fields = self.fields()
        number = len(self.server.pulls) + 1
        pull = {
            **fields,
            "number": number,
            "state": "open",
            "html_url": f"https://forge.test/pull/{number}",
            "head": {"ref": fields["head"], "repo": {"id": 1}},
            "base": {"ref": fields["base"], "repo": {"id": 1}},
        }
        self.server.pulls.append(pull)
        self.answer(pull)

    def do_PATCH(self):
        pull = self.server.pulls[int(self.path.split("/")[-1]) - 1]
        pull.update(self.fields())
        self.answer(pull)

    def fields(self):
        if self.headers["transfer-encoding"] != "chunked":
            return json.loads(self.rfile.read(int(self.headers["content-length"])))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return json.loads(body)

    def answer(self, value):
        self.server.asked.append(f"{self.command} {self.headers['host']}{self.path}")
        status = 200
        if self.headers["authorization"] != "token dummy":
            status = 401
            value = {"message": "Bad credentials"}
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def github(tmp_path, monkeypatch):
    (tmp_path / "bin/gh").symlink_to(needs("gh"))
    certificate = tmp_path / "certificate.pem"
    key = tmp_path / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = f"subjectAltName=DNS:api.github.com,DNS:{ENTERPRISE}"
    command = [needs("openssl"), *request.split(), "-addext", names, "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), GitHub) as server:
        server.pulls = []
        server.asked = []
        server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.tls.load_cert_chain(certificate, key)
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def remote(box, monkeypatch):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    box.add_remote()
    bare = Box(box.remote)
    bare.git("config", "receive.advertisePushOptions", "true")
    return bare


@pytest.fixture
def gitlab(box, remote):
    remote.write({"hooks/post-receive": GITLAB})
    host_at(box, "git@gitlab.example.test:team/shop.git")
    return remote


@pytest.fixture
def gitea(box, remote):
    remote.git("config", "receive.procReceiveRefs", "refs/for")
    remote.write({"hooks/proc-receive": GITEA})
    host_at(box, "https://gitea.example.test/team/shop.git")
    return remote


def host_at(box, url):
    """Git still reaches only the bare repository."""
    box.git("config", f"url.{box.remote}.insteadOf", url)
    box.git("remote", "set-url", "origin", url)


def log_in(host, token="dummy"):
    folder = Path.home() / ".config/gh"
    folder.mkdir(parents=True)
    (folder / "hosts.yml").write_text(f"{host}:\n  user: tester\n  oauth_token: {token}\n")


def rebuilt(box, message, parent="main"):
    return box.git("commit-tree", "-p", parent, "-m", message, "main^{tree}")


def published(box, title, body="Body", branch=BRANCH, commit=None):
    stable = Stable(open_project(Repo(box.root)))
    return publish(stable, commit or rebuilt(box, title), branch, title, body)


def options(box):
    return dict(line.partition("=")[::2] for line in box.noted("options"))


def subject(remote, ref=BRANCH):
    return remote.git("log", "-1", "--format=%s", ref)


def test_the_command_keeps_one_pull_request_up_with_the_night(box, remote, github):
    host_at(box, "git@github.com:team/shop.git")
    log_in("github.com")
    box.configure("a", "b").ua("loop", "--max-rounds", 1)
    assert "opened the pull request" in box.ua("review", "--pr").err
    box.commit({"person.txt": "mine"})
    box.ua("loop")
    assert "updated the pull request" in box.ua("review", "--pr").err
    (pull,) = github.pulls
    assert pull["title"] == "2 changes from qa/stable"
    assert "### b: Do b" in pull["body"]
    assert remote.git("diff", "--name-only", "main", BRANCH, "--", ":!.ua").split() == ["a.txt", "b.txt"]


def test_the_command_sends_the_account_as_push_options(box, gitlab):
    box.configure("a").ua("loop")
    box.ua("review", "--pr", "--branch", "review/monday")
    assert options(box)["merge_request.title"] == "Do a"
    assert "### a: Do a" in options(box)["merge_request.description"]
    assert gitlab.git("show", "review/monday:a.txt") == "a"


def test_github_opens_updates_and_opens_again(box, remote, github):
    host_at(box, "git@github.com:team/shop.git")
    log_in("github.com")
    assert published(box, "One") == "opened the pull request https://forge.test/pull/1"
    assert published(box, "Two", "a\n\n说") == "updated the pull request https://forge.test/pull/1"
    (pull,) = github.pulls
    assert pull["title"] == "Two"
    assert pull["body"] == "a\n\n说"
    assert pull["base"]["ref"] == "main"
    assert subject(remote, pull["head"]["ref"]) == "Two"
    assert github.asked[0] == "GET api.github.com/repos/team/shop/pulls?state=open&head=team%3Aua%2Freview&base=main"
    pull["state"] = "closed"
    assert published(box, "Three") == "opened the pull request https://forge.test/pull/2"


def test_a_forks_pull_request_is_left_alone(box, remote, github):
    host_at(box, "https://github.com/team/shop")
    log_in("github.com")
    published(box, "Theirs")
    github.pulls[0]["head"]["repo"] = {"id": 2}
    published(box, "Ours")
    assert [pull["title"] for pull in github.pulls] == ["Theirs", "Ours"]


def test_a_host_that_gh_is_logged_in_to_is_github(box, remote, github):
    host_at(box, f"ssh://git@{ENTERPRISE}:2222/team/shop.git")
    log_in(ENTERPRISE)
    published(box, "One")
    assert github.asked[-1] == f"POST {ENTERPRISE}/api/v3/repos/team/shop/pulls"


def test_a_token_is_not_offered_to_an_unknown_host(box, remote, github, monkeypatch):
    host_at(box, f"https://{ENTERPRISE}/team/shop.git")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "dummy")
    assert "git config ua.forge" in published(box, "One")
    assert github.asked == []
    assert subject(remote) == "One"
    monkeypatch.setenv("GH_HOST", ENTERPRISE)
    assert "opened" in published(box, "Two")


def test_when_gh_is_logged_out_the_branch_is_still_pushed(box, remote, github):
    host_at(box, "git@github.com:team/shop.git")
    with pytest.raises(SetupError, match="gh auth login") as raised:
        published(box, "One")
    assert "https://github.com/team/shop/compare/main...ua/review" in raised.value.hint
    assert subject(remote) == "One"


def test_githubs_refusal_is_shown(box, remote, github):
    host_at(box, "git@github.com:team/shop.git")
    log_in("github.com", "expired")
    with pytest.raises(UaError, match="Bad credentials"):
        published(box, "One")


def test_without_gh_the_branch_is_still_pushed(box, remote, monkeypatch):
    host_at(box, "git@github.com:team/shop.git")
    monkeypatch.setenv("PATH", str(box.tmp / "bin"))
    with pytest.raises(SetupError, match="gh is not installed"):
        published(box, "One")
    assert subject(remote) == "One"


def test_gitlab_is_told_by_push_options(box, gitlab):
    published(box, "One")
    assert published(box, "Two", "a\n\nb").endswith("/team/shop/-/merge_requests/1")
    assert subject(gitlab) == "Two"
    assert options(box) == {
        "merge_request.target_project": "team/shop",
        "merge_request.create": "",
        "merge_request.target": "main",
        "merge_request.title": "Two",
        "merge_request.description": r"a\n\nb",
    }


def test_gitlab_is_asked_again_for_the_same_commit(box, gitlab):
    commit = rebuilt(box, "One")
    published(box, "One", commit=commit)
    published(box, "One", commit=commit)
    assert len(box.noted("requests")) == 2
    assert gitlab.git("rev-parse", BRANCH) == commit


def test_no_text_becomes_a_command_to_gitlab(box, gitlab):
    published(box, "One", "/merge\n\nC:\\n/approve")
    lines = options(box)["merge_request.description"].split(r"\n")
    assert lines == [f"{WORD_JOINER}/merge", "", f"C:\\{WORD_JOINER}n/approve"]


def test_gitlab_may_take_the_push_and_open_nothing(box, gitlab):
    gitlab.write({"hooks/post-receive": "#!/bin/sh\necho 'Merge requests are not enabled'"})
    with pytest.raises(UaError, match="Merge requests are not enabled"):
        published(box, "One")


def test_gitea_opens_updates_and_opens_again(box, gitea):
    assert published(box, "One", "a\n\n说") == "opened the pull request https://gitea.example.test/team/shop/pulls/1"
    sent = options(box)
    description = base64.b64decode(sent.pop("description").removeprefix("{base64}")).decode()
    assert description.endswith("a\n\n说")
    assert sent == {"refs/for/main": "", "topic": BRANCH, "title": "One", "force-push": "true"}
    commit = rebuilt(box, "Two")
    assert "updated the commits" in published(box, "Two", commit=commit)
    assert "already has" in published(box, "Two", commit=commit)
    assert subject(gitea, "refs/pull/1/head") == "Two"
    (box.tmp / "open").unlink()
    assert published(box, "Two", commit=commit).endswith("/pulls/2")


def test_a_persons_push_to_giteas_pull_request_is_kept(box, gitea):
    published(box, "One")
    box.git("push", "-q", "origin", f"{rebuilt(box, 'Mine')}:refs/for/main")
    with pytest.raises(UaError, match="someone has pushed") as raised:
        published(box, "Two")
    assert subject(gitea, "refs/pull/1/head") == "Mine"
    box.git(*raised.value.hint.split("`")[1].split()[1:])
    assert "updated" in published(box, "Two")


@pytest.mark.parametrize("forge", ["gitlab", "gitea"])
def test_a_long_description_is_cut_to_fit_a_push_option(box, request, forge):
    request.getfixturevalue(forge)
    published(box, "One", "说说说\n" * 15_000)
    sent = options(box)
    description = sent.get("merge_request.description") or base64.b64decode(sent["description"][8:]).decode()
    assert description.endswith("`ua review` shows all of it.")
    assert description.count("说说说") > 4000


@pytest.mark.parametrize("forge", ["gitlab", "gitea"])
def test_without_push_options_the_branch_is_still_pushed(box, request, forge):
    remote = request.getfixturevalue(forge)
    remote.git("config", "receive.advertisePushOptions", "false")
    with pytest.raises(SetupError, match="takes no push options"):
        published(box, "One")
    assert subject(remote) == "One"


def test_a_new_clone_replaces_what_ua_pushed(box, remote):
    base = remote.git("rev-parse", "main")
    published(box, "One")
    published(box.clone("other", "--single-branch"), "Two")
    assert subject(remote) == "Two"
    assert remote.git("rev-parse", "main") == base


@pytest.mark.parametrize("parent", [BRANCH, "main"], ids=["on top", "instead"])
def test_a_persons_commit_is_kept_until_it_is_merged(box, remote, parent):
    published(box, "One")
    remote.git("update-ref", f"refs/heads/{BRANCH}", rebuilt(remote, "Mine", parent))
    with pytest.raises(UaError, match=r"did not push: \w+ by Tester\n"):
        published(box, "Two")
    assert subject(remote) == "Mine"
    remote.git("update-ref", "refs/heads/main", BRANCH)
    box.git("pull", "-q")
    published(box, "Two")
    assert subject(remote) == "Two"


def test_a_persons_own_branch_is_kept_and_a_deleted_one_is_made_again(box, remote):
    box.git("push", "-q", "origin", f"{rebuilt(box, 'Mine')}:refs/heads/feature")
    with pytest.raises(UaError, match="did not push"):
        published(box, "One", branch="feature")
    published(box, "One")
    remote.git("branch", "-D", BRANCH)
    published(box, "Two")
    assert subject(remote) == "Two"


def test_a_push_that_comes_between_is_kept(box, remote):
    published(box, "One")
    mine = rebuilt(remote, "Mine", BRANCH)
    (box.tmp / "bin/git").unlink()
    intrude = f'{box.GIT} -C "{remote.root}" update-ref refs/heads/{BRANCH} {mine}'
    box.program("git", f'case " $* " in *" push "*) {intrude};; esac\nexec {box.GIT} "$@"')
    with pytest.raises(UaError, match="just now"):
        published(box, "Two")
    assert subject(remote) == "Mine"


@pytest.mark.parametrize("branch", ["main", "qa/stable", "ua/record", "ua/state", "a..b", "-f"])
def test_the_base_and_the_loops_branches_are_refused(box, remote, branch):
    with pytest.raises(SetupError, match="cannot be the review branch"):
        published(box, "One", branch=branch)


def test_a_remote_that_refuses_or_is_gone(box, remote):
    remote.write({"hooks/pre-receive": "#!/bin/sh\necho protected; exit 1"})
    with pytest.raises(UaError, match="protected"):
        published(box, "One")
    remote.root.rename(box.tmp / "moved")
    with pytest.raises(Unavailable):
        published(box, "One")


def test_with_no_remote(box):
    with pytest.raises(SetupError, match="--branch"):
        published(box, "One")


@pytest.mark.parametrize(
    ("url", "forge", "host"),
    [
        ("https://me:word@github.com/team/shop.git/", Kind.GITHUB, "github.com"),
        ("ssh://git@ssh.github.com:443/team/shop", Kind.GITHUB, "github.com"),
        ("github-work:team/shop.git", Kind.GITHUB, "github.com"),
        ("git@github.com-work:team/shop.git", Kind.GITHUB, "github.com"),
        ("git@github.company.test:team/shop.git", Kind.GITHUB, "github.company.test"),
        ("https://gitlab.com/team/shop", Kind.GITLAB, "gitlab.com"),
        ("git@codeberg.org:team/shop.git", Kind.FORGEJO, "codeberg.org"),
        ("http://my-gitea:3000/team/shop", Kind.GITEA, "my-gitea"),
    ],
)
def test_the_address_tells_the_forge(box, url, forge, host):
    box.git("remote", "add", "origin", url)
    assert find_forge(Repo(box.root), "origin") == (forge, Address(host, "team/shop"))


def test_a_setting_names_a_forge_whose_address_does_not(box, remote):
    remote.write({"hooks/post-receive": GITLAB})
    box.git("config", "ua.forge", "gitlob")
    with pytest.raises(SetupError, match="gitlab"):
        published(box, "One")
    box.git("config", "ua.forge", "gitlab")
    assert "merge_requests/1" in published(box, "One")
