"""Webhook deliveries: who may send one, and the run that it is recorded as before it is acknowledged."""

import base64
import hashlib
import hmac
import logging
import os
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl

from runner.core.errors import SetupError, UaError
from runner.core.formats.documents import decode, load_json, shallow
from runner.core.git import sharing
from runner.core.git.state import State, transact
from runner.core.project.project import Project, open_project
from runner.core.project.secrets import Secrets
from runner.pipelines import loader
from runner.pipelines.loader import Definitions
from runner.scheduler import upkeep
from runner.workflows.definition import inputs
from runner.workflows.definition.model import Trigger
from runner.workflows.lifecycle.create_run import Firing, QueueFull, fire, run_id
from runner.workflows.loading.catalog import WorkflowFile
from runner.workflows.store import payloads, runs
from runner.workflows.store.causes import Cause
from runner.workflows.store.runs import Run

log = logging.getLogger(__name__)
MAX_BODY = 5 * 2**20
WINDOW = 300  # seconds by which a signed time may differ from ours
# Under hmac_sha256 only the signed id counts, or a captured request could be replayed under a new one.
_ID_HEADERS = {
    "bearer": ("idempotency-key", "webhook-id", "x-github-delivery"),
    "hmac_sha256": ("webhook-id",),
    "github": ("x-github-delivery",),
}
_AFTER_A_PUSH = ("push", "create", "release", "pull_request")  # GitHub's events
_FETCH_PATIENCE = 5  # seconds; GitHub waits ten for its answer

Headers = Mapping[str, str]


class Rejected(Exception):
    def __init__(self, status: int, why: str) -> None:
        self.status = status
        self.why = why


def deliver(definitions: Definitions, name: str, headers: Headers, body: bytes) -> Run | None:
    """None answers a ping."""
    workflow_file = _find_webhook(definitions, name)
    trigger = _authenticate(definitions.project, workflow_file, headers, body)
    if trigger.signature == "github" and headers.get("x-github-event") == "ping":
        return None
    key = _delivery_id(trigger, headers)
    event = headers.get("x-github-event", "")
    if not re.fullmatch(r"[\w.-]{0,64}", event, re.ASCII):
        raise Rejected(400, "the header x-github-event is not the name of an event")
    if event in _AFTER_A_PUSH and definitions.project.remote:
        definitions = _fetched(definitions)
        workflow_file = _find_webhook(definitions, name)
    offered = {}
    if workflow_file.workflow.inputs:
        offered = _payload(headers, body)
    firing = Firing(Cause("webhook", event, event={"name": event}), key, offered)

    def change(state: State) -> Run:
        return _record(state, definitions.project, workflow_file, firing)

    repo = definitions.project.repo
    try:
        return transact(repo, f"webhook for {workflow_file.name}", change)
    except Exception:
        payloads.discard_own(State(repo), run_id(workflow_file.name, firing))
        raise


def _fetched(definitions: Definitions) -> Definitions:
    """The run is to be for the commit that the delivery tells of, and a server fetches only once a minute."""
    project = definitions.project
    try:
        upkeep.fetch(definitions, patience=_FETCH_PATIENCE)
        return loader.load(open_project(project.repo, project.here))
    except UaError as error:
        log.warning(f"{error.message}; going by the last fetch")
        return definitions


def _record(state: State, project: Project, workflow_file: WorkflowFile, firing: Firing) -> Run:
    if not sharing.ticks_here(state):
        raise Rejected(503, "another clone ticks; send it to that one")
    if not runs.find(state, run_id(workflow_file.name, firing)):
        try:
            inputs.require_acceptable(workflow_file.workflow, firing.offered)
        except SetupError as error:
            raise Rejected(422, error.message) from None
    try:
        return fire(state, project, workflow_file, firing)
    except QueueFull:
        raise Rejected(429, "its queue is full; send it again later") from None


def _find_webhook(definitions: Definitions, name: str) -> WorkflowFile:
    workflow_file = None
    with suppress(SetupError):
        workflow_file = definitions.catalog.get(name)
    if not workflow_file and definitions.catalog.errors:  # it may be one of those, and the sender should try again
        raise Rejected(503, "a workflow's file is invalid")
    if not workflow_file or not workflow_file.workflow.triggered_by("webhook"):
        raise Rejected(404, "there is no such webhook")
    return workflow_file


def _authenticate(project: Project, workflow_file: WorkflowFile, headers: Headers, body: bytes) -> Trigger:
    """The trigger whose secret the sender knows."""
    secrets = _secrets(project, int(time.time() // 60))
    any_has_value = False
    for trigger in workflow_file.workflow.triggered_by("webhook"):
        verify = _VERIFIERS[trigger.signature]
        for name in trigger.secret_names:
            try:
                secret = secrets.get(name)
            except SetupError:
                continue
            any_has_value = True
            if verify(secret.encode(errors="replace"), headers, body):
                return trigger
    if not any_has_value:
        raise Rejected(503, "its secret has no value")
    raise Rejected(401, "the signature or token is wrong, or too old")


def _delivery_id(trigger: Trigger, headers: Headers) -> str:
    names = _ID_HEADERS[trigger.signature]
    for name in names:
        value = headers.get(name)
        if value:
            return value
    if trigger.signature != "bearer":
        raise Rejected(400, f"the header {names[0]} is missing")
    return os.urandom(16).hex()


@lru_cache(maxsize=1)
def _secrets(project: Project, _minute: int) -> Secrets:
    """Read again each minute, so that a rotation needs no restart."""
    return Secrets(project.config.secrets, project.repo.root)


def _same(given: str, expected: bytes) -> bool:
    return hmac.compare_digest(given.encode("latin-1", errors="replace"), expected)


def _verify_bearer(secret: bytes, headers: Headers, _body: bytes) -> bool:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return _same(token.strip(), secret) and scheme.lower() == "bearer"


def _verify_github(secret: bytes, headers: Headers, body: bytes) -> bool:
    expected = "sha256=" + hmac.digest(secret, body, "sha256").hex()
    return _same(headers.get("x-hub-signature-256", ""), expected.encode())


def _verify_standard(secret: bytes, headers: Headers, body: bytes) -> bool:
    """Standard Webhooks."""
    sent_at = headers.get("webhook-timestamp", "")
    if not re.fullmatch(r"[0-9]{1,12}", sent_at) or abs(time.time() - int(sent_at)) > WINDOW:
        return False
    delivery_id = headers.get("webhook-id", "")
    signed = f"{delivery_id}.{sent_at}.".encode("latin-1") + body
    signatures = headers.get("webhook-signature", "").split()
    for key in _standard_keys(secret):
        expected = b"v1," + base64.b64encode(hmac.digest(key, signed, hashlib.sha256))
        if any(_same(signature, expected) for signature in signatures):
            return True
    return False


def _standard_keys(secret: bytes) -> list[bytes]:
    """Its secrets are base64, most often after `whsec_`; some senders use the text itself."""
    keys = [secret]
    encoded = secret.removeprefix(b"whsec_")
    padding = b"=" * (-len(encoded) % 4)
    with suppress(ValueError):
        keys.append(base64.b64decode(encoded + padding, validate=True))
    return [key for key in keys if key]


_VERIFIERS: dict[str, Callable[[bytes, Headers, bytes], bool]] = {
    "bearer": _verify_bearer,
    "github": _verify_github,
    "hmac_sha256": _verify_standard,
}


def _payload(headers: Headers, body: bytes) -> dict[str, Any]:
    try:
        value = _parse_body(decode(body, "the body"), headers.get("content-type", ""))
    except SetupError as error:
        raise Rejected(400, error.message) from None
    if not isinstance(value, dict):
        raise Rejected(400, "the body must be a JSON object")
    return value


def _parse_body(text: str, content_type: str) -> Any:
    """JSON, also as `curl -d` labels it; or a form, as GitHub can send."""
    is_form = "x-www-form-urlencoded" in content_type and not text.lstrip().startswith("{")
    if is_form:
        form = dict(parse_qsl(text))
        if not form.get("payload"):
            return form
        text = form["payload"]
    if not text.strip():
        return {}
    return shallow(load_json(text, "the body").value, "the body")
