"""No secret may be pushed: neither one that ua knows, nor what a variable's name or the scanner suggests is a key."""

import base64
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from runner.checks import scanner
from runner.checks.inputs import ChangeInput
from runner.core.failure import FailedAt, Failure
from runner.core.formats.text import listing, one_line
from runner.core.git.diff import ChangedFile, Diff
from runner.core.process.output import MASK, forms, masked
from runner.core.project.secrets import MIN_LENGTH
from runner.workspace import environment


@dataclass(frozen=True)
class Found:
    value: bytes
    what: str  # names the secret, and never quotes it
    is_known: bool  # and not just a guess


@dataclass(frozen=True)
class Leak:
    path: str
    in_name: bool
    secret: Found

    def __str__(self) -> str:
        if self.in_name:
            return f"a file's name holds {self.secret.what}"
        return f"{one_line(self.path)} holds {self.secret.what}"


def check(change: ChangeInput) -> Failure | None:
    return objection(leaks(change.diff, change.known_secrets))


def leaks(diff: Diff, known: Mapping[str, str]) -> list[Leak]:
    """`known` gives each secret's value, and the words that name it."""
    found = []
    for file in diff.files:
        if file.is_new and (secret := next(_secrets_in(os.fsencode(file.path), known), None)):
            found.append(Leak(file.path, True, secret))
    for file in diff.written:
        if secret := _added_secret(diff, file, known):
            found.append(Leak(file.path, False, secret))
    return found


def objection(found: list[Leak]) -> Failure | None:
    if not found:
        return None
    step = FailedAt.SECRETS if any(leak.secret.is_known for leak in found) else FailedAt.SUSPECTED_SECRET
    named = {leak.path for leak in found if leak.in_name}
    quotable = [leak for leak in found if leak.in_name or leak.path not in named]
    advice = "Take it out. Code reads a secret from the environment, and a test makes its key up when it runs."
    return Failure(step, listing(map(str, quotable), 3), "\n".join([*(leak.path for leak in quotable), advice]))


def describe(data: bytes, known: Mapping[str, str]) -> str:
    """Words for the first secret in `data`; empty if it has none."""
    return next((secret.what for secret in _secrets_in(data, known)), "")


def redacted(text: str, known: Mapping[str, str]) -> str:
    """An agent's words as they may go into git."""
    if not text:
        return text
    data = masked(text, known).encode()
    for secret in list(_secrets_in(data, known)):
        data = data.replace(secret.value, MASK)
    hidden_in_it = describe(data, known)
    if hidden_in_it:
        return f"(left out, since it holds {hidden_in_it})"
    return data.decode(errors="replace")


def _added_secret(diff: Diff, file: ChangedFile, known: Mapping[str, str]) -> Found | None:
    """A known one, if there is any."""
    suspected = None
    for piece in diff.pushed_content(file):
        for secret in _secrets_in(piece, known):
            if suspected and not secret.is_known:
                break
            if secret.value in diff.old_content(file) or _was_in_tree(diff, secret.value):
                continue
            if secret.is_known:
                return secret
            suspected = secret
    return suspected


def _secrets_in(data: bytes, known: Mapping[str, str]) -> Iterator[Found]:
    """The known ones come first."""
    for secret, what in known.items():
        if len(secret) >= MIN_LENGTH:
            yield from (Found(form, what, is_known=True) for form in _forms(secret) if form in data)
    for value, name in environment.withheld_credentials().items():
        yield from (Found(form, f"the value of {name}", is_known=False) for form in _forms(value) if form in data)
    for suspect in scanner.suspects(data):
        if suspect.value.encode() in data or not suspect.value.isascii():
            yield Found(suspect.value.encode(), f"what looks like a key ({suspect.kind})", is_known=False)
        else:  # it was found in base64 or UTF-16
            what = f"what looks like an encoded key ({suspect.kind})"
            yield Found(_encoded_form(suspect.value, data), what, is_known=False)


def _encoded_form(value: str, data: bytes) -> bytes:
    return next((form for form in _forms(value) if form in data), value.encode())


def _forms(secret: str) -> set[bytes]:
    data = secret.encode(errors="replace")
    found = {*forms(secret), secret.encode("utf-16-le", errors="replace")[:-1]}
    for skipped in range(3):  # base64 spells it in three ways, by where in the text it starts
        whole = (len(data) - skipped) // 3 * 3
        found.add(base64.b64encode(data[skipped : skipped + whole]))
    return {form for form in found if len(form) >= MIN_LENGTH}


def _was_in_tree(diff: Diff, value: bytes) -> bool:
    """A test's made-up key that moves to another file is no leak."""
    longest_line = max(value.splitlines(), key=len)
    if b"\0" in longest_line:
        return False
    search = ("grep", "--quiet", "--text", "--fixed-strings", "--no-recurse-submodules", "-f", "-", diff.old)
    return diff.repo.git.attempt(*search, input=longest_line).code == 0
