"""Aider. It prints text only, and exits 0 whatever became of the call."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from runner.agents.output.reply import CallOutcome, Reply
from runner.agents.presets import providers
from runner.agents.presets.acts import Act, ActKind, joined, printed
from runner.agents.presets.preset import CallRequest, Options, Preset, total
from runner.agents.presets.trouble import trouble
from runner.core import files
from runner.core.errors import SetupError
from runner.workspace.home import AgentNeeds

_OFF = (
    "auto-commits",
    "dirty-commits",
    "gitignore",
    "analytics",
    "check-update",
    "pretty",
    "detect-urls",
    "fancy-input",
    "show-release-notes",
)
_MOST_QUESTIONS = 1000
_USAGE = re.compile(
    r"^Tokens: (?P<sent>\S+) sent,"
    r"[^.]*?(?:\.\d[^.]*?)*"  # other counts, such as "1.2k cache hit,"
    r"(?P<received>\S+)\s+received\."
    r"(?:\s+Cost:\s+\S+\s+message,\s+\$(?P<session_cost>[\d.]+)\s+session\.)?",
    re.MULTILINE,
)
_USAGE_LINE = re.compile(r"^Tokens: \S+ sent,.*$", re.MULTILINE)
_BANNER = re.compile(r"^Aider v\d", re.MULTILINE)
_DEED = re.compile(r"(?:^|(?<=\]: ))(Applied edit to|Running) (.+)$", re.MULTILINE)  # it may follow a question
_ERROR = re.compile(r"^litellm\.\w+", re.MULTILINE)
_EDIT = "<<<<<<< SEARCH"
_REFUSED = "The LLM did not conform to the edit format"
_EDITS_TRIED = re.compile(f"(Applied edit to |{_REFUSED})")
_ABOUT_ADDED_FILES = """
If you are told that files were added to the chat, your last reply was dropped, and none of its edits was made.
Then give your whole reply again.
"""


def _options(request: CallRequest) -> Options:
    message = request.folder / "message.md"
    message.write_text(request.prompt + _ABOUT_ADDED_FILES, encoding="utf-8", errors="replace")
    options: dict[str, list[str]] = {"--message-file": [str(message)]}
    if not request.may_run_anything:
        options["--yes-always"] = []  # which says yes to all but running a command
    if request.read_only:
        options["--chat-mode"] = ["ask"]
    for name in _OFF:
        options[f"--no-{name}"] = []
    return options


def _env(_request: CallRequest) -> dict[str, str]:
    return {
        "BROWSER": "true",  # a yes would otherwise open its documentation
        "COLUMNS": "100000",  # or it would break the lines of an answer that is not streamed
    }


def _answers(request: CallRequest) -> Path:
    """It runs a command only on a yes that it has read."""
    path = request.folder / "answers"
    path.write_text("y\n" * _MOST_QUESTIONS)
    return path


def _check_opening(stdout: str) -> None:
    """With no model it starts a login, and waits for a browser."""
    before_banner = stdout.partition("Aider v")[0]
    if "No LLM model was specified" in before_banner:
        raise SetupError("Aider has no model and no key", "set a key such as OPENAI_API_KEY, or pass --model in `args`")


def read(stdout: str, code: int) -> Reply | None:
    if "Aider v" not in stdout:
        return None
    usages = list(_USAGE.finditer(stdout))  # one follows each answer of the model
    reply = _ending(stdout, code, usages)
    return replace(reply, tokens=_tokens(usages), cost=_cost(usages))


def _ending(stdout: str, code: int, usages: list[re.Match[str]]) -> Reply:
    after_answers = stdout
    if usages:
        after_answers = stdout[usages[-1].end() :]
    errors = list(_ERROR.finditer(after_answers))
    if errors:
        last_error = after_answers[errors[-1].start() :]
        return trouble(" ".join(last_error.split()))
    if not usages:
        return Reply(CallOutcome.FAILED, stdout.strip())
    outcome = CallOutcome.FINISHED if code == 0 else CallOutcome.FAILED
    answers = _model_answers(stdout, usages)
    message = answers[-1].strip()
    dropped = _dropped_answer(stdout)
    if dropped and not Reply(outcome, message).json:
        message = f"{dropped.strip()}\n\n{message}"
    return Reply(outcome, message)


def _model_answers(stdout: str, usages: list[re.Match[str]]) -> list[str]:
    """Each starts with whatever Aider printed about the one before."""
    _banner, _, first = stdout[: usages[0].start()].strip().partition("\n\n")
    later = [stdout[before.end() : usage.start()] for before, usage in pairwise(usages)]
    return [first, *later]


def _dropped_answer(stdout: str) -> str:
    """An answer that names a file outside the chat is taken for a request to add it, and its edits are not made."""
    usages = list(_USAGE.finditer(stdout))
    if not usages:
        return ""
    for usage, answer in reversed(list(zip(usages, _model_answers(stdout, usages), strict=True))):
        if _EDITS_TRIED.search(stdout, usage.end()):
            return ""
        if _EDIT in answer and _REFUSED not in answer:  # a refusal quotes the edits that failed
            return answer
    return ""


def _apply_dropped_edits(request: CallRequest, stdout: str) -> list[str]:
    dropped = _dropped_answer(stdout)
    if request.read_only or not dropped:
        return []
    path = request.folder / "dropped.md"
    files.replace(path, dropped)
    return ["--apply", str(path)]


def _tokens(usages: list[re.Match[str]]) -> int | None:
    counts = []
    for usage in usages:
        counts.append(_count(usage["sent"]))
        counts.append(_count(usage["received"]))
    tokens: int | None = total(counts)
    return tokens


def _count(text: str) -> int | None:
    """As in "50" or "1.5k"."""
    found = re.fullmatch(r"(?P<number>\d+(?:\.\d+)?)(?P<thousands>k?)", text)
    if not found:
        return None
    number = float(found["number"])
    if found["thousands"]:
        number *= 1000
    return round(number)


def _cost(usages: list[re.Match[str]]) -> float | None:
    if usages and usages[-1]["session_cost"]:
        return float(usages[-1]["session_cost"])
    return None


def _acts(output: str) -> list[Act] | None:
    """Its banner comes first. Then each answer of the model ends at a line of usage, and what came of it follows."""
    before, version, rest = output.partition("Aider v")
    if not version or not _BANNER.search(output):
        return None
    banner, _, rest = rest.partition("\n\n")
    first, *later = _USAGE_LINE.split(rest)
    acts = [printed(before + version + banner), *_answer_acts(first, is_whole=bool(later))]
    for number, text in enumerate(later, 1):
        acts += _acts_after_answer(text, has_answer=number < len(later))
    return joined(acts)


def _answer_acts(text: str, is_whole: bool) -> Iterator[Act]:
    error = _ERROR.search(text)
    if error and not is_whole:
        yield printed(text[: error.start()])
        yield Act(ActKind.ERROR, text[error.start() :])
    else:
        yield Act(ActKind.SAID, text)


def _acts_after_answer(text: str, has_answer: bool) -> Iterator[Act]:
    """Nothing marks where a command's output ends and the next answer begins, so that stays with the output."""
    first, *deeds = _DEED.split(text)
    yield Act(ActKind.SAID, first) if has_answer and not deeds else printed(first)
    for verb, subject, following in zip(deeds[::3], deeds[1::3], deeds[2::3], strict=True):
        if verb == "Running":
            yield Act(ActKind.RAN, subject, following)
        else:
            yield Act(ActKind.EDITED, subject)
            yield printed(following)


AIDER = Preset(
    program=["aider"],
    options=_options,
    read=read,
    acts=_acts,
    needs=AgentNeeds(
        settings=(".aider", ".aider.conf.yml", ".env"),
        hosts=providers.USUAL,
        needless_hosts=("raw.githubusercontent.com",),
    ),
    env=_env,
    stdin=_answers,
    check_opening=_check_opening,
    sequel=_apply_dropped_edits,
    synonyms={"--edit-format": "--chat-mode", "--architect": "--chat-mode"},
    runs_commands=False,
    litter=[".aider*"],
)
