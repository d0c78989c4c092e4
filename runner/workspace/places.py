"""Where tools keep keys, settings and downloads. Names are relative to the home folder."""

import os
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from runner.core import files

# No job reads these.
KEY_STORES = (
    # ssh, gpg and password stores
    ".1password",
    ".config/1Password",
    ".config/Bitwarden",
    ".config/Bitwarden CLI",
    ".config/age",
    ".config/op",
    ".config/sops",
    ".gnupg",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    ".local/share/python_keyring",
    ".password-store",
    ".pki",
    ".ssh",
    ".vault-token",
    "Library/Keychains",
    # clouds, services and databases
    ".aws",
    ".azure",
    ".boto",
    ".cache/huggingface/token",
    ".config/.wrangler",
    ".config/configstore",
    ".config/doctl",
    ".config/gcloud",
    ".config/hcloud",
    ".config/netlify",
    ".config/rclone",
    ".config/stripe",
    ".fly/config.yml",
    ".my.cnf",
    ".oci",
    ".pgpass",
    ".pulumi/credentials.json",
    ".s3cfg",
    ".terraform.d/credentials.tfrc.json",
    ".terraformrc",
    # forges, and publishing
    ".config/gh",
    ".config/git/credentials",
    ".config/github-copilot",
    ".config/glab-cli",
    ".config/hub",
    ".config/tea",
    ".cache/git/credential",
    ".git-credential-cache",
    ".git-credentials",
    ".pypirc",
    # containers
    ".colima",
    ".config/containers",
    ".config/helm",
    ".docker",
    ".kube",
    ".orbstack",
    # browsers and mail
    ".config/BraveSoftware",
    ".config/chromium",
    ".config/google-chrome",
    ".config/microsoft-edge",
    ".config/mozilla",
    ".mozilla",
    ".thunderbird",
    ".var/app",
    "Library/Application Support/BraveSoftware",
    "Library/Application Support/Firefox",
    "Library/Application Support/Google/Chrome",
    "Library/Application Support/Microsoft Edge",
    "Library/Cookies",
    "Library/Safari",
    "snap/chromium",
    "snap/firefox",
    # what was typed into a shell
    ".Xauthority",
    ".bash_history",
    ".local/share/fish/fish_history",
    ".zsh_history",
    # agents' logins and conversations; each agent gets its own back
    ".aider",
    ".aider.conf.yml",
    ".claude",
    ".claude.json",
    ".codebuddy",
    ".codex",
    ".config/opencode",
    ".env",
    ".gemini",
    ".local/share/CodeBuddyExtension",
    ".local/share/opencode",
    ".local/state/opencode",
    "Library/Application Support/CodeBuddyExtension",
)
# The same, in the system's folders. Most are closed to all but root anyway.
SYSTEM_KEYS = (
    "/etc/environment",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/letsencrypt",
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/ssh",
    "/etc/ssl/private",
    "/etc/wireguard",
    "/Library/Keychains",
)
# Every job reads these: installed tools, and the settings that choose among them.
TOOLS = (
    ".asdf",
    ".bun/bin",
    ".cargo/bin",
    ".cargo/env",
    ".config/git/attributes",
    ".config/git/ignore",
    ".config/mise/config.toml",
    ".config/pypoetry/config.toml",
    ".dotnet/sdk",
    ".fnm",
    ".gem/ruby",
    ".ghcup",
    ".goenv",
    ".jdks",
    ".jenv",
    ".local/lib",
    ".local/share/fnm",
    ".local/share/gem",
    ".local/share/mise",
    ".local/share/pypoetry",
    ".local/share/uv/python",
    ".m2/toolchains.xml",
    ".mix/archives",
    ".nix-profile",
    ".nodenv",
    ".nvm",
    ".opam",
    ".pyenv",
    ".python-version",
    ".rbenv",
    ".rustup",
    ".rvm",
    ".sdkman",
    ".tool-versions",
    ".volta",
    "Library/Java",
    "Library/Python",
)
# Browsers for tests. A job gets each one in these folders, and can lock or add to its own copy of the folder.
BROWSERS = tuple(
    f"{'Library/Caches' if sys.platform == 'darwin' else '.cache'}/{name}"
    for name in ("Cypress", "ms-playwright", "ms-playwright-go", "puppeteer", "selenium")
)
# Through these, a job could have a service outside the sandbox act for it.
SOCKETS = (
    "/run/containerd",
    "/run/dbus",
    "/run/docker.sock",
    "/run/podman",
    "/run/systemd/private",
    "/var/run/docker.sock",
)
# Package registries' settings. One that holds a credential reaches `setup` alone.
REGISTRY_FILES = (
    ".bundle/config",
    ".bunfig.toml",
    ".cargo/config",
    ".cargo/config.toml",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".condarc",
    ".config/composer/auth.json",
    ".config/go/env",
    ".config/pip/pip.conf",
    ".config/pnpm/auth.ini",
    ".config/pnpm/rc",
    ".config/pypoetry/auth.toml",
    ".config/uv/uv.toml",
    ".gem/credentials",
    ".gradle/gradle.properties",
    ".local/share/uv/credentials/credentials.toml",
    ".m2/settings.xml",
    ".netrc",
    ".npmrc",
    ".nuget/NuGet/NuGet.Config",
    ".pip/pip.conf",
    ".yarnrc",
    ".yarnrc.yml",
)
_GIT_SETTINGS = "/etc/gitconfig"
_CREDENTIAL = re.compile(rb"auth|passw|token|secret|api.?key|oauth|://[^/\s]+@|^BUNDLE_\w+__", re.I | re.M)

# In a job these lead to ua's own caches, which last from job to job.
CACHE_FOLDERS = (
    "Library/Caches" if sys.platform == "darwin" else ".cache",
    ".bun/install/cache",
    ".bundle/cache",
    ".cargo/git",
    ".cargo/registry",
    ".ccache",
    ".gradle/caches",
    ".gradle/wrapper",
    ".hex/packages",
    ".ivy2/cache",
    ".local/share/pnpm",
    ".m2/repository",
    ".m2/wrapper",
    ".npm",
    ".nuget/packages",
    ".pub-cache",
    ".yarn/berry",
    "go/pkg",
)
CACHE_FILES = (".cargo/.global-cache", ".cargo/.package-cache", ".cargo/.package-cache-mutate")
# Where the first of those must hold links too, as to browsers, these are the parts of it that last.
IN_CACHE = ("composer", "coursier", "go-build", "node", "pip", "pnpm", "pre-commit", "pypoetry", "uv", "yarn")
UV_PYTHONS = ".local/share/uv/python"  # the user's own if there are any, and otherwise a cache
# In a job these start empty, whatever is opened around them, since their tools must write there.
SCRATCH = (".config/go/telemetry", ".gradle", ".local/share/uv/tools", ".local/state")

# The variable that moves each folder. A job gets the folder in its usual place, and not the variable.
MOVED_BY = {
    ".cache": "XDG_CACHE_HOME",
    ".cargo": "CARGO_HOME",
    ".claude": "CLAUDE_CONFIG_DIR",
    ".codebuddy": "CODEBUDDY_CONFIG_DIR",
    ".codex": "CODEX_HOME",
    ".config": "XDG_CONFIG_HOME",
    ".docker": "DOCKER_CONFIG",
    ".gnupg": "GNUPGHOME",
    ".gradle": "GRADLE_USER_HOME",
    ".local/share": "XDG_DATA_HOME",
    ".local/state": "XDG_STATE_HOME",
    ".netrc": "NETRC",
    ".npmrc": "NPM_CONFIG_USERCONFIG",
    "go": "GOPATH",
}


@cache
def real(name: str) -> str:
    """Where the user really has what is usually at `name`."""
    if name == ".claude.json" and os.environ.get("CLAUDE_CONFIG_DIR"):
        name = ".claude/.claude.json"
    for folder, variable in MOVED_BY.items():
        if f"{name}/".startswith(f"{folder}/") and os.environ.get(variable):
            return os.environ[variable] + name.removeprefix(folder)
    return usual(name)


@cache
def usual(name: str) -> str:
    return f"{Path.home()}/{name}"


def exists(name: str) -> bool:
    return os.access(real(name), os.F_OK)


def text(name: str) -> str:
    """Of a file of settings; empty if there is none that can be read."""
    with suppress(OSError):
        return files.head(Path(real(name)), 2**20).decode(errors="replace")
    return ""


def registry_credentials() -> list[str]:
    """The names of the registries' files that hold a credential."""
    return [name for name in REGISTRY_FILES if _holds_credential(real(name))]


def system_keys() -> list[str]:
    """Git fails on settings that it cannot read, and build tools drop the variable that has it skip them."""
    hidden = [path for path in SYSTEM_KEYS if os.access(path, os.R_OK)]
    return [*hidden, _GIT_SETTINGS] if _holds_credential(_GIT_SETTINGS) else hidden


def _holds_credential(path: str) -> bool:
    return os.access(path, os.R_OK) and bool(_CREDENTIAL.search(files.head(Path(path), 2**20)))
