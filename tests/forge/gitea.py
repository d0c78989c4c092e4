"""A real Gitea on loopback. A repository's public methods are what people do there."""

import os
import secrets
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.box import PATH, free_port, listening, missing, until

SETTINGS = """
WORK_PATH = {folder}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
[repository]
ROOT = {folder}/repositories
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$50
SUCCESSFUL_TOKENS_CACHE_SIZE = 20
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = warn
logger.access.MODE = access
[log.access]
MODE = file
FILE_NAME = {folder}/access.log
"""
# Under qemu each of Gitea's hooks takes a second to start, so only the one that it needs is left, for its own branches.
POST_RECEIVE = """#!/bin/sh
refs=$(grep -E ' refs/heads/(main|ua/item/.*|ua/review)$') || exit 0
echo "$refs" | "$(dirname "$0")/post-receive.d/gitea"
"""


@contextmanager
def gitea(folder):
    program = shutil.which("gitea", path=os.pathsep.join([f"{sys.prefix}/tools/bin", PATH]))
    if not program:
        missing("gitea is not installed; scripts/programs installs it")
    port = free_port()
    (folder / "app.ini").write_text(SETTINGS.format(folder=folder, port=port))
    command = [program, "--config", str(folder / "app.ini")]
    options = {"env": {"PATH": PATH, "HOME": str(folder)}, "cwd": folder}
    subprocess.run([*command, "migrate"], check=True, capture_output=True, **options)
    admin = ["admin", "user", "create", "--admin", "--username=admin-user", "--email=admin@example.com"]
    admin += ["--random-password", "--must-change-password=false", "--access-token"]
    token = subprocess.run([*command, *admin], check=True, capture_output=True, text=True, **options).stdout.split()[-1]
    with subprocess.Popen(
        [*command, "web"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    ) as process:
        try:
            until(lambda: listening(port), timeout=180)
            yield Server(folder, f"http://127.0.0.1:{port}", token)
        finally:
            process.kill()


class Server:
    def __init__(self, folder, url, admins_token):
        self.folder, self.url = folder, url
        self.tokens = {"admin": admins_token}
        for name in ("team", "owner", "writer", "stranger"):
            login = {"username": name, "password": secrets.token_hex(8)}
            self.call("admin", "POST", "/admin/users", **login, email=f"{name}@example.com", must_change_password=False)
            scopes = ["write:issue", "write:repository", *["write:user"] * (name == "team")]
            made = httpx.post(
                f"{url}/api/v1/users/{name}/tokens",
                auth=tuple(login.values()),
                json={"name": "tests", "scopes": scopes},
                trust_env=False,
                timeout=60,
            )
            self.tokens[name] = made.json()["sha1"]

    def request(self, user, method, path, **fields):
        headers = {"Authorization": f"token {self.tokens[user]}"}
        url = f"{self.url}/api/v1{path}"
        return httpx.request(
            method, url, headers=headers, json=fields or None, trust_env=False, timeout=120, verify=False
        )

    def call(self, user, method, path, **fields):
        response = self.request(user, method, path, **fields)
        assert response.is_success, response.text
        return response.json() if response.content else None


class Repository:
    """ua has the token of `owner`, who may write and is no administrator."""

    def __init__(self, server, box):
        self._server, self._name = server, f"team/shop-{secrets.token_hex(4)}"
        self.token = server.tokens["owner"]
        self.settings = {"kind": "gitea"}
        server.call("team", "POST", "/user/repos", name=self._name.partition("/")[2], default_branch="main")
        for user in ("owner", "writer"):
            self._call("team", "PUT", f"/collaborators/{user}", permission="write")
        self._label = self._call("writer", "POST", "/labels", name="ua", color="#336699")["id"]
        hooks = Path(server.folder, "repositories", f"{self._name}.git/hooks")
        box.write({hooks / "pre-receive": None, hooks / "update": None, hooks / "post-receive": POST_RECEIVE})
        box.remote = server.url.replace("//", f"//owner:{self.token}@") + f"/{self._name}.git"
        box.git("remote", "add", "origin", box.remote)
        box.git("push", "-q", "-u", "origin", "HEAD")

    def _call(self, user, method, path, **fields):
        return self._server.call(user, method, f"/repos/{self._name}{path}", **fields)

    @property
    def requests(self):
        return (self._server.folder / "access.log").read_text().count(f"/api/v1/repos/{self._name}")

    def issue(self, title, text="", by="writer"):
        return self._call(by, "POST", "/issues", title=title, body=text)["number"]

    def label(self, number):
        self._call("writer", "POST", f"/issues/{number}/labels", labels=[self._label])

    def unlabel(self, number):
        self._call("writer", "DELETE", f"/issues/{number}/labels/{self._label}")

    def edit(self, number, text, by):
        self._call(by, "PATCH", f"/issues/{number}", body=text)

    def close(self, number):
        self._call("writer", "PATCH", f"/issues/{number}", state="closed")

    def comment(self, number, text, by="writer"):
        self._call(by, "POST", f"/issues/{number}/comments", body=text)

    def review(self, number, text, lines=(), by="writer", requests_changes=True):
        comments = [{"path": path, "new_position": line, "body": words} for path, line, words in lines]
        event = "REQUEST_CHANGES" if requests_changes else "COMMENT"
        self._call(by, "POST", f"/pulls/{number}/reviews", event=event, body=text, comments=comments)

    def fail(self, commit, name, log):
        self._call("writer", "POST", f"/statuses/{commit}", context=name, state="failure", description=log)

    def merge(self, number, style):
        """Gitea refuses while it is still working out whether it can."""

        def is_merged():
            response = self._server.request("writer", "POST", f"/repos/{self._name}/pulls/{number}/merge", Do=style)
            assert response.is_success or "try again later" in response.text.lower(), response.text
            return response.is_success

        until(is_merged, timeout=120)

    def comments(self, number):
        return [one["body"] for one in self._call("writer", "GET", f"/issues/{number}/comments")]

    def is_open(self, number):
        return self._call("writer", "GET", f"/issues/{number}")["state"] == "open"

    def text(self, number):
        return self._call("writer", "GET", f"/issues/{number}")["body"]

    def pulls(self):
        """The open ones, by branch."""
        return {one["head"]["ref"]: one["number"] for one in self._call("writer", "GET", "/pulls?state=open")}
