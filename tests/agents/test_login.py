"""A subscription's refresh token works once. The real Claude Code renews a made-up one against a mock on loopback."""

import json
import os
import random
import signal
import ssl
import subprocess
import threading
import time
from pathlib import Path

import pytest

from runner.workspace.logins import may_replace
from tests.agents import mock_model
from tests.agents.mock_model import Say, Use
from tests.box import needs, until

HOSTS = ("platform.claude.com", "console.anthropic.com", "api.anthropic.com")
SCOPES = ["user:inference", "user:profile"]


def login(number, expires):
    tokens = {"accessToken": f"access-made-up-{number}", "refreshToken": f"refresh-made-up-{number}"}
    return {"claudeAiOauth": {**tokens, "expiresAt": expires, "scopes": SCOPES, "subscriptionType": "max"}}


class Renewing(mock_model.Handler):
    """As the proxy, it answers for the login's host itself."""

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        self.request = self.server.tls.wrap_socket(self.connection, server_side=True)
        self.setup()
        self.handle_one_request()
        self.close_connection = True
        self.request.close()

    def do_POST(self):
        if "oauth/token" not in self.path:
            return self.converse()
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with self.server.renewing:
            is_unspent = asked["refresh_token"] not in self.server.spent
            self.server.spent.append(asked["refresh_token"])
        if not is_unspent:
            return self.answer(400, "application/json", '{"error": "invalid_grant"}', {})
        time.sleep(0.5)  # so that the others want to renew meanwhile
        tokens = {"access_token": "access-made-up-2", "refresh_token": "refresh-made-up-2"}
        return self.answer(
            200, "application/json", json.dumps({**tokens, "expires_in": 28800, "scope": " ".join(SCOPES)}), {}
        )

    def converse(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        if not self.path.startswith("/v1/messages"):
            return self.send_error(403)
        if self.headers.get("authorization") != "Bearer access-made-up-2":
            return self.answer(401, "application/json", '{"error": {"type": "authentication_error"}}', {})
        turn = Say("Made it.") if "tool_result" in body else Use("Bash", {"command": "echo made >$UA_ITEM_ID.txt"})
        return self.answer(200, "text/event-stream", mock_model.as_stream(mock_model.messages_events(turn, 1)), {})


@pytest.fixture
def expired(box, model, monkeypatch):
    """The person's file, with a login that has run out."""
    certificate = box.tmp / "certificate.pem"
    key = box.tmp / "key.pem"
    names = "subjectAltName=" + ",".join(f"DNS:{host}" for host in HOSTS)
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=mock", "-addext", names]
    subprocess.run([needs("openssl"), *request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    model.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    model.tls.load_cert_chain(certificate, key)
    model.RequestHandlerClass = Renewing
    model.spent = []
    model.renewing = threading.Lock()
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(certificate))
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    path = Path.home() / ".claude/.credentials.json"
    box.write({path: login(1, expires=1000)})
    return path


def refresh_token(path):
    return json.loads(path.read_text())["claudeAiOauth"]["refreshToken"]


@pytest.mark.parametrize("agent", ["claude"])
def test_four_workers_renew_once_and_no_kill_loses_the_login(box, agent, model, expired, backend):
    chance = random.Random(backend)
    box.configure(*"abcd", preset=agent, workers=4)
    loop = box.start("loop")
    of_jobs = ".local/state/ua/logins/*/jobs/.credentials.json"
    until(lambda: any("made-up-2" in path.read_text() for path in Path.home().glob(of_jobs)), 120)
    for pause in (0, chance.uniform(0, 2), chance.uniform(0, 2)):
        time.sleep(pause)
        os.kill(loop.pid, signal.SIGKILL)
        box.finish(loop, code=None)
        loop = box.start("loop")
    box.finish(loop)
    assert sorted(box.results()) == ["a done", "b done", "c done", "d done"]
    assert model.spent == ["refresh-made-up-1"]
    assert refresh_token(expired) == "refresh-made-up-2"


@pytest.mark.parametrize("agent", ["claude"])
def test_the_person_and_a_job_share_one_renewal(box, agent, model, expired):
    box.configure("a", preset=agent, setup='touch "$T/starting"')
    loop = box.start("loop")
    until((box.tmp / "starting").exists)
    own = subprocess.run(["claude", "-p", "Hello."], cwd=box.tmp, stdin=subprocess.DEVNULL, capture_output=True)
    box.finish(loop)
    assert own.returncode == 0
    assert box.results() == ["a done"]
    assert model.spent == ["refresh-made-up-1"]
    assert refresh_token(expired) == "refresh-made-up-2"


@pytest.mark.parametrize(
    ("new", "is_taken"),
    [
        (login(3, expires=3000), True),
        (login(1, expires=1000), False),
        ({"claudeAiOauth": {"accessToken": "", "refreshToken": "", "expiresAt": 3000}}, False),
        ({}, False),
    ],
)
def test_a_blank_or_older_login_never_replaces_a_good_one(new, is_taken):
    assert may_replace(json.dumps(new).encode(), json.dumps(login(2, expires=2000)).encode()) == is_taken
