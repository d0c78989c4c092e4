"""The real Codex and OpenCode, with a new HOME and a dummy key, against a mock model on loopback."""

import json
import time
from pathlib import Path

import pytest

from tests.agents.mock_model import Refuse, Say, Use, serve
from tests.sandbox import needs

TOOLS = Path(__file__).parents[2] / ".venv/tools/node_modules"  # where .ci/run puts the pinned versions
WRITE = {
    "codex": Use("exec_command", {"cmd": "echo made >a.txt"}),
    "opencode": Use("write", {"filePath": "a.txt", "content": "made\n"}),
}


def pinned(pattern):
    found = next(TOOLS.glob(pattern), None)
    return needs(str(found or TOOLS / pattern))


def point_codex(box, url):
    (box.tmp / "bin/codex").symlink_to(pinned("@openai/codex-*/vendor/*/*/codex"))
    provider = {"name": "mock", "base_url": f"{url}/v1", "env_key": "MOCK_KEY", "wire_api": "responses"}
    settings = {
        "model": "mock-model",
        "model_provider": "mock",
        "check_for_update_on_startup": False,
        "web_search": "disabled",
        **{f"{table}.enabled": False for table in ("analytics", "feedback")},
        **{f"features.{name}": False for name in ("plugins", "remote_plugin", "apps", "daemon_updates")},
        **{f"model_providers.mock.{key}": value for key, value in provider.items()},
        "model_providers.mock.stream_max_retries": 0,
    }
    (folder := Path.home() / ".codex").mkdir()
    (folder / "config.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
    return {"MOCK_KEY": "dummy"}


def point_opencode(box, url):
    (box.tmp / "bin/opencode").symlink_to(pinned("opencode-*/bin/opencode"))
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
        "models": {"m": {"cost": {"input": 3, "output": 15}}},
    }
    settings = {"share": "disabled", "enabled_providers": ["mock"], "model": "mock/m", "provider": {"mock": provider}}
    off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE")
    return {
        "OPENCODE_CONFIG_CONTENT": json.dumps(settings | {"agent": {"title": {"disable": True}}}),
        "npm_config_offline": "true",
        **{f"OPENCODE_DISABLE_{name}": "1" for name in off},
    }


@pytest.fixture(params=["codex", "opencode"])
def model(request, box, monkeypatch):
    with serve() as server:
        server.agent = request.param
        env = {"codex": point_codex, "opencode": point_opencode}[server.agent](box, server.url)
        for name, value in (
            env | {"HTTP_PROXY": server.url, "HTTPS_PROXY": server.url, "NO_PROXY": "127.0.0.1"}
        ).items():
            monkeypatch.setenv(name, value)
        yield server


def test_it_lands_an_item(box, model):
    model.script = [WRITE[model.agent], Say("Made it.")]
    box.configure("a", preset=model.agent).ua("loop")
    assert (box.results(), box.show("a.txt")) == (["a done"], "made")
    assert "Do a" in json.dumps(model.asked[0])
    assert "Ua-Tokens: 2100" in box.git("log", "-1", "qa/stable^")
    assert box.git("status", "--porcelain") == ""


def test_a_401_charges_no_item(box, model):
    model.script = [Refuse(401, {"message": "Incorrect API key provided: dummy.", "code": "invalid_api_key"})]
    assert "not logged in" in box.configure("a", preset=model.agent).ua("loop", code=75).err
    assert (bool(model.asked), box.results()) == (True, [])


def test_a_usage_limit_charges_no_item(box, model):
    error = {"type": "usage_limit_reached", "message": "Limit reached", "resets_at": int(time.time()) + 7200}
    model.script = [Refuse(429, error, {"retry-after": 7200})]
    said = box.configure("a", preset=model.agent, agent_timeout=20).ua("loop", code=75).err
    assert ("come back after" if model.agent == "codex" else "no item was charged") in said
    assert box.results() == []
