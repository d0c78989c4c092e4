"""Finding the files under `workflows/`, and reading each once for as long as it stays the same."""

import json
import logging
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from runner.core import files
from runner.core.errors import SetupError
from runner.core.formats import schemas
from runner.core.formats.documents import MAX_YAML_BYTES, Document, Place, decode
from runner.core.formats.text import listing
from runner.core.project.project import FOLDER, Project, short

log = logging.getLogger(__name__)
_ROOT_KEY = re.compile(r"""^(\s*\{\s*| *)["']?(workflow|pipeline|scene_workflow_mapping)["']?\s*:""", re.MULTILINE)

Check = Callable[[Document], list[str]]  # raises on a fault, and returns warnings


@dataclass(frozen=True)
class Source:
    path: str
    data: bytes
    commit: str = ""  # that it was read from; empty for a file of the checkout

    @property
    def stem(self) -> str:
        return PurePosixPath(self.path).stem

    @cached_property
    def is_pipeline(self) -> bool:
        try:
            found = _ROOT_KEY.findall(decode(self.data, self.path, MAX_YAML_BYTES))
        except SetupError:
            return False
        # An x- key above the root key may hold one of these words too.
        _, outermost = min(found, key=lambda match: len(match[0]), default=("", ""))
        return bool(outermost == "pipeline")


def sources(project: Project) -> list[Source]:
    ref = project.workflows_source
    if not ref:
        return _in_checkout(project)
    objects = project.repo.objects
    commit = project.repo.require_commit(ref)
    found = []
    for path, blob in objects.walk(f"{commit}:{FOLDER}"):
        if _is_yaml(path):
            found.append(Source(f"{FOLDER}/{path}", objects.read(blob) or b"", commit))
    return found


def signature(project: Project) -> object:
    """Changes when the definitions do, and is quick to take."""
    ref = project.workflows_source
    if ref:
        return project.config, project.fault, project.repo.objects.id(f"{ref}:{FOLDER}")
    stamps = {path: files.stamp(path) for path in (project.repo.checkout / FOLDER).rglob("*")}
    return project.config, project.fault, stamps


def _in_checkout(project: Project) -> list[Source]:
    root = project.repo.checkout
    found = []
    for path in sorted((root / FOLDER).rglob("*")):
        if _is_yaml(path.name) and path.is_file():
            with path.open("rb") as file:
                data = file.read(MAX_YAML_BYTES + 1)
            found.append(Source(path.relative_to(root).as_posix(), data))
    return found


def _is_yaml(path: str) -> bool:
    """Editors' and macOS's hidden companions of a file are not definitions."""
    name = path.rpartition("/")[2]
    return name.lower().endswith((".yaml", ".yml")) and not name.startswith(".")


def mention_passed_over(project: Project, used: Iterable[Source]) -> None:
    ref = project.workflows_source
    if not ref:
        return
    used_lines = {source.path: source.data.splitlines() for source in used}
    differing = []
    for source in _in_checkout(project):
        if used_lines.get(source.path) != source.data.splitlines():
            differing.append(source.path)
    if differing:
        publish = "commit and push" if project.remote else "commit"
        log.warning(
            f"passing over your checkout's {listing(differing)}, since definitions come from "
            f"{short(ref)}; {publish} there, or pass --here"
        )


def checked(project: Project, source: Source, schema: str, check: Check, setting: object = "") -> tuple[Any, list[str]]:
    """The file's value and its warnings. `setting` is whatever else the check depends on."""

    def load_and_check() -> bytes:
        document = _load(source, schema)
        return json.dumps([document.value, check(document)]).encode()

    content = repr((source.path, setting)).encode() + source.data
    entry = schemas.cache_entry(project.repo.private, schema, content)
    value, warnings = json.loads(entry.get(load_and_check))
    return value, warnings


def _load(source: Source, schema: str) -> Document:
    from runner.core.formats.strict_yaml import load_yaml

    document = load_yaml(source.data, source.path, schemas.schema(schema))
    schemas.check(document, schema, _label_without_root_key)
    return document


def _label_without_root_key(place: Place) -> str:
    return schemas.dotted(place[1:] or place)
