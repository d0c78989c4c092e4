import subprocess
import sys
import time

import pytest

from runner.testsuite.counts import passed
from tests.box import needs

PYTHON_TESTS = """\
import unittest

class Sums(unittest.TestCase):
    def test_passes(self): pass
    def test_has_subtests(self):
        for number in range(3):
            with self.subTest(number): pass
    @unittest.skip("later")
    def test_is_skipped(self): pass
    @unittest.expectedFailure
    def test_is_known_to_fail(self): self.fail()
    def test_fails(self): self.fail("9 passed in 1.00s, it says")
"""
NODE_TESTS = """\
const {test} = require('node:test');
test('one', () => {});
test('two', () => {});
test.skip('skipped', () => {});
test('fails', () => { throw Error() });
"""
# Lines of what jest 30, vitest 3, mocha 11, cargo 1.95 and go 1.19 printed.
PRINTED = {
    "Test Suites: 1 failed, 1 total\nTests:       1 failed, 1 skipped, 2 passed, 4 total": 2,
    "Test Suites: 1 skipped, 0 of 1 total\nTests:       4 skipped, 4 total": 0,
    "No tests found, exiting with code 0": 0,
    " Test Files  1 failed (1)\n      Tests  1 failed | 2 passed | 1 skipped (4)": 2,
    " Test Files  1 passed (1)\n      Tests  no tests": 0,
    "No test files found, exiting with code 0": 0,
    "  2 passing (4ms)\n  1 pending": 2,
    'Error: No test files found: "zzz"': 0,
    "test result: ok. 7 passed; 0 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.00s": 7,
    "=== RUN   TestA\n--- PASS: TestA (0.00s)\n    --- PASS: TestA/x_y (0.00s)\n--- SKIP: TestS (0.00s)\nPASS": 2,
    "=== RUN   TestS\n--- SKIP: TestS (0.00s)\nPASS": 0,
    "testing: warning: no tests to run\nPASS\nok  \tx/b\t0.003s [no tests to run]": 0,
    '{"Action":"output","Package":"x/a","Test":"TestA","Output":"--- PASS: TestA (0.00s)\\n"}\n'
    '{"Action":"pass","Package":"x/a","Test":"TestA","Elapsed":0}\n'
    '{"Action":"pass","Package":"x/a","Elapsed":0.005}': 1,
}


def output_of(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return f"{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("pytest", 2),
        ("pytest -q --color=yes -n 1", 2),
        ("pytest -k nothing", 0),
        ("pytest --ignore test_sums.py", 0),
        ("unittest", 2),
        ("unittest -v -k skipped", 0),
        ("unittest -k nothing", 0),
    ],
)
def test_pythons_runners(tmp_path, command, expected):
    (tmp_path / "test_sums.py").write_text(PYTHON_TESTS)
    assert passed(output_of(tmp_path, sys.executable, "-m", *command.split())) == expected


@pytest.mark.parametrize("reporter", ["tap", "spec"])
def test_nodes_runner(tmp_path, reporter):
    (tmp_path / "sums.test.js").write_text(NODE_TESTS)
    assert passed(output_of(tmp_path, needs("node"), "--test", f"--test-reporter={reporter}")) == 2


def test_other_runners():
    assert {output: passed(output) for output in PRINTED} == PRINTED


@pytest.mark.parametrize("prefix", ["", "packages/web test: ", "\x1b[36m@shop/web:test:\x1b[0m ", "[2] "])
def test_the_runs_of_one_gate_are_summed(prefix):
    python = ["=== 3 passed, 1 warning in 61.00s (0:01:01) ===", "4 passed in 0.01s", "Ran 6 tests in 0.1s", ""]
    lines = [*python, "OK (skipped=1)", "# pass 8", *"\n".join(PRINTED).splitlines()]
    assert passed("".join(f"{prefix}{line}\r\n" for line in lines)) == 20 + sum(PRINTED.values())


@pytest.mark.parametrize(
    "output",
    [
        "",
        "All checks passed!\nSuccess: no issues found in 3 source files",
        "Found 2 errors in 0.52s\nbuilt in 1.20s",
        "ok  \tx/a\t0.003s\nok  \tx/b\t0.007s [no tests to run]\n?   \tx/c\t[no test files]",
        f"# pass {'9' * 5000}",
    ],
    ids=range(5),
)
def test_output_without_a_count(output):
    assert passed(output) is None


@pytest.mark.parametrize("noise", ["1", "1 passed, ", " in 1s\n", "--- PASS: ", "Tests: 1 a, ", "Tests  1 a | ", " "])
def test_long_output_takes_little_time(noise):
    started = time.process_time()
    assert passed(noise * (2**19 // len(noise)) + "\n5 passed in 0.10s") == 5
    assert time.process_time() - started < 5
