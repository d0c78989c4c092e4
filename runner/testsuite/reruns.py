"""Running tests again in a checkout that is set up already, with some of its files swapped for others."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from runner.core.git.diff import Diff
from runner.core.git.tracked import Tracked
from runner.core.git.trees import Entry
from runner.testsuite import commands
from runner.testsuite.results import Results, Run
from runner.testsuite.running import run_tests
from runner.workspace.steps import Steps

GARBAGE = b"BROKEN on purpose by ua (((\n"
_NOTHING_TO_RUN = Run(exited_well=True, results=Results(count=0))
_BUILT_BEFORE_IT_RUNS = (".c", ".cc", ".cpp", ".cs", ".cts", ".cxx", ".java", ".kt", ".mts", ".swift", ".ts", ".tsx")


@dataclass(frozen=True)
class Selection:
    """Some test files, and the command that runs them."""

    run_tests: str
    paths: Sequence[str]


class Reruns:
    def __init__(self, steps: Steps, commit: str) -> None:
        """`commit` is what the job has laid out."""
        self.steps = steps
        self._commit = commit
        self._repo = steps.project.repo
        self._config = steps.project.config
        self._tracked = Tracked(self._repo, commit)
        self._tree = self._repo.objects.tree(commit)
        self._laid_out = self._tree
        self._file_time = time.time()

    def selection(self, paths: Sequence[str]) -> Selection | None:
        """None if only the whole gate can run these."""
        run_tests = self._config.run_tests or commands.derived(self._config.gate, paths, self._tracked)
        if not run_tests or not any(map(self._tracked.has, paths)):
            return None
        return Selection(run_tests, paths)

    def run(self, what: str, selection: Selection | None, tree: str, timeout: float | None = None) -> Run:
        """With no selection, it runs the whole gate."""
        script = self._script(selection, tree) if selection else self._config.gate
        if not script:
            return _NOTHING_TO_RUN
        self.steps.end_daemons_of_gate()  # a server that an earlier run left would hold its port, and the old code
        self._lay_out(tree)
        _, run = run_tests(self.steps, what, script, self._commit, timeout)
        return run

    def run_quietly(self, selection: Selection | None, tree: str, timeout: float | None = None) -> Run:
        """For broken code, whose output would only bury the rest of the transcript."""
        transcript = self.steps.transcript
        self.steps.transcript = replace(transcript, file=self.steps.folders.scratch / "quiet.log")
        try:
            return self.run("tests", selection, tree, timeout)
        finally:
            self.steps.transcript = transcript

    def notices_broken(self, selection: Selection | None, paths: Iterable[str]) -> bool:
        return not self.run_broken(selection, paths).is_green

    def run_broken(self, selection: Selection | None, paths: Iterable[str]) -> Run:
        return self.run_quietly(selection, self.tree_with(dict.fromkeys(paths, GARBAGE)))

    def tree_with(self, contents: Mapping[str, bytes]) -> str:
        """The job's own tree, with other contents in these files."""
        objects = self._repo.objects
        entries: dict[str, Entry | None] = {}
        for path, content in contents.items():
            present = objects.entry_at(self._tree, path)
            assert present
            entries[path] = Entry(present.mode, objects.write(content))
        return objects.edit(self._tree, entries)

    def setup_may_have_built(self, paths: Sequence[str]) -> bool:
        """The gate would then run what `setup` made of these test files, whatever they hold now."""
        if not self._config.setup or not paths:
            return False
        if any(path.endswith(_BUILT_BEFORE_IT_RUNS) for path in paths):
            return True
        namesakes = [f":(glob)**/{PurePosixPath(path).stem}{end}" for path in paths for end in ("", ".*")]
        elsewhere = ("--exclude=__pycache__", "--exclude=node_modules")
        return bool(self.steps.checkout.git("ls-files", "--others", *elsewhere, "--", *namesakes))

    def restore(self) -> None:
        self._lay_out(self._tree)

    def _script(self, selection: Selection, tree: str) -> str:
        """Empty if the tree has none of the files."""
        runner = commands.runner_of(selection.run_tests, self._tracked)
        units = sorted({runner.unit(path) if runner else path for path in selection.paths})
        present = list(filter(Tracked(self._repo, tree).has, units))
        if not present:
            return ""
        if commands.changes_folder(selection.run_tests):
            present = [str(self.steps.checkout.path / unit) for unit in present]
        words = [f"./{unit}" if unit.startswith("-") else unit for unit in present]
        return commands.filled(selection.run_tests, runner.words_for(words) if runner else words)

    def _lay_out(self, tree: str) -> None:
        """Python's bytecode goes by a file's size and its time in seconds, so each version gets a second of its own."""
        paths = [file.path for file in Diff(self._repo, self._laid_out, tree).files] if tree != self._laid_out else []
        if paths:
            self._file_time = max(self._file_time + 1, time.time())
            self.steps.checkout.swap(paths, tree, self._file_time)
        self._laid_out = tree
