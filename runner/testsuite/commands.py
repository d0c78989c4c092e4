"""Finding a known runner in the gate, to have it report each test, and to derive a command for a few files."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from runner.core.formats import templates
from runner.core.git.tracked import Tracked
from runner.core.process.shell.lexer import ASSIGNMENT, EXPANSION, Script, Unreadable, Word
from runner.core.process.shell.programs import program_name, unwrapped, without_assignments
from runner.testsuite.runners import RUNNERS, Runner

_LAUNCHER = r"(?:(?:python[\d.]*|coverage)(?: \S+)*? -m |(?:c8|nyc|yarn|pnpm|bunx)(?: -\S+)* )?"
_PACKAGE_SCRIPT = re.compile(r"(?:npm (?:run |(?=test))|(?:pnpm|yarn) (?:run )?|bun run )([\w:.-]+)(?: -s| --silent)?")
_SETS_VARIABLES = (".", "source", "export", "unset")
_CHANGES_FOLDER = ("cd", "pushd")
_INSTALLED_PROGRAMS = 'export PATH="$PWD/node_modules/.bin:$PATH"'
_DEEPEST_SCRIPT = 4


@dataclass(frozen=True)
class _Command:
    script: str
    words: list[Word]  # with the assignments that lead it

    @property
    def program(self) -> str:
        words = without_assignments(self.words)
        return words[0].text if words else ""

    @property
    def end(self) -> int:
        return self.words[-1].end

    def source(self, words: Sequence[Word]) -> str:
        return " ".join(self.script[word.start : word.end] for word in words)


@dataclass(frozen=True)
class _Call:
    """A command that starts a known runner."""

    runner: Runner
    command: _Command
    start: list[Word]  # up to the runner's own name
    arguments: list[Word]


@dataclass(frozen=True)
class _Scene:
    """What the commands before one have set up for it."""

    tracked: Tracked  # from the current folder
    folder: str = ""
    commands: tuple[str, ...] = ()

    def after(self, *commands: str) -> "_Scene":
        return replace(self, commands=tuple(dict.fromkeys([*self.commands, *commands])))


def with_reports(script: str, tracked: Tracked) -> str:
    """The script, with each runner that is in plain sight told to report every test."""
    insertions = []
    for number, (scene, command) in enumerate(_in_scenes(script, _Scene(tracked))):
        file = f'"$UA_RESULTS"/ua-{number}-"${{RANDOM-}}"'  # a loop may run it more than once
        call = _call(command)
        if call:
            options = _report_options(call, scene.tracked if scene else tracked)
            insertions.append((call.start[-1].end, options.replace("FILE", file)))
        elif scene:
            insertions.append((command.end, _options_for_package_script(command, scene.tracked).replace("FILE", file)))
    for at, options in sorted(insertions, reverse=True):
        if options:
            script = f"{script[:at]} {options}{script[at:]}"
    return script


def derived(gate: str, paths: Sequence[str], tracked: Tracked) -> str:
    """A `run_tests` for these files: the gate's own runner, less all that the gate does besides.

    It is empty if no runner fits, or several do, since each of those may run only some of a file's tests.
    """
    fitting = [(scene, call) for scene, call in _calls(gate, _Scene(tracked)) if _takes(scene, call, paths)]
    if len(fitting) != 1:
        return ""
    [(scene, call)] = fitting
    if not scene or not call.runner.only_these:
        return ""
    return " && ".join([*scene.commands, _for_some_files(call, scene.tracked)])


def runner_of(script: str, tracked: Tracked) -> Runner | None:
    return next((call.runner for _, call in _calls(script, _Scene(tracked))), None)


def changes_folder(script: str) -> bool:
    return any(command.program in _CHANGES_FOLDER for command in _commands(script))


def filled(run_tests: str, words: Sequence[str]) -> str:
    """The words become the script's arguments, so that no file's name is read as shell."""
    return f"set -- {shlex.join(words)}; " + templates.fill(run_tests, lambda _: '"$@"')


def _commands(script: str) -> list[_Command]:
    if not script:
        return []
    try:
        found = Script(script).commands
    except Unreadable:
        return []
    return [_Command(script, command.words) for command in found if command.words and not command.is_pattern]


def _call(command: _Command) -> _Call | None:
    words = unwrapped(without_assignments(command.words))
    if not words:
        return None
    texts = [program_name(words[0]), *(word.text for word in words[1:])]
    line = " ".join("_".join(text.split()) or "_" for text in texts)
    for runner in RUNNERS:
        found = re.match(rf"{_LAUNCHER}(?:{runner.command})(?= |$)", line)
        if found:
            at = command.words.index(words[0]) + len(found[0].split())
            return _Call(runner, command, command.words[:at], command.words[at:])
    return None


def _takes(scene: _Scene | None, call: _Call, paths: Sequence[str]) -> bool:
    folder = scene.folder if scene else ""
    return all(path.startswith(folder) and re.fullmatch(call.runner.files, path) for path in paths)


def _in_scenes(script: str, scene: _Scene | None) -> Iterator[tuple[_Scene | None, _Command]]:
    """A scene is None once there is no telling which folder the script is in."""
    for command in _commands(script):
        yield scene, command
        if not scene:
            continue
        if command.program in _CHANGES_FOLDER:
            scene = _entered(scene, command)
        elif not command.program or command.program in _SETS_VARIABLES:
            scene = scene.after(command.source(command.words))


def _entered(scene: _Scene, cd: _Command) -> _Scene | None:
    """Only a first, plain step into a tracked folder is followed. A subshell would end it unseen."""
    name = posixpath.normpath(cd.words[-1].text)
    if scene.folder or len(cd.words) != 2 or "(" in cd.script or not re.fullmatch(r"\w[\w./-]*", name):
        return None
    inside = scene.tracked.inside(name)
    if not inside:
        return None
    return _Scene(inside, f"{name}/", (*scene.commands, cd.source(cd.words)))


def _calls(script: str, start: _Scene, depth: int = 0) -> Iterator[tuple[_Scene | None, _Call]]:
    """Also those in the scripts of package.json that it runs."""
    for scene, command in _in_scenes(script, start):
        call = _call(command)
        if call:
            yield scene, call
        elif scene and depth < _DEEPEST_SCRIPT:
            exports = [f"export {command.source([word])}" for word in command.words if ASSIGNMENT.match(word.text)]
            inner = _package_script(command, scene.tracked)
            yield from _calls(inner, scene.after(*exports, _INSTALLED_PROGRAMS), depth + 1)


def _package_script(command: _Command, tracked: Tracked) -> str:
    """What `npm test` or its like runs. Empty for any other command."""
    found = _PACKAGE_SCRIPT.fullmatch(" ".join(word.text for word in without_assignments(command.words)))
    if not found:
        return ""
    try:
        return str(json.loads(tracked.text("package.json"))["scripts"][found[1]])
    except (ValueError, LookupError, TypeError):
        return ""


def _report_options(call: _Call, tracked: Tracked) -> str:
    runner = call.runner
    texts = [call.command.source(call.command.words), *map(tracked.text, runner.settings)]
    if runner.has_own_report and any(re.search(runner.has_own_report, text) for text in texts):
        return ""
    return runner.report


def _options_for_package_script(command: _Command, tracked: Tracked) -> str:
    """A package manager adds its further arguments to the end of the script, so the runner must come last."""
    script = _package_script(command, tracked).rstrip()
    last = next((inner for inner in _commands(script) if inner.end == len(script)), None)
    call = _call(last) if last else None
    if not call or any(word.text == "--" for word in call.arguments):
        return ""
    options = _report_options(call, tracked)
    if options and command.program == "npm":
        return f"-- {options}"
    return options


def _for_some_files(call: _Call, tracked: Tracked) -> str:
    texts = [word.text for word in call.arguments]
    own_end = texts.index("--") if "--" in texts else len(texts)  # cargo hands what follows to the tests
    options = []
    for previous, word in zip(["", *texts], call.arguments[:own_end], strict=False):
        if previous in call.runner.options_with_path or not _names_tests(word.text, tracked):
            options.append(word)
    source = call.command.source
    parts = [source(call.start), source(options), call.runner.only_these, source(call.arguments[own_end:])]
    return " ".join(filter(None, parts))


def _names_tests(text: str, tracked: Tracked) -> bool:
    if text.startswith("-") or EXPANSION in text:
        return False
    if text in (".", "./") or "*" in text or text.endswith("..."):
        return True
    return tracked.has(text.removeprefix("./").rstrip("/"))
