"""The environment of a job: ua's own, less credentials and all that points at the person's checkout."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from runner.workspace import places

_NAMED_LIKE_A_CREDENTIAL = re.compile(
    r"TOKEN(?!S|IZER)|SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY|CREDENTIAL|ASKPASS|._PWD$"
    r"|(^|_)(AUTH|COOKIE|DSN|JWT|KEY|PASS|PAT|WEBHOOK)(_|$)|^(OP|BW)_SESSION|^KUBECONFIG$"
    r"|^GIT_CONFIG_(COUNT|VALUE_|PARAMETERS)",  # CI passes its token in these, and git needs all of them or none
    re.IGNORECASE,
)
_URL_WITH_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
# What is short, a path, a number, or words with perhaps a number after them: `postgres`, `test-password-123`.
_ORDINARY = re.compile(r".{0,7}|[/~]\S*/\S*|[\d.]+|(?:[A-Z]?[a-z]{1,14}(?![a-z])[ ._-]?){1,4}\d{0,4}!?", re.DOTALL)
_SOCKETS = re.compile(
    r"SSH_AGENT_PID|GPG_AGENT_INFO|DBUS_\w+|(DOCKER|CONTAINER)_HOST|KRB5CCNAME|XDG_RUNTIME_DIR|XAUTHORITY"
    r"|(WAYLAND_)?DISPLAY|TMUX|VSCODE_\w+"
)
_OF_A_REGISTRY = re.compile(
    r"(NPM|NODE_AUTH|PNPM|YARN|BUN|COREPACK_NPM|PIP|UV|POETRY|PDM|CARGO_REGISTR(Y|IES)|BUNDLE|COMPOSER|NUGET)_|GOPROXY",
    re.IGNORECASE,
)
_OF_A_MODEL = re.compile(
    r"(AIDER|ANTHROPIC|AWS_BEARER_TOKEN|AZURE_(API|OPENAI)|CEREBRAS|CLAUDE|CODEBUDDY|CODEX|COHERE|DASHSCOPE|DEEPSEEK"
    r"|FIREWORKS|GEMINI|GOOGLE_(API|GEMINI|GENERATIVE)|GROQ|LITELLM|LLM|MINIMAX|MISTRAL|MOONSHOT|OLLAMA|OPENAI"
    r"|OPENCODE|OPENROUTER|PERPLEXITY|TOGETHER(AI)?|XAI|ZHIPU)_"
)
# Each would send a download or a build to a folder that the job cannot write.
_CACHE_VARIABLES = {
    "BUN_INSTALL_CACHE_DIR",
    "CARGO_TARGET_DIR",
    "COREPACK_HOME",
    "GOCACHE",
    "GOMODCACHE",
    "NPM_CONFIG_CACHE",
    "NUGET_PACKAGES",
    "PIP_CACHE_DIR",
    "PNPM_HOME",
    "POETRY_CACHE_DIR",
    "PRE_COMMIT_HOME",
    "UV_CACHE_DIR",
    "YARN_CACHE_FOLDER",
    "CCACHE_DIR",
    "PUB_CACHE",
    "GIT_CONFIG_GLOBAL",  # it gets a copy, in the usual place
    "GIT_CONFIG_SYSTEM",
    *places.MOVED_BY.values(),
}
# With these, a tool would install the job's code into the person's own environment.
_OWN_ENVIRONMENT = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "OLDPWD")


@dataclass(frozen=True)
class Allowed:
    """The credentials that one step keeps."""

    names: Sequence[str] = ()  # from the configuration; `*` stands for any text
    model_keys: bool = False
    registries: bool = False


def model_keys() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if _is_model_key(name)}


def registry_values() -> list[str]:
    named = {name: value for name, value in os.environ.items() if _OF_A_REGISTRY.match(name)}
    return [value for name, value in named.items() if not name.upper().endswith("_PROXY") and "PUBLISH" not in name]


def model_addresses(of_any_name: bool) -> str:
    """The values that may say where a model is."""
    named = {name: value for name, value in os.environ.items() if of_any_name or _OF_A_MODEL.match(name)}
    return "\n".join(f"{name}={value}" for name, value in named.items())


@cache
def withheld_credentials() -> dict[str, str]:
    """By value, the name of each credential that some step is kept from. An ordinary word is none."""
    found = {}
    for name, value in os.environ.items():
        if not _is_credential(name, value) or _SOCKETS.fullmatch(name):
            continue
        password = _URL_WITH_PASSWORD.search(value)
        secret = password[1] if password else value
        if not _ORDINARY.fullmatch(secret):
            found[secret] = name
    return found


def withheld(allowed: Allowed, secret_names: Collection[str], secret_values: Collection[str]) -> list[str]:
    """The names of the variables that a confined step does not get."""
    names = []
    for name, value in os.environ.items():
        if any(fnmatchcase(name, pattern) for pattern in allowed.names):
            continue
        if allowed.model_keys and _OF_A_MODEL.match(name):
            continue
        if allowed.registries and _OF_A_REGISTRY.match(name) and "PUBLISH" not in name and "PYPI_TOKEN" not in name:
            continue
        if name in secret_names or any(secret in value for secret in secret_values) or _is_credential(name, value):
            names.append(name)
    return sorted(names)


def _is_model_key(name: str) -> bool:
    return bool(_OF_A_MODEL.match(name) and re.search(r"(KEY|TOKEN|TOKEN_BEDROCK)$", name))


def _is_credential(name: str, value: str) -> bool:
    if _NAMED_LIKE_A_CREDENTIAL.search(name) or _SOCKETS.fullmatch(name):
        return True
    return bool(_URL_WITH_PASSWORD.search(value)) and not name.lower().endswith("_proxy")


def without_cache_variables(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name.upper() not in _CACHE_VARIABLES}


def without_paths_into(folders: Sequence[Path], opened: Sequence[Path]) -> dict[str, str]:
    """ua's environment, less each entry of PATH, PYTHONPATH or any other variable that leads into `folders`."""
    closed = tuple(f"{folder}/" for folder in folders if not Path.home().is_relative_to(folder))
    reopened = tuple(f"{folder}/" for folder in opened)

    def leads_there(entry: str) -> bool:
        if not entry.startswith("/"):
            return False
        forms = (f"{entry}/", f"{os.path.realpath(entry)}/")
        return any(form.startswith(closed) and not form.startswith(reopened) for form in forms)

    env = {}
    for name, value in os.environ.items():
        kept = [entry for entry in value.split(os.pathsep) if not leads_there(entry)]
        if kept and name not in _OWN_ENVIRONMENT:
            env[name] = os.pathsep.join(kept)
    return env


def for_proxy(port: int) -> dict[str, str]:
    """What sends the usual tools through the gateway, but for the job's own loopback."""
    url = f"http://127.0.0.1:{port}"
    variables = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), url) | {"NO_PROXY": "localhost,127.0.0.1,::1,0.0.0.0"}
    # These go before a tool's own file of settings, which may name a proxy that cannot be reached from inside.
    own = dict.fromkeys(("npm_config_proxy", "npm_config_https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"), url)
    return variables | {name.lower(): value for name, value in variables.items()} | own | {"NODE_USE_ENV_PROXY": "1"}


def without_proxy(env: Mapping[str, str]) -> dict[str, str]:
    """The gateway obeys this machine's, so a job need not know its password."""
    return {name: value for name, value in env.items() if not name.upper().endswith("_PROXY")}
