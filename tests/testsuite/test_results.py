"""Each test's result, from each real runner, with the gate as a person would write it."""

import pytest

from runner.core.git.repo import Repo
from runner.core.project.project import open_project
from runner.landing.gates.gate import GateJob
from runner.loop.round.context import LoopContext
from runner.stable.branch import Stable
from tests.agents.programs import TOOLS
from tests.checks.test_cheats import find

PYTHON = """\
import sys, unittest
class Sums(unittest.TestCase):
    def test_passes(self):
        "With a docstring ... and output"
        print("noise", file=sys.stderr)
    def test_fails(self): self.fail()
    @unittest.skip("later")
    def test_skips(self): pass
"""
JAVASCRIPT = """\
describe('sums', () => {
  it('test_passes', () => { console.log('noise') });
  it('test_fails', () => { throw Error() });
  it.skip('test_skips', () => {});
});
"""
NODE = {"a.test.js": "const {describe, it} = require('node:test');\n" + JAVASCRIPT, "empty.test.js": ""}
GO = """\
package sums
import "testing"
func Test_passes(t *testing.T) {}
func Test_fails(t *testing.T) { t.Error("wrong sum") }
func Test_skips(t *testing.T) { t.Skip() }
"""
GO_FILES = {"go.mod": "module sums\n\ngo 1.19\n", "a_test.go": GO}
RUST = "#[test] fn test_passes() {}\n#[test] fn test_fails() { panic!() }\n#[test] #[ignore] fn test_skips() {}\n"
CMAKE = """\
cmake_minimum_required(VERSION 3.10)
project(sums NONE)
enable_testing()
add_test(NAME test_passes COMMAND true)
add_test(NAME test_fails COMMAND false)
add_test(NAME test_skips COMMAND false)
set_tests_properties(test_skips PROPERTIES SKIP_RETURN_CODE 1)
"""
JUNIT = """\
<testsuite name="SumsTest"><testcase classname="SumsTest" name="test_passes"/>
<testcase classname="SumsTest" name="test_fails"><failure/></testcase>
<testcase classname="SumsTest" name="test_skips"><skipped/></testcase></testsuite>
"""
COPIES = "mkdir -p {0} && cp report {0}/TEST-SumsTest.xml"
RUNNERS = {
    "pytest": ("python -m pytest -qq", {"test_a.py": PYTHON}, ()),
    "unittest": ("python -m unittest", {"test_a.py": PYTHON}, ()),
    "node-tap": ("node --test --test-reporter=tap", NODE, ("node",)),
    "node-spec": ("node --test --test-reporter=spec", NODE, ("node",)),
    "jest": (
        "npm test",
        {"a.test.js": JAVASCRIPT, "package.json": {"scripts": {"test": "jest"}}},
        ("node", "npm", "jest"),
    ),
    "vitest": ("vitest run --globals", {"a.test.js": JAVASCRIPT}, ("node", "vitest")),
    "mocha": ("mocha", {"test/a.js": JAVASCRIPT}, ("node", "mocha")),
    "go": ("go test ./...", GO_FILES, ("go",)),
    "go-json": ("go test -json ./...", GO_FILES, ("go",)),
    "cargo": (
        "cargo test --offline --lib",
        {"Cargo.toml": '[package]\nname = "sums"\nversion = "0.1.0"\n', "src/lib.rs": RUST},
        ("cargo", "rustc"),
    ),
    "ctest": ("cmake -B build && cd build && ctest", {"CMakeLists.txt": CMAKE}, ("cmake", "ctest", "make")),
    "maven's files": (COPIES.format("api/target/surefire-reports"), {"pom.xml": "", "report": JUNIT}, ()),
    "UA_RESULTS": (COPIES.format('"$UA_RESULTS"/deep'), {"report": JUNIT}, ()),
}


def gated(box, gate, files, programs=(), **settings):
    for program in programs:
        (box.tmp / "bin" / program).symlink_to(find(program))
    box.commit(files | {".npmrc": "update-notifier=false\n"})
    box.configure(gate=gate, sandbox=box.opened | {"read": [str(TOOLS)]}, **settings)
    stable = Stable(open_project(Repo(box.root)))
    with LoopContext(stable) as context:
        job = GateJob(stable.base(), context.transcript())
        return context.gates.run_once(job).result


def named(results):
    return {test.name.lower(): status for test, status in results.each}


@pytest.mark.parametrize("runner", RUNNERS)
def test_each_runner_names_what_passed_failed_and_was_skipped(box, runner):
    results = gated(box, *RUNNERS[runner]).tests
    assert named(results) == {"test_passes": "passed", "test_fails": "failed", "test_skips": "skipped"}
    assert results.count == 1
    assert results.are_named


def test_reports_in_the_checkout_are_named_by_results(box):
    results = gated(box, COPIES.format("build/junit"), {"report": JUNIT}, results=["build/junit/"]).tests
    assert results.count == 1


@pytest.mark.parametrize(
    "gate",
    [
        'ln -s "$T/outside.xml" "$UA_RESULTS/a.xml"',
        'rmdir "$UA_RESULTS" && ln -s "$T" "$UA_RESULTS"',
        'mkfifo "$UA_RESULTS/a.xml"',
        'head -c 90 report >"$UA_RESULTS/a.xml"; echo "<coverage/>" >"$UA_RESULTS/b.xml"; echo [] >"$UA_RESULTS/c.json"',
    ],
)
def test_links_pipes_and_other_files_are_no_results(box, gate):
    (box.tmp / "outside.xml").write_text(JUNIT)
    assert gated(box, gate, {"report": JUNIT}).tests.count is None


@pytest.mark.parametrize("gate", ["python -m unittest", "sh -c 'python -m unittest'"])
def test_skipped_subtests_are_not_taken_from_the_other_tests(box, gate):
    subtests = (
        "    def test_some(self):\n        for n in range(5):\n            with self.subTest(n): self.skipTest('no')\n"
    )
    tests = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n    def test_b(self): pass\n"
    assert gated(box, gate, {"test_a.py": tests + subtests}).tests.count in (2, 3)


def test_gos_passing_tests_do_not_push_a_failure_out_of_sight(box):
    many = "".join(f"func TestMore{number}(t *testing.T) {{}}\n" for number in range(400))
    result = gated(box, "go test ./...", GO_FILES | {"a_test.go": GO + many}, ["go"])
    assert "wrong sum" in result.failure.output
