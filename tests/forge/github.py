"""A GitHub on loopback, over a bare repository. Its public methods are what people do there."""

import json
import re
import secrets
import subprocess
import threading
import time
import traceback
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.forge import openapi

ROOT = "/api/v3"
RIGHTS = {"owner": "admin", "writer": "write", "triager": "read"}


def now():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        url = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        hub = self.server.hub
        try:
            with hub.lock:
                status, headers, data = hub.serve(
                    self.command, url.path, dict(parse_qsl(url.query)), sent, self.headers
                )
        except Exception:
            hub.faults.append(traceback.format_exc())
            status, headers, data = 500, {}, ""
        hub.after_request()
        data = (data if isinstance(data, str) else json.dumps(data)).encode()
        with suppress(ConnectionError):  # a test may have killed ua
            self.send_response(status)
            for name, value in {"content-length": len(data), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_POST = do_PATCH = serve

    def log_message(self, *_):
        pass


@contextmanager
def github(box):
    openapi.description()
    box.add_remote()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.hub = GitHub(box, f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.hub
        finally:
            server.shutdown()
    assert server.hub.faults == []


class GitHub:
    def __init__(self, box, url):
        self.box, self.url, self.token = box, url, secrets.token_hex(12)
        self.settings = {"kind": "github", "url": url, "repository": "team/shop"}
        self.lock = threading.RLock()
        self.threads, self.remarks, self.events, self.reviews, self.lines = {}, [], [], [], []
        self.runs, self.statuses, self.logs = {}, {}, {}
        self.requests, self.faults, self.trouble = 0, [], []
        self.page_size = 100
        self.after_request = lambda: None
        self._ids = count(1000)

    def issue(self, title, text="", by="writer", at=None):
        number = len(self.threads) + 1
        times = dict.fromkeys(("created_at", "updated_at"), at or now())
        fields = {"number": number, "title": title, "body": text, "user": {"login": by}, "state": "open", "labels": []}
        self.threads[number] = {**fields, **times, "html_url": f"{self.url}/team/shop/issues/{number}"}
        return number

    def label(self, number, by="writer"):
        self._change(number, labels=[{"name": "ua"}])
        event = {"id": next(self._ids), "event": "labeled", "actor": {"login": by}, "label": {"name": "ua"}}
        self.events.append((number, {**event, "created_at": self.threads[number]["updated_at"]}))

    def unlabel(self, number):
        self._change(number, labels=[])

    def edit(self, number, text, by):
        self._change(number, body=text)

    def close(self, number):
        self._change(number, state="closed")

    def comment(self, number, text, by="writer"):
        self._change(number)
        address = f"{self.url}{ROOT}/repos/team/shop/issues/{number}"
        times = {"created_at": now(), "updated_at": now()}
        self.remarks.append({"id": next(self._ids), "body": text, "user": {"login": by}, "issue_url": address, **times})
        return self.remarks[-1]

    def review(self, number, text, lines=(), by="writer", requests_changes=True):
        self._change(number)
        state = "CHANGES_REQUESTED" if requests_changes else "COMMENTED"
        review = {"id": next(self._ids), "body": text, "user": {"login": by}, "state": state, "submitted_at": now()}
        self.reviews.append((number, review))
        for path, line, words in lines:
            self.lines.append(
                (number, {"pull_request_review_id": review["id"], "path": path, "line": line, "body": words})
            )

    def fail(self, commit, name, log):
        run = {"id": next(self._ids), "name": name, "status": "completed", "conclusion": "failure"}
        self.runs.setdefault(commit, []).append({**run, "app": {"slug": "github-actions"}})
        self.logs[run["id"]] = log

    def merge(self, number, style):
        """A squash keeps only the title, so that no trailer helps."""
        pull = self.threads[number]
        clone = self.box.clone(f"merging-{next(self._ids)}")
        head = f"origin/{pull['branch']}"
        if style == "rebase":
            clone.git("rebase", "-q", "--force-rebase", "origin/main", clone.git("rev-parse", head))
        elif style == "squash":
            clone.git("merge", "-q", "--squash", head)
            clone.git("commit", "-qm", f"{pull['title']} (#{number})")
        else:
            clone.git("merge", "-q", "--no-ff", "--no-edit", head)
        clone.git("push", "-q", "origin", "HEAD:main")
        self._change(number, state="closed", pull_request={"merged_at": now()})
        for closed in re.findall(r"(?i)(?:closes|fixes) #(\d+)", pull["body"]):
            self.close(int(closed))

    def comments(self, number):
        return [one["body"] for one in self.remarks if one["issue_url"].endswith(f"/{number}")]

    def is_open(self, number):
        return self.threads[number]["state"] == "open"

    def text(self, number):
        return self.threads[number]["body"]

    def pulls(self):
        """The open ones, by branch."""
        return {
            one["branch"]: number for number, one in self.threads.items() if "branch" in one and self.is_open(number)
        }

    def _change(self, number, **fields):
        self.threads[number].update(fields, updated_at=now())

    def serve(self, method, path, query, sent, headers):
        if not path.startswith(ROOT):
            return 200, {}, self.logs.get(int(path.rpartition("/")[2] or 0), "")
        self.requests += 1
        body = json.loads(sent) if sent else None
        described, names = openapi.operation(method, path.removeprefix(ROOT), query, body)
        trouble = self.trouble.pop(0) if self.trouble else None
        if trouble:
            return *trouble, {"message": "Trouble"}
        if headers["authorization"] != f"Bearer {self.token}":
            return 401, {}, {"message": "Bad credentials"}
        if "job_id" in names:
            assert "302" in described["responses"]
            return 302, {"location": f"{self.url}/logs/{names['job_id']}"}, ""
        numbers = [int(value) for key, value in names.items() if key.endswith(("number", "_id"))]
        given = [*numbers, *(names[key] for key in ("ref", "username") if key in names)]
        value = getattr(self, "_" + re.sub("[/-]", "_", described["operationId"]))(*given, **(body or query))
        status = 404 if value is None else 201 if method == "POST" else 200
        value, links = self._page(value, path, query) if isinstance(value, list) else (value or {}, {})
        return status, links, openapi.answer(described, status, value)

    def _page(self, values, path, query):
        size = min(int(query.get("per_page", 30)), self.page_size)
        page = int(query.get("page", 1))
        link = f'<{self.url}{path}?{urlencode({**query, "page": page + 1})}>; rel="next"'
        return values[(page - 1) * size : page * size], {"link": link} if len(values) > page * size else {}

    def _repos_get(self):
        return {"id": 1, "permissions": {"admin": False, "push": True, "pull": True}}

    def _issues_list_labels_for_repo(self, **_):
        return [{"name": "ua"}]

    def _repos_get_collaborator_permission_level(self, login):
        return {"permission": RIGHTS[login]} if login in RIGHTS else None

    def _issues_get(self, number):
        return {key: value for key, value in self.threads[number].items() if key != "branch"}

    def _issues_list_for_repo(self, state, labels="", since="", **_):
        listed = [one for one in self.threads.values() if state in ("all", one["state"]) and one["updated_at"] >= since]
        return [
            self._issues_get(one["number"]) for one in listed[::-1] if not labels or {"name": labels} in one["labels"]
        ]

    def _issues_update(self, number, **fields):
        self._change(number, **fields)
        return self._issues_get(number)

    def _issues_list_events(self, number, **_):
        return [event for of, event in self.events if of == number]

    def _issues_list_comments_for_repo(self, since, **_):
        return [one for one in self.remarks if one["updated_at"] >= since]

    def _issues_list_comments(self, number, **_):
        return [one for one in self.remarks if one["issue_url"].endswith(f"/{number}")]

    def _issues_create_comment(self, number, body):
        return self.comment(number, body, by="owner")

    def _issues_update_comment(self, key, body):
        (remark,) = (one for one in self.remarks if one["id"] == key)
        remark.update(body=body, updated_at=now())
        return remark

    def _pull(self, number):
        pull = self._issues_get(number)
        sides = {"head": self.threads[number]["branch"], "base": "main"}
        branches = {side: {"label": f"team:{name}", "ref": name, "repo": {"id": 1}} for side, name in sides.items()}
        merged_at = pull.pop("pull_request")["merged_at"]
        return {**pull, **branches, "merged_at": merged_at}

    def _pulls_list(self, head, **_):
        return [self._pull(number) for number, one in self.threads.items() if f"team:{one.get('branch')}" == head][::-1]

    def _pulls_create(self, head, base, title, body):
        assert head not in self.pulls()
        subprocess.run(
            ["git", "-C", self.box.remote, "rev-parse", "-q", "--verify", head], check=True, capture_output=True
        )
        number = self.issue(title, body, by="owner")
        self._change(
            number, branch=head, pull_request={"merged_at": None}, html_url=f"{self.url}/team/shop/pull/{number}"
        )
        return self._pull(number)

    def _pulls_update(self, number, **fields):
        self._change(number, **fields)
        return self._pull(number)

    def _pulls_list_reviews(self, number, **_):
        return [review for of, review in self.reviews if of == number]

    def _pulls_list_review_comments(self, number, **_):
        return [line for of, line in self.lines if of == number]

    def _checks_list_for_ref(self, commit, **_):
        return {"check_runs": self.runs.get(commit, [])}

    def _repos_get_combined_status_for_ref(self, commit, **_):
        return {"statuses": self.statuses.get(commit, [])}
