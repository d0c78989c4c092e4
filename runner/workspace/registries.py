"""The package registries that every job may reach: the public ones, and those that this machine's settings name."""

import os
import re
from functools import cache
from pathlib import Path

from runner.core import files
from runner.workspace import environment, places, tools
from runner.workspace.sandbox import hosts

PUBLIC = (
    # Python
    "pypi.org",
    "files.pythonhosted.org",
    "conda.anaconda.org",
    "repo.anaconda.com",
    # Node
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "repo.yarnpkg.com",
    "nodejs.org",  # for the headers that a native package is built against
    "jsr.io",
    "npm.jsr.io",
    # Rust
    "crates.io",
    "index.crates.io",
    "static.crates.io",
    # Go
    "proxy.golang.org",
    "sum.golang.org",
    # Java
    "repo.maven.apache.org",
    "repo1.maven.org",
    "plugins.gradle.org",
    "plugins-artifacts.gradle.org",
    "services.gradle.org",
    # Others
    "rubygems.org",
    "index.rubygems.org",
    "api.nuget.org",
    "repo.packagist.org",
    "repo.hex.pm",
    "pub.dev",
)
_SYSTEM_FILES = ("/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/npmrc", "/etc/uv/uv.toml", "/etc/maven/settings.xml")
_REMARKS = re.compile(r"^\s*[#;].*|<!--[\s\S]*?-->|(?:xmlns|xsi)[:\w]*=\"[^\"]*\"|^.*proxy\s*=\s*\S*$", re.MULTILINE)
_FOLDER = re.compile(r"file://(/[^\s\"'<>,;]+)|find-links\s*=\s*(/\S+)")


def reachable() -> tuple[str, ...]:
    return (*PUBLIC, *hosts.named_in(_settings(Path.home())))


def folders() -> list[str]:
    """Of the registries that are on this machine's own disk. A Python index has its packages beside `simple`."""
    named = [Path(url or links) for url, links in _FOLDER.findall(_settings(Path.home()))]
    mirrors = [folder.parent for folder in named if folder.name == "simple"]
    return [str(folder) for folder in (*named, *mirrors) if not tools.is_shared(folder)]


@cache
def _settings(_home: Path) -> str:
    texts = [places.text(name) for name in places.REGISTRY_FILES if name != ".netrc"]
    texts += [
        (files.read(Path(path)) or b"").decode(errors="replace") for path in _SYSTEM_FILES if os.access(path, os.R_OK)
    ]
    return _REMARKS.sub("", "\n".join([*texts, *environment.registry_values()]))
